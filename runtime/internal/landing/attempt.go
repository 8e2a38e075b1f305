package landing

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/outputlog"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// attempt is one try to land a run on its branch's tip as it is now.
type attempt struct {
	*lander
	entry  *entry
	held   *work.Submission
	target worktree.Target
	tip    string
	draft  worktree.Draft
	out    *outputlog.Log
}

// attempt lands an entry, or leaves it an errand for its agent, or says why it did neither.
func (l *lander) attempt(ctx context.Context, e *entry) error {
	if e.Cuts >= maxCuts {
		return fmt.Errorf("the queue was killed %d times in a row while it tested this run; see whether a gate uses up the memory", e.Cuts)
	}
	host, err := l.work.Host(e.Run)
	if err != nil {
		return err
	}
	if hasLanded(host.Run) { // As by its pull request.
		if err := checkLandedOn(host.Run, e.Spec.Onto); err != nil {
			return err
		}
		return l.update(e, func(e *entry) { e.land(host.Run.SeenWork().Commit, remarkOn(host.Run)) })
	}
	// The signature is from before the attempt, so that a change during it is not missed.
	known := block{serial: e.Serial}
	if was, blocked := l.blocks[e.Run]; blocked {
		known.signature = l.signature(e, host.Run, was.cause)
	}
	ctx, stop := l.untilEdited(ctx, e.Run, e.Serial)
	defer stop()
	a := &attempt{lander: l, entry: e, target: l.targetOf(e, host.Run)}
	err = a.run(ctx)
	delete(l.blocks, e.Run)
	if errors.Is(err, work.ErrNotOpen) {
		if host, loadErr := l.work.Host(e.Run); loadErr == nil && hasLanded(host.Run) {
			return nil // Its pull request was merged just now, which the next attempt records.
		}
	}
	if errors.As(err, &known.cause) {
		l.blocks[e.Run] = known
	}
	return err
}

func (a *attempt) run(ctx context.Context) (err error) {
	if a.held, err = a.work.Submit(ctx, a.entry.Run); err != nil {
		return a.orSendBack(ctx, err)
	}
	defer a.held.Release()
	if seen := a.held.Work(); seen.Files == 0 && len(seen.Ignored) > 0 {
		return fmt.Errorf("all of its work is in files that git ignores; to take them: muster apply %s", a.entry.Run)
	} else if seen.Files == 0 && a.entry.Rounds == 0 {
		return errors.New("it has no changes to land")
	}
	if err := a.plan(ctx); err != nil {
		return a.orSendBack(ctx, err)
	} else if len(a.draft.Commits) == 0 {
		return a.finish(ctx, a.held, a.entry, a.tip, a.draft.Of.Tree, a.entry.Spec.Onto+" had all of its changes already")
	}
	// This is looked at again when the branch moves. Looking now saves running gates in vain.
	if err := a.target.CheckWay(ctx, a.tip, a.draft.Commits[len(a.draft.Commits)-1]); mustWait(err) {
		return err
	}
	commit, err := a.test(ctx)
	if err != nil {
		return a.orSendBack(ctx, err)
	}
	err = a.update(a.entry, func(e *entry) { e.Commit, e.Tree = commit, a.draft.Of.Tree })
	if err != nil {
		return err
	}
	if err := a.held.Advance(ctx, a.target, a.tip, commit); err != nil {
		if landed, _ := a.target.Holds(context.WithoutCancel(ctx), commit); !landed { // If that cannot be told, the first error stands.
			return err
		}
	}
	return a.finish(ctx, a.held, a.entry, commit, a.draft.Of.Tree, "")
}

func mustWait(err error) bool {
	return errors.Is(err, worktree.ErrBranchMoved) || errors.As(err, new(*worktree.BlockedError))
}

// plan drafts the commits on the branch's tip.
func (a *attempt) plan(ctx context.Context) (err error) {
	if a.tip, err = a.target.Tip(ctx); err != nil {
		return err
	} else if err := a.checkFoundation(ctx); err != nil {
		return err
	}
	e := a.entry
	spec := worktree.DraftSpec{Onto: a.tip, Message: e.Drawn, Squash: e.Spec.Squash || e.Fold, Earlier: e.before(a.held.Work().Place.Base)}
	if e.Spec.Message != "" {
		spec.Message, spec.Squash = e.Spec.Message, true
	}
	a.draft, err = a.held.Draft(ctx, spec)
	conflict, conflicts := errors.AsType[*worktree.ConflictError](err)
	if !conflicts {
		return err
	}
	if files, err := a.held.BuildsOnUncommitted(ctx, a.tip, conflict.Files); err != nil {
		return err
	} else if len(files) > 0 {
		return &worktree.BlockedError{
			Reason: fmt.Sprintf("it builds on changes of yours to %s that are not on %s; commit those, or cancel and apply it", worktree.Names(files), e.Spec.Onto),
			Root:   a.held.Work().Place.Checkout,
		}
	}
	return conflict
}

// test runs the gates on the draft, and commits it. What it returns has passed them.
func (a *attempt) test(ctx context.Context) (commit string, err error) {
	gates, err := a.gatesOf(a.entry)
	if err != nil {
		return "", err
	}
	settings, err := config.LoadUser(a.site.Paths)
	if err != nil {
		return "", err
	}
	if a.out, err = outputlog.Create(a.outputPath(a.entry.Run), settings.Secrets(a.site.Env)); err != nil {
		return "", err
	}
	defer a.out.Close()
	a.out.Line("[on %s, at %.7s]", a.entry.Spec.Onto, a.tip)
	err = a.update(a.entry, func(e *entry) {
		e.become(artifacts.LandingTesting, "")
		e.Cuts++ // Any other state clears it.
	})
	if err != nil {
		return "", err
	}
	err = a.held.WithStage(ctx, a.draft, a.out, func(stage *work.Stage) error {
		if err := a.pass(ctx, stage, gates); err != nil {
			return err
		}
		a.out.Line("$ git commit")
		var changed bool
		if commit, changed, err = stage.Commit(ctx); err != nil || !changed {
			return err
		}
		a.out.Line("[a hook changed files, so the gates run again]")
		return a.pass(ctx, stage, gates)
	})
	if err == nil {
		a.out.Line("[made commit %.7s]", commit)
	}
	return commit, err
}
