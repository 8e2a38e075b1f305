// Package tail shows the end of an output that is still growing.
package tail

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// View is the end of what a program has printed.
type View struct {
	run, text string
	lines     []string
	// back is how many lines the user has scrolled up from the end.
	back int
	// height is the lines that it had when it was last drawn.
	height int
}

// Show replaces the text. For another run it also goes back to the end.
func (v *View) Show(run, text string) {
	if run != v.run {
		v.back = 0
	} else if text == v.text {
		return
	}
	before := len(v.lines)
	v.run, v.text, v.lines = run, text, nil
	for line := range strings.Lines(text) {
		// A progress bar draws itself again after a carriage return.
		line = strings.TrimRight(line, "\r\n")
		v.lines = append(v.lines, strings.ReplaceAll(plain.Mask(plain.Text(line[strings.LastIndexByte(line, '\r')+1:])), "\t", "    "))
	}
	if v.back > 0 { // What the user is reading stays where it is.
		v.back = max(0, v.back+len(v.lines)-before)
	}
}

// Scroll goes up by some pages, or down by fewer than none.
func (v *View) Scroll(pages int) {
	v.back = max(0, min(v.back+pages*max(1, v.height-1), len(v.lines)-1))
}

// Layout draws the lines that fit.
func (v *View) Layout(kit ui.Kit, width, height int) []string {
	v.height = height
	var shown []string
	for _, line := range slices.Backward(v.lines[:max(0, len(v.lines)-v.back)]) {
		if len(shown) >= height {
			break
		}
		rows := cells.Chop(cells.Head(line, width*height), width)
		if strings.HasPrefix(line, "$ ") {
			rows = kit.Bold.Each(rows)
		}
		shown = slices.Concat(rows, shown)
	}
	return shown[max(0, len(shown)-height):]
}

// Run is the one whose output it has.
func (v *View) Run() string { return v.run }

// IsScrolled reports whether there are lines below those in view.
func (v *View) IsScrolled() bool { return v.back > 0 }
