package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// The bounds on a progress event, which keep a workflow's log from growing with the square of its children.
const (
	shownLanes      = 16
	shownStages     = 12
	shownUnlaunched = 12
)

// board is the children that a script has announced or launched. It is rebuilt by a replay.
type board struct {
	stages map[string]*stage
	byRun  map[string]*stage
	lanes  []*lane
	// done counts the stages that are over, and failed those of them that failed.
	done, failed int
}

// lane is stages that share a worktree. A child by itself is a lane with no key.
type lane struct {
	key    string
	stages []*stage
	// active is set once the lane works, or is about to, beside others.
	active bool
}

type stage struct {
	// child lacks its task until the script launches it.
	child script.Child
	lane  *lane
	state artifacts.StageState
	run   string
}

func newBoard() *board { return &board{stages: map[string]*stage{}, byRun: map[string]*stage{}} }

func (b *board) announce(announced script.Lane, active bool) {
	l := &lane{key: announced.Key, active: active}
	for _, child := range announced.Stages {
		s := &stage{child: child, lane: l, state: artifacts.StageWaiting}
		l.stages, b.stages[child.Key] = append(l.stages, s), s
	}
	b.lanes = append(b.lanes, l)
}

// enter returns the stage of a child that the script launches.
func (b *board) enter(child script.Child) *stage {
	if b.stages[child.Key] == nil {
		b.announce(script.Lane{Stages: []script.Child{child}}, true)
	}
	s := b.stages[child.Key]
	s.child, s.lane.active = child, true
	return s
}

func (b *board) launch(s *stage, run string) {
	s.state, s.run, b.byRun[run] = artifacts.StageLaunched, run, s
}

func (b *board) finish(s *stage, state artifacts.StageState) {
	if s.over() {
		return
	}
	s.state, s.child.Task = state, ""
	b.done++
	if state == artifacts.StageFailed {
		b.failed++
	}
}

func (s *stage) over() bool {
	return s.state != artifacts.StageWaiting && s.state != artifacts.StageLaunched
}

func (s *stage) isLast() bool { return s == s.lane.stages[len(s.lane.stages)-1] }

func (l *lane) over() bool { return l.stages[len(l.stages)-1].over() }

// withheld reports whether the script asks to keep the lane's work out of the checkout, which takes a worktree.
func (l *lane) withheld() bool {
	for _, s := range slices.Backward(l.stages) {
		if s.child.Apply != nil {
			return !*s.child.Apply
		}
	}
	return false
}

// before returns the runs whose worktree the stage may go on in, the nearest first.
func (s *stage) before() []string {
	var runs []string
	if s.child.WorktreeOf != "" {
		runs = append(runs, s.child.WorktreeOf)
	}
	for _, earlier := range slices.Backward(s.lane.stages[:slices.Index(s.lane.stages, s)]) {
		runs = append(runs, earlier.run)
	}
	if s.child.Resume != "" {
		runs = append(runs, s.child.Resume)
	}
	return runs
}

// crowded reports whether another lane that writes is at work, or about to be.
func (b *board) crowded(l *lane, writes func(script.Child) bool) bool {
	for _, other := range slices.Backward(b.lanes) {
		if other != l && other.active && !other.over() && slices.ContainsFunc(other.stages, func(s *stage) bool { return writes(s.child) }) {
			return true
		}
	}
	return false
}

// applies reports whether a lane's work is applied once it has passed. A worktree that was asked for, by
// a stage or by the launch, waits for review unless the script says otherwise.
func (b *board) applies(l *lane, flow artifacts.Workflow) bool {
	if flow.In != "" {
		return false // That is for the workflow above.
	}
	asked := false
	for _, s := range slices.Backward(l.stages) {
		if s.child.Apply != nil {
			return *s.child.Apply
		}
		wish := cmp.Or(s.child.Worktree, flow.Children.Worktree)
		asked = asked || wish != nil && *wish || cmp.Or(s.child.Base, flow.Children.Base) != ""
		// A child that goes on from another's work treats it as that one's lane does.
		from := cmp.Or(s.child.WorktreeOf, s.child.Resume)
		if source := b.byRun[from]; source == nil {
			asked = asked || from != ""
		} else if source.lane != l {
			asked = asked || !source.lane.over() || !b.applies(source.lane, flow)
		}
	}
	return !asked
}

// progress leaves out the lanes that have passed before any other.
func (b *board) progress(name string) artifacts.Progress {
	progress := artifacts.Progress{Name: name, Total: len(b.stages), Done: b.done, Failed: b.failed}
	b.addUnlaunched(&progress)
	lanes := slices.DeleteFunc(slices.Clone(b.lanes), func(l *lane) bool { return l.key == "" })
	progress.MoreLanes = max(0, len(lanes)-shownLanes)
	excess := progress.MoreLanes
	for _, l := range lanes {
		if excess > 0 && l.stages[len(l.stages)-1].state == artifacts.StageDone {
			excess--
		} else if len(progress.Lanes) < shownLanes {
			progress.Lanes = append(progress.Lanes, l.shown())
		}
	}
	return progress
}

// addUnlaunched counts the steps that have no run, and lists those of them that no lane shows, the ones that are over first.
func (b *board) addUnlaunched(progress *artifacts.Progress) {
	var over, waiting []artifacts.Stage
	for _, l := range b.lanes {
		for _, s := range l.stages {
			list := &over
			switch s.state {
			case artifacts.StageSkipped:
				progress.Skipped++
			case artifacts.StageWaiting:
				progress.Waiting++
				list = &waiting
			default:
			}
			if l.key == "" && s.run == "" && len(*list) < shownUnlaunched {
				*list = append(*list, s.shown())
			}
		}
	}
	all := slices.Concat(over, waiting)
	progress.Unlaunched = all[:min(len(all), shownUnlaunched)]
}

func (s *stage) shown() artifacts.Stage {
	label := cmp.Or(s.child.Label, strings.TrimPrefix(s.child.Key, s.lane.key+"."))
	return artifacts.Stage{Label: fmt.Sprintf("%.60s", label), State: s.state, Run: s.run}
}

// shown keeps the stages around the one that the lane is at.
func (l *lane) shown() artifacts.Lane {
	at := slices.IndexFunc(l.stages, func(s *stage) bool { return s.state != artifacts.StageDone })
	more := max(0, len(l.stages)-shownStages)
	first := more
	if at >= 0 {
		first = min(more, max(0, at-1))
	}
	shown := artifacts.Lane{Key: l.key, MoreStages: more}
	for _, s := range l.stages[first : first+len(l.stages)-more] {
		shown.Stages = append(shown.Stages, s.shown())
	}
	return shown
}
