// Package pi drives the pi coding agent in its RPC mode.
package pi

import (
	_ "embed" // for the extension
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

//go:embed extension.mjs
var extension string

//go:embed subagent.mjs
var subagentExtension string

const sessionFile = "pi.jsonl"

// New returns the driver.
func New() child.CLI {
	return child.CLI{
		Name: "pi", Package: "@earendil-works/pi-coding-agent", Oldest: "1.6.0",
		Login: "to sign in, start pi and type /login", PromptTokens: 1_500, Dial: dial, Listing: listing, Packer: lodging.Pi,
		Instructions: child.Instructions{Names: []string{"AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"}},
	}
}

func (p *protocol) Command(env config.Env) ([]string, config.Env) {
	launch := p.Spec.Launch
	args := append([]string{"--mode", "rpc", trustFlag(p.Spec), "--extension", p.writeExtension()}, p.sessionArgs()...)
	return append(args, launchArgs(launch, func() string { return p.WriteFile("role.md", []byte(launch.Agent.Prompt)) })...), env
}

// launchArgs gives pi a run's role, model and tools. roleFile saves the prompt, and returns its path.
func launchArgs(launch artifacts.Launch, roleFile func() string) (args []string) {
	if launch.Agent.Prompt != "" {
		flag := "--append-system-prompt"
		if launch.Agent.ReplacePrompt {
			flag = "--system-prompt"
		}
		args = append(args, flag, roleFile())
	}
	if launch.Agent.SkipProjectContext {
		args = append(args, "--no-context-files")
	}
	if launch.Model != "" {
		args = append(args, "--model", launch.Model)
	}
	if launch.Thinking != "" {
		args = append(args, "--thinking", launch.Thinking)
	}
	// pi's tools have our names. A list keeps the tools of MCP servers, so those are turned off.
	tools := toolsOf(launch.Agent)
	switch {
	case child.MayDelegate(launch.Agent):
	case child.IsWhole(launch.Agent):
		args = append(args, "--exclude-tools", agents.ToolSubagent)
	case len(tools) == 0:
		args = append(args, "--no-mcp", "--no-tools")
	default:
		args = append(args, "--no-mcp", "--tools", strings.Join(tools, ","))
	}
	return args
}

// toolsOf adds the tools of pi's extensions that the role names. A path, a pattern or an entry that is
// narrowed to some calls would mean something else to pi.
func toolsOf(role artifacts.Role) []string {
	tools, isName := slices.Clone(role.Tools), regexp.MustCompile(`^\w[\w-]*$`).MatchString
	for _, tool := range role.OtherTools {
		if isName(tool) && agents.HasTool(role, config.ToolName(tool)) {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (p *protocol) writeExtension() string {
	refused, err := json.Marshal(p.refusedBlocks())
	p.Check(err)
	source := strings.Replace(extension, "const refused = []", "const refused = "+string(refused), 1)
	source = strings.Replace(source, `const prelude = ""`, `const prelude = "`+p.UnsetKeys()+`; "`, 1)
	if p.IsWhole() {
		path, err := json.Marshal(p.WriteFile("subagent.mjs", []byte(subagentExtension)))
		p.Check(err)
		source = strings.Replace(source, `const subagentExtension = ""`, "const subagentExtension = "+string(path), 1)
	}
	if p.HasTool(agents.ToolContactSupervisor) {
		tool, err := json.Marshal(struct {
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
		}{contact.Description, contact.Schema()})
		p.Check(err)
		source = strings.Replace(source, "const supervisor = null", "const supervisor = "+string(tool), 1)
	}
	return p.WriteFile("muster.mjs", []byte(source))
}

// A handle is "LEAF@FILE": the session file, and the id of its last entry at the time.
func (p *protocol) handle(leaf string) string { return leaf + "@" + p.file }

// sessionsFolder is where pi writes. In a sandbox the driver's folder is read-only, or pi's agent could leave links in muster's way.
func (p *protocol) sessionsFolder() string {
	if p.Spec.Sandbox != nil {
		return filepath.Join(p.Spec.Env.Get("HOME"), ".pi", "muster", filepath.Base(p.Spec.Dir))
	}
	return p.Spec.Dir
}

// sessionArgs prepares the session file, and returns the arguments that name it.
func (p *protocol) sessionArgs() []string {
	if p.from.Handle == "" {
		file := filepath.Join(p.sessionsFolder(), sessionFile)
		p.Check(p.Spec.Files().WriteFile(file, nil, 0o600))
		return []string{"--session", file}
	}
	leaf, file, _ := strings.Cut(p.from.Handle, "@")
	if !p.from.Fork {
		// The run's directory may have moved since the handle was recorded.
		file = filepath.Join(p.sessionsFolder(), filepath.Base(file))
	}
	info, err := p.Spec.Files().Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0:
		p.Reopen("")
		return nil
	case !p.from.Fork:
		return []string{"--session", file}
	}
	p.forkSource = p.WriteFile("source.txt", nil)
	if err := copyThrough(p.Spec.Files(), p.forkSource, file, leaf); err != nil {
		p.Check(fmt.Errorf("copy the conversation to fork: %w", err))
	}
	return []string{"--fork", p.forkSource, "--session-dir", p.sessionsFolder()}
}

// copyThrough copies a session file up to and including an entry, which leaves out what its run has
// done since it was forked.
func copyThrough(view fileview.View, to, from, leaf string) (err error) {
	source, _, err := files.Open(view, from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	for line, err := range files.Lines(source) {
		if err == nil {
			_, err = target.Write(line)
		}
		if err != nil || child.Decode[struct{ ID string }](line).ID == leaf {
			return err
		}
	}
	return nil
}
