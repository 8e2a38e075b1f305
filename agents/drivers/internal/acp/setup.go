package acp

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// In a profile's tools, barred stands for one that no agent gets: it would start work out of muster's sight,
// or wait for a screen that is not there.
const barred = ""

// anyMCPTool stands for the tools of the user's MCP servers.
const anyMCPTool = "mcp__server__tool"

// setup is what a profile prepares for a process.
type setup struct {
	*child.Session
	tools map[string]string

	args []string
	env  config.Env
	// prompt is the agent's role. What is left of it goes at the head of the first message.
	prompt string
	// model is the one that the CLI will use if it names none itself.
	model string
	// untrusted is set if the project's own settings for the CLI must be left out.
	untrusted bool
	// serverless is set if the CLI will take up no MCP server, and so not muster's.
	serverless bool
	// watched holds muster's names for the tools whose calls the rules must see first.
	watched map[string]bool
}

func newSetup(session *child.Session, f profile, env config.Env) *setup {
	s := &setup{Session: session, tools: f.tools, env: env, prompt: session.Spec.Launch.Agent.Prompt, watched: watchedTools(session.Spec, f)}
	file := f.untrustedFile(s.Spec)
	if file == "" {
		return s
	}
	s.untrusted = true
	s.warn(file + " can run commands, so this project's " + f.Name + " settings are left out; read them, then run `muster trust` to use them")
	if !s.Spec.Launch.Agent.SkipProjectContext {
		// The CLI leaves out the project's instructions along with its settings.
		instructions, warnings := f.Instructions.Read(s.Spec)
		s.prompt = strings.TrimSpace(s.prompt + instructions)
		for _, warning := range warnings {
			s.warn(warning)
		}
	}
	return s
}

func watchedTools(spec agents.Spec, f profile) map[string]bool {
	watched := map[string]bool{}
	for _, tool := range f.tools {
		watched[tool] = tool != barred && tool != todoTool && agents.HasTool(spec.Launch.Agent, tool) && child.Restriction(spec, tool) != ""
	}
	// An edit to a file that runs commands is held to the rules for commands.
	if watched[agents.ToolBash] || !agents.HasTool(spec.Launch.Agent, agents.ToolBash) {
		watched[agents.ToolEdit], watched[agents.ToolWrite] = true, true
	}
	mcpTools := []string{anyMCPTool}
	for _, rule := range child.AllRules(spec) {
		if strings.HasPrefix(rule.Tool, mcpPrefix) {
			mcpTools = append(mcpTools, rule.Tool)
		}
	}
	watched[anyMCPTool] = child.Restriction(spec, mcpTools...) != ""
	return watched
}

func (s *setup) warn(text string) { s.Transcript.NoticeOnce(artifacts.NoticeWarning, text) }

// loseServers tells that the CLI leaves out all MCP servers along with the project's files.
func (s *setup) loseServers() {
	s.serverless = true
	if s.HasTool(agents.ToolContactSupervisor) {
		s.warn(s.Spec.Launch.Driver + " has no MCP servers while it leaves out the project's files, so the agent cannot ask questions")
	}
}

// isLimited reports whether the agent lists its tools, and so has none of the user's MCP servers.
func (s *setup) isLimited() bool { return s.Spec.Launch.Agent.Tools != nil }

// replacesPrompt reports whether the role takes the place of the CLI's own prompt.
func (s *setup) replacesPrompt() bool { return s.Spec.Launch.Agent.ReplacePrompt && s.prompt != "" }

// takePrompt returns the role, for a profile that has a better place for it than the first message.
func (s *setup) takePrompt() string {
	prompt := s.prompt
	s.prompt = ""
	return prompt
}

func (s *setup) has(tool string) bool { return tool != barred && s.HasTool(tool) }

// kept, withheld and toAsk list the CLI's names for the tools that the agent has, lacks, and must ask about.
func (s *setup) kept() []string { return s.toolsWhere(s.has) }

func (s *setup) withheld() []string {
	return s.toolsWhere(func(tool string) bool { return !s.has(tool) })
}

func (s *setup) toAsk() []string {
	return s.toolsWhere(func(tool string) bool { return s.has(tool) && s.watched[tool] })
}

func (s *setup) toolsWhere(keep func(tool string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.tools)), func(name string) bool { return !keep(s.tools[name]) })
}

// hideKeysFromBash takes the providers' keys from the commands that a CLI runs with bash, in which it sets
// the variable marker. A script that starts the CLI has no marker, and keeps them.
func (s *setup) hideKeysFromBash(marker string) {
	restore := "unset BASH_ENV"
	if users := s.env.Get("BASH_ENV"); users != "" {
		restore = "BASH_ENV='" + strings.ReplaceAll(users, "'", `'\''`) + `'; . "$BASH_ENV"`
	}
	script := fmt.Sprintf("if [ -n \"${%s-}\" ]; then\n%s\n%s MUSTER_BASH_ENV\nfi\n", marker, restore, s.UnsetKeys())
	// bash expands the value of BASH_ENV, so the path goes in a variable of its own.
	s.env = s.env.Without(marker).With("MUSTER_BASH_ENV", s.WriteFile("env.sh", []byte(script))).With("BASH_ENV", "$MUSTER_BASH_ENV")
}

// overlay returns the JSON object ours, laid over the user's own. from says where that was.
func (s *setup) overlay(users []byte, from string, ours any) []byte {
	data, err := json.Marshal(ours)
	s.Check(err)
	if len(strings.TrimSpace(string(users))) == 0 {
		return data
	}
	if err := json.Unmarshal(users, &map[string]json.RawMessage{}); err != nil {
		s.Check(s.Errorf("needs settings added to those in %s, which is not plain JSON (%v); take out any comments", from, err))
	}
	return merge(users, data)
}

// merge joins two objects key by key, and two lists end to end. Of any other values, over wins.
func merge(under, over json.RawMessage) json.RawMessage {
	var joined any = over
	underKeys, overKeys := child.Decode[map[string]json.RawMessage](under), child.Decode[map[string]json.RawMessage](over)
	underList, overList := child.Decode[[]json.RawMessage](under), child.Decode[[]json.RawMessage](over)
	switch {
	case underKeys != nil && overKeys != nil:
		for key, value := range overKeys {
			underKeys[key] = merge(underKeys[key], value)
		}
		joined = underKeys
	case underList != nil && overList != nil:
		joined = slices.Concat(underList, overList)
	}
	data, _ := json.Marshal(joined) // Each part has been decoded, or encoded, before.
	return data
}
