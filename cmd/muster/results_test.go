package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestAResultIsAnnouncedGivenAndCountedOnce(t *testing.T) {
	t.Parallel()
	finish, heard := make(chan struct{}), filepath.Join(t.TempDir(), "heard")
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Text == "Fail" {
			return scripted.Reply{}
		}
		return scripted.Reply{Text: "THE ANSWER", Hold: finish}
	}, "notify:", "  command: cat >>'"+heard+"'")
	screens := []*dashboard{s.openDashboard(), s.openDashboard()}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(s.ctx, &mcp.CommandTransport{Command: s.command("mcp")}, nil)
	s.must(err)
	defer session.Close()
	call := func(tool, args string) string {
		result, err := session.CallTool(s.ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		s.must(err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			t.Fatalf("%s: %s", tool, text)
		}
		return text
	}

	call("launch", `{"agent": "scout", "task": "Look"}`)
	for _, screen := range screens {
		screen.see("1 running")
	}
	close(finish)
	for _, screen := range screens {
		screen.see("1 done", "$0.01 today")
	}
	if first := call("wait", `{}`); strings.Count(first, "THE ANSWER") != 1 {
		t.Errorf("the first wait gave %s", first)
	}
	s.contains(call("wait", `{}`), `"runs":[]`, `"timed_out":false`)
	if total := s.cost().Total; total.Calls != 1 || total.CostUSD != callCost {
		t.Errorf("the cost is %+v, want one call", total)
	}

	// A later event gives a second announcement of the first the time to show itself.
	s.refuses("run", "scout", "Fail", "--wait")
	var events string
	poll.Until(s, "the hook has heard of both runs", func() bool {
		events, err = readIfPresent(heard)
		s.must(err)
		return strings.Contains(events, `"event":"done"`) && strings.Contains(events, `"event":"failed"`)
	})
	if strings.Count(events, `"event":`) != 2 {
		t.Errorf("the hook heard:\n%s", events)
	}
}
