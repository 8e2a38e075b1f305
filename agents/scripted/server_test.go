package scripted_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
)

func start(t *testing.T, reply scripted.Reply) *scripted.Server {
	server, err := scripted.Start(func(scripted.Request) scripted.Reply { return reply })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func post(ctx context.Context, url, body string) (status int, reply string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func TestEachCallNeedsExactlyOneResult(t *testing.T) {
	server := start(t, scripted.Reply{Text: "fine"})
	for route, api := range map[string]struct{ list, call, result string }{
		"/v1/chat/completions": {"messages", `{"role":"assistant","tool_calls":[{"id":"1"}]}`, `{"role":"tool","tool_call_id":"1","content":"out"}`},
		"/v1/responses":        {"input", `{"type":"function_call","call_id":"1"}`, `{"type":"function_call_output","call_id":"1","output":"out"}`},
		"/v1/messages": {
			"messages", `{"role":"assistant","content":[{"type":"tool_use","id":"1"}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"out"}]}`,
		},
		"/v1beta/models/big:streamGenerateContent": {
			"contents", `{"role":"model","parts":[{"functionCall":{"name":"ls"}}]}`,
			`{"role":"user","parts":[{"functionResponse":{"name":"ls","response":{"result":"out"}}}]}`,
		},
	} {
		for results, want := range []struct {
			status int
			says   string
		}{{400, "has no result"}, {200, "fine"}, {400, "answers no open tool call"}} {
			body := `{"` + api.list + `":[` + api.call + strings.Repeat(","+api.result, results) + `]}`
			status, reply, err := post(t.Context(), server.URL()+route, body)
			if err != nil || status != want.status || !strings.Contains(reply, want.says) {
				t.Errorf("%s with %d results: got %d %s, %v", route, results, status, reply, err)
			}
		}
	}
}

func TestHangUpIsSeen(t *testing.T) {
	server := start(t, scripted.Reply{Hold: make(chan struct{})})
	waiting, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	client, hangUp := context.WithCancel(waiting)
	defer hangUp()
	go func() { _, _, _ = post(client, server.URL()+"/v1/messages", `{"model":"big"}`) }()

	request, err := server.Await(waiting, func(r scripted.Request) bool { return r.Model == "big" })
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-request.HungUp():
		t.Fatal("the client has not hung up yet")
	default:
	}
	hangUp()
	select {
	case <-request.HungUp():
	case <-waiting.Done():
		t.Fatal("the hang-up was not seen")
	}
}
