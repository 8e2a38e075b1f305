package cells

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Caret marks the place in a frame where typing goes. It is the style "primary font", which changes
// nothing, so it takes no cell and passes through all that cuts and pads lines.
const Caret = "\x1b[10m"

// Point is a cell of the screen, counted from 0.
type Point struct{ X, Y int }

// FindCaret returns the cell that Caret marks in the lines, or nil.
func FindCaret(lines []string) *Point {
	for y, line := range lines {
		if before, _, found := strings.Cut(line, Caret); found {
			return &Point{Width(before), y}
		}
	}
	return nil
}

// Cover draws top over base, in place, with its corner at a cell. Unlike Overlay, it leaves the rest as it is.
func Cover(base, top []string, corner Point) {
	for i, over := range top {
		line := base[corner.Y+i]
		end := corner.X + Width(over)
		room := Width(line) - end
		right := ansi.TruncateLeft(line, end, "")
		if Width(right) > room {
			// A wide character lies under the edge.
			right = " " + ansi.TruncateLeft(line, end+1, "")
		}
		base[corner.Y+i] = Fit(cut(line, corner.X, ""), corner.X) + Reset + over + Fit(right, room)
	}
}
