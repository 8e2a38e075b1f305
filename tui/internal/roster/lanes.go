package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// maxLanes is how many lines the lanes take under a folded workflow.
	maxLanes = 5
	// maxStages is more than the widest row shows of one lane.
	maxStages = 20
)

// lanes returns those that show under a folded workflow, and how many more it has. They are the
// script's own if it tells them, since only it knows the stages to come, and else its children's.
func (p *painter) lanes(e *entry) (lanes []artifacts.Lane, more int) {
	switch {
	case p.outline.isUnfolded(e):
		lanes = unlaunched(e)
	case e.Progress != nil && len(e.Progress.Lanes) > 0:
		lanes, more = slices.Concat(e.Progress.Lanes, unlaunched(e)), e.Progress.MoreLanes
	default:
		lanes = append(lanesOf(p.forest.children[e.ID]), unlaunched(e)...)
	}
	if len(lanes)+min(more, 1) > maxLanes {
		return lanes[:maxLanes-1], more + len(lanes) - maxLanes + 1
	}
	return lanes, more
}

// unlaunched has a lane for the steps that were skipped, and one for those that wait, since they have no rows.
func unlaunched(e *entry) (lanes []artifacts.Lane) {
	if e.Progress == nil {
		return nil
	}
	for _, step := range e.Progress.Unlaunched {
		at := slices.IndexFunc(lanes, func(lane artifacts.Lane) bool { return lane.Stages[0].State == step.State })
		if at < 0 {
			at, lanes = len(lanes), append(lanes, artifacts.Lane{})
		}
		lanes[at].Stages = append(lanes[at].Stages, step)
	}
	return lanes
}

// shortfall follows a workflow's count, and tells of the steps that will not add to it.
func (p *painter) shortfall(e *entry) (text string) {
	if e.Progress == nil {
		return ""
	}
	if failed := e.Progress.Failed; failed > 0 {
		glyph, style := p.kit.State(artifacts.Failed)
		text += style.Of(fmt.Sprintf(" %s%d", glyph, failed))
	}
	if skipped := e.Progress.Skipped; skipped > 0 {
		text += p.kit.Muted.Of(fmt.Sprintf(" −%d", skipped))
	}
	return text
}

// parkedChildren says what a workflow's parked children wait for.
func (p *painter) parkedChildren(parked artifacts.Parking, now time.Time) string {
	text := fmt.Sprintf("%d waiting for %s", parked.Children, parked.Awaited())
	if !parked.Until.IsZero() {
		text += " at " + words.Clock(parked.Until, now)
	}
	return p.kit.Parked.Of(text)
}

// lanesOf groups children by lane. Those in no lane share one with no key.
func lanesOf(children []*entry) []artifacts.Lane {
	var lanes []artifacts.Lane
	for _, child := range children {
		at := slices.IndexFunc(lanes, func(lane artifacts.Lane) bool { return lane.Key == child.Lane })
		if at < 0 {
			at, lanes = len(lanes), append(lanes, artifacts.Lane{Key: child.Lane})
		}
		label := strings.TrimPrefix(cmp.Or(child.Key, child.Name, words.ShortTitle(&child.Run)), child.Lane+".")
		lanes[at].Stages = append(lanes[at].Stages, artifacts.Stage{Label: label, State: artifacts.StageLaunched, Run: child.ID})
	}
	return lanes
}

func (p *painter) laneLines(e *entry) []string {
	lanes, more := p.lanes(e)
	keyWidth := 0
	for _, lane := range lanes {
		keyWidth = max(keyWidth, min(cells.Width(cells.Line(lane.Key)), 10))
	}
	var lines []string
	for i, lane := range lanes {
		line, between := p.kit.Border.Of("├ "), "  "
		if i == len(lanes)-1 && more == 0 {
			line = p.kit.Border.Of("└ ")
		}
		if lane.Key != "" || len(lane.Stages) == 0 {
			line, between = line+cells.Fit(cells.Line(lane.Key), keyWidth)+"  ", p.kit.Border.Of(" → ")
		} else if first := lane.Stages[0]; first.Run == "" {
			line += p.kit.Muted.Of(cells.Line(string(first.State)) + "  ")
		}
		var stages []string
		for _, stage := range lane.Stages[:min(len(lane.Stages), maxStages)] {
			stages = append(stages, p.stageGlyph(stage)+" "+p.kit.Muted.Of(cells.Line(stage.Label)))
		}
		if lane.MoreStages > 0 {
			stages = append(stages, p.kit.Muted.Of("…"))
		}
		lines = append(lines, line+strings.Join(stages, between))
	}
	if more > 0 {
		lines = append(lines, p.kit.Border.Of("└ ")+p.kit.Muted.Of(words.Count(more, "more lane")))
	}
	return lines
}

func (p *painter) stageGlyph(stage artifacts.Stage) string {
	glyph, style := "·", p.kit.Muted
	switch child := p.forest.runs[stage.Run]; {
	case stage.State == artifacts.StageDone:
		glyph, style = p.kit.State(artifacts.Done)
	case stage.State == artifacts.StageFailed:
		glyph, style = p.kit.State(artifacts.Failed)
	case stage.State == artifacts.StageSkipped:
		glyph = "−"
	case child != nil:
		glyph, style = p.kit.Run(&child.Run)
	}
	return style.Of(glyph)
}
