// Package builtin is muster's own coding agent: a loop of model calls and tool calls. It keeps no state
// of its own, since the run's log is the conversation.
package builtin

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/tools"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

type driver struct{}

// New returns the built-in driver.
func New() agents.Driver { return driver{} }

func (driver) Abilities() agents.Abilities { return agents.Abilities{ResumesCalls: true} }

func (driver) Check(_ context.Context, spec agents.Spec) error {
	model, err := spec.Settings.Model(spec.Launch.Model)
	if err != nil {
		return err
	}
	if err := llm.Check(model, spec.Env); err != nil {
		return err
	}
	if err := checkPictures(spec); err != nil {
		return err
	}
	return checkServers(spec)
}

func (driver) Open(ctx context.Context, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	model, err := spec.Settings.Model(spec.Launch.Model)
	if err != nil {
		return nil, err
	}
	client, err := llm.New(model, spec.Launch.Thinking, spec.Env)
	if err != nil {
		return nil, err
	}
	c := &conversation{spec: spec, host: host, client: client, model: model, pictures: map[string]picture{}, told: map[string]bool{}}
	if err := c.open(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// conversation is an agent at work on one model. Only one Turn runs at a time.
type conversation struct {
	spec   agents.Spec
	host   agents.Host
	client *llm.Client
	model  config.Model

	// system is the system prompt, less the date.
	system  string
	tools   []tools.Tool
	servers []*tools.Server
	// offered is tools as the model is told of them, and fixedTokens the size of that and system.
	offered     []llm.Tool
	fixedTokens int64

	history *history
	// today is the date at the start of the turn.
	today    string
	pictures map[string]picture
	// told has the warnings that the transcript shows already.
	told map[string]bool
}

func workspaceOf(spec agents.Spec) tools.Workspace {
	workspace := tools.Workspace{Cwd: spec.Launch.Cwd, Dir: spec.Dir, Files: spec.Files(), Env: spec.CommandEnv().Without(spec.Settings.KeyVars()...)}
	if spec.Sandbox != nil {
		workspace.Dial = spec.Sandbox.Dial
	}
	workspace.Secrets = spec.Settings.Secrets(spec.Env)
	if spec.Launch.Agent.ToolTimeout == 0 {
		workspace.BashTimeout = spec.Settings.Limits.BashTimeout
	}
	return workspace
}

func (c *conversation) open(ctx context.Context) error {
	launch, workspace := c.spec.Launch, workspaceOf(c.spec)
	workspace.Host, workspace.Sees, workspace.Diff = c.host, c.model.Sees, c.spec.Diff
	workspace.Seen = func() *tools.Seen { return &c.history.seen }
	c.tools = workspace.Own(launch.Agent)
	for _, tool := range c.spec.Tools {
		c.tools = append(c.tools, tools.Lent(tool))
	}
	if err := c.connectServers(ctx, workspace); err != nil {
		return err
	}

	var warnings []string
	c.system, warnings = systemPrompt(c.spec)
	c.fixedTokens = tokens(len(c.system))
	for _, tool := range c.tools {
		c.offered = append(c.offered, llm.Tool{Name: tool.OfferedAs, Description: tool.Description, Schema: tool.Schema})
		c.fixedTokens += tokens(len(tool.Description) + len(tool.Schema))
	}
	switch level := c.client.Level(); {
	case level == launch.Thinking, level == "" && launch.Thinking == "off":
	case level == "":
		warnings = append(warnings, fmt.Sprintf("%s takes no thinking level, so %q is ignored", c.model.Name(), launch.Thinking))
	default:
		warnings = append(warnings, fmt.Sprintf("%s has no thinking level %q, so it gets the nearest, %q", c.model.Name(), launch.Thinking, level))
	}
	return c.warn(warnings...)
}

func (c *conversation) Close() error {
	c.client.Close()
	for _, server := range c.servers {
		server.Close()
	}
	return nil
}

// record appends events to the log, and then to the conversation, which is thus what a resume would read.
func (c *conversation) record(events ...artifacts.Event) error {
	if err := c.host.Record(events...); err != nil {
		return err
	}
	for _, event := range events {
		c.history.apply(event)
	}
	return nil
}

// warn puts each text in the transcript, once.
func (c *conversation) warn(texts ...string) error {
	for _, text := range texts {
		if c.told[text] {
			continue
		}
		c.told[text] = true
		if err := c.host.Record(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeWarning, Text: text}}); err != nil {
			return err
		}
	}
	return nil
}
