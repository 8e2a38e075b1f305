package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// maxAfter is how many tasks and runs one task may name.
const maxAfter = 1000

// Spec asks for a task.
type Spec struct {
	// Launch is what its run is launched with. Only Task is needed: the name is made from that, the mission's
	// defaults fill in the rest, and the agent is worker.
	Launch launch.Spec
	// After names the tasks and runs that it comes after.
	After []string
	Hold  bool
	// Land has its finished work join the merge queue. Left out, it is as its mission says.
	Land *bool
}

// Changed is the tasks that were added or changed, as they stand afterwards.
type Changed struct {
	Tasks []Task
	// Notes tell what was picked for the user, and what was ignored.
	Notes []string
}

// Author is who adds or changes tasks.
type Author int

// The authors.
const (
	Person Author = iota
	// Agent is held to what an agent may launch, and can neither rewrite nor start a task of anyone else's.
	Agent
	// Planner proposes the tasks of a mission, in place of those that it has proposed before.
	Planner
)

// Add adds tasks to the end of the backlog, all of them or none, and starts those that are ready. They
// may come after one another, in any order.
func (b *Backlog) Add(ctx context.Context, by Author, specs ...Spec) (Changed, error) {
	if len(specs) > MaxTasks {
		return Changed{}, errTooMany(len(specs))
	}
	checker := newChecker(b, by)
	added := make([]*record, len(specs))
	for i, spec := range specs {
		task := &record{Created: time.Now().UTC(), Held: spec.Hold, Proposed: by == Planner, Delegated: by == Agent}
		if err := checker.fill(ctx, task, spec); err != nil {
			return Changed{}, err
		}
		added[i] = task
	}
	err := b.change(ctx, func(board *board) error {
		if by == Planner && len(added) > 0 {
			board.withdrawPlan(added[0].Spec.Mission)
		}
		if err := board.admit(added, by); err != nil {
			return err
		}
		for i, task := range added {
			if err := board.setAfter(task, specs[i].After); err != nil {
				return err
			}
		}
		return board.checkCycles(added)
	})
	if err != nil {
		return Changed{}, err
	}
	return b.afterChange(ctx, added, checker.notes)
}

func errTooMany(count int) error {
	return fmt.Errorf("that would make %d tasks, and the limit is 10,000; add the rest once some have started, or drop some", count)
}

// afterChange starts what a change has made ready, and reports on the tasks that it was to. The change stands whatever happens here.
func (b *Backlog) afterChange(ctx context.Context, changed []*record, notes []string) (Changed, error) {
	if _, err := b.Advance(ctx); err != nil {
		notes = append(notes, err.Error())
	}
	board, err := b.look()
	if err != nil {
		return Changed{}, err
	}
	tasks := make([]Task, 0, len(changed))
	for _, task := range changed {
		if now := board.byID[task.ID]; now != nil {
			tasks = append(tasks, board.view(now))
		}
	}
	return Changed{Tasks: tasks, Notes: notes}, nil
}

// checker finds what is wrong with tasks before they are stored. It plans a launch once for all that differ only in their text.
type checker struct {
	*Backlog
	by      Author
	checked map[string]launch.Spec
	lands   map[string]bool
	// landRefusal is set in a command of an agent's.
	landRefusal error
	notes       []string
}

func newChecker(b *Backlog, by Author) *checker {
	return &checker{Backlog: b, by: by, checked: map[string]launch.Spec{}, lands: map[string]bool{}, landRefusal: b.CheckMayLand()}
}

// fill gives a task the launch that a spec asks for.
func (c *checker) fill(ctx context.Context, task *record, spec Spec) error {
	text, err := runs.CheckText("task", spec.Launch.Task)
	if err != nil {
		return err
	}
	options := spec.Launch
	options.Task, options.Name = "", ""
	key, err := json.Marshal(options)
	if err != nil {
		return err
	}
	complete, known := c.checked[string(key)]
	if !known {
		if complete, err = c.complete(ctx, options); err != nil {
			return err
		}
		c.checked[string(key)] = complete
	}
	complete.Task, complete.Name = c.site.Conceal(text), spec.Launch.Name
	task.Spec, task.Land = complete, c.lands[complete.Mission]
	if spec.Land != nil {
		task.Land = *spec.Land
	}
	if task.Land {
		return c.landRefusal
	}
	return nil
}

