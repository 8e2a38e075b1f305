// Package codex drives Codex through its app-server.
package codex

import (
	"fmt"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// builtinProvider is the provider that Codex uses unless its settings name another.
const builtinProvider = "openai"

const noSandbox = "danger-full-access"

// New returns the driver.
func New() child.CLI {
	return child.CLI{
		Name: "codex", Package: "@openai/codex", Oldest: "0.168.0", Login: "to sign in, run: codex login",
		PromptTokens: 11_000, Dial: dial, Refusal: checkRestrictions, Listing: listing, Packer: lodging.Codex,
		Instructions: child.Instructions{Names: []string{"AGENTS.override.md", "AGENTS.md"}},
	}
}

func readingTools(role artifacts.Role) []string {
	return slices.DeleteFunc([]string{agents.ToolRead, agents.ToolGrep, agents.ToolFind, agents.ToolLs},
		func(tool string) bool { return !agents.HasTool(role, tool) })
}

// checkRestrictions refuses what Codex cannot honour. It has no list of tools, and reads through its shell.
func checkRestrictions(spec agents.Spec) error {
	role := spec.Launch.Agent
	writes := agents.CanWrite(role)
	if writes && !agents.HasTool(role, agents.ToolBash) {
		return fmt.Errorf("codex cannot give %s edits without bash, since it reads through its shell; "+
			"add bash to the agent's tools, or use another driver", role.Name)
	}
	if role.ToolBudget.Hard > 0 {
		return fmt.Errorf("codex cannot honour the hard toolBudget of %s, since it does not show each call first; "+
			"give toolBudget as a number, which parks the run, or use another driver", role.Name)
	}
	for _, tool := range readingTools(role) {
		// A rule for every tool is honoured on the commands that read, where those can be asked about.
		restriction := child.Restriction(spec, tool)
		singledOut := slices.ContainsFunc(ruling.For(child.AllRules(spec), tool), func(rule config.Rule) bool {
			return rule.Action != config.Allow && (rule.Tool != "*" || !ruling.Blanket(rule))
		})
		if restriction != "" && (!writes || singledOut) {
			return fmt.Errorf("codex cannot honour %s for %s, since it reads through its shell; "+
				"change the rule, or use another driver", restriction, tool)
		}
	}
	return nil
}
