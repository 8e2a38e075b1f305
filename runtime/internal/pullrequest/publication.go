package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/github"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// publication is one use of Publish.
type publication struct {
	*lockedRecord
	spec       Spec
	submission *work.Submission
	remotes    worktree.Remotes
	// from is the remote that has the base, and to the one that gets the branch.
	from, to worktree.Remote
	// tracked is the name on from of the branch that the run was launched on.
	tracked string
	// forge is the repository of from, and owner has that of to. Both are zero on another forge.
	forge github.Repo
	owner string
	// canCall is set if gh can call the forge.
	canCall bool
	// pull is the open pull request. Its number is 0 if there is none.
	pull  github.Pull
	notes []string
}

func (p *Publisher) publish(ctx context.Context, r *lockedRecord, spec Spec) (Report, error) {
	submission, err := p.work.Submit(ctx, r.run.ID)
	if errors.Is(err, work.ErrNotOpen) {
		return Report{}, cmp.Or(checkInWorktree(r.run), err)
	} else if err != nil {
		return Report{}, err
	}
	defer submission.Release()
	b := &publication{lockedRecord: r, spec: spec, submission: submission}
	b.remotes = worktree.Remotes{Worktree: worktree.At(p.site.Env, submission.Work().Place)}
	// GitHub is asked first, so that nothing is pushed without a login, or to the branch of a merged pull request.
	if err := b.findForge(ctx); err != nil {
		return Report{}, err
	}
	if err := b.findPull(ctx); err != nil {
		return Report{}, err
	}
	if r.Pull.State == artifacts.PullMerged {
		landed, err := r.landMerged(ctx, submission)
		if landed || err != nil {
			return r.report(r.standing()), err
		}
		r.startOver()
	}
	commits, err := b.push(ctx)
	if err != nil {
		return Report{}, err
	}
	summary := fmt.Sprintf("pushed %s to %s", count(commits, "commit"), r.Branch)
	if commits == 0 {
		summary = r.Branch + " has all of the work already"
	}
	outcome, err := b.describe(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("%s, but the pull request could not be written: %w", summary, err)
	}
	report := r.report(joinClauses(summary, outcome), b.notes...)
	report.Commits = commits
	if commits == 0 {
		return report, nil
	}
	return report, submission.Note(report.Summary)
}

func (b *publication) note(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

func (b *publication) findForge(ctx context.Context) (err error) {
	if b.from, b.to, b.tracked, err = b.remotes.Choose(ctx); err != nil {
		return err
	}
	forge, found := github.Find(ctx, b.site.Env, b.from.Addresses...)
	fork, forkFound := github.Find(ctx, b.site.Env, b.to.Addresses...)
	if !found || !forkFound || fork.Host != forge.Host {
		return nil
	}
	b.forge, b.owner = forge, fork.Owner
	client, err := github.New(b.site.Env, forge).Current(ctx)
	switch {
	case errors.Is(err, github.ErrNoProgram):
		return nil
	case err != nil:
		return fmt.Errorf("nothing was pushed: %w", err)
	case b.Pull.State == artifacts.PullOpen && b.Repo != client.Repo && !b.wasRenamedTo(ctx, client.Repo):
		return fmt.Errorf("#%d is in %s, and the remote %s now leads to %s; lead it back, or close that pull request", b.Pull.Number, b.Repo, b.from.Name, client.Repo)
	}
	if fork == forge {
		b.owner = client.Owner
	}
	b.forge, b.Repo, b.canCall = client.Repo, client.Repo, true
	return nil
}

func (r *lockedRecord) wasRenamedTo(ctx context.Context, repo github.Repo) bool {
	current, err := r.client().Current(ctx)
	return err == nil && current.Repo == repo
}

// findPull reads the pull request that the run has, which may have been merged or closed since it was last seen.
func (b *publication) findPull(ctx context.Context) error {
	if !b.canCall || b.Pull.Number == 0 {
		return nil
	}
	pull, err := b.client().Pull(ctx, b.Pull.Number)
	if err != nil {
		return fmt.Errorf("nothing was pushed: %w", err)
	} else if pull.Open() {
		b.pull = pull
	}
	b.notePull(pull)
	return b.save()
}

// describe opens the pull request or brings it up to date, and says which.
func (b *publication) describe(ctx context.Context) (outcome string, err error) {
	status := b.submission.Status()
	status.Run.Work = new(b.submission.Work())
	b.noteAnswer(status.Run.Output)
	head := b.owner + ":" + b.Branch
	switch {
	case b.forge == github.Repo{}:
		b.note("%s is not on a GitHub that gh knows, so open a request to merge %s into %s there yourself", b.from.Name, b.Branch, b.Base)
		return "", b.save()
	case !b.canCall:
		b.note("gh is not installed, so install it and run this again, or open the pull request at %s", b.forge.CompareURL(b.Base, head))
		return "", b.save()
	case b.pull.Number == 0:
		// A person may have opened one by hand, or a kill have kept muster from noting its own.
		if b.pull, err = b.client().FindOpen(ctx, head); err != nil {
			return "", err
		}
	}
	title, section := status.Run.Title(), describe(status, b.Answers)
	if b.pull.Number == 0 {
		outcome = "opened"
		fields := github.PullFields{Title: cmp.Or(b.spec.Title, title), Body: section, Base: b.Base, Head: head, Draft: b.spec.Draft}
		b.pull, err = b.client().CreatePull(ctx, fields)
	} else {
		outcome, err = b.edit(ctx, title, section)
	}
	if err != nil {
		return "", err
	}
	b.notePull(b.pull)
	b.Title, b.Looked, b.Quiet = title, time.Now(), 0
	return outcome + " " + b.Pull.URL, b.save()
}

// edit changes what muster wrote and has changed since, and what the spec names.
func (b *publication) edit(ctx context.Context, title, section string) (outcome string, err error) {
	if b.spec.Draft && !b.pull.Draft {
		b.note("#%d is open already, and stays ready for review; to make it a draft: gh pr ready --undo %[1]d", b.pull.Number)
	}
	if b.pull.Title != b.Title {
		title = b.pull.Title
	}
	fields := github.PullFields{
		Title: unlessSame(cmp.Or(b.spec.Title, title), b.pull.Title),
		// A body that was edited in a browser has other line ends.
		Body: unlessSame(withSection(unixLines(b.pull.Body), section), unixLines(b.pull.Body)),
		Base: unlessSame(b.spec.Base, b.pull.Base.Name),
	}
	if utf8.RuneCountInString(fields.Body) > github.MaxBody {
		fields.Body = ""
		b.note("the body stays as it is, since with what others added it would be over GitHub's limit")
	}
	if fields == (github.PullFields{}) {
		return "see", nil
	}
	b.pull, err = b.client().EditPull(ctx, b.pull.Number, fields)
	return "updated", err
}

func unlessSame(wanted, present string) string {
	if wanted == present {
		return ""
	}
	return wanted
}
