package roster

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// A task that has not started, and a mission, are entries too, with as much of a run as a filter needs. A task's
// entry has the id that its run will have, so the selection follows it. A mission's is above its tasks and runs.

func missionID(name string) string { return "mission " + name }

// isRun reports whether the entry is that of a run.
func (e *entry) isRun() bool { return e.plan == nil }

// above is the id of the entry that this one is listed under, if there is such an entry.
func (e *entry) above() string {
	if e.Parent != "" || e.Mission == "" {
		return e.Parent
	}
	return missionID(e.Mission)
}

// SetPlans replaces the tasks and the missions. A closed mission has no row, and its runs are listed by themselves.
func (m *Model) SetPlans(tasks []runtime.Task, missions []runtime.Mission) {
	was := m.places
	m.places = make(map[string]int, len(tasks))
	for id, e := range m.runs {
		// The row of a task that has just started stays until its run is reported.
		at, listed := was[id]
		stays := e.isRun() || listed && isStarting(tasks, at, id)
		if !stays {
			delete(m.runs, id)
		}
	}
	for at := range tasks {
		task := &tasks[at]
		m.places[task.ID] = at
		if task.Pending() && m.runs[task.ID] == nil {
			m.runs[task.ID] = &entry{plan: &ui.Plan{Task: task}, Run: artifacts.Run{
				ID: task.ID, Name: task.Name, Task: task.Task, Agent: task.Agent, Cwd: task.Cwd, Mission: task.Mission,
				State: artifacts.State(task.State), Created: task.Created,
			}}
		}
	}
	m.depths = make(map[string]int, len(tasks))
	for at := range missions {
		mission := &missions[at]
		for _, task := range mission.Tasks {
			m.depths[task.ID] = task.Depth + 1
		}
		if mission.State != runtime.MissionClosed {
			id := missionID(mission.Name)
			m.runs[id] = &entry{plan: &ui.Plan{Mission: mission}, Run: artifacts.Run{
				ID: id, Name: mission.Name, Task: mission.Objective, Cwd: mission.Cwd,
				State: artifacts.State(mission.State), Created: mission.Created, Changed: mission.Created,
			}}
		}
	}
	m.link()
	m.arrange()
}

func isStarting(tasks []runtime.Task, at int, id string) bool {
	return at < len(tasks) && tasks[at].ID == id && tasks[at].State == runtime.TaskStarted && !tasks[at].Finished
}

// byDependency puts a mission's other runs first, and then its tasks, each after those that it comes after.
func (f *forest) byDependency(a, b *entry) int {
	return cmp.Or(cmp.Compare(f.depths[a.ID], f.depths[b.ID]), cmp.Compare(f.places[a.ID], f.places[b.ID]), byAge(a, b))
}

// Plan returns the task or the mission that is selected, or nil.
func (m *Model) Plan() *ui.Plan {
	if e := m.runs[m.selected]; e != nil {
		return e.plan
	}
	return nil
}

// NeighbourTask returns the id of the task that is listed so many rows from the selected one, beside it, or "".
func (m *Model) NeighbourTask(by int) string {
	at := m.cursor + by
	if at < 0 || at >= len(m.rows) || m.rows[at].entry == nil {
		return ""
	}
	if e, selected := m.rows[at].entry, m.rows[m.cursor].entry; !e.isRun() && e.plan.Task != nil && e.Mission == selected.Mission && m.depths[e.ID] == m.depths[selected.ID] {
		return e.ID
	}
	return ""
}

func (p *painter) planView(r row, now time.Time) rowView {
	e, kit := r.entry, p.kit
	v := rowView{mark: " ", indent: cells.Blank(2 * min(r.depth, 4))}
	name := kit.Bold.Of(cells.Clip(cells.Line(e.Name), 22))
	if task := e.plan.Task; task != nil {
		glyph, style := kit.Task(task.State)
		v.head = style.Of(glyph) + " " + words.Join("  ", name, cells.Line(task.Title()))
		v.stats, v.detail = style.Of(string(task.State)), style.Of(cells.Line(words.Waits(*task)))
		return v
	}
	mission, fold := e.plan.Mission, "▸"
	if p.outline.isUnfolded(e) {
		fold = "▾"
	}
	progress := kit.Muted.Of(fmt.Sprintf("%s %d/%d", fold, mission.Finished, mission.Total))
	var glyph string
	glyph, v.detail = p.missionDetail(e)
	v.head = glyph + " " + words.Join("  ", name, progress, cells.Line(mission.Title()))
	v.stats = mission.Spending()
	if neediest := p.forest.familyOf(e).neediest; neediest != e {
		_, style := kit.Run(&neediest.Run)
		clock, ticking := p.clock(neediest, now)
		v.tail, v.ticking = style.Of(clock), ticking
	}
	if !p.oneLine {
		v.below = p.workLines(e)
	}
	return v
}

// missionDetail is a mission's glyph, and the one thing most worth knowing about it now.
func (p *painter) missionDetail(e *entry) (glyph, detail string) {
	kit, mission := p.kit, e.plan.Mission
	counts := map[artifacts.State]int{}
	var blocked *runtime.Task
	for _, child := range p.forest.children[e.ID] {
		counts[child.State]++
		if blocked == nil && !child.isRun() && child.plan.Task.State == runtime.TaskBlocked {
			blocked = child.plan.Task
		}
	}
	var parts []string
	for _, state := range []artifacts.State{artifacts.Running, artifacts.Queued, artifacts.Parked, artifacts.Failed, "waiting", "held"} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	state := artifacts.Queued
	switch neediest := p.forest.familyOf(e).neediest; {
	case mission.AtBudget && mission.State == runtime.MissionOpen:
		return kit.Attention.Of("‖"), kit.Attention.Of("at its budget; press " + kit.Keys.Key(keys.Resume) + " to raise it")
	case neediest != e:
		glyph, style := kit.Run(&neediest.Run)
		return style.Of(glyph), style.Of(cells.Line(words.Label(&neediest.Run)) + ": " + p.trouble(neediest))
	case blocked != nil:
		glyph, style := kit.Task(blocked.State)
		return style.Of(glyph), style.Of(cells.Line(blocked.Name + ": " + blocked.Reason))
	case mission.State == runtime.MissionPaused:
		state, parts = artifacts.Parked, append([]string{"paused"}, parts...)
	case counts[artifacts.Running] > 0:
		state = artifacts.Running
	case mission.State == runtime.MissionDone:
		state, parts = artifacts.Done, []string{"done"}
	}
	glyph, style := kit.State(state)
	return style.Of(glyph), kit.Muted.Of(words.Dots(append([]string{"mission"}, parts...)...))
}
