package drivers_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func eachCLI(t *testing.T, test func(h *host)) {
	t.Parallel()
	for _, name := range clis() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newHost(t, name))
		})
	}
}

func (h *host) wantAnswer(conversation agents.Conversation, want string) {
	h.t.Helper()
	if answer, err := conversation.Turn(h.ctx); err != nil || answer != want {
		h.t.Fatalf("got %q, %v; want %q", answer, err, want)
	}
}

func TestReplayWork(t *testing.T) {
	eachCLI(t, func(h *host) {
		tools := drivertest.Tools(h.spec.Launch.Driver)
		h.spec.Launch.Agent.Prompt, h.spec.Launch.Thinking = "You tidy.", "low"
		h.spec.Settings.Permissions = config.Rules{{Tool: "bash", Pattern: "rm *", Action: config.Deny}, {Tool: "write", Pattern: "*", Action: config.Ask}}
		if tools == drivers.Claude {
			// Claude Code can price this model and the catalogue cannot, so the driver must ask for each call's cost.
			h.spec.Launch.Model = "claude-mythos-5-2"
		}
		h.useTape("work",
			tools.Write(h.path("shop/new.txt"), "fresh"), tools.Edit(h.path("shop/new.txt"), "fresh", "stale"),
			tools.Bash("rm prices.txt"), tools.Bash(`echo "it's"; exit 3`),
			tools.Contact("progress_update", "Half way"), tools.Contact("need_decision", "Which?", "This", "That"),
			scripted.Reply{Thinking: "Enough.", Text: "All done.", Usage: &scripted.Usage{Input: 700, CacheRead: 300, Output: 50}})
		h.onAsk = func(context.Context, agents.Question) (string, error) {
			h.send("s1", "Keep the API.")
			<-time.After(h.recordingPause())
			return "That", nil
		}
		conversation := h.open()
		defer conversation.Close()
		h.wantAnswer(conversation, "All done.")
		h.wantTranscript("delivered task",
			"start write new.txt", "end write failed=false +1 −0", "start edit new.txt", "end edit failed=false +1 −1",
			"end bash failed=true denied", `start bash echo "it's"; exit 3`, "end bash failed=true exit 3",
			"start contact_supervisor Half way", "notice Half way", "end contact_supervisor failed=false",
			"start contact_supervisor Which?", "end contact_supervisor failed=false", "delivered s1", "said All done.")

		var sum artifacts.CallUsage
		priced := false
		for _, event := range h.log() {
			if usage := event.Usage; usage != nil {
				sum.Input, sum.Output, sum.CacheRead = sum.Input+usage.Input, sum.Output+usage.Output, sum.CacheRead+usage.CacheRead
				priced = priced || usage.CostUSD != nil
			}
		}
		// Codex gives no cost, and the catalogue does not have the scripted model.
		if want := (artifacts.CallUsage{Input: 6700, Output: 350, CacheRead: 300}); sum != want || priced == (tools == drivers.Codex) {
			h.t.Errorf("the usage is %+v, priced: %v", sum, priced)
		}
	})
}

// recordingPause gives a real CLI the time to queue a steer. A tape waits for it anyway.
func (h *host) recordingPause() time.Duration {
	if *record {
		return time.Second
	}
	return 0
}

func TestReplayCutResumeAndFork(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.useTape("verbs", scripted.Reply{Text: "Half", Hold: make(chan struct{})},
			scripted.Reply{Text: "Turned."}, scripted.Reply{Text: "Resumed."}, scripted.Reply{Text: "Forked."})
		ctx, cut := context.WithCancel(h.ctx)
		defer cut()
		h.onEvent = func(event artifacts.Event) {
			if event.Delta != nil {
				cut()
			}
		}
		conversation := h.open()
		if _, err := conversation.Turn(ctx); !errors.Is(err, context.Canceled) {
			h.t.Fatalf("the turn that was cut gave %v", err)
		}
		h.send("s1", "/turn/left")
		h.wantAnswer(conversation, "Turned.")
		h.ok(conversation.Close())

		h.send("s2", "Once more.")
		conversation = h.open()
		h.wantAnswer(conversation, "Resumed.")
		h.ok(conversation.Close())

		h.spec.Launch.ID, h.spec.Dir, h.spec.Forking = "m2p7", h.path("fork"), true
		conversation = h.open()
		h.wantAnswer(conversation, "Forked.")
		h.ok(conversation.Close())
		h.wantTranscript("delivered task", "delivered s1", "said Turned.", "delivered s2", "said Resumed.", "said Forked.")
		if calls := h.cutCalls(); len(calls) != 1 || calls[0].Input < 1000 || calls[0].Output == 0 || !calls[0].Estimate {
			h.t.Errorf("the cut calls are %+v, want one", calls)
		}
	})
}

