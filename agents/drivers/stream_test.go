package drivers_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/testdata/poll"
)

// stub is the least of a protocol, as pieces of a shell script.
type stub struct {
	// greet gets the driver ready. take reads a message, and join puts it in the conversation.
	greet, take, join string
	// request tells of the model call, answer ends the turn with "Fine.", and settle ends one that is cut.
	request, answer, settle string
}

func emit(lines ...string) string { return "cat <<END\n" + strings.Join(lines, "\n") + "\nEND\n" }

func (h *host) stub() stub {
	const next = "read -r line\n"
	const take = next + `printf '%s\n' "$line" >>../taken` + "\n"
	switch h.spec.Launch.Driver {
	case drivers.Pi:
		return stub{
			greet: next + "echo {} >../run/pi.jsonl\n" + emit(`{"type":"response","id":"1","success":true,"data":{"sessionFile":"pi.jsonl"}}`) +
				next + emit(`{"type":"response","id":"2","success":true}`),
			take: take, join: emit(`{"type":"agent_start"}`, `{"type":"message_end","message":{"role":"user","content":"x"}}`),
			request: emit(`{"type":"extension_ui_request","id":"r","method":"input","title":"muster:{\"kind\":\"request\"}"}`) + next,
			answer:  emit(`{"type":"message_end","message":{"role":"assistant","content":[{"text":"Fine."}],"stopReason":"stop"}}`, `{"type":"agent_settled"}`),
			settle:  next + next + emit(`{"type":"agent_settled"}`),
		}
	case drivers.Claude:
		return stub{
			greet:   next + emit(`{"type":"control_response","response":{"subtype":"success","request_id":"initialize"}}`),
			take:    strings.Replace(take, next, next+"case $line in *get_usage*) read -r line;; esac\n", 1) + `uuid=${line#*'"uuid":"'}; uuid=${uuid%%'"'*}` + "\n",
			join:    emit(`{"type":"command_lifecycle","command_uuid":"$uuid","state":"started"}`),
			request: emit(`{"type":"system","subtype":"status","status":"requesting"}`),
			answer:  emit(`{"type":"assistant","message":{"content":[{"type":"text","text":"Fine."}]}}`, `{"type":"result","terminal_reason":"completed"}`),
			settle:  next + emit(`{"type":"control_response","response":{"request_id":"interrupt"}}`, `{"type":"result","is_error":true}`),
		}
	}
	return stub{
		greet: next + emit(`{"id":1,"result":{}}`) + next + next + next + emit(`{"id":3,"result":{}}`) +
			next + emit(`{"id":4,"result":{}}`) + next + emit(`{"id":5,"result":{"thread":{"id":"t"}}}`),
		take: take, join: emit(`{"method":"turn/started","params":{"turn":{"id":"u"}}}`),
		request: emit(`{"method":"item/completed","params":{"item":{"type":"userMessage","clientId":"k3f9:task"}}}`),
		answer: emit(`{"method":"item/completed","params":{"item":{"type":"agentMessage","text":"Fine."}}}`,
			`{"method":"turn/completed","params":{"turn":{"status":"completed"}}}`),
	}
}

func (s stub) begin() string { return s.greet + s.take + s.join + s.request }

// linger keeps a stub alive until it is ended.
const linger = "cat >/dev/null\n"

// event prints an event of an unknown type, on a line of this many bytes.
func event(size int) string {
	const start, end = `{"type":"later","method":"later","text":"`, `"}`
	return fmt.Sprintf(`printf '%s'; head -c %d /dev/zero | tr '\0' x; echo '%s'`+"\n", start, size-len(start)-len(end), end)
}

func (h *host) wantFailure(parts ...string) error {
	h.t.Helper()
	answer, err := h.once()
	if answer != "" || err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		h.t.Fatalf("got %q, %.300v; want an error with %q", answer, err, parts)
	}
	return err
}

func (h *host) wantFine() {
	h.t.Helper()
	if answer, err := h.once(); answer != "Fine." || err != nil {
		h.t.Fatalf("got %q, %v", answer, err)
	}
}

func (h *host) read(name string) string {
	data, _ := os.ReadFile(h.path(name)) // a missing file reads as empty
	return string(data)
}

func TestHugeEventAndFloodOfStderrAreSurvived(t *testing.T) {
	eachCLI(t, func(h *host) {
		s := h.stub()
		h.install(s.begin() + event(12<<20) + "head -c 5000000 /dev/zero >&2\necho '{broken'\n" + s.answer + linger)
		h.wantFine()
	})
}

