package ui

import "github.com/agent-muster/muster/tui/internal/keys"

// Scroller shows a part of lines that are all at hand.
type Scroller struct {
	top, height, total int
}

// Cut returns the lines in view.
func (s *Scroller) Cut(lines []string, height int) []string {
	s.height, s.total = max(height, 0), len(lines)
	s.top = max(0, min(s.top, s.total-s.height))
	return lines[s.top:min(s.top+s.height, s.total)]
}

// Below is how many lines lie under the view.
func (s *Scroller) Below() int { return max(0, s.total-s.top-s.height) }

// Act scrolls, and reports whether the action is one that does.
func (s *Scroller) Act(action keys.Action) bool {
	switch action {
	case keys.Up:
		s.top--
	case keys.Down:
		s.top++
	case keys.PageUp, keys.PageAbove:
		s.top -= max(1, s.height-1)
	case keys.PageDown, keys.PageBelow:
		s.top += max(1, s.height-1)
	case keys.Top:
		s.top = 0
	case keys.Bottom:
		s.top = s.total
	default:
		return false
	}
	return true
}