func TestReplayProviderFailures(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.useTape("failures",
			scripted.Reply{Status: http.StatusTooManyRequests, Text: "Slow down", Header: http.Header{"Retry-After": {"7"}}},
			scripted.Reply{Status: http.StatusInternalServerError, Text: "Overloaded"},
			scripted.Reply{Status: http.StatusUnauthorized, Text: "Bad key"},
			scripted.Reply{Text: "Half", Cut: true},
			scripted.Reply{Text: "And so on", Length: true})
		conversation := h.open()
		defer conversation.Close()
		for _, want := range []agents.Failure{agents.RateLimited, agents.Transient, agents.Unauthorized, agents.Transient} {
			_, err := conversation.Turn(h.ctx)
			failure, ok := errors.AsType[*agents.ProviderError](err)
			if !ok || failure.Failure != want {
				h.t.Fatalf("got %#v, want %s", err, want)
			}
			// Only pi passes the header on.
			if want == agents.RateLimited && h.spec.Launch.Driver == drivers.Pi && failure.RetryAfter != 7*time.Second {
				h.t.Errorf("got a wait of %v, want 7s", failure.RetryAfter)
			}
			if want == agents.Unauthorized && !strings.Contains(failure.Message, "to sign in") {
				h.t.Errorf("the message has no next step: %s", failure.Message)
			}
		}
		_, err := conversation.Turn(h.ctx)
		if failure, ok := errors.AsType[*artifacts.Error](err); !ok || failure.Code != artifacts.CodeNoAnswer {
			h.t.Errorf("the length limit gave %#v", err)
		}
		// The three refusals are free. Codex gives no counts for a reply that ends at the length limit.
		want := 1
		if h.spec.Launch.Driver == drivers.Codex {
			want = 2
		}
		if calls := h.cutCalls(); len(calls) != want {
			h.t.Errorf("the cut calls are %+v, want %d", calls, want)
		}
	})
}

func TestReplayUnknownModel(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.useTape("unknown-model", scripted.Reply{Status: http.StatusNotFound, Text: "No such model"})
		if failure, ok := errors.AsType[*agents.ProviderError](h.wantFailure("model")); !ok || failure.Failure != agents.ModelNotFound {
			h.t.Errorf("got %#v", failure)
		}
		// Claude Code first tries older models by itself.
		if told := strings.Contains(strings.Join(h.transcript(), "\n"), "notice Switched to"); told != (h.spec.Launch.Driver == drivers.Claude) {
			h.t.Errorf("the transcript is %q", h.transcript())
		}
	})
}

func TestReplayConversationIsGone(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.useTape("gone", scripted.Reply{Text: "Done again."})
		h.ok(h.Delivered(artifacts.TaskID))
		h.spec.Handle = "01a2ad71-9800-7302-82db-ed3afad056d4@missing"
		h.spec.Launch.Agent.Tools = []string{agents.ToolRead}
		h.send("s1", "Once more.")
		conversation := h.open()
		defer conversation.Close()
		h.wantAnswer(conversation, "Done again.")
		h.wantTranscript("delivered task",
			"notice "+h.spec.Launch.Driver+" no longer has the conversation, so the run starts again from its task",
			"delivered s1", "said Done again.")
	})
}

// FuzzStream gives a driver any output at all. It must come to an end, with an answer or an error.
func FuzzStream(f *testing.F) {
	for i, name := range clis() {
		for _, story := range []string{"work", "failures", "own"} {
			addTape(f, uint(i), tapePath(name, story))
		}
		f.Add(uint(i), "{\n{\"type\":7,\"id\":[],\"method\":{}}\nnull\n\xff\x00")
	}
	f.Fuzz(func(t *testing.T, which uint, output string) {
		h := newHost(t, clis()[which%3])
		h.wantAnEnd(output)
		started := map[string]bool{}
		for _, event := range h.log() {
			if call := event.ToolStart; call != nil {
				started[call.ID] = true
			}
			if result := event.ToolEnd; result != nil && !started[result.Call] {
				t.Fatalf("the call %q has a result and no start", result.Call)
			}
		}
	})
}

// addTape seeds a fuzz target with what a CLI wrote on a tape, whole and cut in half.
func addTape(f *testing.F, which uint, path string) {
	f.Helper()
	tape, err := os.ReadFile(path)
	if err != nil {
		f.Fatal(err)
	}
	var output strings.Builder
	for line := range strings.Lines(string(tape)) {
		if text, ok := strings.CutPrefix(line, wrote); ok {
			output.WriteString(text)
		}
	}
	f.Add(which, output.String())
	f.Add(which, output.String()[:output.Len()/2])
}

// wantAnEnd has the CLI write this and exit. The turn must end with an answer or an error, and not both.
func (h *host) wantAnEnd(output string) {
	h.install("exit 1")
	h.start = func(program agents.Program) (agents.Process, error) {
		return startPuppet(program, func(_, stdout *os.File) { _, _ = io.WriteString(stdout, output) }) // the driver may be done
	}
	if answer, err := h.once(); h.ctx.Err() != nil || err != nil && answer != "" {
		h.t.Fatalf("got %q, %v", answer, err)
	}
}
