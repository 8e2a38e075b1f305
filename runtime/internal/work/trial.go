package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// gateMerged runs gates in a worktree that holds the merged result. unmoved says what they took from the checkout all the same.
func (m *Manager) gateMerged(ctx context.Context, w *lockedWork, tree string, gates []string) (unmoved string, err error) {
	settings, err := config.Load(m.site.Paths, w.Status().Launch.Cwd)
	if err != nil {
		return "", err
	}
	trial := w.trial(tree)
	place, stop, err := StartWorkplace(m.site, w.Status(), settings, trial)
	if err != nil {
		return "", err
	}
	shell := place.Shell(ctx)
	err = OpenTrial(ctx, trial, shell)
	if err == nil {
		unmoved, err = passGates(ctx, shell, trial.Folder(), gates)
	}
	_ = shell.TearDown(context.WithoutCancel(ctx), trial) // The trial goes in any case.
	stop()                                                // What the gates left running must not write into a folder that is being removed.
	return unmoved, errors.Join(err, DropTrial(ctx, trial))
}

// trial returns a temporary worktree for a tree that has the run's work.
func (w *lockedWork) trial(tree string) *worktree.Worktree {
	trial := w.life.Trial(tree)
	trial.Sandboxed = w.Status().Launch.Sandbox != nil
	return trial
}

func passGates(ctx context.Context, shell runner.Shell, folder string, gates []string) (unmoved string, err error) {
	for _, gate := range gates {
		result, err := shell.Run(ctx, folder, gate)
		if err != nil {
			return "", err
		} else if !result.Passed {
			return "", &artifacts.Error{Code: artifacts.CodeGate, Message: strings.TrimSpace(fmt.Sprintf(
				"gate failed on the merged result, so nothing was written: %s (%s)\n%s\n%s", gate, result.Outcome, result.Output, result.Unmoved))}
		}
		unmoved = cmp.Or(unmoved, result.Unmoved)
	}
	return unmoved, nil
}

// OpenTrial makes a temporary worktree ready for gates. The caller drops it, even after an error.
func OpenTrial(ctx context.Context, trial *worktree.Worktree, shell runner.Shell) error {
	if err := trial.Fill(ctx); err != nil {
		return err
	}
	return setUpTrial(ctx, trial, shell)
}

func setUpTrial(ctx context.Context, trial *worktree.Worktree, shell runner.Shell) error {
	local, err := worktree.FindLocalFiles(ctx, trial)
	if err != nil {
		return err
	}
	local.Bring() // The run was warned of what cannot be brought.
	_, err = shell.SetUp(ctx, trial)
	return err
}

// DropTrial removes a temporary worktree, even if ctx has ended.
func DropTrial(ctx context.Context, trial *worktree.Worktree) error {
	ctx = context.WithoutCancel(ctx)
	return errors.Join(trial.Remove(ctx), trial.Versions().Forget(ctx))
}
