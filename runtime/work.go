package runtime

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/triage"
	"github.com/agent-muster/muster/runtime/internal/work"
)

type (
	// Diff is a run's changes as they stand.
	Diff = work.Diff
	// DiffSpec says which changes to show, and how.
	DiffSpec = work.DiffSpec
	// Changes is a diff, with what a reviewer needs beside it.
	Changes = work.Changes
	// SentReview is the comments that were sent together.
	SentReview = work.SentReview
	// FileDiff is the change to one file.
	FileDiff = work.FileDiff
	// FileChange is what happened to a file.
	FileChange = work.FileChange
	// Hunk is a stretch of changed lines, with those around them.
	Hunk = work.Hunk
	// DiffLine is a line of a hunk.
	DiffLine = work.DiffLine
	// Comment is a remark on a line of a diff.
	Comment = work.Comment
	// Overlap says that a run changes files which another run, or its checkout, changes too.
	Overlap = work.Overlap
	// ApplySpec says where work goes.
	ApplySpec = work.ApplySpec
	// Applied is what Apply, Undo or Discard did with the work of one run.
	Applied = work.Applied
	// Outcome is what was done with a run's work.
	Outcome = work.Outcome
	// ConflictError says that a run's changes do not fit.
	ConflictError = work.ConflictError
	// PruneSpec says which runs stay.
	PruneSpec = work.PruneSpec
	// Pruned is what a prune did, or would do.
	Pruned = work.Pruned
	// KeptRun is a run that a prune left, and why.
	KeptRun = work.KeptRun
)

// The changes to a file.
const (
	FileAdded    FileChange = "added"
	FileDeleted  FileChange = "deleted"
	FileModified FileChange = "modified"
	FileRenamed  FileChange = "renamed"
)

// The outcomes of Apply, Undo and Discard.
const (
	OutcomeApplied   Outcome = "applied"
	OutcomeAlready   Outcome = "already_applied" // by muster, or by other means
	OutcomeNoChanges Outcome = "no_changes"
	OutcomeUndone    Outcome = "undone"
	OutcomeDiscarded Outcome = "discarded"
)

// What "muster prune" keeps unless it is told otherwise.
const (
	DefaultKeep      = 20
	DefaultOlderThan = 7 * 24 * time.Hour
)

// Diff returns a run's changes, committed or not. It reads the worktree as it is now, even while the
// run is at work. After an apply or a discard it returns what the changes were.
func (f *Fleet) Diff(ctx context.Context, ref string) (Diff, error) {
	return f.work.Reviewer().Diff(ctx, ref)
}

// Changes is Diff with choices: more lines around each change, or only what changed since Review.
func (f *Fleet) Changes(ctx context.Context, ref string, spec DiffSpec) (Changes, error) {
	return f.work.Reviewer().Changes(ctx, ref, spec)
}

// Patch returns a run's complete patch, which git apply takes at the top of the repository. For a run
// without a worktree it is the Text of its Diff.
func (f *Fleet) Patch(ctx context.Context, ref string) ([]byte, error) {
	return f.work.Reviewer().Patch(ctx, ref)
}

// Refresh checks what is recorded of the work of a run at rest against the files, and corrects it: people edit
// worktrees, and take applied work out again. It writes nothing to the repository.
func (f *Fleet) Refresh(ctx context.Context, ref string) error { return f.work.Refresh(ctx, ref) }

// Review sends comments to a run as one message. A run at rest is resumed with it.
func (f *Fleet) Review(ctx context.Context, ref string, comments []Comment) (artifacts.Run, error) {
	return f.work.Reviewer().Review(ctx, ref, comments)
}

// Path returns the folder that a run works in. For a run that is just starting, it waits until the worktree is made.
func (f *Fleet) Path(ctx context.Context, ref string) (string, error) { return f.work.Path(ctx, ref) }

// GateOutput returns the commands and the output of a run's latest round of gates, or "" if there was none.
func (f *Fleet) GateOutput(ref string) (string, error) { return f.work.GateOutput(ref) }

// Apply merges the work of runs at rest, in order, each whole or not at all, and removes their
// worktrees. It stops at the first that fails, and returns those before it with the error. A conflict
// is a *ConflictError, and a gate that failed an *artifacts.Error with CodeGate.
func (f *Fleet) Apply(ctx context.Context, refs []string, spec ApplySpec) ([]Applied, error) {
	return f.desk.Apply(ctx, refs, spec)
}

// WithWaitListener returns a context under which an apply, an undo or a discard that has to wait for
// another tells listen what it waits for, in a line for people.
func WithWaitListener(ctx context.Context, listen func(line string)) context.Context {
	return work.WithWaitListener(ctx, listen)
}

// Resolve merges the checkout as it stands into a run's worktree, and resumes the agent to resolve the conflicts.
func (f *Fleet) Resolve(ctx context.Context, ref string) (artifacts.Run, error) {
	return f.work.Resolve(ctx, ref)
}

// Undo takes back the latest apply or discard of each run, the last named first, and gives the run
// its worktree again. Edits made since the apply are kept, and if they are in the way nothing is written.
func (f *Fleet) Undo(ctx context.Context, refs []string) ([]Applied, error) {
	return f.work.Undo(ctx, refs)
}

// Discard removes the worktree of a run at rest. Its patch stays with the run, and Undo brings it back.
// Ask the user first.
func (f *Fleet) Discard(ctx context.Context, ref string) (Applied, error) {
	return f.work.Discard(ctx, ref)
}

// Prune deletes old runs. It never deletes one that is live, parked or unreadable, or whose worktree
// holds work that is not in its checkout. After an error it goes on with the other runs.
func (f *Fleet) Prune(ctx context.Context, spec PruneSpec) (Pruned, error) {
	return f.missions.Prune(ctx, spec, f.desk.Prune)
}

// OverlapFinder finds the overlaps among unapplied work. It writes nothing to a repository, and asking
// again starts no process unless something has changed. It is safe for concurrent use.
type OverlapFinder struct {
	finder *work.OverlapFinder
	desk   *triage.Desk
}

// OverlapFinder returns a new finder, to be asked again and again.
func (f *Fleet) OverlapFinder() *OverlapFinder { return &OverlapFinder{f.work.OverlapFinder(), f.desk} }

// Overlaps returns the overlaps of these runs by id, conflicts first. The runs may be in brief. It
// starts no process if none has unapplied work. An ended run whose work it finds in the checkout is
// recorded as merged, and one that conflicts with it as needing a person.
// With an error, it still returns what it found for the other runs.
func (o *OverlapFinder) Overlaps(ctx context.Context, runs []artifacts.Run) (map[string][]Overlap, error) {
	return o.desk.Overlaps(ctx, o.finder, runs, "")
}

// Survey is Overlaps, and also reports whether the runs should be read again, since it may have corrected
// them. Without withPairs, it compares each run only with its checkout.
func (o *OverlapFinder) Survey(ctx context.Context, runs []artifacts.Run, withPairs bool) (found map[string][]Overlap, corrected bool, err error) {
	if withPairs {
		return o.desk.Survey(ctx, o.finder, runs, "")
	}
	return o.desk.Survey(ctx, o.finder, runs, work.NoRun)
}

// OverlapsOf is Overlaps for the run with this id alone. It does not compare the others with one another.
func (o *OverlapFinder) OverlapsOf(ctx context.Context, id string, runs []artifacts.Run) ([]Overlap, error) {
	found, err := o.desk.Overlaps(ctx, o.finder, runs, id)
	return found[id], err
}