func TestLineOverTheLimitFailsByName(t *testing.T) {
	eachCLI(t, func(h *host) {
		s := h.stub()
		h.install(s.begin() + event(16<<20+1) + s.answer + linger)
		_ = h.wantFailure("more than 16 MiB")
	})
}

func TestExitBeforeTheEndOfTheTurnFailsWithStderr(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.install(h.stub().begin() + "yes noise | head -n 100000 >&2\nprintf '\\033[31mout of memory\\n' >&2\nexit 3")
		if err := h.wantFailure("status 3", "before the end of its turn", "\nout of memory"); len(err.Error()) > 5000 {
			h.t.Errorf("the error has %d bytes", len(err.Error()))
		}
	})
}

func TestErrorPrintedAsTextIsNoSuccess(t *testing.T) {
	eachCLI(t, func(h *host) {
		const key = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789"
		h.install(h.stub().begin() + "echo 'API Error: 401 bad key " + key + "'")
		if err := h.wantFailure("status 0", "API Error: 401"); strings.Contains(err.Error(), key) {
			h.t.Errorf("the error shows the key: %v", err)
		}
	})
}

func TestExitIsSeenThoughAChildKeepsThePipe(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.install(h.stub().begin() + "exec 3<&0\ncat <&3 4>&1 >/dev/null &\nexit 4")
		_ = h.wantFailure("status 4")
	})
}

func TestSilentExitIsTriedAgain(t *testing.T) {
	eachCLI(t, func(h *host) {
		s := h.stub()
		h.install("[ -e first ] || { touch first; exit 1; }\n" + s.greet + "[ -e second ] || { touch second; exit 0; }\n" +
			s.take + s.join + s.request + s.answer + linger)
		h.wantFine()
		name := h.spec.Launch.Driver
		h.wantTranscript("notice "+name+" exited with status 1 and said nothing; starting it again",
			"notice "+name+" exited with status 0 and said nothing; starting it again", "delivered task", "said Fine.")
	})
}

func TestRestartsAreBounded(t *testing.T) {
	for _, test := range []struct{ name, script, want, starts string }{
		{"silent", "", "said nothing, 3 times", "..."},
		{"with a reason", "echo unknown option >&2", "as it started\nunknown option", "."},
	} {
		t.Run(test.name, func(t *testing.T) {
			eachCLI(t, func(h *host) {
				h.install("printf . >>../starts\n" + test.script)
				_ = h.wantFailure(test.want)
				if h.read("starts") != test.starts {
					h.t.Errorf("it was started %d times, want %d", len(h.read("starts")), len(test.starts))
				}
			})
		})
	}
}

// cutAt takes a turn, and cuts it once the stub has made this file.
func (h *host) cutAt(conversation agents.Conversation, file string) {
	h.t.Helper()
	ctx, cut := context.WithCancel(h.ctx)
	go func() {
		defer cut()
		poll.Holds(ctx, func() bool { return h.read(file) != "" })
	}()
	if _, err := conversation.Turn(ctx); !errors.Is(err, context.Canceled) {
		h.t.Fatalf("the turn that was cut gave %v", err)
	}
}

func TestCLIThatIgnoresAnInterruptIsReplaced(t *testing.T) {
	eachCLI(t, func(h *host) {
		s := h.stub()
		h.install(s.greet + s.take + "if [ ! -e ../deaf ]; then trap '' TERM; echo . >../deaf; " + linger + "fi\n" + s.join + s.request + s.answer + linger)
		conversation := h.open()
		defer conversation.Close()
		h.cutAt(conversation, "deaf")
		h.wantTranscript()
		h.wantAnswer(conversation, "Fine.")
		h.wantTranscript("delivered task", "said Fine.")
	})
}

// Codex is left out: it is asked what its thread holds.
func TestMessageThatJoinedBeforeACutIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for _, name := range []string{drivers.Pi, drivers.Claude} {
		h := newHost(t, name)
		s := h.stub()
		h.install(s.begin() + s.answer + "if [ ! -e ../joined ]; then\n" + s.take + s.join + "echo . >../joined\n" + s.settle + "fi\n" + linger)
		conversation := h.open()
		h.wantAnswer(conversation, "Fine.")
		h.send("s1", "Turn left.")
		h.cutAt(conversation, "joined")
		h.ok(conversation.Close())
		h.wantTranscript("delivered task", "said Fine.")

		conversation = h.open()
		h.wantAnswer(conversation, "Fine.")
		h.ok(conversation.Close())
		h.wantTranscript("delivered task", "said Fine.", "delivered s1", "said Fine.")
		if taken := h.read("taken"); strings.Count(taken, "Turn left.") != 1 || !strings.Contains(taken, "Go on") {
			t.Errorf("%s was sent:\n%s", name, taken)
		}
	}
}

