// Package claude drives Claude Code over its stream-json protocol.
package claude

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// New returns the driver.
func New() child.CLI {
	return child.CLI{
		Name: "claude", Package: "@anthropic-ai/claude-code", Oldest: "2.1.326",
		Login: "to sign in, run: claude auth login", PromptTokens: 7_000, Dial: dial,
		Instructions: instructions(), Listing: listing, Packer: lodging.Claude,
	}
}

func instructions() child.Instructions {
	return child.Instructions{
		Names: []string{"CLAUDE.md", "AGENTS.md"}, Also: []string{".claude/CLAUDE.md", "CLAUDE.local.md"},
		Folder: ".claude/rules", Nested: true,
	}
}

// Command gives every option on every start, since a resume forgets the list of tools.
func (p *protocol) Command(env config.Env) ([]string, config.Env) {
	launch := p.Spec.Launch
	args := append([]string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--include-hook-events", "--permission-prompt-tool", "stdio",
	}, slices.Concat(toolArgs(launch.Agent), p.sessionArgs())...)
	if p.IsWhole() {
		// Unless its text is forwarded, a subagent's last call goes unseen.
		env = withTodoTools(env).With("CLAUDE_CODE_FORWARD_SUBAGENT_TEXT", "1")
	}
	if p.HasTool(agents.ToolContactSupervisor) {
		args = append(args, `--mcp-config={"mcpServers":{"muster":{"type":"sdk","name":"muster"}}}`)
	}
	if !usesMCP(launch.Agent) {
		args = append(args, "--strict-mcp-config")
	}
	prompt := launch.Agent.Prompt
	if file := untrustedFile(p.Context(), p.Spec); file != "" {
		p.Transcript.Notice(artifacts.NoticeWarning, file+" can run commands, so this project's Claude Code settings are left out; "+
			"read them, then run `muster trust` to use them")
		args = append(args, "--setting-sources=user")
		if !launch.Agent.SkipProjectContext {
			prompt += p.projectInstructions()
		}
	}
	if prompt != "" {
		args = append(args, promptFlag(launch.Agent)+p.WriteFile("role.md", []byte(prompt)))
	}
	if launch.Agent.SkipProjectContext {
		env = env.With("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
	}
	if launch.AdoptedFrom != "" {
		// Otherwise the person's system prompt and tools would stay, in place of the role's.
		args = append(args, "--system-prompt-snapshot=off")
	}
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	switch launch.Thinking {
	case "":
	case "off":
		env = env.With("MAX_THINKING_TOKENS", "0")
	case "minimal":
		args = append(args, "--effort=low")
	default:
		args = append(args, "--effort="+launch.Thinking)
	}
	env = env.With("CLAUDE_ENV_FILE", p.writeEnvFile(env.Get("CLAUDE_ENV_FILE")))
	// Retries are the runtime's, and a background task would start turns of its own.
	return args, env.With("CLAUDE_CODE_MAX_RETRIES", "0").
		With("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1").
		With("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
}

func promptFlag(role artifacts.Role) string {
	if role.ReplacePrompt {
		return "--system-prompt-file="
	}
	return "--append-system-prompt-file="
}

// handleOf gives "SESSION" or "SESSION@MESSAGE". message is the last one at the time, where a fork starts.
func handleOf(session, message string) string { return strings.TrimSuffix(session+"@"+message, "@") }

func (p *protocol) handle(message string) string { return handleOf(p.session, message) }

func (p *protocol) sessionArgs() []string {
	source, message, _ := strings.Cut(p.from.Handle, "@")
	if source != "" && !p.from.Fork {
		p.session = source
		return []string{"--resume=" + source}
	}
	p.session = saved.NewID()
	args := []string{"--session-id=" + p.session}
	if source != "" {
		args = append(args, "--resume="+source, "--fork-session")
	}
	if message != "" {
		args = append(args, "--resume-session-at="+message)
	}
	return args
}

// untrustedFile names a file of an untrusted project that has Claude Code run hooks or servers. On a
// terminal it would ask first, but here it does not.
func untrustedFile(ctx context.Context, spec agents.Spec) string {
	if spec.Settings.Project.Trusted {
		return ""
	}
	for _, dir := range slices.Compact([]string{config.ProjectRoot(spec.Launch.Cwd), spec.Launch.Cwd}) {
		for _, name := range []string{".claude/settings.json", ".claude/settings.local.json", ".mcp.json"} {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); err == nil && !config.SameFile(dir, spec.Env.Get("HOME")) {
				return path
			}
		}
	}
	if !child.IsWhole(spec.Launch.Agent) {
		return ""
	}
	// Each of these can bring hooks, servers and permissions of its own.
	return child.FindInProject(ctx, spec, ".claude/skills", ".claude/commands", ".claude/agents")
}

// projectInstructions reads the CLAUDE.md files that are left out along with the project's settings.
func (p *protocol) projectInstructions() string {
	prompt, warnings := instructions().Read(p.Spec)
	for _, warning := range warnings {
		p.Transcript.Notice(artifacts.NoticeWarning, warning)
	}
	return prompt
}

// writeEnvFile saves the script that Claude Code runs before each command, after any of the user's own.
func (p *protocol) writeEnvFile(users string) string {
	script := p.UnsetKeys() + "\n"
	if users != "" {
		script = ". '" + strings.ReplaceAll(users, "'", `'\''`) + "'\n" + script
	}
	return p.WriteFile("env.sh", []byte(script))
}
