package pullrequest

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// settleMerge has the work of a merged pull request count as landed. For a run that is at work, that waits for a later call.
func (p *Publisher) settleMerge(ctx context.Context, r *lockedRecord) error {
	if r.Pull.State != artifacts.PullMerged || r.Merge.Outcome != "" || !r.run.AtRest() || !r.run.SeenWork().State.InWorktree() {
		return nil
	}
	submission, err := p.work.Submit(ctx, r.run.ID)
	if errors.Is(err, work.ErrNotOpen) { // The merge queue had the run, and was first.
		return nil
	} else if err != nil {
		return fmt.Errorf("#%d is merged, but: %w", r.Pull.Number, err)
	}
	defer submission.Release()
	_, err = r.landMerged(ctx, submission)
	return err
}

// landMerged records the landing, unless the worktree has more than was merged.
func (r *lockedRecord) landMerged(ctx context.Context, submission *work.Submission) (landed bool, err error) {
	if r.Merge.Landed { // The agent was resumed since, and this is new work.
		return false, nil
	}
	if r.Merge.Head == r.Pushing.Commit {
		r.Pushed, r.Pushing = r.Pushing, version{}
	}
	err = work.ErrEditedSince
	if overtaken := r.Merge.Head == r.Replaced; !overtaken {
		err = submission.RecordLanded(ctx, work.Landing{
			By: artifacts.LandedByPullRequest, Commit: r.mergedCommit(ctx, submission), Branch: r.Base, Tree: r.Pushed.Of.Tree,
			Summary: fmt.Sprintf("landed on %s: #%d was merged", r.Base, r.Pull.Number),
		})
	}
	switch {
	case errors.Is(err, work.ErrEditedSince):
		r.Merge.Outcome = "the worktree has more than was merged, for which muster pr " + r.run.ID + " opens another"
		return false, errors.Join(r.save(), submission.Note(r.standing()))
	case err != nil:
		return false, err
	default:
		r.Merge.Landed, r.Merge.Outcome = true, "the work has landed on "+r.Base
		return true, r.save()
	}
}

// mergedCommit returns the commit on the base that has the work. If that cannot be fetched, the one that was pushed holds it too.
func (r *lockedRecord) mergedCommit(ctx context.Context, submission *work.Submission) string {
	remotes := worktree.Remotes{Worktree: worktree.At(r.site.Env, submission.Work().Place)}
	if from, _, _, err := remotes.Choose(ctx); err == nil {
		_, _ = remotes.Fetch(ctx, from, r.Base) // Has tells whether it worked.
	}
	if remotes.Has(ctx, r.Merge.Commit) {
		return r.Merge.Commit
	}
	return r.Pushed.Commit
}

// startOver puts a merged pull request behind the run, so that further work gets a branch and a pull request of its own.
func (r *record) startOver() {
	next := record{Format: r.Format, Repo: r.Repo, Base: r.Base, Earlier: r.Earlier + 1}
	if !r.Merge.Landed {
		next.Merged = r.Pushed.Of
	}
	*r = next
}
