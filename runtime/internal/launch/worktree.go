package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// WorkSpec says where a run works, and how its work is proved.
type WorkSpec struct {
	// Worktree gives the run a git worktree of its own, or if false has it share its folder. Left out, a
	// top-level writer gets one if another is at work in the same checkout or worktree.default says so, and a child does not.
	Worktree *bool `json:"worktree,omitempty"`
	// PreferWorktree makes this launch take worktree.default as "always", unless the settings name a value.
	PreferWorktree bool `json:"prefer_worktree,omitempty"`
	// Base is the commit that the worktree starts from, in place of a snapshot of the checkout. It implies Worktree.
	Base string `json:"base,omitempty"`
	// Gates are shell commands that must pass once the agent says that it has finished.
	Gates []string `json:"gates,omitempty"`
	// GateOptions is nil, or has an entry for each of Gates.
	GateOptions []artifacts.GateOptions `json:"gate_options,omitempty"`
}

// PlanWork decides a launch's workspace. It comes after all else in the plan, and makes nothing.
// hostRef is the Host of a Request.
func (l *Launcher) PlanWork(ctx context.Context, p *Plan, spec WorkSpec, hostRef string) error {
	p.Launch.Workspace = artifacts.Workspace{Gates: spec.Gates, GateOptions: spec.GateOptions}
	declined := spec.Worktree != nil && !*spec.Worktree
	switch err := work.CheckGates(spec.Gates); {
	case err != nil:
		return err
	case p.Leaves:
		return l.Grid().PlanWork(ctx, p, spec)
	case hostRef != "":
		host, err := l.work.Host(hostRef)
		if err == nil && work.HasOwnWorktree(host) {
			p.Launch.Workspace.Host = host.Run.ID
		}
		if err != nil || p.Launch.Sandbox == nil {
			return err
		} else if host.Launch.Sandbox == nil {
			return fmt.Errorf("run %s has no sandbox, so a sandboxed run cannot go on in its folder; fork it instead", host.Run.Label())
		}
		return nil
	case p.Launch.Sandbox != nil:
		return l.planSandboxedWork(ctx, p, spec)
	case declined && spec.Base != "":
		return errors.New("a base is where a worktree starts; leave out --base or --no-worktree")
	case declined:
	case spec.Worktree != nil || spec.Base != "":
		return l.PlanWorktree(ctx, p, spec.Base)
	case p.Launch.Parent() != "":
	case wantsWorktree(p, spec):
		if err := l.PlanWorktree(ctx, p, ""); err != nil {
			p.Note(fmt.Sprintf("this run works in the checkout: %v", err))
		}
	default:
		l.avoidOtherWriter(ctx, p)
	}
	return nil
}

// wantsWorktree applies worktree.default. An agent that launches a run expects the work in its own folder.
func wantsWorktree(p *Plan, spec WorkSpec) bool {
	setting := p.Settings.Worktree.Default
	always := setting == "always" || setting == "" && spec.PreferWorktree
	return always && !p.Launch.Delegated && runner.IsWriter(p.Launch) && worktree.CheckoutOf(p.Launch.Cwd) != ""
}

// PlanWorktree gives a plan a worktree from the commit base, or from the checkout as it stands if that is empty.
func (l *Launcher) PlanWorktree(ctx context.Context, p *Plan, base string) error {
	wt, err := worktree.Plan(ctx, l.site.Env, p.Launch.Cwd, worktree.RootOf(l.site.Paths, p.Settings), base)
	if err != nil {
		return err
	}
	if p.Launch.Sandbox != nil {
		// Only a top-level run's first worktree holds nothing but the user's own files.
		wt.Sandboxed = p.Launch.Parent() != "" || p.Launch.ForkOf != ""
		if err := wt.Private().CheckConfinable(); err != nil {
			return err
		}
	}
	if p.Launch.Parent() == "" { // A workflow's children would each say the same.
		local, err := worktree.FindLocalFiles(ctx, wt)
		if err != nil {
			return err
		}
		p.Notes = append(p.Notes, local.Differences(p.Settings.Worktree.Copy, p.Settings.Worktree.Setup)...)
	}
	p.Launch.Workspace.Place = &wt.Place
	if p.Launch.Sandbox == nil && isGivenPathIn(p.Launch, wt.Checkout) {
		p.Note("the task names a path in the checkout, and nothing keeps this agent's program from writing there; name files from the top of the project")
	}
	planned := runenv.Copy{Checkout: wt.Checkout, Worktree: wt.Path()}
	if unmoved := planned.Forecast(l.site.Env, p.Settings.Worktree.Copy); len(unmoved) > 0 {
		p.Note(unmoved.String() + "; worktree.copy or worktree.setup can give the worktree its own")
	}
	return nil
}

// isGivenPathIn reports whether a program, which cannot be told that it works in a copy, is given a path in the checkout.
func isGivenPathIn(launch artifacts.Launch, checkout string) bool {
	return config.DriverNamed(launch.Driver).Opaque && strings.Contains(launch.Agent.Prompt+"\n"+launch.Task, checkout)
}

// avoidOtherWriter keeps a writer out of a checkout that another is at work in.
func (l *Launcher) avoidOtherWriter(ctx context.Context, p *Plan) {
	checkout := worktree.CheckoutOf(p.Launch.Cwd)
	if checkout == "" || !runner.IsWriter(p.Launch) {
		return
	}
	if rival := l.site.Rival(checkout, "", false); rival == "" {
		p.Launch.Workspace.Auto = true
	} else if err := l.PlanWorktree(ctx, p, ""); err != nil {
		p.Notes = append(p.Notes, fmt.Sprintf("this run shares its folder with run %s: %v", rival, err))
	} else {
		p.Notes = append(p.Notes, runner.RivalNote(rival))
	}
}

// planForkWork decides the workspace of a fork, whose plan has its source's launch.
func (l *Launcher) planForkWork(ctx context.Context, p *Plan) error {
	source, err := l.work.Fetched(ctx, p.Source.Run.ID)
	if err != nil {
		return err
	}
	p.Launch.Workspace = artifacts.Workspace{Gates: p.Launch.Workspace.Gates, GateOptions: p.Launch.Workspace.GateOptions}
	switch known := source.Run.SeenWork(); {
	case known.State.InWorktree():
		wt := worktree.At(l.site.Env, known.Place)
		seen, err := wt.Measure(ctx)
		if err != nil {
			return fmt.Errorf("read the worktree of run %s: %w", source.Run.ID, err)
		} else if len(seen.Nested) > 0 {
			p.Notes = append(p.Notes, "the fork lacks the changes in the repositories "+worktree.Names(seen.Nested))
		}
		p.Launch.Workspace.Place = new(wt.PlaceOfFork())
		switch {
		case len(known.Ignored) == 0:
		case p.Leaves:
			p.Note("these ignored files stay on this machine, so the fork goes without them: " + worktree.Names(known.Ignored))
		case !source.Run.Sandbox || !source.Run.State.Live(): // An agent at work could swap a folder for a link while its files are copied.
			p.Launch.Workspace.IgnoredOf = []string{source.Run.ID}
		}
	case known.Branch != "":
		return l.PlanWorktree(ctx, p, known.Commit)
	case work.HasOwnWorktree(source) || p.Leaves:
		return l.PlanWorktree(ctx, p, "")
	case p.Launch.Sandbox != nil: // It goes on in the worktree of the agent that was above its source.
	default:
		l.avoidOtherWriter(ctx, p)
	}
	return nil
}
