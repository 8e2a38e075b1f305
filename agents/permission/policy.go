// Package permission decides whether a tool call may run, must be approved, or is refused.
//
// It reads what a call says that it will do. It is no sandbox: a program that may run can do anything.
//
// It is for muster's own use. Its names stay, but only the runner and the drivers need them.
package permission

import (
	"slices"
	"sync"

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
	// PresetAll asks about nothing.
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
}

// New returns the policy for a launch.
func New(settings *config.Settings, launch artifacts.Launch) Policy {
	policy := Policy{
		user:       settings.Permissions,
		tighteners: []config.Rules{settings.Project.Permissions},
		preset:     launch.Permissions,
		cwd:        launch.Cwd,
		home:       settings.Home,
		ownLoop:    config.DriverNamed(launch.Driver).OwnLoop,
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
	outside := false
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
		target := p.locate(pathOf(call, tool))
		judge, outside = target.judge, target.outside
	default:
		judge = func(rules config.Rules) config.Action {
			return ruling.Best(rules, func(rule config.Rule) bool { return ruling.Blanket(rule) || config.Match(rule.Pattern, call.Subject) }).Action
		}
	}
	return p.combine(tool, outside, func(rules config.Rules) config.Action { return judge(ruling.For(rules, tool)) })
}

// Whole tells a driver whether one action holds for every call of a tool, so that a CLI's own checks
// are lifted no further than the user says. If ok is false, each call needs Decide. An empty action
// with ok means that nothing speaks of the tool.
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
	changesFile := tool == "edit" || tool == "write"
	switch {
	case action == config.Deny || added == config.Deny:
		return config.Deny
	case p.preset == PresetAll:
		return config.Allow
	case p.preset == PresetEdits && changesFile && !outside:
		action = config.Allow
	case p.preset == PresetEdits && changesFile && action == config.Allow:
	case p.preset != "" && !isHarmless(tool):
		action = config.Ask
	case action == "" && p.ownLoop && changesFile && outside:
		action = config.Ask
	}
	return ruling.Stricter(action, added)
}

// isHarmless reports whether a tool is known neither to change anything nor to run a command.
func isHarmless(tool string) bool {
	return slices.Contains([]string{
		"read", "grep", "find", "ls", "contact_supervisor", "subagent", "structured_output",
		"webfetch", "websearch", "todowrite", "todoread", "toolsearch", "skill",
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
