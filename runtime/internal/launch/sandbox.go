package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/bwrap"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// planSandbox gives a run the sandbox of its parent, or the one that it asks for. Left unsaid, the settings decide for a top-level run.
func (l *Launcher) planSandbox(p *Plan, asked *bool, parent *artifacts.Launch) (err error) {
	launch := &p.Launch
	switch {
	case parent != nil && parent.Sandbox != nil:
		return l.inheritSandbox(p, *parent)
	case asked == nil && (parent != nil || !p.Settings.Sandbox.Enabled), asked != nil && !*asked:
		return nil
	}
	if !p.Leaves { // Otherwise its host starts it.
		if _, err := bwrap.Find(l.site.Env); err != nil {
			return err
		}
		l.trySandbox(p)
	}
	launch.Sandbox, err = sandbox.PolicyOf(p.Settings, launch.Cwd, runner.PrivateFolders(l.site.Paths, p.Settings))
	return err
}

func (l *Launcher) inheritSandbox(p *Plan, parent artifacts.Launch) error {
	policy, folder := *parent.Sandbox, parent.Cwd
	if parent.Driver != artifacts.DriverWorkflow {
		above, err := l.site.Store.Load(parent.ID)
		if err != nil {
			return fmt.Errorf("read the run above: %w", err)
		}
		policy.Within, folder = cmp.Or(policy.Within, parent.ID), runner.Folder(above)
	}
	if policy.Within != "" && p.Launch.Cwd != folder {
		return fmt.Errorf("a child of a sandboxed agent works in that agent's folder, and cannot have %s; leave cwd out", p.Launch.Cwd)
	}
	p.Launch.Sandbox = &policy
	return nil
}

// followSandbox gives a run the sandbox of another whose conversation or worktree it goes on in.
func (l *Launcher) followSandbox(p *Plan, ref string) error {
	if ref == "" {
		return nil
	}
	other, err := l.runs.Find(ref)
	if err == nil && other.Launch.Sandbox != nil && p.Launch.Sandbox == nil {
		p.Launch.Sandbox = other.Launch.Sandbox
		l.trySandbox(p)
	}
	return err
}

// planSandboxedWork is PlanWork for a run that has a sandbox, and no host.
func (l *Launcher) planSandboxedWork(ctx context.Context, p *Plan, spec WorkSpec) error {
	isShared := p.Launch.Sandbox.Within != ""
	switch {
	case isShared && (spec.Worktree != nil && *spec.Worktree || spec.Base != ""):
		return errors.New("a child of a sandboxed agent works in that agent's worktree, and cannot have another; leave worktree out, and let one writer work at a time")
	case isShared:
		return nil
	case spec.Worktree != nil && !*spec.Worktree:
		return errors.New("a sandboxed run always gets a worktree, since what it changed in the checkout would run outside later; leave out --no-worktree, or the sandbox")
	case worktree.CheckoutOf(p.Launch.Cwd) == "":
		return fmt.Errorf("a sandboxed run needs a worktree, and %s is not in a git repository; run git init and commit, or launch it with --no-sandbox", p.Launch.Cwd)
	}
	return l.PlanWorktree(ctx, p, spec.Base)
}

// trySandbox starts an empty sandbox while the rest is planned. A run below one that has a sandbox needs no trial.
func (l *Launcher) trySandbox(p *Plan) {
	// It ends by itself at once.
	p.sandboxFault = sync.OnceValue(func() error { return sandbox.Try(context.Background(), l.site.Env) })
	go p.sandboxFault() //nolint:errcheck // Check asks again.
}