// complete fills in the defaults, makes the paths mean the same from any folder, and says why no run could be launched so.
func (c *checker) complete(ctx context.Context, spec launch.Spec) (_ launch.Spec, err error) {
	if spec.Mission != "" {
		if spec, err = c.withDefaults(spec); err != nil {
			return spec, err
		}
	}
	spec = spec.Over(launch.Spec{Agent: "worker"})
	trial := spec
	trial.Task = "check"
	if trial.Base == "" && (trial.Worktree == nil || !*trial.Worktree) {
		trial.Worktree = new(false) // Only a writer is sure to get one.
	}
	p, err := c.launcher.Plan(ctx, launch.Request{Spec: trial, Position: launch.Position{Delegated: c.by == Agent}})
	if err == nil {
		err = c.launcher.Check(ctx, &p)
	}
	if err != nil {
		return spec, err
	}
	switch writes := runner.IsWriter(p.Launch); {
	case writes && worktree.CheckoutOf(p.Launch.Cwd) == "":
		p.Note(p.Launch.Cwd + " is not in a git repository, so tasks there share the folder")
	case writes && spec.Worktree != nil && !*spec.Worktree:
		return spec, errors.New("a task that can write always gets a worktree, since nobody may be there when it starts; leave out --no-worktree, or use muster run")
	case writes && p.Launch.Workspace.Place == nil:
		if err := c.launcher.PlanWorktree(ctx, &p, ""); err != nil {
			return spec, err
		}
	}
	for _, note := range p.Notes {
		if !slices.Contains(c.notes, note) {
			c.notes = append(c.notes, note)
		}
	}
	spec.Cwd, spec.Images = p.Launch.Cwd, p.Launch.Images
	return spec, nil
}

func (c *checker) withDefaults(spec launch.Spec) (launch.Spec, error) {
	mission, err := c.site.Missions().Load(spec.Mission)
	if err != nil {
		return spec, err
	} else if mission.Closed {
		return spec, launch.ErrClosed(mission.Name)
	}
	var defaults launch.Spec
	if err := json.Unmarshal(mission.Defaults, &defaults); err != nil {
		return spec, fmt.Errorf("the defaults of mission %s are damaged: %w", mission.Name, err)
	}
	if c.by == Agent && defaults.Permissions != permission.PresetAsk {
		defaults.Permissions = "" // Only a person widens them.
	}
	c.lands[mission.Name] = mission.Land && c.by != Agent && c.landRefusal == nil
	return spec.Over(defaults), nil
}

// CheckDefaults says why a mission's tasks could not have these defaults, and returns them as they are to be stored.
func (b *Backlog) CheckDefaults(ctx context.Context, defaults launch.Spec) (launch.Spec, []string, error) {
	checker := newChecker(b, Person)
	complete, err := checker.complete(ctx, defaults)
	return complete, checker.notes, err
}

// admit gives new tasks their ids and names, and puts them at the end.
func (b *board) admit(added []*record, by Author) error {
	if err := b.checkRoom(len(added)); err != nil {
		return err
	}
	names, err := b.newNamer()
	if err != nil {
		return err
	}
	// The names that were chosen come first, so that none of those that are made up takes one.
	for _, task := range added {
		if task.name() == "" {
			continue
		} else if err := b.checkName(task.name()); err != nil && by == Planner {
			return runner.NewPlanError(err)
		} else if err != nil {
			return err
		}
		b.byName[task.name()] = task
	}
	for _, task := range added {
		if task.name() == "" {
			task.Spec.Name = names.fresh(slug(task.Spec.Task))
		}
		task.ID = b.newID()
		b.add(task)
	}
	b.changed = true
	return nil
}

func (b *board) checkRoom(more int) error {
	for _, task := range b.Tasks {
		if task.pending() {
			more++
		}
	}
	if more > MaxTasks {
		return errTooMany(more)
	}
	return nil
}

// checkName says why a task cannot be given a name.
func (b *board) checkName(name string) error {
	switch other := b.byName[name]; {
	case strings.Contains(name, ","):
		return fmt.Errorf("the name %.120q holds a comma, which separates the names of --after; choose another", name)
	case b.byID[name] != nil:
		return fmt.Errorf("the name %q is the id of a task; choose another", name)
	case other != nil && other.pending():
		return fmt.Errorf("the name %q belongs to a task that has not started; choose another, or drop that task", name)
	}
	return b.runs.Names().Check(name)
}

// namer makes up names that no task or run has had.
type namer struct {
	board *board
	taken map[string]bool
	// next is the number to try after a stem, so that a thousand tasks of one text do not each count from 2.
	next map[string]int
}

func (b *board) newNamer() (*namer, error) {
	all, err := b.runs.Briefs()
	n := &namer{board: b, taken: map[string]bool{}, next: map[string]int{}}
	for _, run := range all {
		n.taken[run.ID], n.taken[run.Name] = true, true
	}
	return n, err
}

