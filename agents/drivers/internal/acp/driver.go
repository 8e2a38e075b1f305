// Package acp drives the agents that speak the Agent Client Protocol. The protocol has a transcript, approvals
// and a way to load a conversation. It has no role, list of tools or steer, and little on usage, so a
// profile says how each CLI does those.
package acp

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/lodging"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// New returns the driver for a row of the table of drivers, or nil if there is no profile of that name.
func New(row config.Driver) agents.Driver {
	if row.RunsCommand {
		return anyAgent{name: row.Name}
	}
	profiles := map[string]func() profile{
		"gemini": gemini, "opencode": opencode, "qwen": qwen, "copilot": copilot, "cursor": cursor, "goose": goose,
	}
	if profiles[row.Name] == nil {
		return nil
	}
	return profiles[row.Name]().driver(row.Name, row.Program)
}

func (f profile) driver(name, program string) child.CLI {
	f.Name, f.Program, f.Stubborn = name, program, true
	if f.fork == noFork {
		f.Unsupported = []string{string(artifacts.Fork)}
	}
	f.Refusal = f.refusal
	f.Dial = func(session *child.Session, from child.Origin) child.Protocol { return newProtocol(session, f, from) }
	return f.CLI
}

// refusal names the first thing in a run that the CLI cannot honour.
func (f profile) refusal(spec agents.Spec) error {
	launch, role := spec.Launch, spec.Launch.Agent
	refuse := func(what, advice string) error {
		return fmt.Errorf("%s cannot %s; %s, or use another driver", f.Name, what, advice)
	}
	switch {
	case launch.ForkOf != "" && f.fork == noFork:
		return refuse("fork a conversation", "start from a fresh context")
	case launch.ForkOf != "" && launch.Workspace.Place != nil && launch.Workspace.Host == "":
		return refuse("fork into a new worktree, since it ties a conversation to its folder", "resume the run instead")
	case role.ToolBudget.Hard > 0:
		return refuse("honour the hard toolBudget of "+role.Name+", since it does not show each call first", "give toolBudget as a number, which parks the run")
	case launch.Budget.MaxTokens > 0 && f.counts == lastCallOnly:
		return refuse("honour --max-tokens, since it reports the tokens of a turn's last call alone", "use --max-cost")
	case f.tools == nil && !hasAllTools(role):
		return refuse("limit the tools of "+role.Name, "give it an agent with no tools list")
	}
	for _, tool := range f.unseen {
		if restriction := child.Restriction(spec, tool); restriction != "" && agents.HasTool(role, tool) {
			return refuse(fmt.Sprintf("honour %s for %s, since muster cannot make it ask first", restriction, tool), "change that")
		}
	}
	if file := f.untrustedFile(spec); file != "" && !f.ignoresProject {
		return refuse("be kept from running what "+file+" names", "read it and run `muster trust`")
	}
	return nil
}

func hasAllTools(role artifacts.Role) bool {
	return role.Tools == nil && !slices.ContainsFunc(role.ExcludedTools, func(tool string) bool { return tool != agents.ToolSubagent })
}

// anyAgent is the driver of an agent whose file names the program.
type anyAgent struct{ name string }

func (a anyAgent) Abilities() agents.Abilities { return unknown().driver(a.name, "").Abilities() }

func (a anyAgent) Check(ctx context.Context, spec agents.Spec) error {
	cli, err := a.cli(spec.Launch)
	if err != nil {
		return err
	}
	return cli.Check(ctx, spec)
}

func (a anyAgent) Open(ctx context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	cli, err := a.cli(spec.Launch)
	if err != nil {
		return nil, err
	}
	return cli.Open(ctx, spec, host)
}

func (a anyAgent) cli(launch artifacts.Launch) (child.CLI, error) {
	command := launch.Agent.Command
	if len(command) == 0 {
		return child.CLI{}, fmt.Errorf("the agent %s has no command to run; add `command: [program, args…]` to its file", launch.Agent.Name)
	}
	program := command[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(launch.Cwd, program)
	}
	f := unknown(command[1:]...)
	f.Packer = lodging.Nothing
	f.Install, f.Login = "install it, or correct the agent's `command`", "to sign in, run "+command[0]+" by hand"
	return f.driver(filepath.Base(program), program), nil
}
