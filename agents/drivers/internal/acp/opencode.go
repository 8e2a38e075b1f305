package acp

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
)

func opencode() profile {
	return profile{
		CLI: child.CLI{
			Package: "opencode-ai", Oldest: "1.19.5", Login: "to sign in, run: opencode auth login", PromptTokens: 9_000,
			Packer:       lodging.Opencode,
			Instructions: child.Instructions{Names: []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}, Nested: true},
		},
		prepare:      prepareOpencode,
		projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode"}, ignoresProject: true,
		tools: map[string]string{
			"bash": agents.ToolBash, "edit": agents.ToolEdit, "apply_patch": agents.ToolEdit, "write": agents.ToolWrite,
			"read": agents.ToolRead, "grep": agents.ToolGrep, "glob": agents.ToolFind,
			"webfetch": "webfetch", "websearch": "websearch", "skill": "skill", "todowrite": todoTool,
			// A subagent's requests for permission never reach the client, and it would wait for ever.
			"task": barred, "question": barred, "plan_enter": barred,
		},
		toolName:    func(u update) string { return u.Title },
		mcpName:     mcpName{separator: "_"},
		startsEarly: true, steer: joins, fork: sessionFork, counts: lastCallOnly, thinksApart: true, hidesLoadError: true, leavesCommands: true,
	}
}

const opencodePassword = "OPENCODE_SERVER_PASSWORD"

// opencodePlugin takes the variables that it is given from the agent's commands.
const opencodePlugin = `// @ts-check
/** @type {string[]} */
const hidden = %s;

export default async () => ({
  /** @param {unknown} _call @param {{env: Record<string, string | undefined>}} shell @returns {Promise<void>} */
  "shell.env": async (_call, shell) => {
    for (const name of hidden) shell.env[name] = undefined;
  },
});
`

type opencodeConfig struct {
	Permission   map[string]string        `json:"permission"`
	Agent        map[string]opencodeAgent `json:"agent"`
	Instructions []string                 `json:"instructions,omitempty"`
	Plugin       []string                 `json:"plugin"`
}

type opencodeAgent struct {
	Permission map[string]string `json:"permission"`
}

func prepareOpencode(s *setup) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	hidden, err := json.Marshal(append(s.HiddenKeys(), opencodePassword, variable))
	s.Check(err)
	plugin := url.URL{Scheme: "file", Path: s.WriteFile("plugin.mjs", fmt.Appendf(nil, opencodePlugin, hidden))}
	permission := opencodePermission(s)
	// An agent's own rules come after the general ones, so there the user's cannot undo these.
	settings := opencodeConfig{Permission: permission, Agent: map[string]opencodeAgent{"build": {permission}}, Plugin: []string{plugin.String()}}
	if s.prompt != "" {
		settings.Instructions = []string{s.WriteFile("role.md", []byte(s.takePrompt()))}
	}
	if s.untrusted || s.Spec.Launch.Agent.SkipProjectContext {
		s.env = s.env.With("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
	}
	// It also serves its own API on loopback, to anyone unless it has a password.
	s.env = s.env.With(opencodePassword, rand.Text()).With(variable, string(s.overlay([]byte(s.env.Get(variable)), variable, settings)))
	s.args = []string{"acp", "--hostname=127.0.0.1"}
}

// opencodePermission relies on the order of its keys in JSON: patterns come first, and a later rule wins.
func opencodePermission(s *setup) map[string]string {
	permission := map[string]string{}
	if s.isLimited() || s.watched[anyMCPTool] {
		// The pattern for the servers' tools also fits two of opencode's own checks.
		permission = map[string]string{"*_*": "ask", "external_directory": "ask", "doom_loop": "ask", serverName + "_*": "allow"}
	}
	if s.isLimited() {
		permission["*_*"] = "deny"
	}
	for _, name := range s.withheld() {
		permission[name] = "deny"
	}
	for _, name := range s.toAsk() {
		permission[name] = "ask"
	}
	// One permission covers every change to a file.
	edits, writes := s.has(agents.ToolEdit), s.has(agents.ToolWrite)
	if edits != writes || permission["write"] == "ask" {
		permission["edit"] = "ask"
	}
	return permission
}
