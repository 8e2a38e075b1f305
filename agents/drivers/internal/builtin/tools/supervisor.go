package tools

import (
	"context"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
	"github.com/agent-muster/muster/artifacts"
)

func (w Workspace) supervisorTool() Tool {
	const name = agents.ToolContactSupervisor
	return Tool{Name: name, OfferedAs: name, Description: contact.Description, Schema: contact.Schema(), Prepare: w.prepareContact}
}

func (w Workspace) prepareContact(text string) (Action, error) {
	args, err := contact.Read(text)
	if err != nil {
		return Action{}, err
	}
	if !args.Waits() {
		return Action{Subject: args.Message, Run: func(context.Context, artifacts.ToolCall) (artifacts.ToolResult, error) {
			if err := w.Host.Record(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeProgress, Text: args.Message}}); err != nil {
				return artifacts.ToolResult{}, &HostError{err}
			}
			return artifacts.ToolResult{Output: contact.Noted}, nil
		}}, nil
	}
	return Action{Subject: args.Message, Waits: true, Run: func(ctx context.Context, call artifacts.ToolCall) (artifacts.ToolResult, error) {
		reply, err := w.Host.Ask(ctx, args.Question(call))
		if err != nil {
			return artifacts.ToolResult{}, &HostError{err}
		}
		return artifacts.ToolResult{Output: reply, Note: "answered"}, nil
	}}, nil
}
