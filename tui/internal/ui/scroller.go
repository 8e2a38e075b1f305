package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/viewport"

	"github.com/agent-muster/muster/tui/internal/keys"
)

// Scroller is a viewport of Bubbles for a short pane, moved by the dashboard's own keys. Its zero value
// is at the top.
type Scroller struct {
	view  viewport.Model
	lines []string
}

// Cut returns the lines in view. They are fitted to the pane already, so they skip the viewport's View,
// which would wrap and pad them again.
func (s *Scroller) Cut(lines []string, height int) []string {
	s.view.Height = max(height, 0)
	if !slices.Equal(lines, s.lines) { // The viewport measures every line that it is given.
		s.lines = lines
		s.view.SetContent(strings.Join(lines, "\n"))
	}
	s.view.SetYOffset(min(s.view.YOffset, len(lines))) // The pane may have grown, or its lines shrunk.
	top := s.view.YOffset
	return lines[top:min(top+s.view.Height, len(lines))]
}

// Below is how many lines lie under the view.
func (s *Scroller) Below() int { return max(0, len(s.lines)-s.view.YOffset-s.view.Height) }

// Act scrolls, and reports whether the action is one that does.
func (s *Scroller) Act(action keys.Action) bool {
	page := max(1, s.view.Height-1) // One line stays in view, to read on from.
	switch action {
	case keys.Up:
		s.view.ScrollUp(1)
	case keys.Down:
		s.view.ScrollDown(1)
	case keys.PageUp, keys.PageAbove:
		s.view.ScrollUp(page)
	case keys.PageDown, keys.PageBelow:
		s.view.ScrollDown(page)
	case keys.Top:
		s.view.GotoTop()
	case keys.Bottom:
		s.view.GotoBottom()
	default:
		return false
	}
	return true
}
