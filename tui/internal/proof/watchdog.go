package proof

import (
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// watchdogMark is the watchdog's verdict in a word, where it has no finding to show.
func watchdogMark(kit ui.Kit, run *artifacts.Run) string {
	switch run.Watchdog.Verdict {
	case artifacts.VerdictClean:
		return kit.Done.Of("✓ watchdog")
	case artifacts.VerdictUnreviewed:
		return kit.Attention.Of("▲ not reviewed")
	case artifacts.VerdictPending, artifacts.VerdictFindings:
	}
	return ""
}

// Finding draws the watchdog's most important open finding on a line, which is empty if there is none.
func Finding(kit ui.Kit, run *artifacts.Run) string {
	open := run.OpenFindings()
	if len(open) == 0 {
		return ""
	}
	level := string(open[0].Importance)
	if len(open) > 1 {
		level += fmt.Sprintf(" +%d", len(open)-1)
	}
	text := cells.Line(fmt.Sprintf("watchdog, %s: %s", level, open[0].Summary))
	if open[0].Importance == artifacts.ImportanceLow {
		return kit.Muted.Of(text)
	}
	return kit.Attention.Of("▲ " + text)
}