func TestMessageThatClaudeSavedUnseenIsNotSentAgain(t *testing.T) {
	for name, entry := range map[string]string{
		"first in its turn": `{"type":"user","uuid":"$uuid"}`,
		"within a turn":     `{"type":"attachment","uuid":"other","attachment":{"source_uuid":"$uuid"}}`,
	} {
		h := newHost(t, drivers.Claude)
		h.spec.Handle, h.spec.Env = "session", h.spec.Env.With("CLAUDE_CONFIG_DIR", h.root)
		h.write("projects/shop/session.jsonl", "")
		s := h.stub()
		h.install(s.greet + s.take + "if [ ! -e ../died ]; then touch ../died; echo killed >&2; exec >../projects/shop/session.jsonl\n" +
			emit(entry) + "exit 1; fi\n" + s.join + s.request + s.answer + linger)
		_ = h.wantFailure("killed")
		h.wantFine()
		h.wantTranscript("delivered task", "said Fine.")
		if taken := h.read("taken"); strings.Count(taken, h.spec.Launch.Task) != 1 {
			t.Errorf("%s: it was sent:\n%s", name, taken)
		}
	}
}

func TestSubscriptionLimitSaysWhenItResets(t *testing.T) {
	reset := time.Now().Add(3 * time.Hour).Unix()
	for name, lines := range map[string][]string{
		drivers.Claude: {
			fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`, reset),
			`{"type":"assistant","error":"rate_limit","message":{"model":"<synthetic>"}}`,
			`{"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","result":"Limit reached"}`,
		},
		drivers.Codex: {
			fmt.Sprintf(`{"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"resetsAt":1},"secondary":{"usedPercent":100,"resetsAt":%d}}}}`, reset),
			`{"method":"turn/completed","params":{"turn":{"status":"failed","error":{"message":"Limit reached","codexErrorInfo":"usageLimitExceeded"}}}}`,
		},
	} {
		h := newHost(t, name)
		h.install(h.stub().begin() + emit(lines...) + linger)
		failure, ok := errors.AsType[*agents.ProviderError](h.wantFailure("Limit reached"))
		if !ok || failure.Failure != agents.RateLimited || failure.RetryAfter.Round(time.Hour) != 3*time.Hour {
			t.Errorf("%s gave %#v", name, failure)
		}
	}
}

func TestRetryOfCodexIsCutShort(t *testing.T) {
	h := newHost(t, drivers.Codex)
	h.install(h.stub().begin() + emit(`{"method":"error","params":{"willRetry":true,"error":{"message":"Reconnecting... 1/5",`+
		`"additionalDetails":"Bad key","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":401}}}}}`) + h.stub().take +
		emit(`{"method":"turn/completed","params":{"turn":{"status":"interrupted"}}}`) + h.stub().take + emit(`{"id":7,"result":{}}`) + linger)
	failure, ok := errors.AsType[*agents.ProviderError](h.wantFailure("Bad key"))
	if !ok || failure.Failure != agents.Unauthorized || !strings.Contains(h.read("taken"), "turn/interrupt") {
		t.Errorf("got %#v after sending:\n%s", failure, h.read("taken"))
	}
}

func TestRequestThatTheCLIWithdrawsIsCancelled(t *testing.T) {
	const args = `"arguments":{"reason":"need_decision","message":"Which?"}`
	for name, lines := range map[string][]string{
		drivers.Claude: {
			`{"type":"control_request","request_id":"q","request":{"subtype":"mcp_message","message":{"id":1,"method":"tools/call","params":{` + args + `}}}}`,
			`{"type":"control_cancel_request","request_id":"q"}`,
		},
		drivers.Codex: {
			`{"id":0,"method":"item/tool/call","params":{"callId":"c","tool":"contact_supervisor",` + args + `}}`,
			`{"method":"serverRequest/resolved","params":{"requestId":0}}`,
		},
	} {
		h := newHost(t, name)
		h.onAsk = func(ctx context.Context, _ agents.Question) (string, error) {
			<-ctx.Done()
			return "", errors.Join(ctx.Err(), os.WriteFile(h.path("withdrawn"), nil, 0o600))
		}
		s := h.stub()
		h.install(s.begin() + emit(lines...) + "until [ -e ../withdrawn ]; do sleep 0.01; done\n" + s.answer + linger)
		h.wantFine()
	}
}

func TestCompactionCountsAsProgress(t *testing.T) {
	eachCLI(t, func(h *host) {
		s := h.stub()
		h.install(s.begin() + emit(`{"type":"compaction_start"}`, `{"type":"system","subtype":"status","status":"compacting"}`,
			`{"method":"item/started","params":{"item":{"type":"contextCompaction"}}}`) +
			"until [ -e ../enough ]; do sleep 0.01; done\n" + s.answer + linger)
		go func() {
			poll.Holds(h.ctx, func() bool { return h.progress.Load() >= 4 })
			_ = os.WriteFile(h.path("enough"), nil, 0o600) // without it, the turn times out
		}()
		h.wantFine()
	})
}

func TestChildGetsSettingsButNoMarkersAndNoTask(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.spec.Env = append(h.spec.Env, "CLAUDECODE=1", "PI_SESSION_ID=1", "CODEX_THREAD_ID=1", "CODEX_HOME=kept", "PI_CODING_AGENT_DIR=kept")
		s := h.stub()
		h.install(`{ env; echo "$@"; } >../seen` + "\n" + s.begin() + s.answer + linger)
		h.wantFine()
		seen := h.read("seen")
		for _, unwanted := range []string{"CLAUDECODE", "PI_SESSION_ID", "CODEX_THREAD_ID", h.spec.Launch.Task} {
			if strings.Contains(seen, unwanted) || strings.Count(seen, "=kept") != 2 {
				h.t.Errorf("looking for %s, the child saw:\n%s", unwanted, seen)
			}
		}
	})
}

