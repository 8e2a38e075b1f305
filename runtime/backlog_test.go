package runtime_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
)

func newBacklog(t *testing.T, settings ...string) checkout {
	t.Helper()
	return checkoutOf(newWorld(t, obedient, settings...))
}

type taskOption func(*runtime.TaskSpec)

func after(names ...string) taskOption { return func(spec *runtime.TaskSpec) { spec.After = names } }

func inMission(name string) taskOption {
	return func(spec *runtime.TaskSpec) { spec.Launch.Mission = name }
}

func held(spec *runtime.TaskSpec) { spec.Hold = true }

func (w *world) taskSpec(name, text string, options ...taskOption) runtime.TaskSpec {
	spec := runtime.TaskSpec{Launch: runtime.LaunchSpec{Name: name, Task: text, Cwd: w.dir}}
	for _, option := range options {
		option(&spec)
	}
	return spec
}

func (w *world) add(name, text string, options ...taskOption) runtime.Task {
	w.t.Helper()
	added, err := w.Backlog().Add(w.ctx, w.taskSpec(name, text, options...))
	w.must(err)
	return added.Tasks[0]
}

func (w *world) edit(name string, option taskOption) error {
	_, err := w.Backlog().Edit(w.ctx, name, func(spec *runtime.TaskSpec) error {
		option(spec)
		return nil
	})
	return err
}

func (w *world) changes(_ runtime.ChangedTasks, err error) {
	w.t.Helper()
	w.must(err)
}

func (w *world) tasks() []runtime.Task {
	w.t.Helper()
	tasks, err := w.Backlog().List()
	w.must(err)
	return tasks
}

// taskIs returns a task once it is in this state.
func (w *world) taskIs(name string, state runtime.TaskState) (found runtime.Task) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("task %s is %s", name, state), func() bool {
		return slices.ContainsFunc(w.tasks(), func(task runtime.Task) bool {
			found = task
			return task.Name == name && task.State == state
		})
	})
	return found
}

// finishes returns a task's run once that is done.
func (w *world) finishes(name string) artifacts.Run {
	w.t.Helper()
	return w.rests(w.taskIs(name, runtime.TaskStarted).Run, artifacts.Done)
}

func TestATaskStartsFromTheWorkAndTheAnswersOfThoseBefore(t *testing.T) {
	c := newBacklog(t)
	c.write("mine.txt", "uncommitted\n")
	c.add("root", "sh echo root > root.txt; echo the root is laid", held)
	c.add("left", "sh echo left >> root.txt", after("root"))
	c.add("right", "sh cp root.txt right.txt", after("root"))
	waiting := c.add("top", "sh cat root.txt right.txt mine.txt | tee top.txt; git status --porcelain", after("left", "right"))
	equal(t, "what it waits for", fmt.Sprint(waiting.State, waiting.WaitsFor), "waiting[left right]")
	if _, err := os.Stat(filepath.Join(c.home, "runs")); err == nil {
		t.Fatal("a task that has not started has a run")
	}

	c.changes(c.Backlog().Start(c.ctx, "root"))
	top := c.finishes("top")
	equal(t, "its run", top.ID+" "+top.Name, waiting.ID+" top")
	equal(t, "what it saw", top.Output, "ran: root\nleft\nroot\nuncommitted\n?? top.txt")
	diff, err := c.Diff(c.ctx, "top")
	c.must(err)
	equal(t, "the files of its diff", len(diff.Files), 1)
	contains(t, c.sent("sh cp root.txt").Text(), "## root", "> ran: the root is laid")
	equal(t, "the checkout", c.sh("git status --porcelain"), "?? mine.txt")

	_, err = c.Apply(c.ctx, []string{"top"}, runtime.ApplySpec{})
	c.refused(err, "muster apply root left right top")
	_, err = c.Apply(c.ctx, []string{"root", "left", "right", "top"}, runtime.ApplySpec{})
	c.must(err)
	c.add("next", "sh cat root.txt", after("top"))
	equal(t, "what a task after applied work saw", c.finishes("next").Output, "ran: root\nleft")
}

func TestAReaderGetsAWorktreeOnlyToSeeEarlierWork(t *testing.T) {
	c := newBacklog(t)
	scout := func(spec *runtime.TaskSpec) { spec.Launch.Agent = "scout" }
	c.add("look", "say looked", scout)
	c.add("write", "sh echo new > new.txt", after("look"))
	c.add("check", "say checked", scout, after("write"))
	c.add("use", "sh cat new.txt", after("check"))
	equal(t, "what came through the reader", c.finishes("use").Output, "ran: new")
	equal(t, "the first reader has a worktree", c.get("look").Worktree != nil, false)
	equal(t, "what the second could read", c.read(filepath.Join(c.get("check").Worktree.Path, "new.txt")), "new\n")
}

