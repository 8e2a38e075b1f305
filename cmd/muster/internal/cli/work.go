package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// workInShort is what muster saw of a run's work, for a row.
func workInShort(run artifacts.Run, met []runtime.Overlap) string {
	work := run.SeenWork()
	words := []string{
		run.Try.String(),
		when(work.Files > 0, lineCounts(work.Added, work.Removed)), when(len(work.Ignored) > 0, fmt.Sprintf("%d ignored", len(work.Ignored))),
		when(work.Unchanged && !run.HasUnappliedWork(), "no changes"), workOutcome(run),
	}
	if work.Gate != nil && work.Gate.Passed {
		words = append(words, "gate ✓")
	} else if work.Gate != nil {
		words = append(words, "gate ✗")
	}
	words = append(words, pullInShort(run.PullRequest))
	words = append(words, verdictInShort(run))
	if len(met) > 0 && len(met[0].Conflicts) > 0 {
		words = append(words, "conflicts")
	} else if len(met) > 0 {
		words = append(words, "overlaps")
	}
	return joinWith(" ", words...)
}

// workOutcome says what has become of the work in a worktree. It is empty while the run is still at it.
func workOutcome(run artifacts.Run) string {
	switch work := run.SeenWork(); {
	case run.Landing.State.Open():
		return "landing"
	case run.Landing.State == artifacts.LandingFailed:
		return "not landed"
	case run.HasUnappliedWork(): // Also where no file differs, as with work in a stash, or the worktree cannot be read.
		return when(run.AtRest(), "to review")
	case work.Files == 0 && len(work.Ignored) == 0:
		return ""
	case work.State == artifacts.WorkApplied && len(work.Missing) > 0:
		return "partly applied"
	default:
		return work.Outcome()
	}
}

// workFacts are the rows of a status on the run's worktree, changes and gate.
func workFacts(run artifacts.Run, met []runtime.Overlap) (facts [][]string) {
	work := run.SeenWork()
	if tree := run.Worktree; tree != nil && run.Remote == nil && (work.State.InWorktree() || work.Host != "") && len(work.Missing) == 0 {
		facts = append(facts, []string{"Worktree", tree.Path}, []string{"Branch", fmt.Sprintf("%s, from %.12s", tree.Branch, cmp.Or(work.Place.Head, tree.Base))})
	}
	changes := when(work.Unchanged, "none, though the agent can write")
	if work.State.InWorktree() {
		work.Branch, work.Commit = "", "" // Those are of an apply that was taken out again.
	}
	if work.Files > 0 {
		changes = joinWith(", ", count(work.Files, "file"), lineCounts(work.Added, work.Removed),
			joinWith(" ", workOutcome(run), when(work.Branch != "", cmp.Or(when(work.Landed != "", "on "), "to ")+work.Branch), when(work.Commit != "", fmt.Sprintf("as %.7s", work.Commit))))
	}
	facts = append(facts, []string{"Changes", changes}, []string{"Ignored", ignoredFact(work)}, []string{"Landing", landingFact(run.Landing)})
	facts = append(facts, []string{"Taken out", when(work.State != artifacts.WorkMerged, strings.Join(work.Missing, ", "))}, []string{"Held by", work.Host}, []string{"Patch", work.Patch})
	if gate := work.Gate; gate != nil && gate.Passed {
		facts = append(facts, []string{"Gate", "passed: " + gate.Command})
	} else if gate != nil {
		facts = append(facts, []string{"Gate", fmt.Sprintf("failed: %s (%s)", gate.Command, gate.Outcome)})
	} else if work.StaleGate != nil {
		facts = append(facts, []string{"Gate", "not run since the files changed: " + work.StaleGate.Command})
	}
	if work.Gate != nil {
		facts = append(facts, []string{"Caution", work.Gate.Unmoved})
	}
	facts = append(facts, []string{"Pull request", pullFact(run.PullRequest)})
	facts = append(facts, []string{"Try", strings.TrimPrefix(run.Try.String(), "try ")}, []string{"Watchdog", joinWith(": ", string(run.Watchdog.Verdict), run.Watchdog.Reason)})
	for _, overlap := range met {
		facts = append(facts, []string{"Overlap", overlap.String()})
	}
	return facts
}

// ignoredFact names the ignored files that the agent wrote, and says where they are.
func ignoredFact(work artifacts.Work) string {
	names := strings.Join(work.Ignored, ", ")
	if names == "" || work.IgnoredApplied || work.Kept == "" {
		return names
	}
	return names + "; kept in " + work.Kept
}

// reviewHint says how to go on with a run whose work waits in its worktree. It is empty for any other.
func reviewHint(run artifacts.Run, ref string) string {
	work := run.SeenWork()
	if workOutcome(run) == "" || run.Landing.State.Open() || work.State != artifacts.WorkOpen || work.Files+len(work.Ignored) == 0 {
		return ""
	}
	if run.Landing.State == artifacts.LandingFailed {
		return fmt.Sprintf("To see what its gates printed: muster land --output %s. Once that is mended: muster land %[1]s", ref)
	}
	if pull := run.PullRequest; pull != nil && pull.State == artifacts.PullOpen {
		return fmt.Sprintf("Its pull request is #%d. To update that: muster pr %s. To send its agent the failed checks and comments: muster pr %[2]s --fix", pull.Number, ref)
	}
	size := joinWith(", and ", when(work.Files > 0, count(work.Files, "file")+", "+lineCounts(work.Added, work.Removed)),
		when(len(work.Ignored) > 0, "the ignored "+strings.Join(work.Ignored, ", ")))
	where := "is in its worktree"
	if len(work.Missing) > 0 {
		where = "is no longer where it was put"
	}
	return fmt.Sprintf("Its work (%s) %s. To see it: muster diff %s. To take it: muster apply %s%[3]s%[5]s",
		size, where, ref, when(work.Files > 0 && len(work.Ignored) > 0, "--ignored "), when(work.Files > 0, ". To commit it: muster land "+ref))
}

// childrenToReview names the runs below one whose work waits in their worktrees. It is empty if there are none.
func (a *app) childrenToReview(fleet *runtime.Fleet, run artifacts.Run) string {
	var refs, lines []string
	for _, node := range detailsOf(fleet, run, nil).tree[1:] {
		if work := node.run.SeenWork(); len(work.Ignored) > 0 && work.Host == "" {
			lines = append(lines, fmt.Sprintf("Its child %s wrote files that git ignores: %s", a.refOf(node.run), ignoredFact(work)))
		}
		if reviewHint(node.run, node.run.ID) != "" {
			refs = append(refs, a.refOf(node.run))
		}
	}
	if len(refs) > 0 {
		lines = append(lines, "Its children have work in their worktrees. To see it: muster diff ID. To take it: muster apply "+strings.Join(refs, " "))
	}
	return strings.Join(lines, "\n")
}

// ignoredOfChildren names the ignored files that the runs below this one wrote.
func (d runDetails) ignoredOfChildren() string {
	var rows [][]string
	for _, node := range d.tree[1:] {
		if work := node.run.SeenWork(); len(work.Ignored) > 0 && work.Host == "" {
			rows = append(rows, []string{node.run.ID, ignoredFact(work)})
		}
	}
	return table(rows, 0)
}