func TestCostOfClaudeIsItsOwnOrUnknown(t *testing.T) {
	for basis, want := range map[string]string{"list": "0.25 estimate=true", "unknown": "none"} {
		h := newHost(t, drivers.Claude)
		s := h.stub()
		s.greet = strings.Replace(s.greet, `"initialize"`, `"initialize","response":{"account":{"apiProvider":"firstParty"}}`, 1)
		h.install(s.begin() + emit(`{"type":"stream_event","event":{"type":"message_start","message":{"model":"new","usage":{"input_tokens":9}}}}`) +
			strings.Replace(s.answer, `"completed"`, `"completed","model_usage_since_last_result":{"new":{"costUSD":0.25,"costBasis":"`+basis+`"}}`, 1) + linger)
		h.wantFine()
		usage := h.events[slices.IndexFunc(h.events, func(event artifacts.Event) bool { return event.Usage != nil })].Usage
		got := "none"
		if usage.CostUSD != nil {
			got = fmt.Sprintf("%v estimate=%v", *usage.CostUSD, usage.Estimate)
		}
		if got != want {
			t.Errorf("with the basis %s, the cost is %s, want %s", basis, got, want)
		}
	}
}

func TestCostOfClaudeIsKeptWhenItsTurnEndsBetweenCalls(t *testing.T) {
	h := newHost(t, drivers.Claude)
	s := h.stub()
	s.greet = strings.Replace(s.greet, `"initialize"`, `"initialize","response":{"account":{"apiProvider":"firstParty"}}`, 1)
	h.install(s.begin() + emit(`{"type":"stream_event","event":{"type":"message_start","message":{"model":"new","usage":{"input_tokens":9}}}}`,
		`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"tool_use"}}}`,
		`{"type":"result","terminal_reason":"api_error","result":"Overloaded","model_usage_since_last_result":{"new":{"costUSD":0.25}}}`) + linger)
	_ = h.wantFailure("Overloaded")
	cost := 0.0
	for _, event := range h.log() {
		if event.Usage != nil && event.Usage.CostUSD != nil {
			cost += *event.Usage.CostUSD
		}
	}
	if cost != 0.25 {
		t.Errorf("the cost is %v, want 0.25", cost)
	}
}

func TestCallIsCutAtItsTimeoutAndTheModelIsTold(t *testing.T) {
	h := newHost(t, drivers.Pi)
	h.spec.Settings.Limits.BashTimeout = time.Millisecond
	s := h.stub()
	const permit = `{"type":"extension_ui_request","id":"p","method":"input","title":"muster:{\"kind\":\"permit\",\"call\":\"c\",\"tool\":\"bash\"}"}`
	h.install(s.begin() + emit(permit) + s.take + s.settle + s.take + s.answer + linger)
	h.wantFine()
	h.wantTranscript("delivered task", "start bash ", "end bash failed=true timed out", "said Fine.")
	if taken := h.read("taken"); !strings.Contains(taken, "timed out after 1ms") {
		t.Errorf("it was sent:\n%s", taken)
	}
}

