package plans

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// What a page shows at most, so that it costs little however large its plan. The list has every task.
const (
	mostText  = 16 << 10
	mostItems = 100
)

// page is the lines of a plan at one width. A plan is never changed, only replaced.
type page struct {
	of    *ui.Plan
	name  string
	width int
	lines []string
}

// Scroll scrolls the pane, and reports whether the action is one that does.
func (m *Model) Scroll(action keys.Action) bool { return m.scroller.Act(action) }

// Layout draws the pane.
func (m *Model) Layout(plan *ui.Plan, space ui.Space, focused bool) []string {
	width, name := space.Width-theme.BoxWidth, titleOf(plan)
	if m.page.name != name {
		m.scroller = ui.Scroller{}
	}
	if m.page.of != plan || m.page.width != width {
		m.page = page{of: plan, name: name, width: width}
		if plan.Task != nil {
			m.page.lines = m.taskLines(*plan.Task, width)
		} else {
			m.page.lines = m.missionLines(*plan.Mission, width)
		}
	}
	box := m.Kit.Pane(cells.Line(name), focused)
	lines := m.scroller.Cut(m.page.lines, space.Height-theme.BoxHeight)
	if below := m.scroller.Below(); below > 0 {
		box.Foot = m.Kit.Muted.Of(fmt.Sprintf("%d more below", below))
	}
	return box.Around(lines, space.Width, space.Height)
}

func titleOf(plan *ui.Plan) string {
	if plan.Task != nil {
		return "Task " + plan.Task.Name
	}
	return "Mission " + plan.Mission.Name
}

func (m *Model) taskLines(task runtime.Task, width int) []string {
	kit := m.Kit
	glyph, style := kit.Task(task.State)
	lines := style.Each(cells.Wrap(glyph+" "+words.Dots(string(task.State), cells.Line(words.Waits(task))), width))
	lines = append(lines, "")
	whenDone := ""
	if task.Land {
		whenDone = "its work joins the merge queue"
	}
	for _, fact := range [][2]string{
		{"Agent", task.Agent},
		{"After", words.Some(task.After, mostItems)},
		{"Mission", task.Mission},
		{"Folder", task.Cwd},
		{"When done", whenDone},
	} {
		if fact[1] != "" {
			const labelWidth = 11
			value := cells.Wrap(cells.Line(fact[1]), width-labelWidth)
			lines = append(lines, cells.Indent(value, kit.Muted.Of(cells.Fit(fact[0], labelWidth)), cells.Blank(labelWidth))...)
		}
	}
	return append(append(lines, ""), m.markdown.Lines(cells.Head(task.Task, mostText), width)...)
}

func (m *Model) missionLines(mission runtime.Mission, width int) []string {
	kit := m.Kit
	progress := fmt.Sprintf("%d of %s finished", mission.Finished, words.Count(mission.Total, "task"))
	lines := []string{cells.Clip(words.Dots(string(mission.State), progress, mission.Spending()), width), ""}
	lines = append(lines, m.markdown.Lines(cells.Head(mission.Objective, mostText), width)...)
	section := func(title string, count int, item func(at int) []string) {
		if count > 0 {
			lines = append(lines, "", kit.Muted.And(kit.Bold).Of(title))
		}
		for at := range min(count, mostItems) {
			lines = append(lines, item(at)...)
		}
		if count > mostItems {
			lines = append(lines, cells.Clip(kit.Muted.Of(fmt.Sprintf("and %d more: muster mission show %s", count-mostItems, mission.Name)), width))
		}
	}
	names, states := map[string]string{}, map[string]artifacts.State{}
	for _, run := range mission.Runs {
		names[run.ID], states[run.ID] = run.Name, run.State
	}
	item := func(glyph, name, about string) []string {
		return []string{cells.Clip(glyph+" "+cells.Fit(cells.Line(name), min(22, width/3))+" "+kit.Muted.Of(cells.Line(about)), width)}
	}
	section("TASKS", len(mission.Tasks), func(at int) []string {
		task := mission.Tasks[at]
		glyph, style := kit.Task(task.State)
		if task.State == runtime.TaskStarted {
			glyph, style = kit.State(states[task.Run])
		}
		return item(style.Of(glyph), task.Name, words.Waits(task))
	})
	others := mission.OtherRuns()
	section("OTHER RUNS", len(others), func(at int) []string {
		glyph, style := kit.State(others[at].State)
		return item(style.Of(glyph), others[at].Name, others[at].Title)
	})
	section("DECISIONS", len(mission.Decisions), func(at int) []string {
		decision := mission.Decisions[at]
		answer := cells.Indent(cells.Wrap(cells.Line(decision.Answer), width-2), "→ ", "  ")
		if decision.Question == "" {
			return answer
		}
		return append(kit.Muted.Each(cells.Wrap(cells.Line(decision.Question), width)), answer...)
	})
	section("LINKS", len(mission.Links), func(at int) []string {
		link := mission.Links[at]
		target := cmp.Or(link.URL, fmt.Sprintf("%.7s", link.Commit))
		return []string{cells.Clip(strings.Join([]string{kit.Code.Of(cells.Line(target)), cells.Line(names[link.Run])}, "  "), width)}
	})
	return lines
}
