package roster

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/words"
)

// nearlyFull is the percentage of the context window from which a row calls attention to it.
const nearlyFull = 80

// rowView is the styled pieces of a row.
type rowView struct {
	mark, indent string
	head, stats  string
	// driver follows the head, whole or not at all.
	driver       string
	detail, tail string
	below        []string
	ticking      bool
}

func (v rowView) lines(width int) []string {
	under, head := v.indent+"   ", v.indent+v.mark+v.head
	if cells.Width(head+v.driver+v.stats)+2 <= width {
		head += v.driver
	}
	lines := []string{
		cells.Spread(head, v.stats, width),
		cells.Spread(under+v.detail, v.tail, width),
	}
	for _, line := range v.below {
		lines = append(lines, cells.Clip(under+line, width))
	}
	return lines
}

func (m *Model) rowHeight(r row) int {
	lanes, more := m.lanes(r.entry)
	return 2 + len(lanes) + min(more, 1) + len(m.workLines(r.entry))
}

// family sums up a run and its descendants.
type family struct {
	cost            words.Cost
	finished, total int
	// neediest has waited longest for the supervisor. It is the run itself if none waits.
	neediest *entry
}

func (m *Model) familyOf(e *entry) family {
	f := family{neediest: e}
	m.walk(e, func(member *entry) {
		f.cost = f.cost.Plus(words.CostOf(member.Usage))
		if member != e {
			f.total++
			if member.State.Ended() {
				f.finished++
			}
		}
		if member.Attention != "" && (len(f.neediest.Requests) == 0 || len(member.Requests) > 0 && member.asked().Before(f.neediest.asked())) {
			f.neediest = member
		}
	})
	if e.Progress != nil {
		f.finished, f.total = e.Progress.Done, e.Progress.Total
	}
	return f
}

func (m *Model) viewOf(r row, now time.Time) rowView {
	e, kit := r.entry, m.kit
	f := m.familyOf(e)
	v := rowView{mark: " ", indent: cells.Blank(2 * min(r.depth, 4))}
	if m.marked[e.ID] {
		v.mark = kit.Accent.And(kit.Bold).Of("▪")
	}
	name := words.Name(&e.Run)
	role := cmp.Or(cells.Line(e.Agent), cells.Line(e.Driver))
	switch {
	case f.total > 0:
		fold := "▸"
		if m.isUnfolded(e) {
			fold = "▾"
		}
		role = fmt.Sprintf("%s %s %d/%d", fold, cells.Line(e.Agent), f.finished, f.total)
	case name == words.ID(e.ID):
		// An id says nothing of the work, so the task stands beside it.
		role = words.Dots(cells.Line(e.Agent), cells.Line(e.Task))
	case e.Agent != "" && e.Driver != "":
		v.driver = kit.Muted.Of(" · " + cells.Line(e.Driver))
	}
	glyph, style := kit.Run(&f.neediest.Run)
	label := cells.Clip(cells.Line(name), 22)
	v.head = style.Of(glyph) + " " + kit.Bold.Of(label) + cells.Blank(max(9-cells.Width(label), 0)+1) + kit.Muted.Of(role)

	clock, ticking := m.clock(f.neediest, now)
	v.stats, v.ticking = words.Join("  ", clock, f.cost.String()), ticking
	v.detail, v.tail = m.detail(e, f.neediest), m.tail(e)
	v.below = append(m.laneLines(e), m.workLines(e)...)
	return v
}

func (m *Model) clock(e *entry, now time.Time) (text string, ticking bool) {
	_, style := m.kit.Run(&e.Run)
	switch {
	case len(e.Requests) > 0:
		return style.Of("asks " + words.Duration(now.Sub(e.asked()))), true
	case e.Attention == artifacts.AttentionStalled:
		return style.Of("stalled"), false
	case e.State == artifacts.Running, e.State == artifacts.Done, e.State == artifacts.Failed:
		return m.kit.Muted.Of(words.Duration(e.WorkedAt(now))), !e.WorkingSince.IsZero()
	case !e.ResumeAt.IsZero():
		return style.Of("until " + words.Clock(e.ResumeAt, now)), false
	default:
		return style.Of(cells.Line(string(e.State))), false
	}
}

// detail is the one thing most worth knowing about the run now.
func (m *Model) detail(e, neediest *entry) string {
	var from string
	if neediest != e {
		from = cells.Line(words.Name(&neediest.Run)) + ": "
	}
	_, style := m.kit.Run(&neediest.Run)
	switch {
	case len(neediest.Requests) > 0:
		request := neediest.Requests[0]
		if request.Kind == artifacts.Approval && request.Call != nil {
			return style.Of(from + "Allow " + cells.Line(request.Call.Name) + " " + cells.Line(request.Call.Subject))
		}
		return style.Of(from + cells.Line(request.Message))
	case neediest.Attention != "":
		return style.Of(from + cells.Line(cmp.Or(neediest.Stall, neediest.Activity)))
	case e.Error != nil && e.Error.Code == artifacts.CodeBudget && !e.State.Live():
		return style.Of(cells.Line(limitReached(&e.Run)))
	case e.Error != nil && !e.State.Live():
		return style.Of(cells.Line(advice.Reword(m.kit.Keys, e.ID, e.Error)))
	case e.State == artifacts.Running && e.Activity != "":
		return gist(e.Activity)
	case e.State == artifacts.Done && e.Output != "":
		return m.kit.Muted.Of(gist(e.Output))
	default:
		return m.kit.Muted.Of(cells.Line(e.Task))
	}
}

// limitReached says which limit stopped a run. It leaves out the advice, which the transcript has room for.
func limitReached(run *artifacts.Run) string {
	if next := run.Error.Advice; next.Run == run.ID && next.Used != "" {
		return "has used " + next.Used
	}
	return cmp.Or(run.Error.Cause, run.Error.Message)
}

// gist is the start of an answer without the commonest marks of Markdown.
func gist(output string) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(output), "\n\n")
	text := strings.TrimLeft(cells.Line(paragraph), "# ")
	return strings.ReplaceAll(strings.ReplaceAll(text, "**", ""), "`", "")
}

func (m *Model) tail(e *entry) string {
	if e.State.Ended() && e.FailedTools > 0 {
		return m.kit.Failed.Of(words.Count(e.FailedTools, "failed call"))
	}
	if m.outsideLimit(e) && !e.State.Ended() {
		return m.kit.Attention.Of("outside the limit")
	}
	percent, known := words.Fullness(e.Usage)
	if !known || e.State.Ended() || percent < nearlyFull && (e.Attention != "" || e.Error != nil) {
		return ""
	}
	style := m.kit.Muted
	if percent >= nearlyFull {
		style = m.kit.Attention
	}
	return style.Of(fmt.Sprintf("ctx %d%%", percent))
}
