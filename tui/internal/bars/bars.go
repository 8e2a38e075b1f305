// Package bars draws the lines above and below the panes: the fleet's totals, the keys and the notices.
//
// The help of Bubbles cannot be the key bar: it drops the last hint first, and where its ellipsis does
// not fit it runs past its width.
package bars

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Header draws the totals, with fewer words where room is short. A banner that does not fit beside
// them takes a line of its own, if the screen can spare one.
func Header(kit ui.Kit, totals roster.Totals, spent *runtime.CostReport, banner string, width, height int) []string {
	banner = kit.Parked.And(kit.Italic).Of(cells.Line(banner))
	cost := today(kit, spent, width)
	left := func(terseness int) string { return kit.Brand.Of(" muster ") + "  " + counts(kit, totals, terseness) }
	fit := func(right string, terseness int) (string, bool) {
		left := left(terseness)
		return cells.Spread(left, right+" ", width), cells.Width(left)+cells.Width(right)+3 <= width && cells.Width(right) < width*2/3
	}
	for terseness := range 2 {
		if line, fits := fit(words.Join("   ", banner, cost), terseness); fits {
			return []string{line}
		}
	}
	var line string
	for terseness, fits := 0, false; terseness <= tersest && !fits; terseness++ {
		line, fits = fit(cost, terseness)
	}
	switch {
	case banner == "":
		return []string{line}
	case height >= 16:
		return []string{line, cells.Fit(" "+banner, width)}
	default:
		// The banner is cut first, since half a count would be useless.
		room := width - cells.Width(left(tersest)) - 3
		line, _ = fit(cells.Clip(banner, max(room, width/4)), tersest)
		return []string{line}
	}
}

// today is empty until something is spent. It names the daily limit where there is room.
func today(kit ui.Kit, spent *runtime.CostReport, width int) string {
	if spent == nil || spent.Today.CostUSD == 0 {
		return ""
	}
	style, rest := kit.Bold, " today"
	if limit := spent.DailyLimitUSD; limit != nil {
		if spent.Today.CostUSD >= *limit*0.8 {
			style = style.And(kit.Attention)
		}
		if width >= 80 {
			rest = " of " + strings.TrimSuffix(artifacts.Dollars(*limit), ".00") + rest
		}
	}
	return style.Of(words.Spent(spent.Today).String()) + kit.Muted.Of(rest)
}

const tersest = 5

// counts gets shorter as terseness grows. It first drops the labels: of ended runs, then of all but what waits for
// a person. Then go the counts of ended runs, the last labels, and the counts of the others that are not running.
func counts(kit ui.Kit, totals roster.Totals, terseness int) string {
	var parts []string
	waiting := func(style theme.Style, glyph string, n int, label string) {
		text := fmt.Sprintf("%s %d", glyph, n)
		if terseness < 4 {
			text += " " + label
		}
		if n > 0 {
			parts = append(parts, style.Of(text))
		}
	}
	waiting(kit.Attention.And(kit.Bold), "◆", totals.NeedsYou, needYou(totals.NeedsYou))
	waiting(kit.Accent, "±", totals.ToReview, "to review")
	for _, state := range []artifacts.State{
		artifacts.Running, artifacts.Queued, artifacts.Parked, artifacts.Lost, artifacts.Failed, artifacts.Done, artifacts.Stopped,
	} {
		dropped := terseness > 2 && state.Ended() || terseness > 4 && state != artifacts.Running
		if n := totals.States[state]; n > 0 && !dropped {
			glyph, style := kit.State(state)
			part := style.Of(glyph + " " + strconv.Itoa(n))
			if terseness == 0 || terseness == 1 && !state.Ended() {
				part += " " + kit.Muted.Of(string(state))
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, cells.Blank(max(3-terseness, 2)))
}

func needYou(n int) string {
	if n == 1 {
		return "needs you"
	}
	return "need you"
}

// Keys draws as many hints as fit. The last one always does.
func Keys(kit ui.Kit, hints []keys.Hint, width int) string {
	if len(hints) == 0 {
		return cells.Blank(width)
	}
	draw := func(hint keys.Hint) string { return kit.Hint(hint.Action, hint.Label) }
	last := draw(hints[len(hints)-1])
	room := width - cells.Width(last) - 1
	var shown []string
	for _, hint := range hints[:len(hints)-1] {
		text := draw(hint)
		if text == "" {
			continue
		}
		if room -= cells.Width(text) + 2; room < 0 {
			break
		}
		shown = append(shown, text)
	}
	return cells.Fit(" "+words.Join("  ", append(shown, last)...), width)
}