func TestTasksStartInOrderAsSlotsComeFree(t *testing.T) {
	c := newBacklog(t, "  concurrency: 1")
	busy := c.start("hold")
	for _, name := range []string{"one", "two", "three", "four"} {
		equal(t, "why it waits", c.add(name, "say "+name).Reason, "next free slot")
	}
	c.changes(c.Backlog().Move(c.ctx, "three", "one"))
	c.changes(c.Backlog().Drop(c.ctx, "two"))
	c.must(c.edit("one", func(spec *runtime.TaskSpec) { spec.Launch.Task = "ask Which?" }))
	c.killRunner(busy)

	// A run that waits for a reply holds no slot.
	four := c.finishes("four")
	equal(t, "the question of the edited task", c.asks("one").Message, "Which?")
	equal(t, "they started in order", c.get("three").Created.Before(c.get("one").Created) && c.get("one").Created.Before(four.Created), true)
	equal(t, "the run of the dropped task", c.taskIs("two", runtime.TaskDropped).Run, "")
	c.refused(c.edit("four", held), "has started")
}

func TestABlockedTaskGoesOnOnceItsCauseIsMended(t *testing.T) {
	c := newBacklog(t)
	c.add("gated", "sh touch wrong", func(spec *runtime.TaskSpec) { spec.Launch.Gates = []string{"test -e right"} })
	c.add("asks", "ask Which way?")
	c.add("second", "say second", after("gated", "asks"))
	c.add("third", "say third", after("second"))
	c.rests("gated", artifacts.Failed)
	equal(t, "the cause", c.taskIs("second", runtime.TaskBlocked).Reason, "gated has failed")
	equal(t, "the cause further on", c.taskIs("third", runtime.TaskBlocked).Reason, "second is blocked")

	_, err := c.Resume(c.ctx, "gated", runtime.ResumeSpec{Text: "sh touch right"})
	c.must(err)
	c.rests("gated", artifacts.Done)
	request := c.asks("asks")
	equal(t, "the next cause", c.taskIs("second", runtime.TaskBlocked).Reason, "asks waits for a reply")
	_, err = c.Reply(c.ctx, request.ID, "left")
	c.must(err)
	c.finishes("third")
}

func TestWorkThatConflictsBlocksATask(t *testing.T) {
	c := newBacklog(t)
	c.add("left", "sh sed -i.log s/one/left/ a.txt")
	c.add("right", "sh sed -i.log s/one/right/ a.txt")
	c.add("both", "sh head -1 a.txt; tail -1 a.txt", after("left", "right"))
	blocked := c.taskIs("both", runtime.TaskBlocked)
	contains(t, blocked.Reason, "right conflicts with left in a.txt")
	equal(t, "what it waits for", fmt.Sprint(blocked.WaitsFor), "[left right]")

	_, err := c.Resume(c.ctx, "right", runtime.ResumeSpec{Text: "sh git checkout a.txt; sed -i.log s/last/right/ a.txt"})
	c.must(err)
	equal(t, "what it saw", c.finishes("both").Output, "ran: left\nright")
}

func TestWorkOnTopOfUnappliedWorkIsNoConflict(t *testing.T) {
	c := newBacklog(t)
	c.add("root", "sh echo root > new; touch scratch")
	c.add("left", "sh echo left > new", after("root"))
	c.add("right", "sh echo right > new", after("root"))
	c.add("tidy", "sh rm scratch", after("root"))
	root, left, right, tidy := c.finishes("root"), c.finishes("left"), c.finishes("right"), c.finishes("tidy")
	for _, among := range [][]artifacts.Run{{root, left, right, tidy}, {left, right, tidy}} {
		found, err := c.OverlapFinder().Overlaps(c.ctx, among)
		c.must(err)
		equal(t, "the runs with overlaps", len(found), 2)
		equal(t, "what left meets", fmt.Sprint(found[left.ID]), "[would conflict with "+right.ID+": new]")
	}
	equal(t, "work that undoes the work under it is open", c.get(tidy.ID).HasUnappliedWork(), true)
	c.add("top", "sh cat new", after("left"))
	equal(t, "what the next saw", c.finishes("top").Output, "ran: left")
}