func (n *namer) fresh(stem string) string {
	name := stem
	for n.taken[name] || n.board.named(name) != nil {
		n.next[stem] = max(n.next[stem]+1, 2)
		name = fmt.Sprintf("%s-%d", stem, n.next[stem])
	}
	return name
}

// slug makes a name of the first words of a text, such as "add-cache-price".
func slug(text string) string {
	const mostWords, mostLetters = 3, 16
	filler := []string{"a", "an", "the", "to", "of", "in", "on", "for", "and", "with", "from", "is", "that"}
	title := strings.ToLower(artifacts.Run{Task: text}.Title())
	var words []string
	for word := range strings.FieldsFuncSeq(title, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
		if len(words) < mostWords && !slices.Contains(filler, word) {
			words = append(words, fmt.Sprintf("%.*s", mostLetters, word))
		}
	}
	if len(words) == 0 {
		return "task"
	}
	return strings.Join(words, "-")
}

// setAfter has a task come after the tasks and runs of these names.
func (b *board) setAfter(task *record, refs []string) error {
	if len(refs) > maxAfter {
		return fmt.Errorf("task %s comes after more than %d others; name only the last of each line of them", task.name(), maxAfter)
	}
	task.After = nil
	for _, ref := range refs {
		id, err := b.resolve(strings.TrimSpace(ref))
		if before := b.byID[id]; task.Proposed && (before == nil || before.Spec.Mission != task.Spec.Mission) {
			return runner.NewPlanError(fmt.Errorf("%s comes after %.120q, which is not in the plan", task.name(), ref))
		} else if err != nil {
			return err
		}
		if !slices.Contains(task.After, id) {
			task.After = append(task.After, id)
		}
	}
	return nil
}

// resolve finds the id of the task or the run that a word names. Of namesakes it takes the task that has yet to start, or else the latest.
func (b *board) resolve(ref string) (string, error) {
	task := b.named(ref)
	if task != nil && task.pending() {
		return task.ID, nil
	}
	status, err := b.runs.Find(ref)
	run := status.Run
	isLaterNamesake := task != nil && run.Name == ref && run.ID != task.ID && run.Created.After(task.Created)
	switch {
	case task != nil && !isLaterNamesake && task.Dropped:
		return "", fmt.Errorf("task %s was dropped, so nothing can come after it; to bring it back: muster backlog start %[1]s", task.name())
	case task != nil && !isLaterNamesake:
		return task.ID, nil
	case errors.Is(err, artifacts.ErrNoRun) || ref == "":
		return "", fmt.Errorf("no task or run is called %.120q (muster backlog and muster list show them)%s", ref, suggest.Hint(ref, b.names()))
	case err != nil:
		return "", err
	case run.Source != artifacts.SourceMuster:
		return "", fmt.Errorf("run %s belongs to %s, which does not tell muster when it ends; wait for it, and then add the task", run.Label(), run.Source)
	}
	return run.ID, nil
}

// checkCycles refuses tasks that would come after themselves.
func (b *board) checkCycles(tasks []*record) error {
	cleared, onPath := map[string]bool{}, map[string]bool{}
	var path []string
	var visit func(task *record) error
	visit = func(task *record) error {
		if task == nil || task.Started || cleared[task.ID] {
			return nil
		}
		path = append(path, task.ID)
		if onPath[task.ID] {
			cycle := b.labels(path[slices.Index(path, task.ID):])
			if len(cycle) > 10 {
				cycle = slices.Concat(cycle[:5], []string{"…"}, cycle[len(cycle)-4:])
			}
			return fmt.Errorf("that would make a cycle, in which no task could start: %s; take one of these out", strings.Join(cycle, " after "))
		}
		onPath[task.ID] = true
		for _, id := range task.After {
			if err := visit(b.byID[id]); err != nil {
				return err
			}
		}
		path, cleared[task.ID] = path[:len(path)-1], true
		return nil
	}
	for _, task := range tasks {
		if err := visit(task); err != nil && task.Proposed {
			return runner.NewPlanError(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// withdrawPlan takes back the tasks that were proposed for a mission. One that another task comes after is only dropped.
func (b *board) withdrawPlan(mission string) {
	isProposed := func(task *record) bool { return task.Proposed && task.Spec.Mission == mission }
	needed := map[string]bool{}
	for _, task := range b.Tasks {
		for _, id := range task.After {
			needed[id] = needed[id] || !isProposed(task)
		}
	}
	b.keepOnly(func(task *record) bool {
		if !isProposed(task) {
			return true
		}
		task.Proposed, task.Dropped = false, true
		return needed[task.ID]
	})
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
