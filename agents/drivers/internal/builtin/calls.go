package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	action, refusal := c.prepare(&call)
	if refusal != nil {
		return c.endCall(call, artifacts.ToolResult{Output: refusal.Error(), Failed: true, Note: "bad call"})
	}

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
		result.Failed = true
		if result.Output != "" {
			result.Output = strings.TrimRight(result.Output, "\n") + "\n\n"
		}
		result.Output += err.Error()
	}
	if err := c.endCall(call, result); err != nil {
		return err
	}
	return ctx.Err()
}

// prepare checks a call, and gives it the tool's own name and its subject.
func (c *conversation) prepare(call *artifacts.ToolCall) (tools.Action, error) {
	var names []string
	for _, tool := range c.tools {
		if tool.OfferedAs == call.Name {
			action, err := tool.Prepare(call.Args)
			call.Name, call.Subject = tool.Name, action.Subject
			return action, err
		}
		names = append(names, tool.OfferedAs)
	}
	return tools.Action{}, fmt.Errorf("you have no tool named %q; your tools are: %s", call.Name, cmp.Or(strings.Join(names, ", "), "none"))
}

// perform runs an action within the agent's own limit for a tool call.
func (c *conversation) perform(ctx context.Context, call artifacts.ToolCall, action tools.Action) (artifacts.ToolResult, error) {
	limit := c.spec.Launch.Agent.ToolTimeout
	if limit == 0 || action.Waits {
		return action.Run(ctx, call)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := action.Run(ctx, call)
	if errors.Is(err, context.DeadlineExceeded) {
		result.Note, err = "timed out", fmt.Errorf("the call timed out after %s, which is the most that this agent may take for one", limit)
	}
	return result, err
}

func (c *conversation) endCall(call artifacts.ToolCall, result artifacts.ToolResult) error {
	result.Call, result.Name, result.Subject = call.ID, call.Name, call.Subject
	// The log would change invalid bytes too, and a resumed run would then miss the provider's cache.
	result.Output = strings.ToValidUTF8(result.Output, "\uFFFD")
	return c.record(artifacts.Event{ToolEnd: &result})
}