func TestATaskDoesNotStartFromConflictMarkers(t *testing.T) {
	c := newBacklog(t)
	c.add("left", "sh sed -i.log s/one/left/ a.txt")
	c.add("right", "sh sed -i.log s/one/right/ a.txt")
	c.finishes("left")
	c.finishes("right")
	c.applies(runtime.ApplySpec{}, "left")
	_, err := c.Apply(c.ctx, []string{"right"}, runtime.ApplySpec{Resolve: true})
	c.refused(err, "its agent is resolving that")
	c.finishes("right") // Its agent has left the markers.

	contains(t, c.add("next", "sh head -1 a.txt", after("right")).Reason, "right, which has conflict markers in a.txt")
	c.resumeWith("right", "sh echo both > a.txt")
	equal(t, "what it saw", c.finishes("next").Output, "ran: both")
}

func TestAWaitCoversTasksThatHaveNotStarted(t *testing.T) {
	c := newBacklog(t)
	c.rests(c.start("say earlier", func(spec *runtime.LaunchSpec) { spec.Name = "second" }), artifacts.Done)
	c.add("first", "say one", held)
	c.add("second", "say two", after("first"))
	_, err := c.Get("first")
	c.refused(err, "is a task that has not started")
	_, err = c.Wait(c.ctx, runtime.WaitSpec{Refs: []string{"first"}})
	c.refused(err, "task first is held")
	result, err := c.Wait(c.ctx, runtime.WaitSpec{Refs: []string{"second"}, Timeout: time.Millisecond})
	c.must(err)
	equal(t, "what timed out", fmt.Sprint(result.TimedOut, result.Unstarted), "true [second]")

	c.changes(c.Backlog().Start(c.ctx, "first"))
	result, err = c.Wait(c.ctx, runtime.WaitSpec{Refs: []string{"first", "second"}, All: true})
	c.must(err)
	equal(t, "the answers", result.Runs[0].Output+" "+result.Runs[1].Output, "one two")
}

func TestBadTasksAreRefusedWhole(t *testing.T) {
	c := newBacklog(t)
	c.add("first", "say first", held)
	c.add("second", "say second", after("first"))
	add := func(specs ...runtime.TaskSpec) error {
		_, err := c.Backlog().Add(c.ctx, specs...)
		return err
	}
	c.refused(c.edit("first", after("second")), "cycle", "first after second after first")
	c.refused(add(c.taskSpec("self", "say", after("self"))), "cycle")
	c.refused(add(c.taskSpec("fine", "say"), c.taskSpec("", "say", after("frist"))), `"frist"`, "first")
	c.refused(add(c.taskSpec("first", "say")), "belongs to a task")
	c.refused(add(c.taskSpec("twin", "say"), c.taskSpec("twin", "say")), "belongs to a task")
	c.refused(add(c.taskSpec("", " ")), "empty")
	c.refused(add(c.taskSpec("", "say", inMission("none"))), "no such mission")
	c.refused(add(c.taskSpec("", "say", func(spec *runtime.TaskSpec) { spec.Launch.Agent = "wroker" })), "worker")
	c.refused(add(c.taskSpec("", "say", func(spec *runtime.TaskSpec) { spec.Launch.Worktree = new(false) })), "always gets a worktree")
	c.refused(add(slices.Repeat([]runtime.TaskSpec{c.taskSpec("", "say", held)}, 9_999)...), "10001 tasks", "10,000")
	equal(t, "the count of tasks", len(c.tasks()), 2)
}

