package ui

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-muster/muster/tui/internal/keys"
)

func TestScrollerStaysWithinItsLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var scroller Scroller
		top := 0
		for range 20 {
			lines := make([]string, rapid.IntRange(0, 30).Draw(t, "lines"))
			for i := range lines {
				lines[i] = strconv.Itoa(i)
			}
			height := rapid.IntRange(0, 12).Draw(t, "height")
			scroller.Cut(lines, height)
			lowest, page := max(0, len(lines)-height), max(1, height-1)
			steps := map[keys.Action]int{keys.Up: -1, keys.Down: 1, keys.PageUp: -page, keys.PageDown: page, keys.Top: -100, keys.Bottom: 100}
			action := rapid.SampledFrom([]keys.Action{keys.Up, keys.Down, keys.PageUp, keys.PageDown, keys.Top, keys.Bottom}).Draw(t, "action")
			scroller.Act(action)
			top = max(0, min(min(top, lowest)+steps[action], lowest))
			want := lines[top:min(top+height, len(lines))]
			if got := scroller.Cut(lines, height); !slices.Equal(got, want) || scroller.Below() != lowest-top {
				t.Fatalf("got %v with %d below, want %v with %d", got, scroller.Below(), want, lowest-top)
			}
		}
	})
}
