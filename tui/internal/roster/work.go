package roster

import (
	"path"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// ChangeCounts count the changes to the runs' usage, their work and their pull requests. What depends on one is read
// again only when its count has moved.
type ChangeCounts struct {
	Usage, Work, Pulls int
	// Standing counts the changes that a task could be waiting for, and MissionUsage those to what a mission has cost.
	Standing, MissionUsage int
}

// ChangeCounts returns the counts.
func (f *forest) ChangeCounts() ChangeCounts { return f.changeCounts }

// SetDailyLimit says whether there is a daily limit for a run to be outside of.
func (f *forest) SetDailyLimit(limited bool) { f.limited = limited }

// SetOverlaps replaces the overlaps, which go by the ids of the runs.
func (f *forest) SetOverlaps(overlaps map[string][]runtime.Overlap) { f.overlaps = overlaps }

// writes reports whether the run has changes that another's could overlap.
func writes(run *artifacts.Run) bool {
	work := run.Work
	return work != nil && !run.Archived && work.Files > 0 && (work.State.InWorktree() || work.Shares && run.State.Live())
}

func (f *forest) noteChange(before, after *artifacts.Run) {
	if before.Usage.Tokens() != after.Usage.Tokens() || words.CostOf(before.Usage) != words.CostOf(after.Usage) {
		f.changeCounts.Usage++
		if after.Mission != "" {
			f.changeCounts.MissionUsage++
		}
	}
	if before.State != after.State || before.Needs() != after.Needs() || before.SeenWork().State != after.SeenWork().State {
		f.changeCounts.Standing++
	}
	if isPolled(after) && (!isPolled(before) || *before.PullRequest != *after.PullRequest) {
		f.changeCounts.Pulls++
	}
	if writes(before) || writes(after) {
		was, is := before.SeenWork(), after.SeenWork()
		if before.State != after.State || before.Archived != after.Archived || was.State != is.State || was.Place != is.Place || was.Files != is.Files {
			f.changeCounts.Work++
		}
	}
}

// isApplied reports whether a run's row says that its work is applied, which a person can make untrue.
func isApplied(run *artifacts.Run) bool {
	return run.Work != nil && !run.Archived && run.Work.State == artifacts.WorkApplied
}

// Writers returns the runs whose changes could overlap, and the latest that were applied, oldest first.
func (f *forest) Writers() []artifacts.Run {
	const maxApplied = 20 // A search checks no more.
	var writers, applied []*entry
	for _, e := range f.runs {
		if writes(&e.Run) {
			writers = append(writers, e)
		} else if isApplied(&e.Run) {
			applied = append(applied, e)
		}
	}
	slices.SortFunc(applied, byAge)
	writers = append(writers, applied[max(0, len(applied)-maxApplied):]...)
	slices.SortFunc(writers, byAge)
	runs := make([]artifacts.Run, len(writers))
	for i, e := range writers {
		runs[i] = e.Run
	}
	return runs
}

// overlapsOf leaves out those that an apply or a discard has ended since they were found.
func (f *forest) overlapsOf(e *entry) []ui.Overlap {
	var overlaps []ui.Overlap
	for _, overlap := range f.overlaps[e.ID] {
		other := f.runs[overlap.With]
		if other != nil {
			overlap.With = words.Label(&other.Run)
		}
		if writes(&e.Run) && (overlap.With == "" || other != nil && writes(&other.Run)) {
			overlaps = append(overlaps, overlap)
		}
	}
	return overlaps
}

func (f *forest) outsideLimit(e *entry) bool {
	return f.limited && e.Source == artifacts.SourceMuster && e.Usage.CostUSD == nil && e.Usage.Tokens() > 0
}

// workLines are those under a row that tell of its work. A folded row includes its descendants' work.
func (p *painter) workLines(e *entry) []string {
	var lines []string
	if summary := proof.Summary(p.kit, &e.Run); summary != "" {
		lines = append(lines, summary)
	}
	lines = append(lines, p.pullLines(e)...)
	if e.Preview != "" {
		lines = append(lines, p.kit.Accent.Of(cells.Line(e.Preview)))
	}
	if finding := proof.Finding(p.kit, &e.Run); finding != "" {
		lines = append(lines, finding)
	}
	overlaps, from, waiting := p.forest.overlapsOf(e), "", 0
	if len(p.forest.children[e.ID]) > 0 && !p.outline.isUnfolded(e) {
		p.forest.walk(e, func(member *entry) {
			if member != e && member.toReview {
				waiting++
			}
			if theirs := p.forest.overlapsOf(member); len(overlaps) == 0 && len(theirs) > 0 && len(theirs[0].Conflicts) > 0 {
				overlaps, from = theirs, words.Label(&member.Run)+" "
			}
		})
	}
	if waiting > 0 && (e.State.Ended() || !e.isRun()) {
		lines = append(lines, words.Count(waiting, "run")+" to review  "+p.kit.Hint(keys.Unfold, "lists them"))
	}
	if len(overlaps) > 0 {
		text := cells.Line(from + proof.Overlap(overlaps[0], 2, path.Base))
		if len(overlaps[0].Conflicts) > 0 {
			return append(lines, p.kit.Attention.Of("▲ "+text))
		}
		return append(lines, p.kit.Muted.Of(text))
	}
	return lines
}
