package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/builtin/tools"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// runCall takes a tool call from its check to its result. Its error ends the turn.
func (c *conversation) runCall(ctx context.Context, call artifacts.ToolCall) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	action, refusal := c.prepare(call)
	if refusal != nil {
		return c.endCall(call, artifacts.ToolResult{Output: refusal.Error(), Failed: true, Note: "bad call"})
	}
	call.Subject = action.Subject

	// A question that was asked in an earlier runner has started already.
	if !c.history.started(call.ID) {
		verdict, err := c.host.Permit(ctx, call, config.Allow)
		if err != nil {
			return err
		}
		if !verdict.Allowed {
			return c.endCall(call, artifacts.ToolResult{Output: cmp.Or(verdict.Reason, "This call was denied."), Failed: true, Note: "denied"})
		}
		if err := c.record(artifacts.Event{ToolStart: &call}); err != nil {
			return err
		}
	}

	result, err := c.perform(ctx, call, action)
	if broken, ok := errors.AsType[*tools.HostError](err); ok {
		return broken.Err
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		result.Cut, result.Note = true, "cut"
	default:
		if result.Failed = true; result.Output != "" {
			result.Output = strings.TrimRight(result.Output, "\n") + "\n\n"
		}
		result.Output += err.Error()
	}
	return cmp.Or(c.endCall(call, result), ctx.Err())
}

func (c *conversation) prepare(call artifacts.ToolCall) (tools.Action, error) {
	if i := slices.IndexFunc(c.tools, func(tool tools.Tool) bool { return tool.Name == call.Name }); i >= 0 {
		return c.tools[i].Prepare(call.Args)
	}
	names := make([]string, len(c.tools))
	for i, tool := range c.tools {
		names[i] = tool.Name
	}
	return tools.Action{}, fmt.Errorf("you have no tool named %q; your tools are: %s", call.Name, cmp.Or(strings.Join(names, ", "), "none"))
}

func (c *conversation) perform(ctx context.Context, call artifacts.ToolCall, action tools.Action) (artifacts.ToolResult, error) {
	return action.Run(ctx, call)
}

func (c *conversation) endCall(call artifacts.ToolCall, result artifacts.ToolResult) error {
	result.Call, result.Name, result.Subject = call.ID, call.Name, call.Subject
	// The log would change invalid bytes too, and a resumed run would then miss the provider's cache.
	result.Output = strings.ToValidUTF8(result.Output, "\uFFFD")
	return c.record(artifacts.Event{ToolEnd: &result})
}
