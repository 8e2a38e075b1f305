package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// fewRuns is how many runs a board reads one by one, before it reads the fleet's index instead.
const fewRuns = 200

// board is the tasks with their runs and missions, at one moment. It reads each of those at most once.
type board struct {
	*book
	site runner.Site
	runs *runs.Set

	// unrecorded has the tasks that have a run, and that the file does not say so of.
	unrecorded []string

	known     map[string]*artifacts.Run
	indexed   bool
	halts     map[string]standing
	standings map[string]standing
	depths    map[string]int
}

// standing is where a task stands, or what one that comes after it must wait for.
type standing struct {
	state  State
	reason string
	// waitsFor has ids.
	waitsFor []string
}

// isReady reports whether a task lacks only a slot.
func (s standing) isReady() bool { return s.state == Waiting && s.reason == "" }

func (b *Backlog) look() (*board, error) {
	tasks, err := b.read()
	if err != nil {
		return nil, err
	}
	board := &board{book: tasks, site: b.site, runs: b.runs, known: map[string]*artifacts.Run{}, halts: map[string]standing{}}
	board.forget()
	for _, task := range tasks.Tasks {
		if !task.Started && b.site.Store.Has(task.ID) { // Whoever started it has yet to say so, or was killed.
			task.Started, task.Problem, tasks.changed = true, nil, true
			board.unrecorded = append(board.unrecorded, task.ID)
		}
	}
	return board, nil
}

// forget drops what was derived from the tasks, after a change to one.
func (b *board) forget() { b.standings, b.depths = map[string]standing{}, map[string]int{} }

// run returns a run, which may be in brief, or nil if there is none.
func (b *board) run(id string) *artifacts.Run {
	if _, read := b.known[id]; !read && !b.indexed && len(b.known) >= fewRuns {
		b.indexed = true
		all, _ := b.runs.Briefs() // Those that it lacks are read one by one.
		for i := range all {
			b.known[all[i].ID] = cmp.Or(b.known[all[i].ID], &all[i])
		}
	}
	if _, read := b.known[id]; !read {
		b.known[id] = nil
		if status, err := b.runs.Load(id); err == nil {
			b.known[id] = &status.Run
		}
	}
	return b.known[id]
}

// label is the name of a task or a run.
func (b *board) label(id string) string {
	if task := b.byID[id]; task != nil {
		return task.name()
	} else if run := b.run(id); run != nil {
		return run.Label()
	}
	return id
}

func (b *board) labels(ids []string) []string {
	labels := make([]string, len(ids))
	for i, id := range ids {
		labels[i] = b.label(id)
	}
	return labels
}

// standingOf says where a task stands, leaving out the problem of its last try.
func (b *board) standingOf(task *record) standing {
	switch {
	case task.Dropped:
		return standing{state: Dropped}
	case task.Started:
		return standing{state: Started}
	}
	if known, ok := b.standings[task.ID]; ok {
		return known
	}
	// Only a file that was edited by hand has a cycle.
	b.standings[task.ID] = standing{state: Blocked, reason: "it comes after itself"}
	found := b.behind(task)
	switch halt := b.haltOf(task.Spec.Mission); {
	case task.Proposed:
		found.state, found.reason = Held, "its plan is not approved yet"
	case task.Held:
		found.state, found.reason = Held, ""
	case task.Suspended:
		found.state, found.reason = Held, "until muster resume --all"
	case halt.reason != "" && found.state != Blocked:
		found.state, found.reason = halt.state, halt.reason
	}
	b.standings[task.ID] = found
	return found
}

// shownStanding is standingOf, with the problem of a task that would be ready but for that.
func (b *board) shownStanding(task *record) standing {
	found := b.standingOf(task)
	if found.isReady() && task.Problem != nil {
		return standing{state: Blocked, reason: task.Problem.Message, waitsFor: task.Problem.By}
	}
	return found
}

// behind says how a task stands by those that it comes after.
func (b *board) behind(task *record) standing {
	found := standing{state: Waiting}
	for _, id := range task.After {
		switch finished, obstacle := b.outcomeOf(id); {
		case finished:
			continue
		case obstacle != "" && found.state != Blocked:
			found.state, found.reason = Blocked, b.label(id)+" "+obstacle
		}
		found.waitsFor = append(found.waitsFor, id)
	}
	if found.state == Waiting && len(found.waitsFor) > 0 {
		found.reason = "after " + few(b.labels(found.waitsFor))
	}
	return found
}