func TestEventNestedTooDeeplyFailsByName(t *testing.T) {
	eachCLI(t, func(h *host) {
		s := h.stub()
		h.install(s.begin() + emit(`{"type":`+strings.Repeat("[", 10_000)+strings.Repeat("]", 10_000)+`}`) + s.answer + linger)
		_ = h.wantFailure("nested deeper than 10,000 levels")
	})
}

func TestNoOddArgumentTakesACallPastTheRules(t *testing.T) {
	deep := strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000)
	permit := func(args string) string {
		return fmt.Sprintf(`{"type":"extension_ui_request","id":"p","method":"input","title":%q}`, `muster:{"kind":"permit","call":"c","tool":"bash","args":`+args+`}`)
	}
	const twice = `{"command":"rm prices.txt","Command":"ls"}`
	for _, test := range []struct{ driver, request, refusal string }{
		{drivers.Pi, permit(twice), `\"ok\":false`},
		{drivers.Pi, permit(`{"command":"rm prices.txt","more":` + deep + `}`), `\"ok\":false`},
		{drivers.Claude, `{"type":"control_request","request_id":"q","request":{"subtype":"can_use_tool","tool_name":"Bash","input":` + twice + `}}`, `"deny"`},
	} {
		h := newHost(t, test.driver)
		h.spec.Settings.Permissions = config.Rules{{Tool: "bash", Pattern: "rm *", Action: config.Deny}}
		s := h.stub()
		h.install(s.begin() + emit(test.request) + s.take + s.answer + linger)
		h.wantFine()
		if taken := h.read("taken"); !strings.Contains(taken, test.refusal) {
			t.Errorf("after %.200s, %s was sent:\n%.500s", test.request, test.driver, taken)
		}
	}
}

func TestClaudeGetsTheInstructionsOfAnUntrustedProjectWholeOrNotAtAll(t *testing.T) {
	for _, test := range []struct{ file, content, role, notice string }{
		{"CLAUDE.md", "\xff\xfeT\x00a\x00b\x00s\x00", "Tabs", ""},
		{"CLAUDE.md", strings.Repeat("x", 300<<10), "", "CLAUDE.md is too big"},
		{"CLAUDE.local.md", "Tabs, and @more.md", "Tabs", "imports @more.md"},
		{"CLAUDE.md/inside", "", "", "CLAUDE.md is a folder"},
	} {
		h := newHost(t, drivers.Claude)
		h.write("shop/.git", "")
		h.write("shop/.mcp.json", "{}")
		h.write("shop/"+test.file, test.content)
		h.install(h.stub().begin() + h.stub().answer + linger)
		h.wantFine()
		role, transcript := h.read("run/role.md"), strings.Join(h.transcript(), "\n")
		if !strings.Contains(role, test.role) || test.role == "" && role != "" || !strings.Contains(transcript, test.notice) {
			t.Errorf("got the role %.100q and the transcript\n%s", role, transcript)
		}
	}
}

func TestResetOfALimitIsAtMostAMonthAway(t *testing.T) {
	h := newHost(t, drivers.Claude)
	h.install(h.stub().begin() + emit(fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`, time.Now().UnixMilli()),
		`{"type":"assistant","error":"rate_limit"}`, `{"type":"result","result":"Limit reached"}`) + linger)
	if failure, ok := errors.AsType[*agents.ProviderError](h.wantFailure("Limit reached")); !ok || failure.RetryAfter != 32*24*time.Hour {
		t.Errorf("got %#v", failure)
	}
}

func TestCodexThatIsSignedOutSaysSoBeforeAnyCall(t *testing.T) {
	for _, c := range []struct {
		account, settings, provider string
		signedOut                   bool
	}{
		{"null", "{}", "openai", true},
		{`{"type":"apiKey"}`, "{}", "openai", false},
		{"null", `{"openai_base_url":"http://127.0.0.1:1"}`, "openai", false},
		{"null", "{}", "gateway", false},
	} {
		h := newHost(t, drivers.Codex)
		s := h.stub()
		s.greet = strings.NewReplacer(
			`{"id":3,"result":{}}`, `{"id":2,"result":{"requiresOpenaiAuth":true,"account":`+c.account+"}}\n"+`{"id":3,"result":{"config":`+c.settings+`}}`,
			`"thread":`, `"modelProvider":"`+c.provider+`","thread":`,
		).Replace(s.greet)
		h.install(s.begin() + s.answer + linger)
		if !c.signedOut {
			h.wantFine()
			continue
		}
		failed, ok := errors.AsType[*agents.ProviderError](h.wantFailure("codex login"))
		if !ok || failed.Failure != agents.Unauthorized || strings.Contains(h.read("taken"), "turn/start") {
			t.Errorf("got %+v, after %q", failed, h.read("taken"))
		}
	}
}
