package builtin_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

func TestLentToolsRunAsSubagentWithNoTimeout(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(scripted.Tool("launch", args{"agent": "scout"}), scripted.Tool("wait", args{})))
		r.spec.Launch.Agent.ToolTimeout = time.Nanosecond
		schema := json.RawMessage(`{"type":"object","properties":{"agent":{"type":"string"}}}`)
		r.spec.Tools = []agents.Tool{
			{Name: "launch", Schema: schema, Call: func(context.Context, string) (string, error) { return "", errors.New("too deep") }},
			{Name: "wait", Schema: schema, Call: func(ctx context.Context, _ string) (string, error) { return "rested", ctx.Err() }},
		}
		equal(t, "answer", r.finish(), "Done.")
		equal(t, "name", r.starts()[0].Name, agents.ToolSubagent)
		equal(t, "subject", r.starts()[0].Subject, "launch scout")
		equal(t, "the launch failed", r.results()[0].Failed, true)
		contains(t, r.lastRequest().Results()[0], "too deep")
		equal(t, "result of the wait", r.results()[1].Output, "rested")
		equal(t, "the call as the model is told of it", r.lastRequest().Messages[1].Calls[0].Name, "launch")
	})
}

func TestUsageTellsOfARateLimitThatIsNear(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		for _, row := range []struct {
			remaining, left, limit, size string
			want                         bool
		}{
			{"X-Ratelimit-Remaining-Tokens", "900", "X-Ratelimit-Limit-Tokens", "10000", true},
			{"X-Ratelimit-Remaining-Requests", "50", "X-Ratelimit-Limit-Requests", "100", false},
			{"Anthropic-Ratelimit-Requests-Remaining", "0", "Anthropic-Ratelimit-Requests-Limit", "50", true},
			{"X-Ratelimit-Remaining-Tokens", "-1", "X-Ratelimit-Limit-Tokens", "100", false},
			{"X-Ratelimit-Remaining", "3", "X-Other", "100", false},
		} {
			r := newRun(t, api, inOrder(scripted.Reply{Text: "Done.", Header: http.Header{row.remaining: {row.left}, row.limit: {row.size}}}))
			r.finish()
			equal(t, row.remaining+" "+row.left, r.usages()[0].NearLimit, row.want)
		}
	})
}
