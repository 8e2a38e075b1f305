package flow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/workflow"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// The most characters of a diff, and of the gates' output, that a reviewer is handed.
const (
	maxEvidenceDiff  = 150_000
	maxEvidenceGates = 40_000
)

func (c *liveChildren) Evidence(ctx context.Context, id string) (evidence workflow.Evidence, err error) {
	env, folder := c.flows.site.Env, c.parent.Cwd
	var wt *worktree.Worktree
	onBranch := false
	if holder := c.firstWorktree([]string{id, c.flow.In}); holder.Run.ID != "" {
		wt = worktree.At(env, holder.Run.SeenWork().Place)
		_, err = wt.Measure(ctx)
		folder = wt.Folder()
	} else if worktree.CheckoutOf(folder) != "" {
		wt, err = worktree.Plan(ctx, env, folder, worktree.RootOf(c.flows.site.Paths, c.settings), "")
		if onBranch = c.sparesCheckout() || c.hasBranch(ctx, folder); onBranch && err == nil {
			err = wt.Origin().Include(ctx, c.branch)
		}
	}
	if onBranch && err != nil { // The checkout's files and gates would tell nothing of the work.
		return evidence, fmt.Errorf("read the branch %s: %w", c.branch, err)
	} else if wt != nil && err == nil {
		evidence.Diff, err = diffForReview(ctx, *wt)
	}
	if err != nil {
		evidence.Diff = fmt.Sprintf("[There is no diff, so read the files yourself: %v]", err)
	}
	isSandboxed := c.parent.Sandbox != nil
	switch {
	case len(c.flow.Children.Gates) == 0:
		evidence.Gates, err = []workflow.GateResult{}, nil
	case isSandboxed && (wt == nil || err != nil):
		err = errors.New("the gates of a sandboxed workflow need a worktree to run in; give the review a step whose work it looks at")
	case onBranch || isSandboxed && wt.Name == "":
		evidence.Gates, err = c.runGatesInTrial(ctx, wt)
	case wt != nil && wt.Name != "":
		evidence.Gates, err = c.runGates(ctx, c.shellIn(ctx, wt), folder)
	default:
		shell := runner.Shell{Env: env, Settings: c.settings, Start: c.host.Start, Checkout: worktree.CheckoutOf(folder)}
		evidence.Gates, err = c.runGates(ctx, shell, folder)
	}
	return evidence, err
}

// shellIn returns the workflow's shell for a worktree, which is in a sandbox if the workflow is.
func (c *liveChildren) shellIn(ctx context.Context, wt *worktree.Worktree) runner.Shell {
	status := artifacts.Status{Launch: c.parent, Run: artifacts.Run{ID: c.parent.ID}}
	return runner.Workplace{Site: c.flows.site, Status: status, Settings: c.settings, Worktree: wt, Start: c.host.Start}.Shell(ctx)
}

// runGatesInTrial runs the gates on a temporary copy of a worktree that was only planned.
func (c *liveChildren) runGatesInTrial(ctx context.Context, wt *worktree.Worktree) (_ []workflow.GateResult, err error) {
	wt.Name, wt.Sandboxed = c.parent.ID, c.parent.Sandbox != nil
	trial := wt.Trial(wt.Tree)
	shell := c.shellIn(ctx, trial)
	cleaned, err := c.flows.work.Cleanups().Expect(c.parent.ID, trial)
	if err != nil {
		return nil, err
	}
	defer cleaned()
	defer func() { err = errors.Join(err, work.DropTrial(ctx, trial)) }()
	defer shell.TearDown(context.WithoutCancel(ctx), trial) //nolint:errcheck // The trial goes in any case.
	if err := work.OpenTrial(ctx, trial, shell); err != nil {
		return nil, err
	}
	return c.runGates(ctx, shell, trial.Folder())
}

// diffForReview has the uncommitted changes that the work began with too.
func diffForReview(ctx context.Context, wt worktree.Worktree) (string, error) {
	wt.Base = wt.Start
	patch, err := wt.Patch(ctx, false)
	diff := fmt.Sprintf("%.*s", maxEvidenceDiff, patch)
	if len(diff) < len(patch) {
		diff += "\n[The diff is cut here. Read the other changed files yourself.]"
	}
	return diff, err
}

func (c *liveChildren) runGates(ctx context.Context, shell runner.Shell, folder string) ([]workflow.GateResult, error) {
	gates, results := c.flow.Children.Gates, []workflow.GateResult{}
	for i, gate := range gates {
		result, err := shell.ForGate(c.flow.Children.GateOptions, i, c.parent.Delegated).Run(ctx, folder, gate)
		if err != nil {
			return nil, fmt.Errorf("run the gate %s: %w", gate, err)
		}
		output := []rune(result.Output)
		output = output[max(0, len(output)-maxEvidenceGates/len(gates)):]
		results = append(results, workflow.GateResult{Command: gate, Passed: result.Passed, Output: fmt.Sprintf("%s\n[%s]", string(output), strings.TrimSuffix(result.Outcome+"; "+result.Unmoved, "; "))})
	}
	return results, nil
}

func (c *liveChildren) TakeTurn(ctx context.Context) error {
	folder := c.parent.Cwd
	folder = cmp.Or(worktree.CheckoutOf(folder), folder)
	if physical, err := filepath.EvalSymlinks(folder); err == nil {
		folder = physical
	}
	path := filepath.Join(c.flows.site.Paths.State, "reviews", fmt.Sprintf("%.8x.lock", sha256.Sum256([]byte(folder))))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("take a turn to review: %w", err)
	}
	lock, err := filelock.Open(path, filelock.Create|filelock.NoWait)
	if errors.Is(err, filelock.ErrHeld) {
		waiting := artifacts.Notice{Kind: artifacts.NoticeProgress, Text: "waiting for another review of this repository to end"}
		if err = c.host.Record(artifacts.Event{Notice: &waiting}); err == nil {
			lock, err = filelock.Await(ctx, path, filelock.Create)
		}
	}
	if err != nil {
		return fmt.Errorf("take a turn to review: %w", err)
	}
	context.AfterFunc(ctx, func() { filelock.Release(lock) })
	return nil
}
