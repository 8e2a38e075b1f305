// Package permission decides whether a tool call may run, must be approved, or is refused.
//
// It reads what a call says that it will do. Without a sandbox, a program that may run can do anything.
//
// It is for muster's own use. Its names stay, but only the runner and the drivers need them.
package permission

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// The presets of a launch.
const (
	// PresetAsk asks before any change or command.
	PresetAsk = "ask"
	// PresetEdits allows changes in the run's folder, and asks before commands.
	PresetEdits = "edits"
	// PresetAll asks about nothing but a change to the checkout from a worktree.
	PresetAll = "all"
)

// Policy is the permissions of one run. Its zero value is silent about every call.
type Policy struct {
	user config.Rules
	// tighteners are the project's and the agent's rules. They count only where they ask or deny.
	tighteners []config.Rules
	preset     string
	cwd, home  string
	// ownLoop is set if no CLI has permissions of its own behind these.
	ownLoop bool
	// lacksShell is set if the agent has no tool that runs commands.
	lacksShell bool
	// top is the top of the run's worktree, and checkout what that is a copy of. Both are empty without one.
	top, checkout    string
	findCommandFiles func() []string
}

// New returns the policy for a launch.
func New(settings *config.Settings, launch artifacts.Launch) Policy {
	policy := Policy{
		user:       settings.Permissions,
		tighteners: []config.Rules{settings.Project.Permissions, settings.Project.HostPermissions},
		preset:     launch.Permissions,
		cwd:        launch.Cwd,
		home:       settings.Home,
		ownLoop:    config.DriverNamed(launch.Driver).OwnLoop,
		lacksShell: !agents.HasTool(launch.Agent, agents.ToolBash),
	}
	// What lies outside the worktree is either out of a sandboxed run's reach, or was opened to it.
	if launch.Sandbox != nil {
		policy.ownLoop = false
	} else if place := launch.Workspace.Place; place != nil {
		policy.top, policy.checkout = filepath.Clean(strings.TrimSuffix(launch.Cwd, place.Sub)), place.Checkout
	}
	for _, kept := range launch.Agent.Permissions {
		policy.tighteners = append(policy.tighteners, ruling.FromLog(kept))
	}
	return policy
}

// Decide returns what to do about a call, or "" where nothing speaks of it.
func (p Policy) Decide(call artifacts.ToolCall) config.Action {
	tool := config.ToolName(call.Name)
	var judge func(rules config.Rules) config.Action
	switch {
	case tool == "bash":
		line := commandLine(call)
		commands := sync.OnceValue(func() []command { return split(line) })
		judge = func(rules config.Rules) config.Action {
			if !slices.ContainsFunc(rules, func(rule config.Rule) bool { return !ruling.Blanket(rule) }) {
				return ruling.Best(rules, ruling.Blanket).Action
			}
			return judgeLine(rules, line, commands())
		}
	case takesPath(tool):
		return p.decideOnFile(tool, pathOf(call, tool))
	default:
		judge = func(rules config.Rules) config.Action {
			return ruling.Best(rules, func(rule config.Rule) bool { return ruling.Blanket(rule) || config.Match(rule.Pattern, call.Subject) }).Action
		}
	}
	return p.combine(tool, false, func(rules config.Rules) config.Action { return judge(ruling.For(rules, tool)) })
}

func (p Policy) decideOnFile(tool, path string) config.Action {
	target := p.locate(path)
	action := p.combine(tool, target.outside, func(rules config.Rules) config.Action { return target.judge(ruling.For(rules, tool)) })
	if !changesFile(tool) {
		return action
	}
	if target.inCheckout && !target.isNamedBy(ruling.For(p.user, tool)) {
		action = ruling.Stricter(action, config.Ask)
	}
	if asCommand := worst(action, p.asCommand(path)); asCommand != action && p.isCommandFile(target) {
		return asCommand
	}
	return action
}

func changesFile(tool string) bool { return tool == "edit" || tool == "write" }

// Whole tells a driver whether one action holds for every call of a tool, so that a CLI's own checks
// are lifted no further than the user says. If ok is false, each call needs Decide. An empty action
// with ok means that nothing speaks of the tool. It leaves out the writes to a command file or to a
// worktree's checkout, about which Decide may be stricter.
func (p Policy) Whole(tool string) (action config.Action, ok bool) {
	tool = config.ToolName(tool)
	loosest := p.combine(tool, false, func(rules config.Rules) config.Action {
		action, _ := ruling.Range(rules, tool)
		return action
	})
	strictest := p.combine(tool, true, func(rules config.Rules) config.Action {
		_, action := ruling.Range(rules, tool)
		return action
	})
	if loosest != strictest {
		return "", false
	}
	return loosest, true
}

// combine joins what each set of rules says with the preset and the default.
func (p Policy) combine(tool string, outside bool, judge func(config.Rules) config.Action) config.Action {
	action, added := judge(p.user), config.Action("")
	for _, rules := range p.tighteners {
		if said := judge(rules); said != config.Allow {
			added = ruling.Stricter(added, said)
		}
	}
	switch {
	case action == config.Deny || added == config.Deny:
		return config.Deny
	case p.preset == PresetAll:
		return config.Allow
	case p.preset == PresetEdits && changesFile(tool) && !outside:
		action = config.Allow
	case p.preset == PresetEdits && changesFile(tool) && action == config.Allow:
	case p.preset != "" && !isHarmless(tool):
		action = config.Ask
	case action == "" && p.ownLoop && changesFile(tool) && outside:
		action = config.Ask
	}
	return ruling.Stricter(action, added)
}

// isHarmless reports whether a tool is known neither to change anything nor to run a command.
func isHarmless(tool string) bool {
	return slices.Contains([]string{
		"read", "grep", "find", "ls", "diff", "contact_supervisor", "subagent", "structured_output",
		"webfetch", "websearch", "todowrite", "todoread", "toolsearch", "skill",
		"taskcreate", "taskupdate", "tasklist", "taskget", "enterplanmode", "reportfindings",
	}, tool)
}

// worst joins the actions for the parts of one call. A part with no rule outweighs parts that are allowed, so
// that the call still reaches whoever decides when no rule applies.
func worst(a, b config.Action) config.Action {
	if action := ruling.Stricter(a, b); action != config.Allow || a == b {
		return action
	}
	return ""
}