func TestATaskStartsOnceWhoeverRaces(t *testing.T) {
	c := newBacklog(t, "  concurrency: 1")
	c.add("gone", "say gone", held)
	file := filepath.Join(c.home, "backlog", "tasks.json")
	// The file is as a machine would leave it that went down with the task ready.
	ready := strings.Replace(c.read(file), `"held":true`, `"held":false`, 1)
	c.write(file, ready)
	var racers sync.WaitGroup
	for range 6 {
		racers.Go(func() {
			if _, err := c.RunDue(c.ctx); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	c.finishes("gone")

	// Now it is as a starter would leave it that was killed before it could note the start.
	c.write(file, ready)
	_, err := c.Prune(c.ctx, runtime.PruneSpec{})
	c.must(err)
	due, err := c.RunDue(c.ctx)
	c.must(err)
	equal(t, "the tasks that started again", len(due.Started), 0)
	equal(t, "the calls of the model", len(c.model.Requests()), 1)
	equal(t, "the tasks that are left", len(c.tasks()), 0)
}

func TestPruneKeepsWhatATaskComesAfter(t *testing.T) {
	c := newBacklog(t)
	c.rests(c.start("say the answer", func(spec *runtime.LaunchSpec) { spec.Name = "early" }), artifacts.Done)
	c.add("late", "say late", after("early"), held)
	pruned, err := c.Prune(c.ctx, runtime.PruneSpec{})
	c.must(err)
	equal(t, "why it is kept", pruned.Kept[0].Reason, "task late comes after it")
	c.changes(c.Backlog().Start(c.ctx, "late"))
	contains(t, c.sent("say late").Text(), "> the answer")
}

func TestADamagedBacklogIsReportedAndLeftAlone(t *testing.T) {
	c := newBacklog(t)
	file := filepath.Join(c.home, "backlog", "tasks.json")
	for text, says := range map[string]string{`{"format":1,"tasks":[`: "damaged", `{"format":1,"tasks":[null]}`: "damaged", `{"format":99}`: "newer muster"} {
		c.write(file, text)
		_, err := c.Backlog().Add(c.ctx, c.taskSpec("", "say"))
		c.refused(err, says)
		equal(t, "the file", c.read(file), text)
	}
	diagnosis, err := c.Doctor(c.ctx, c.dir)
	c.must(err)
	contains(t, fmt.Sprint(diagnosis.Findings), "fault backlog")
	c.rests(c.start("say runs go on"), artifacts.Done)
}

func TestAnOutsideAgentHasTheBacklogButNotTheUsersSay(t *testing.T) {
	c := newBacklog(t)
	supervisor, err := c.Supervise(c.dir)
	c.must(err)
	call := func(name, args string) (string, error) {
		tools := supervisor.Tools()
		return tools[slices.IndexFunc(tools, func(tool runtime.SupervisorTool) bool { return tool.Name == name })].Call(c.ctx, args, func(string) {})
	}
	gives := func(name, args string, parts ...string) {
		t.Helper()
		result, err := call(name, args)
		c.must(err)
		equal(t, "the result is JSON", json.Valid([]byte(result)), true)
		contains(t, result, parts...)
	}
	c.add("users", "say mine", held)
	gives("mission", `{"action": "new", "name": "tidy", "objective": "Tidy up", "max_cost": 5}`, `"state":"open"`)
	gives("add_task", `{"task": "say a", "name": "own", "mission": "tidy", "after": ["users"]}`, `"waits_for":["users"]`)
	gives("backlog", `{}`, `"name":"users"`, `"name":"own"`)
	_, err = call("backlog", `{"action": "start", "name": "users"}`)
	c.refused(err, "is the user's")
	_, err = call("add_task", `{"task": "say b", "permissions": "all"}`)
	c.refused(err, "only a person")
	gives("backlog", `{"action": "edit", "name": "own", "task": "say edited", "clear_after": true}`, `"state":"started"`)
	equal(t, "its answer", c.finishes("own").Output, "edited")
	gives("mission", `{"name": "tidy"}`, `"state":"done"`)
}

// BenchmarkBacklog lists tasks that each come after the two before them. The time for one must not grow with their number.
func BenchmarkBacklog(b *testing.B) {
	for _, count := range []int{100, 1_000, 10_000} {
		f := fleettest.New(b, obedient, fleettest.Options{})
		settings := "providers: {local: {base_url: '" + f.Model.URL() + "', models: {big: {context: 200000}}}}"
		if err := os.WriteFile(filepath.Join(f.State, "config.yaml"), []byte(settings), 0o600); err != nil {
			b.Fatal(err)
		}
		specs := make([]runtime.TaskSpec, count)
		for i := range specs {
			specs[i] = runtime.TaskSpec{Launch: runtime.LaunchSpec{Task: fmt.Sprint("Step ", i), Cwd: f.Home}, Hold: i == 0}
			for before := max(0, i-2); before < i; before++ {
				specs[i].After = append(specs[i].After, fmt.Sprint("step-", before))
			}
		}
		if _, err := f.Fleet.Backlog().Add(b.Context(), specs...); err != nil {
			b.Fatal(err)
		}
		for name, act := range map[string]func() ([]runtime.Task, error){
			"list":    f.Fleet.Backlog().List,
			"advance": func() ([]runtime.Task, error) { return f.Fleet.Backlog().Advance(b.Context()) },
		} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					if _, err := act(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/task")
			})
		}
	}
}
