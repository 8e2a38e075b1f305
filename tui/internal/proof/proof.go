// Package proof draws what muster saw of a run's work itself: its size, its gate and its overlaps.
package proof

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Lines draws how many lines were added and removed.
func Lines(kit ui.Kit, added, removed int) string {
	var plus, minus string
	if added > 0 {
		plus = kit.Added.Of(fmt.Sprintf("+%d", added))
	}
	if removed > 0 {
		minus = kit.Removed.Of(fmt.Sprintf("−%d", removed))
	}
	return words.Join(" ", plus, minus)
}

// Size says how much was changed, or nothing if no file was.
func Size(work artifacts.Work) string {
	if work.Files == 0 {
		return ""
	}
	return fmt.Sprintf("%s, +%d −%d", words.Count(work.Files, "file"), work.Added, work.Removed)
}

// ChangedNothing reports whether a writer finished with nothing to show. A worktree in which no file
// differs may still hold work, as in a stash.
func ChangedNothing(run *artifacts.Run) bool {
	return run.SeenWork().Unchanged && !run.HasUnappliedWork()
}

// Summary draws it all on a line, which is empty if there is nothing to tell.
func Summary(kit ui.Kit, run *artifacts.Run) string {
	work := run.SeenWork()
	var size, gate, fate string
	switch {
	case work.Files > 0 && work.Host != "":
		// The counts belong to another run's worktree, and are shown in that run's row.
	case work.Files > 0:
		size = words.Join(" ", kit.Muted.Of(words.Count(work.Files, "file")), Lines(kit, work.Added, work.Removed))
		if work.State != artifacts.WorkOpen {
			fate = kit.Muted.Of(cells.Line(work.Outcome()))
		}
	case ChangedNothing(run):
		size = kit.Attention.Of("▲ changed nothing")
	}
	if len(work.Ignored) > 0 && work.Host == "" {
		size = words.Join("  ", size, kit.Muted.Of("ignored: "+cells.Line(words.Some(work.Ignored, 1))))
		if work.State != artifacts.WorkOpen {
			fate = kit.Muted.Of(cells.Line(work.Outcome()))
		}
	}
	if len(work.Missing) > 0 && work.State == artifacts.WorkApplied {
		fate = kit.Muted.Of("partly applied")
	}
	if run.Landing.State != "" {
		fate = Landing(kit, run.Landing)
	}
	switch {
	case work.StaleGate != nil:
		gate = kit.Muted.Of("edited since its gate")
	case work.Gate == nil:
	case work.Gate.Passed:
		gate = kit.Done.Of("✓ gate")
	default:
		gate = kit.Failed.Of("✗ gate")
	}
	return words.Join("  ", size, gate, watchdogMark(kit, run), fate)
}

// Landing draws how a run stands in the merge queue, in a word or two.
func Landing(kit ui.Kit, landing artifacts.Landing) string {
	switch {
	case landing.Blocked:
		return kit.Attention.Of("▲ blocked")
	case landing.State == artifacts.LandingFailed:
		return kit.Failed.Of("✗ not landed")
	case landing.State == artifacts.LandingLanded:
		return kit.Done.Of("✓ landed")
	case landing.State == artifacts.LandingTesting:
		return kit.Working.Of("● testing")
	case landing.State == artifacts.LandingSentBack:
		return kit.Working.Of("● sent back")
	default:
		return kit.Muted.Of("○ to land")
	}
}

// Overlap says whom a run overlaps, whether they would conflict, and in which files, each as name writes it.
func Overlap(overlap ui.Overlap, mostFiles int, name func(path string) string) string {
	verb, files, verdict := "overlaps ", overlap.Files, ", no conflict"
	if len(overlap.Conflicts) > 0 {
		verb, files, verdict = "would conflict with ", overlap.Conflicts, ""
	}
	files = slices.Clone(files)
	for i := range files[:min(len(files), mostFiles)] {
		files[i] = name(cells.Line(files[i]))
	}
	return verb + cmp.Or(overlap.With, "checkout") + verdict + ": " + words.Some(files, mostFiles)
}
