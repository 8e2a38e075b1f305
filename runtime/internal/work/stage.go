package work

import (
	"context"
	"errors"
	"io"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Stage is a temporary worktree in which a draft is tested and committed. Its set-up, its gates, and git
// with the user's hooks and signer all run through its one shell.
type Stage struct {
	draft     worktree.Draft
	trial     *worktree.Worktree
	shell     runner.Shell
	committer *worktree.Committer
	isSetUp   bool
}

// WithStage calls use with a stage that holds a draft's tree. If live is set, it gets each command's output as that comes.
func (s *Submission) WithStage(ctx context.Context, draft worktree.Draft, live io.Writer, use func(*Stage) error) error {
	site, w := s.manager.site, s.w
	settings, err := config.Load(site.Paths, w.Status().Launch.Cwd)
	if err != nil {
		return err
	}
	trial := w.trial(draft.Tree)
	trial.Start, trial.Head, trial.Base = draft.Onto, draft.Onto, draft.Onto
	cleaned, err := s.manager.Cleanups().Expect(w.id, trial)
	if err != nil {
		return err
	}
	defer cleaned()
	place, stop, err := StartWorkplace(site, w.Status(), settings, trial)
	if err != nil {
		return err
	}
	stage := &Stage{draft: draft, trial: trial}
	if err = stage.open(ctx, place, live); err == nil {
		err = use(stage)
	}
	if stage.isSetUp {
		_ = stage.shell.TearDown(context.WithoutCancel(ctx), trial) // Its output is with that of the gates.
	}
	stop() // What the gates left running must not write into a folder that is being removed.
	return errors.Join(err, DropTrial(ctx, trial))
}

func (s *Stage) open(ctx context.Context, place runner.Workplace, live io.Writer) (err error) {
	if err := s.trial.Fill(ctx); err != nil {
		return err
	}
	if s.trial.Sandboxed {
		if place.Also, err = worktree.HookPaths(ctx, s.trial); err != nil {
			return err
		}
	}
	s.shell = place.Shell(ctx)
	s.shell.Live = live
	inside := commandsIn(s.shell, s.trial.Path())
	outside := inside
	if s.trial.Sandboxed {
		outside = commandsIn(runner.Shell{Env: place.Site.Env, Settings: place.Settings, Start: place.Start, Live: live}, s.trial.GitDir)
	}
	if s.committer, err = worktree.NewCommitter(ctx, s.trial, inside, outside); err != nil {
		return err
	}
	return s.committer.CheckSigner(ctx, worktree.SignWithin)
}

func commandsIn(shell runner.Shell, dir string) worktree.RunCommand {
	return func(ctx context.Context, command string) (int, string, error) {
		result, err := shell.Run(ctx, dir, command)
		return result.Exit, result.Output, err
	}
}

// SetUp runs worktree.setup, once. It is put off until a gate or a hook needs it, since it may take minutes.
func (s *Stage) SetUp(ctx context.Context) error {
	if s.isSetUp {
		return nil
	}
	s.isSetUp = true
	return setUpTrial(ctx, s.trial, s.shell)
}

// Gate runs one gate, in the run's folder of the stage.
func (s *Stage) Gate(ctx context.Context, command string) (runner.ShellResult, error) {
	if err := s.SetUp(ctx); err != nil {
		return runner.ShellResult{}, err
	}
	return s.shell.Run(ctx, s.trial.Folder(), command)
}

// Commit makes the draft's commits, and returns the last. changed is set if a hook made its tree another
// than the draft's. The stage then holds that tree, for the gates to test.
func (s *Stage) Commit(ctx context.Context) (commit string, changed bool, err error) {
	if s.committer.HasHooks() {
		if err := s.SetUp(ctx); err != nil {
			return "", false, err
		}
	}
	commit, tree, err := s.committer.Commit(ctx, s.draft)
	if err != nil || tree == s.draft.Tree {
		return commit, false, err
	}
	return commit, true, s.committer.Reset(ctx, commit, tree)
}

// Push pushes a commit that the stage has made, so that the user's pre-push hook sees the files that go.
func (s *Stage) Push(ctx context.Context, push worktree.Push) error {
	if s.committer.HasPushHook() {
		if err := s.SetUp(ctx); err != nil {
			return err
		}
	}
	return s.committer.Push(ctx, push)
}
