package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// The reasons of contact_supervisor.
const (
	needDecision     = "need_decision"
	interviewRequest = "interview_request"
	progressUpdate   = "progress_update"
)

type supervisorArgs struct {
	Reason, Message string
	Options         []string
}

func (w Workspace) supervisorTool() Tool {
	reason := required("reason", "need_decision or interview_request, which wait for the reply, or progress_update, which does not")
	reason.Enum = []string{needDecision, interviewRequest, progressUpdate}
	options := optional("options", "array", "Short answers to choose from, the one that you recommend first")
	options.Items = &param{Type: "string"}
	return define(agents.ToolContactSupervisor,
		"Reach the person or agent that gave you the task. Ask when a choice is theirs to make and a wrong guess would be costly. "+
			"They have not followed your work, so make the message stand on its own.",
		[]param{reason, required("message", "The question or the update"), options},
		w.contact)
}

func (w Workspace) contact(args supervisorArgs) (Action, error) {
	if strings.TrimSpace(args.Message) == "" {
		return Action{}, errors.New("the message is empty")
	}
	kind := artifacts.Decision
	switch args.Reason {
	case needDecision:
	case interviewRequest:
		kind = artifacts.Interview
	case progressUpdate:
		return Action{Subject: args.Message, Run: func(context.Context, artifacts.ToolCall) (artifacts.ToolResult, error) {
			if err := w.Host.Record(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeProgress, Text: args.Message}}); err != nil {
				return artifacts.ToolResult{}, &HostError{err}
			}
			return artifacts.ToolResult{Output: "Noted. Go on with your work."}, nil
		}}, nil
	default:
		return Action{}, fmt.Errorf("the reason must be %s, %s or %s", needDecision, interviewRequest, progressUpdate)
	}
	return Action{Subject: args.Message, Waits: true, Run: func(ctx context.Context, call artifacts.ToolCall) (artifacts.ToolResult, error) {
		reply, err := w.Host.Ask(ctx, agents.Question{Call: call, Kind: kind, Message: args.Message, Options: args.Options})
		if err != nil {
			return artifacts.ToolResult{}, &HostError{err}
		}
		return artifacts.ToolResult{Output: reply, Note: "answered"}, nil
	}}, nil
}