// outcomeOf says whether others can build on a task or a run. If not, obstacle is what a person must mend, if anything.
func (b *board) outcomeOf(id string) (finished bool, obstacle string) {
	task := b.byID[id]
	switch {
	case task != nil && task.Dropped:
		return false, "was dropped"
	case task != nil && !task.Started && b.shownStanding(task).state == Blocked:
		return false, "is blocked"
	case task != nil && !task.Started:
		return false, ""
	}
	run := b.run(id)
	switch {
	case run == nil && task != nil && task.Finished:
		return true, ""
	case run == nil:
		return false, "is gone"
	}
	obstacle = obstacleIn(*run)
	return obstacle == "" && run.State == artifacts.Done, obstacle
}

// obstacleIn says what a person must do something about, before anything can build on a run.
func obstacleIn(run artifacts.Run) string {
	// That is only what somebody saw when they last looked. A start finds a conflict itself, and the merge queue has it resolved.
	run.Conflicts = false
	switch need := run.Needs(); {
	case need == artifacts.NeedRequest:
		return "waits for a reply"
	case need == artifacts.NeedStalled:
		return "is stalled"
	case !run.AtRest(), run.Error != nil && run.Error.Code == artifacts.CodeMissionPaused:
		return ""
	case run.Landing.State == artifacts.LandingFailed:
		return "has failed to land"
	case run.State == artifacts.Failed:
		return "has failed"
	case run.State != artifacts.Done:
		return "is " + string(run.State)
	case need == artifacts.NeedQuestion:
		return "has ended with a question"
	case run.SeenWork().State == artifacts.WorkDiscarded:
		return "was discarded"
	default:
		return ""
	}
}

// haltOf says how a mission holds up its tasks. The reason is empty if it does not.
func (b *board) haltOf(name string) standing {
	found, known := b.halts[name]
	if known || name == "" {
		return found
	}
	var halt *artifacts.Error
	mission, err := b.site.Missions().Load(name)
	if err == nil {
		halt, err = b.site.Missions().Halt(mission)
	}
	switch {
	case errors.Is(err, missionfile.ErrNoMission):
		found = standing{state: Blocked, reason: "mission " + name + " is gone"}
	case err != nil:
		found = standing{state: Blocked, reason: err.Error()}
	case mission.Closed:
		found = standing{state: Blocked, reason: "mission " + name + " is closed"}
	case mission.Paused:
		found = standing{state: Waiting, reason: halt.Cause}
	case halt != nil:
		found = standing{state: Blocked, reason: halt.Cause}
	}
	b.halts[name] = found
	return found
}

func (b *board) depthOf(task *record) int {
	if depth, known := b.depths[task.ID]; known {
		return depth
	}
	depth := 0
	b.depths[task.ID] = depth // This ends a cycle.
	for _, id := range task.After {
		if before := b.byID[id]; before != nil {
			depth = max(depth, b.depthOf(before)+1)
		}
	}
	b.depths[task.ID] = depth
	return depth
}

func (b *board) views(tasks []*record) []Task {
	views := make([]Task, len(tasks))
	for i, task := range tasks {
		views[i] = b.view(task)
	}
	return views
}

func (b *board) view(task *record) Task {
	found := b.shownStanding(task)
	view := Task{
		ID: task.ID, Name: task.name(), Task: task.Spec.Task, Mission: task.Spec.Mission, After: b.labels(task.After),
		State: found.state, WaitsFor: b.labels(found.waitsFor), Reason: found.reason,
		Agent: task.Spec.Agent, Cwd: task.Spec.Cwd, Land: task.Land, Created: task.Created, Proposed: task.Proposed, Depth: b.depthOf(task),
	}
	if found.isReady() {
		view.Reason = "next free slot"
	}
	if task.Started {
		view.Run = task.ID
	}
	if found.state == Started {
		view.Finished, view.Reason = b.progressOf(task)
	}
	return view
}

// progressOf says whether a task that has started is finished, and in a few words how it is doing.
func (b *board) progressOf(task *record) (finished bool, how string) {
	done, obstacle := b.outcomeOf(task.ID)
	switch run := b.run(task.ID); {
	case obstacle != "":
		return false, "its run " + obstacle
	case !done:
		return false, string(run.State)
	case run != nil && task.Land && run.HasUnappliedWork():
		return false, landingOf(task, *run)
	case run != nil && run.SeenWork().Landed != "":
		return true, "landed"
	default:
		return true, string(artifacts.Done)
	}
}

// few lists the first few names, for a line.
func few(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// keepOnly removes the tasks that keep turns down.
func (b *board) keepOnly(keep func(*record) bool) {
	all := b.Tasks
	b.Tasks, b.byID, b.byName = nil, map[string]*record{}, map[string]*record{}
	for _, task := range all {
		if keep(task) {
			b.add(task)
		}
	}
	b.changed = b.changed || len(b.Tasks) != len(all)
	b.forget()
}
