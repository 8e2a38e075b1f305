// Package notify decides what the terminal is told when the user may be looking elsewhere.
package notify

import (
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Change returns what to announce when a run goes from before to after, or "". With successes, any top-level
// run that is done is announced, and not only one that asks something.
func Change(before, after *artifacts.Run, successes bool) string {
	for _, request := range after.Requests {
		if !slices.ContainsFunc(before.Requests, func(r artifacts.Request) bool { return r.ID == request.ID }) {
			return runtime.Announcement(*after, &request)
		}
	}
	if after.Needs() == artifacts.NeedLanding && before.Needs() != artifacts.NeedLanding {
		return runtime.Announcement(*after, nil)
	}
	state := after.State
	troubled := state == artifacts.Failed || state == artifacts.Lost || state == artifacts.Parked && after.Error != nil
	if before.State != state && (troubled || state == artifacts.Done && after.Parent == "" && (successes || after.Needs() != "")) {
		return runtime.Announcement(*after, nil)
	}
	return ""
}

// Title is the window's title.
func Title(totals roster.Totals) string {
	var waiting, trouble string
	if totals.Asking > 0 {
		waiting = fmt.Sprintf("%d waiting for you", totals.Asking)
	}
	if others := totals.NeedsYou - totals.Asking; others > 0 {
		trouble = fmt.Sprintf("%d in trouble", others)
	}
	return words.Join(": ", "muster", words.Join(", ", waiting, trouble))
}
