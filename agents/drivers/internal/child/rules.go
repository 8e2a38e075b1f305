package child

import (
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/config"
)

// Restriction names what asks about or denies some call of one of the tools, for a driver that cannot
// put each call to the permissions. It is "" if nothing does.
func Restriction(spec agents.Spec, tools ...string) string {
	for _, tool := range tools {
		if !isRestricted(spec, tool) {
			continue
		}
		for _, rule := range slices.Backward(ruling.For(AllRules(spec), tool)) {
			switch {
			case rule.Action == config.Allow || rule.Action == config.Ask && spec.Launch.Permissions == permission.PresetAll:
			case ruling.Blanket(rule):
				return fmt.Sprintf("the permission `%q: %s`", rule.Tool, rule.Action)
			default:
				return fmt.Sprintf("the permission `%q: {%q: %s}`", rule.Tool, rule.Pattern, rule.Action)
			}
		}
		return "--permissions " + spec.Launch.Permissions
	}
	return ""
}

// isRestricted takes silence for leave, and then sees whether every call has leave.
func isRestricted(spec agents.Spec, tool string) bool {
	settings := *spec.Settings
	if ruling.Best(ruling.For(settings.Permissions, tool), ruling.Blanket).Action == "" {
		settings.Permissions = append(config.Rules{{Tool: "*", Pattern: "*", Action: config.Allow}}, settings.Permissions...)
	}
	action, _ := permission.New(&settings, spec.Launch).Whole(tool)
	return action != config.Allow
}

// AllRules returns the rules of the user, the project and the agent.
func AllRules(spec agents.Spec) config.Rules {
	return slices.Concat(spec.Settings.Permissions, spec.Settings.Project.Permissions, spec.Settings.Project.HostPermissions,
		ruling.FromLog(slices.Concat(spec.Launch.Agent.Permissions...)))
}
