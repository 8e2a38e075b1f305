package drivers_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func acpCLIs() []string { return []string{"gemini", "opencode", "qwen", "copilot"} }

// newACPHost has an agent that cannot ask questions, since those go over HTTP and so are on no tape.
func newACPHost(t *testing.T, driver string) *host {
	h := newHost(t, driver)
	h.spec.Env = h.spec.Env.With("HOME", h.path("home"))
	h.spec.Launch.Agent.Tools = []string{agents.ToolRead, agents.ToolEdit, agents.ToolWrite, agents.ToolBash}
	return h
}

func eachACP(t *testing.T, test func(h *host)) {
	t.Parallel()
	for _, name := range acpCLIs() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newACPHost(t, name))
		})
	}
}

func (h *host) usage() (sum artifacts.CallUsage) {
	for _, event := range h.log() {
		if usage := event.Usage; usage != nil && !usage.Cut {
			sum.Input, sum.Output, sum.CacheRead = sum.Input+usage.Input, sum.Output+usage.Output, sum.CacheRead+usage.CacheRead
		}
	}
	return sum
}

func TestReplayACPWork(t *testing.T) {
	eachACP(t, func(h *host) {
		tools := drivertest.Tools(h.spec.Launch.Driver)
		h.spec.Launch.Agent.Prompt = "You tidy."
		h.spec.Settings.Permissions = config.Rules{{Tool: "bash", Pattern: "rm *", Action: config.Deny}}
		h.useTape("work",
			tools.Write(h.path("shop/new.txt"), "fresh"), tools.Edit(h.path("shop/new.txt"), "fresh", "stale"),
			tools.Bash("rm prices.txt"), tools.Bash(`echo "it's"; exit 3`),
			scripted.Reply{Thinking: "Enough.", Text: "All done.", Usage: &scripted.Usage{Input: 700, CacheRead: 300, Output: 50}})
		conversation := h.open()
		defer conversation.Close()
		h.wantAnswer(conversation, "All done.")

		ended, want := "end bash failed=true exit 3", artifacts.CallUsage{Input: 4700, Output: 250, CacheRead: 300}
		switch tools {
		case "gemini": // It gives no exit status, and only the size of each call in a prompt that was cancelled.
			ended, want = "end bash failed=false", artifacts.CallUsage{Input: 4850, Output: 100, CacheRead: 300}
		case "opencode": // It gives the tokens of each prompt's last call.
			want = artifacts.CallUsage{Input: 1700, Output: 100, CacheRead: 300}
		}
		h.wantTranscript("delivered task",
			"start write new.txt", "end write failed=false +1 −0", "start edit new.txt", "end edit failed=false +1 −1",
			"end bash failed=true denied", `start bash echo "it's"; exit 3`, ended, "said All done.")
		if got := h.usage(); got != want {
			h.t.Errorf("the usage is %+v, want %+v", got, want)
		}
	})
}

func TestReplayACPCutFailureAndResume(t *testing.T) {
	eachACP(t, func(h *host) {
		h.useTape("verbs", scripted.Reply{Text: "Half", Hold: make(chan struct{})},
			scripted.Reply{Status: http.StatusBadRequest, Code: "invalid_request_error", Text: "An invalid_request"}, scripted.Reply{Text: "Resumed."})
		ctx, cut := context.WithCancel(h.ctx)
		defer cut()
		h.onEvent = func(event artifacts.Event) {
			if event.Delta != nil {
				cut()
			}
		}
		conversation := h.open()
		defer conversation.Close()
		if _, err := conversation.Turn(ctx); !errors.Is(err, context.Canceled) {
			h.t.Fatalf("the turn that was cut gave %v", err)
		}
		h.send("s1", "/turn left")
		_, err := conversation.Turn(h.ctx)
		if failure, ok := errors.AsType[*agents.ProviderError](err); !ok || failure.Failure != agents.Rejected {
			h.t.Fatalf("the request that was refused gave %#v", err)
		}
		asText := "notice /turn is sent as text, since muster runs no commands of " + h.spec.Launch.Driver
		h.wantTranscript("delivered task", asText)
		h.wantAnswer(conversation, "Resumed.")
		h.wantTranscript("delivered task", asText, "delivered s1", "said Resumed.")
		if calls := h.cutCalls(); len(calls) != 1 || calls[0].Input < 1000 || !calls[0].Estimate {
			h.t.Errorf("the cut calls are %+v, want one", calls)
		}
	})
}

// FuzzACP gives the driver any output at all. It must come to an end, with an answer or an error.
func FuzzACP(f *testing.F) {
	for i, name := range acpCLIs() {
		addTape(f, uint(i), tapePath(name, "work"))
		f.Add(uint(i), "{\n{\"id\":[],\"method\":{}}\n{\"id\":7,\"method\":\"session/request_permission\"}\n\xff\x00")
	}
	f.Fuzz(func(t *testing.T, which uint, output string) {
		newACPHost(t, acpCLIs()[which%4]).wantAnEnd(output)
	})
}
