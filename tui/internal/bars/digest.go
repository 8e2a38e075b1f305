package bars

import (
	"fmt"
	"strconv"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Digest draws what happened during an absence, what it cost and what waits now. It draws nothing
// for a nil digest, or on a screen that cannot spare the lines.
func Digest(kit ui.Kit, digest *runtime.Digest, totals roster.Totals, space ui.Space) []string {
	if digest == nil || space.Height < 16 {
		return nil
	}
	ended := map[artifacts.State]int{}
	for i := range digest.Ended {
		ended[digest.Ended[i].State]++
	}
	figure := func(n int, label string) string {
		if n == 0 {
			return ""
		}
		return kit.Bold.Of(strconv.Itoa(n)) + " " + label
	}
	happened := words.Join(", ", figure(ended[artifacts.Done], "done"), figure(ended[artifacts.Failed], "failed"),
		figure(ended[artifacts.Stopped], "stopped"), figure(len(digest.Landed), "landed"))
	if digest.CostUSD > 0 {
		happened = words.Join(", ", happened, kit.Bold.Of(artifacts.Dollars(digest.CostUSD))+" spent")
	}
	waits := "Nothing needs you"
	if totals.NeedsYou > 0 {
		waits = kit.Attention.Of(fmt.Sprintf("%d %s", totals.NeedsYou, needYou(totals.NeedsYou)))
	}
	waits = words.Join(", ", waits, figure(totals.ToReview, "to review"))
	since := kit.Accent.And(kit.Bold).Of("Since " + words.Clock(digest.Since, space.Now))

	lines := cells.Wrap(since+": "+happened+". "+waits+".", space.Width-3)
	lines = cells.Indent(lines, " "+kit.Accent.Of("▌")+" ", " "+kit.Accent.Of("▌")+" ")
	return cells.Block(lines, space.Width, min(len(lines), 3))
}
