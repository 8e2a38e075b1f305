package runner

import (
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// secretsOf returns a function that gives the keys in env. It reads the settings on first need.
func secretsOf(paths config.Paths, env config.Env) func() plain.Secrets {
	return sync.OnceValue(func() plain.Secrets {
		settings, err := config.LoadUser(paths)
		if err != nil {
			settings = config.Defaults()
		}
		return settings.Secrets(env)
	})
}

// copiedCheckout returns the user's checkout if a run works in a copy of it, or "". A child may work in the
// worktree of a run above it, or in a copy of that.
func (s Site) copiedCheckout(status artifacts.Status) (checkout string) {
	if status.Run.Worktree != nil {
		checkout = status.Run.SeenWork().Place.Checkout
	}
	for _, id := range slices.Backward(status.Launch.Ancestors) {
		above, err := s.hosted.load(s.Store, id)
		if err != nil || above.Run.Worktree == nil {
			continue
		}
		if path := above.Run.Worktree.Path; checkout == path || checkout == "" && worktree.CheckoutOf(status.Launch.Cwd) == path {
			checkout = above.Run.SeenWork().Place.Checkout
		}
	}
	return checkout
}

// envIn returns the environment of a program in dir. checkout is what dir may be a copy of, or is empty.
func envIn(env config.Env, dir, checkout string) (config.Env, runenv.Unmoved) {
	return movedTo(runenv.Unattended(env), dir, checkout)
}

// movedTo is envIn for a program that a person watches.
func movedTo(env config.Env, dir, checkout string) (config.Env, runenv.Unmoved) {
	if checkout == "" {
		return env, nil
	}
	top := worktree.CheckoutOf(dir)
	if top == "" || top == checkout {
		return env, nil
	}
	return runenv.Copy{Checkout: checkout, Worktree: top}.Move(env)
}

// placeInCopy tells a spec that its run works in a copy of a checkout.
func placeInCopy(spec *agents.Spec, checkout string) {
	launch := &spec.Launch
	sub := strings.TrimPrefix(launch.Cwd, worktree.CheckoutOf(launch.Cwd))
	launch.Workspace.Place = &artifacts.Place{Checkout: checkout, Sub: strings.TrimPrefix(sub, "/")}
	// Such a program takes its input as it is, and may be no model.
	if config.DriverNamed(launch.Driver).Opaque {
		spec.Env = spec.Env.With("MUSTER_CHECKOUT", checkout)
		return
	}
	// The worktree is not named, so that the text holds for a fork, and runs share the provider's cache.
	note := "You work in a git worktree, which is your own copy of the user's checkout at " + checkout + ". " +
		"A path in that checkout stands for the same file in your copy: read, change and test the one in your copy. " +
		"Change nothing in the checkout, since only your copy is reviewed and applied." + portsNote
	addToPrompt(&launch.Agent, note)
}

// portsNote names no number, for the same reason.
const portsNote = " $PORT is the first of ten ports that are yours alone, so start any server there. It ends when your work does."

// placeInSandbox is placeInCopy for a run that cannot see the checkout.
func placeInSandbox(spec *agents.Spec, checkout string) {
	launch := &spec.Launch
	sub := strings.TrimPrefix(launch.Cwd, spec.Sandbox.Worktree)
	launch.Workspace.Place = &artifacts.Place{Checkout: checkout, Sub: strings.TrimPrefix(sub, "/")}
	if !config.DriverNamed(launch.Driver).Opaque {
		addToPrompt(&launch.Agent, "You work in a sandbox, in your own copy of the user's checkout at "+checkout+". "+
			"A path in that checkout stands for the same file in your copy. You can change only that copy, your home folder and /tmp. "+
			"The network is reached only through the proxy in HTTPS_PROXY, and the user may be asked about a host."+portsNote)
	}
}

func addToPrompt(role *artifacts.Role, note string) {
	role.ReplacePrompt = role.ReplacePrompt && role.Prompt != ""
	role.Prompt = strings.TrimSpace(role.Prompt + "\n\n" + note)
}

func (s Site) policyOf(spec agents.Spec) permission.Policy {
	if spec.Launch.Sandbox != nil { // It can reach none of those files.
		return permission.New(spec.Settings, spec.Launch)
	}
	return permission.New(spec.Settings, spec.Launch).WithCommandFiles(sync.OnceValue(func() []string {
		return runenv.CommandFiles(spec.Env, s.Paths, spec.Launch.Cwd)
	}))
}
