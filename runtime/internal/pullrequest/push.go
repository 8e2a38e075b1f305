package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// version is the work as one push left it.
type version struct {
	Commit string            `json:"commit"`
	Of     worktree.Revision `json:"of"`
	// Base is the branch that the commits were made for.
	Base string `json:"base"`
}

// branchName has the run's name for people, and its id, since a name may be used again.
func branchName(run artifacts.Run, earlier int) string {
	words := strings.FieldsFunc(head(run.Name, 40), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = append(words, run.ID)
	if earlier > 0 {
		words = append(words, fmt.Sprint(earlier+1))
	}
	// It has no slash, which a branch called muster would block.
	return "muster-" + strings.Join(words, "-")
}

// push brings the branch up to date with the work, and returns how many commits that took.
func (b *publication) push(ctx context.Context) (int, error) {
	if ignored := b.submission.Work().Ignored; len(ignored) > 0 {
		b.note("git ignores %s, which stays out of the push", worktree.Names(ignored))
	}
	if state := b.submission.Status().Run.State; state != artifacts.Done {
		b.note("run %s is %s, so its work may be unfinished", b.run.Label(), state)
	}
	for _, under := range b.submission.Foundation() {
		b.note("it builds on the work of %s, which stays out of the push; give that a pull request too, and name its branch with --base", under.Label())
	}
	base, baseTip, err := b.chooseBase(ctx)
	if err != nil {
		return 0, err
	}
	tip, err := b.chooseBranch(ctx, base)
	if err != nil {
		return 0, err
	}
	draft, err := b.draft(ctx, tip, base, baseTip)
	if err != nil {
		return 0, err
	}
	b.Base = base
	if len(draft.Commits) == 0 {
		b.Pushed.Commit, b.Pushed.Of = tip, draft.Of
		return 0, b.save()
	}
	err = b.submission.WithStage(ctx, draft, nil, func(stage *work.Stage) error {
		commit, changed, err := stage.Commit(ctx)
		if err != nil {
			return fmt.Errorf("nothing was pushed: %w", err)
		} else if changed {
			b.note("one of your git hooks changed files as they were committed")
		}
		return b.send(ctx, stage, version{Commit: commit, Of: draft.Of, Base: base}, tip, draft.Onto != tip)
	})
	return len(draft.Commits), err
}

// send moves the branch from tip to a version. Unless it is rewritten, git refuses to drop any commit.
func (b *publication) send(ctx context.Context, stage *work.Stage, next version, tip string, rewritten bool) error {
	b.Pushing = next
	if err := b.save(); err != nil {
		return err
	}
	push := worktree.Push{Remote: b.to, Branch: b.Branch, Commit: next.Commit}
	if rewritten {
		push.Replaces = tip
	}
	if err := stage.Push(ctx, push); err != nil {
		return err
	} else if push.Replaces != "" {
		b.note("%s held only muster's commits, and they were made anew", b.Branch)
	}
	b.Pushed, b.Pushing, b.Replaced, b.Quiet = next, version{}, tip, 0
	if b.Pull.State == artifacts.PullOpen && b.Pull.Checks != artifacts.ChecksNone {
		b.Pull.Checks = artifacts.ChecksPending
	}
	return b.save()
}

// chooseBase returns the branch to merge into, and its tip on the remote.
func (b *publication) chooseBase(ctx context.Context) (base, tip string, err error) {
	base = cmp.Or(b.spec.Base, b.Base, b.tracked)
	if base != "" {
		if err := b.remotes.CheckBranchName(ctx, base); err != nil {
			return "", "", err
		}
		if tip, err = b.remotes.Fetch(ctx, b.from, base); tip != "" || err != nil {
			return base, tip, err
		}
	}
	if b.spec.Base != "" {
		return "", "", fmt.Errorf("%s has no branch %s; push that first, or give --base another", b.from.Name, base)
	}
	usual, err := b.remotes.DefaultBranch(ctx, b.from)
	if err == nil && usual != "" {
		tip, err = b.remotes.Fetch(ctx, b.from, usual)
	}
	if err == nil && tip == "" {
		err = fmt.Errorf("%s has no default branch to merge into; push one first, or name one with --base", b.from.Name)
	} else if base != "" {
		b.note("%s has no branch %s, so the work is for %s", b.from.Name, base, usual)
	}
	return usual, tip, err
}

// chooseBranch settles the branch's name, and returns its tip on the remote, or "" if it is to be made.
func (b *publication) chooseBranch(ctx context.Context, base string) (tip string, err error) {
	branch := cmp.Or(b.spec.Branch, b.Branch, branchName(b.run, b.Earlier))
	if err := b.remotes.CheckBranchName(ctx, branch); err != nil {
		return "", err
	} else if branch != b.Branch && b.Pull.State == artifacts.PullOpen {
		return "", fmt.Errorf("#%d is open from the branch %s; close it first, to push to another", b.Pull.Number, b.Branch)
	}
	if tip, err = b.remotes.Fetch(ctx, b.to, branch); err != nil {
		return "", err
	}
	if tip == "" {
		b.Branch, b.Pushed, b.Pushing, b.Shared = branch, version{}, version{}, false
		return "", nil
	}
	if unsure := b.Pushing.Commit; unsure != "" && b.remotes.Has(ctx, unsure) {
		if common, err := b.remotes.Common(ctx, unsure, tip); err != nil {
			return "", err
		} else if common == unsure {
			b.Pushed, b.Pushing = b.Pushing, version{}
		}
	}
	if branch != b.Branch || b.Pushed.Commit == "" || branch == base && b.from.Name == b.to.Name {
		return "", fmt.Errorf("%s has a branch %s already, which is not this run's, so nothing was pushed; name a new one with --branch", b.to.Name, branch)
	}
	b.Shared = b.Shared || tip != b.Pushed.Commit
	return tip, nil
}

// draft plans the commits. They follow the branch's tip, so that reviewers see what is new and the commits of
// others stay. Only a branch that is all muster's is ever begun again.
func (b *publication) draft(ctx context.Context, tip, base, baseTip string) (worktree.Draft, error) {
	if tip == "" {
		return b.draftWhole(ctx, base, baseTip)
	}
	retargeted := b.spec.Base != "" && base != b.Pushed.Base && base != b.Base
	rebased := b.Pushed.Of.Base != b.submission.Work().Place.Base
	switch {
	case !b.Shared && (retargeted || rebased):
		return b.draftWhole(ctx, base, baseTip)
	case retargeted:
		return worktree.Draft{}, fmt.Errorf("%s has commits of someone else's, so muster does not rebuild it on %s; change the base on the pull request's page", b.Branch, base)
	}
	draft, err := b.submission.Draft(ctx, worktree.DraftSpec{Onto: tip, Since: &b.Pushed.Of})
	conflict, conflicts := errors.AsType[*worktree.ConflictError](err)
	switch {
	case !conflicts:
		return draft, err
	case !b.Shared: // A hook has rewritten those lines.
		return b.draftWhole(ctx, base, baseTip)
	default:
		return draft, fmt.Errorf("someone else's commits on %s conflict with the work in %s, so nothing was pushed; "+
			"in muster path %s, make those lines as git show %.12s:FILE has them, and push before you change them again",
			b.Branch, worktree.Names(conflict.Files), b.run.ID, tip)
	}
}

// draftWhole puts all of the work on the remote's base, and so on none of the commits that the user has not pushed.
// The best place is where the run's history leaves the base, since that is the nearest to what its gates tested.
func (b *publication) draftWhole(ctx context.Context, base, baseTip string) (draft worktree.Draft, err error) {
	fork, err := b.remotes.Common(ctx, b.remotes.Start, baseTip)
	if err != nil {
		return draft, err
	}
	attempts := []worktree.DraftSpec{{Onto: cmp.Or(fork, baseTip)}, {Onto: baseTip}}
	if b.Merged != (worktree.Revision{}) && b.Merged.Base == b.remotes.Base {
		attempts = []worktree.DraftSpec{{Onto: baseTip}, {Onto: baseTip, Since: &b.Merged}}
	}
	var conflict *worktree.ConflictError
	for _, spec := range attempts {
		draft, err = b.submission.Draft(ctx, spec)
		if errors.As(err, &conflict) {
			continue
		} else if err == nil && len(draft.Commits) == 0 {
			err = fmt.Errorf("run %s has no changes that %s/%s lacks, so there is nothing to push", b.run.Label(), b.from.Name, base)
		}
		return draft, err
	}
	return draft, fmt.Errorf("the work of run %s builds on changes to %s that %s/%s lacks, so nothing was pushed; commit and push those first, or name a branch that has them with --base",
		b.run.Label(), worktree.Names(conflict.Files), b.from.Name, base)
}
