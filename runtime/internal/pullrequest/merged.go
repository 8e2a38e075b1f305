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
func (p *Publisher) settleMerge(ctx context.Context, d *dossier) error {
	if d.Pull.State != artifacts.PullMerged || d.Merge.Outcome != "" || !d.run.AtRest() || !d.run.SeenWork().State.InWorktree() {
		return nil
	}
	submission, err := p.work.Submit(ctx, d.run.ID)
	if errors.Is(err, work.ErrNotOpen) { // The merge queue had the run, and was first.
		return nil
	} else if err != nil {
		return fmt.Errorf("#%d is merged, but: %w", d.Pull.Number, err)
	}
	defer submission.Release()
	_, err = d.landMerged(ctx, submission)
	return err
}

// landMerged records the landing, unless the worktree has more than was merged.
func (d *dossier) landMerged(ctx context.Context, submission *work.Submission) (landed bool, err error) {
	if d.Merge.Landed { // The agent was resumed since, and this is new work.
		return false, nil
	}
	if d.Merge.Head == d.Pushing.Commit {
		d.Pushed, d.Pushing = d.Pushing, version{}
	}
	err = work.ErrEditedSince
	if overtaken := d.Merge.Head == d.Replaced; !overtaken {
		err = submission.RecordLanded(ctx, work.Landing{
			By: artifacts.LandedByPullRequest, Commit: d.mergedCommit(ctx, submission), Branch: d.Base, Tree: d.Pushed.Of.Tree,
			Summary: fmt.Sprintf("landed on %s: #%d was merged", d.Base, d.Pull.Number),
		})
	}
	switch {
	case errors.Is(err, work.ErrEditedSince):
		d.Merge.Outcome = "the worktree has more than was merged, for which muster pr " + d.run.ID + " opens another"
		return false, errors.Join(d.save(), submission.Note(d.standing()))
	case err != nil:
		return false, err
	default:
		d.Merge.Landed, d.Merge.Outcome = true, "the work has landed on "+d.Base
		return true, d.save()
	}
}

// mergedCommit returns the commit on the base that has the work. If that cannot be fetched, the one that was pushed holds it too.
func (d *dossier) mergedCommit(ctx context.Context, submission *work.Submission) string {
	remotes := worktree.Remotes{Worktree: worktree.At(d.site.Env, submission.Work().Place)}
	if from, _, _, err := remotes.Choose(ctx); err == nil {
		_, _ = remotes.Fetch(ctx, from, d.Base) // Has tells whether it worked.
	}
	if remotes.Has(ctx, d.Merge.Commit) {
		return d.Merge.Commit
	}
	return d.Pushed.Commit
}

// startOver puts a merged pull request behind the run, so that further work gets a branch and a pull request of its own.
func (r *record) startOver() {
	next := record{Format: r.Format, Repo: r.Repo, Base: r.Base, Earlier: r.Earlier + 1}
	if !r.Merge.Landed {
		next.Merged = r.Pushed.Of
	}
	*r = next
}
