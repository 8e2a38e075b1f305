package roster

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// nearlyFull is the percentage of the context window from which a row calls attention to it.
const nearlyFull = 80

// painter draws rows. It changes nothing.
type painter struct {
	kit     ui.Kit
	forest  *forest
	outline *outline
	marked  map[string]bool
	oneLine bool
}

func (m *Model) painter() *painter {
	return &painter{m.kit, m.forest, &m.outline, m.marked, m.oneLine}
}

// rowView is the styled pieces of a row.
type rowView struct {
	mark, indent string
	head, stats  string
	// role follows the head, whole or not at all.
	role         string
	detail, tail string
	// size stands in for the lines below, on a row of one line.
	size    string
	below   []string
	ticking bool
}

// leastDetail is the room that a row of one line must have left over to show its detail.
const leastDetail = 20

func (v rowView) lines(width int, oneLine bool) []string {
	under, head := v.indent+"   ", v.indent+v.mark+v.head
	if oneLine {
		// The title is never cut for the detail. Short ones share a column, so that their details line up.
		stats, column := words.Join("  ", v.size, v.stats), max(cells.Width(head), width/2)
		if width-column-cells.Width(stats)-4 >= leastDetail {
			head = cells.Fit(head, column) + "  " + v.detail
		}
		return []string{cells.Spread(head, stats, width)}
	}
	if cells.Width(head+v.role+v.stats)+2 <= width {
		head += v.role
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

func (p *painter) rowHeight(r row) int {
	switch {
	case r.entry == nil:
		return 0
	case p.oneLine:
		return 1
	}
	lanes, more := p.lanes(r.entry)
	return 2 + len(lanes) + min(more, 1) + len(p.workLines(r.entry))
}

// family sums up a run and its descendants.
type family struct {
	cost            words.Cost
	finished, total int
	// neediest has waited longest for the supervisor. It is the run itself if none waits.
	neediest *entry
}

func (f *forest) familyOf(e *entry) family {
	sum := family{neediest: e}
	f.walk(e, func(member *entry) {
		sum.cost = sum.cost.Plus(words.CostOf(member.Usage))
		if member != e {
			sum.total++
			if member.State.Ended() {
				sum.finished++
			}
		}
		if member.isNeedierThan(sum.neediest) {
			sum.neediest = member
		}
	})
	if e.Progress != nil {
		sum.finished, sum.total = e.Progress.Passed(), e.Progress.Total
	}
	return sum
}

// isNeedierThan puts the oldest request first, then a stall, and then any other need.
func (e *entry) isNeedierThan(other *entry) bool {
	switch {
	case e.need == "":
		return false
	case len(other.Requests) > 0:
		return len(e.Requests) > 0 && e.asked().Before(other.asked())
	default:
		return other.need == "" || e.Attention != ""
	}
}

func (p *painter) viewOf(r row, now time.Time) rowView {
	e, kit := r.entry, p.kit
	if !e.isRun() {
		return p.planView(r, now)
	}
	f := p.forest.familyOf(e)
	v := rowView{mark: " ", indent: cells.Blank(2 * min(r.depth, 4))}
	if p.marked[e.ID] {
		v.mark = kit.Accent.And(kit.Bold).Of("▪")
	}
	glyph, style := kit.Run(&f.neediest.Run)
	v.head = style.Of(glyph) + " " + p.lead(e, f)
	if f.total == 0 {
		v.role = "  " + kit.Muted.Of(words.Dots(cells.Line(e.Agent), cells.Line(e.Driver)))
	}
	clock, ticking := p.clock(f.neediest, now)
	if e.Sandbox {
		clock = kit.Muted.Of("▣") + " " + clock
	}
	if e.Unread() {
		clock = kit.Accent.Of("•") + " " + clock
	}
	v.stats, v.ticking = words.Join("  ", clock, f.cost.String()), ticking
	v.detail, v.tail = p.detail(e, f.neediest, now), words.Join("  ", p.tail(e), kit.Muted.Of(words.Machine(&e.Run)))
	switch {
	case !p.oneLine:
		v.below = append(p.laneLines(e), p.workLines(e)...)
	case e.Landing.State != "":
		v.size = proof.Landing(kit, e.Landing)
	case e.PullRequest != nil:
		v.size = proof.PullRequest(kit, e.PullRequest)
	case e.toReview:
		v.size = proof.Lines(kit, e.Work.Added, e.Work.Removed)
	}
	v.size = words.Join("  ", v.size, kit.Muted.Of(words.Machine(&e.Run)))
	return v
}

// lead is what the run is called: its name if it has one, how far its children or its to-do list are, and its title.
func (p *painter) lead(e *entry, f family) string {
	kit := p.kit
	name, title := cells.Clip(cells.Line(cmp.Or(e.Name, e.Key)), 22), cells.Line(e.Title())
	if title == name {
		title = ""
	}
	if name == "" && (e.Unread() || !e.State.Ended()) {
		title = kit.Bold.Of(title)
	}
	var progress string
	if f.total > 0 {
		fold := "▸"
		if p.outline.isUnfolded(e) {
			fold = "▾"
		}
		progress = kit.Muted.Of(fmt.Sprintf("%s %d/%d", fold, f.finished, f.total)) + p.shortfall(e)
	} else if e.Todos != nil {
		progress = kit.Muted.Of(e.Todos.String())
	}
	return words.Join("  ", kit.Bold.Of(name), kit.Muted.Of(e.Try.String()), progress, title)
}

// clock is how long the run has worked or waited, or when it came to rest. It leads with what the run needs.
func (p *painter) clock(e *entry, now time.Time) (text string, ticking bool) {
	_, style := p.kit.Run(&e.Run)
	rested := p.kit.Muted.Of(words.When(e.Changed, now))
	switch {
	case words.IsStale(&e.Run):
		return p.kit.Attention.Of(words.Age(&e.Run, now)), true
	case e.Attached:
		return style.Of("attached"), false
	case len(e.Requests) > 0:
		return style.Of("asks " + words.Duration(now.Sub(e.asked()))), true
	case e.need == artifacts.NeedStalled:
		return style.Of(string(e.need)), false
	case e.need != "":
		return style.Of(string(e.need)) + " " + rested, false
	case e.State == artifacts.Running:
		return p.kit.Muted.Of(words.Duration(e.WorkedAt(now))), !e.WorkingSince.IsZero()
	case !e.ResumeAt.IsZero():
		return style.Of("until " + words.Clock(e.ResumeAt, now)), false
	case e.State.Ended():
		return rested, false
	default:
		return style.Of(cells.Line(string(e.State))), false
	}
}

// detail is the one thing most worth knowing about the run now.
func (p *painter) detail(e, neediest *entry, now time.Time) string {
	_, style := p.kit.Run(&neediest.Run)
	switch {
	case neediest != e:
		return style.Of(cells.Line(words.Label(&neediest.Run)) + ": " + p.trouble(neediest))
	case e.Attached:
		return style.Of("a person has it open in " + cells.Line(e.Driver))
	case words.Waiting(&e.Run) != "" && len(e.Requests) == 0:
		return p.kit.Parked.Of(words.Waiting(&e.Run))
	case e.need != "" || e.Error != nil && !e.State.Live():
		return style.Of(p.trouble(e))
	case e.State == artifacts.Running && e.Progress != nil && e.Progress.Parked.Children > 0:
		return p.parkedChildren(e.Progress.Parked, now)
	case e.State == artifacts.Running && e.Activity != "":
		return unmarked(paths.Shorten(paths.Folder(&e.Run), e.Activity))
	case e.State.Ended() && e.Output != "":
		return p.kit.Muted.Of(cells.Line(e.Gist()))
	case len(e.Task) > len(e.Title())+1:
		return p.kit.Muted.Of(cells.Line(e.Task))
	default:
		// The title is all of the task.
		return p.kit.Muted.Of(cells.Line(cmp.Or(e.Model, e.Agent)))
	}
}

// trouble says what a run needs a person for, or what went wrong.
func (p *painter) trouble(e *entry) string {
	switch {
	case len(e.Requests) > 0:
		request := e.Requests[0]
		switch {
		case request.IsForPlan():
			question, _, _ := strings.Cut(request.Message, "\n")
			return cells.Line(question)
		case request.IsForHost():
			return "Allow " + cells.Line(request.Covers)
		case request.Kind == artifacts.Approval && request.Call != nil:
			return "Allow " + cells.Line(request.Call.Name) + " " + cells.Line(paths.Within(paths.Folder(&e.Run), request.Call.Subject))
		}
		return cells.Line(request.Message)
	case e.need == artifacts.NeedConflict:
		return "conflicts with the checkout; press " + p.kit.Keys.Key(keys.Resolve)
	case e.need == artifacts.NeedLanding:
		return cells.Line(e.Landing.Reason)
	case e.need == artifacts.NeedQuestion:
		return cells.Line(e.ClosingQuestion())
	case e.Error == nil:
		return cells.Line(cmp.Or(e.Stall, e.Activity))
	case e.Error.Code == artifacts.CodeBudget:
		return cells.Line(limitReached(&e.Run))
	default:
		return cells.Line(advice.Reword(p.kit.Keys, e.ID, e.Error))
	}
}

// limitReached says which limit stopped a run. It leaves out the advice, which the transcript has room for.
func limitReached(run *artifacts.Run) string {
	if next := run.Error.Advice; next.Run == run.ID && next.Used != "" {
		return "has used " + next.Used
	}
	return cmp.Or(run.Error.Cause, run.Error.Message)
}

// unmarked is a line of a reply without the commonest marks of Markdown.
func unmarked(line string) string {
	text := strings.TrimLeft(cells.Line(line), "# ")
	return strings.ReplaceAll(strings.ReplaceAll(text, "**", ""), "`", "")
}

func (p *painter) tail(e *entry) string {
	if e.State.Ended() && e.FailedTools > 0 {
		return p.kit.Failed.Of(words.Count(e.FailedTools, "failed call"))
	}
	if p.forest.outsideLimit(e) && !e.State.Ended() {
		return p.kit.Attention.Of("outside the limit")
	}
	percent, known := words.Fullness(e.Usage)
	if !known || e.State.Ended() || percent < nearlyFull && (e.Attention != "" || e.Error != nil || words.Waiting(&e.Run) != "") {
		return ""
	}
	style := p.kit.Muted
	if percent >= nearlyFull {
		style = p.kit.Attention
	}
	return style.Of(fmt.Sprintf("ctx %d%%", percent))
}
