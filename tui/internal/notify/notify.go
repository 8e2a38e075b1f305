// Package notify decides what the terminal is told when the user may be looking elsewhere.
package notify

import (
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Watcher turns changes of runs into notifications and a window title.
type Watcher struct {
	// Successes makes a top-level run that is done notify too.
	Successes bool
	// unseen counts the runs that have ended badly since the last key.
	unseen int
}

// Change returns what to announce when a run goes from before to after, or "".
func (w *Watcher) Change(before, after *artifacts.Run) string {
	for _, request := range after.Requests {
		if !slices.ContainsFunc(before.Requests, func(r artifacts.Request) bool { return r.ID == request.ID }) {
			return cells.Line(words.Label(after)) + " asks: " + cells.Line(request.Message)
		}
	}
	if before.State == after.State {
		return ""
	}
	var reason string
	if after.Error != nil {
		reason = cells.Line(after.Error.Message)
	}
	switch state := after.State; {
	case state == artifacts.Failed, state == artifacts.Lost, state == artifacts.Parked && after.Error != nil:
		w.unseen++
	case state != artifacts.Done || !w.Successes || after.Parent != "":
		return ""
	}
	return words.Join(": ", cells.Line(words.Label(after))+" "+string(after.State), reason)
}

// Seen notes that the user is here.
func (w *Watcher) Seen() { w.unseen = 0 }

// Title is the window's title.
func (w *Watcher) Title(attention int) string {
	var waiting, trouble string
	if attention > 0 {
		waiting = fmt.Sprintf("%d waiting for you", attention)
	}
	if w.unseen > 0 {
		trouble = fmt.Sprintf("%d in trouble", w.unseen)
	}
	return words.Join(": ", "muster", words.Join(", ", waiting, trouble))
}

// Sequence is one desktop notification (OSC 9) for all the announcements, and the bell for terminals
// that show none. The fixed first word keeps a run's name from being read as one of OSC 9's commands.
func Sequence(announcements []string) string {
	text := cells.Clip(announcements[0], 160)
	if rest := len(announcements) - 1; rest > 0 {
		text += fmt.Sprintf(" (and %d more)", rest)
	}
	return "\x1b]9;muster: " + text + "\x1b\\\a"
}
