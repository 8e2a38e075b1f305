package roster

import (
	"time"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Upcoming is the schedule that fires next. It is zero if none will.
type Upcoming struct {
	Label string
	At    time.Time
}

// SetUpcoming shows what is next among the schedules.
func (m *Model) SetUpcoming(next Upcoming) { m.upcoming = next }

// line says what fires and when, in about room cells.
func (u Upcoming) line(kit ui.Kit, now time.Time, room int) string {
	if u.At.IsZero() {
		return ""
	}
	when := words.Clock(u.At, now)
	return kit.Muted.Of("next ") + cells.Clip(cells.Line(u.Label), max(4, room-len(when)-6)) + " " + kit.Parked.Of(when)
}
