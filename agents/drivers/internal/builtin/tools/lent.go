package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// Lent offers one of the runtime's tools for directing children. In permissions and the transcript
// they are all "subagent", with a subject such as "launch scout".
func Lent(tool agents.Tool) Tool {
	prepare := func(args string) (Action, error) {
		var named struct{ Action, Agent, Name, ID, Request string }
		_ = json.Unmarshal([]byte(args), &named) // The tool itself says what is wrong with them.
		subject := strings.Fields(tool.Name + " " + named.Action + " " + cmp.Or(named.Agent, named.Name, named.ID, named.Request))
		run := func(ctx context.Context, _ artifacts.ToolCall) (artifacts.ToolResult, error) {
			output, err := tool.Call(ctx, args)
			return artifacts.ToolResult{Output: output}, err
		}
		return Action{Subject: strings.Join(subject, " "), Waits: true, Run: run}, nil
	}
	return Tool{Name: agents.ToolSubagent, OfferedAs: tool.Name, Description: tool.Description, Schema: tool.Schema, Prepare: prepare}
}
