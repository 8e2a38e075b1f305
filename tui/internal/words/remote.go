package words

import (
	"fmt"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
)

// IsStale reports whether a run is on a machine that nobody hears from, and may have changed since.
func IsStale(run *artifacts.Run) bool {
	return run.Remote != nil && !run.Remote.Heard.IsZero() && !run.State.Ended()
}

// AsOf is the moment that a run is known up to. Its clocks stop there.
func AsOf(run *artifacts.Run, now time.Time) time.Time {
	if IsStale(run) {
		return run.Remote.Heard
	}
	return now
}

// Worked is how long a run is known to have worked.
func Worked(run *artifacts.Run, now time.Time) string { return Duration(run.WorkedAt(AsOf(run, now))) }

// Age is how old the news of a run is, or empty if it is fresh. It has no seconds, which would look like a run at work.
func Age(run *artifacts.Run, now time.Time) string {
	switch age := now.Sub(AsOf(run, now)); {
	case !IsStale(run):
		return ""
	case age < time.Minute:
		return "<1m old"
	case age < time.Hour:
		return fmt.Sprintf("%dm old", age/time.Minute)
	default:
		return Duration(age) + " old"
	}
}

// Machine is "@box" for a run on another machine, and otherwise empty.
func Machine(run *artifacts.Run) string {
	if run.Remote == nil || run.Machine == "" {
		return ""
	}
	return "@" + cells.Clip(cells.Line(run.Machine), 16)
}

// Waiting says what a run or its commands wait for in a grid, if anything.
func Waiting(run *artifacts.Run) string {
	if run.Remote == nil || run.Remote.Waiting == "" {
		return ""
	}
	return "waits for " + cells.Line(run.Remote.Waiting)
}
