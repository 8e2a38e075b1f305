package builtin_test

import (
	"context"
	"errors"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func sameList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in %.3000q", part, text)
		}
	}
}

func lacks(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%q is in %.3000q", part, text)
		}
	}
}

func together(replies ...scripted.Reply) scripted.Reply {
	var all scripted.Reply
	for _, reply := range replies {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}

func TestAgentEditsAFile(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(
			together(scripted.Tool("read", args{"path": "a.txt"}), bash("pwd")),
			scripted.Tool("edit", args{"path": "a.txt", "oldText": "two", "newText": "2"}),
			scripted.Reply{Text: "It is changed.", Pace: time.Microsecond, Usage: &scripted.Usage{Input: 200, Output: 50, CacheRead: 800}},
		))
		r.write("a.txt", "one\ntwo\n")

		equal(t, "answer", r.finish(), "It is changed.")
		equal(t, "file", r.read("a.txt"), "one\n2\n")
		sameList(t, "results", r.lastRequest().Results(), "one\ntwo\n", r.spec.Launch.Cwd+"\n", "Edited a.txt (+1 −1).")
		sameList(t, "user texts", r.lastRequest().UserTexts(), "the task")
		sameList(t, "tools", r.lastRequest().Tools, "read", "grep", "find", "ls", "bash", "edit", "write", "contact_supervisor")
		equal(t, "subject", r.starts()[1].Subject, "pwd")
		equal(t, "diff", r.results()[2].Diff, "@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
		equal(t, "deltas", len(r.deltas()), 3)
		equal(t, "checks before a call", r.calls, 3)
		equal(t, "notices", len(r.notices()), 0)
		contains(t, string(r.log[0]), `"delivered"`)

		usage := r.usages()[2]
		if cost := *usage.CostUSD; math.Abs(cost-0.0017) > 1e-12 {
			t.Errorf("cost: got %v, want 0.0017", cost)
		}
		usage.CostUSD = nil
		equal(t, "usage", usage, artifacts.CallUsage{Model: string(api) + "/big", Input: 200, Output: 50, CacheRead: 800, WindowLimit: 100_000})
	})
}

func TestCallWithNoCountsIsEstimated(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder(scripted.Reply{Text: "ok", Usage: &scripted.Usage{}}))
	r.finish()
	usage := r.usages()[0]
	equal(t, "an estimate with a cost", usage.Estimate && usage.Input > 0 && *usage.CostUSD > 0, true)
}

func TestSteerJoinsTheNextCallOnce(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(bash("true"), bash("true")))
		r.permit = func(context.Context, artifacts.ToolCall) (agents.Verdict, error) {
			r.steer("again")
			return agents.Verdict{Allowed: true}, nil
		}
		r.finish()
		equal(t, "last message of the second call", r.model.Requests()[1].Last().Text, "again")
		sameList(t, "user texts", r.lastRequest().UserTexts(), "the task", "again", "again")
		equal(t, "pending", len(r.Pending()), 0)
	})
}

func TestMessageIsDeliveredWhileTheModelIsSilent(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, func(request scripted.Request) scripted.Reply {
			<-request.HungUp()
			return scripted.Reply{}
		})
		r.cutWhen(func() bool { return len(r.Pending()) == 0 && len(r.model.Requests()) == 1 })
	})
}

func TestMessageStaysPendingIfNothingWasSent(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder())
		r.model.Close()
		_, err := r.turn(t.Context())
		equal(t, "failure", providerError(t, err).Failure, agents.Transient)
		contains(t, err.Error(), "cannot reach 127.0.0.1")
		equal(t, "pending", len(r.Pending()), 1)
	})
}

func providerError(t *testing.T, err error) *agents.ProviderError {
	t.Helper()
	refusal, ok := errors.AsType[*agents.ProviderError](err)
	if !ok {
		t.Fatalf("got %v, want a provider's error", err)
	}
	return refusal
}

func TestRetryAfterAnErrorRepeatsNothing(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(
			scripted.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"7"}}},
			bash("echo x >> log"),
			scripted.Reply{Text: "half a", Cut: true},
		))
		_, err := r.turn(t.Context())
		equal(t, "error", *providerError(t, err), agents.ProviderError{
			Failure: agents.RateLimited, Status: 429, RetryAfter: 7 * time.Second, Message: string(api) + "/big: HTTP 429: slow down",
		})
		equal(t, "requests", len(r.model.Requests()), 1)
		_, err = r.turn(t.Context())
		equal(t, "failure of a cut stream", providerError(t, err).Failure, agents.Transient)

		equal(t, "answer", r.finish(), "Done.")
		equal(t, "log", r.read("log"), "x\n")
		sameList(t, "user texts", r.lastRequest().UserTexts(), "the task")
		lacks(t, r.lastRequest().Text(), "half a")
	})
}

func TestCancelHangsUpOnTheModel(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(scripted.Reply{Text: "so far", Hold: make(chan struct{})}))
		r.cutWhen(func() bool { return len(r.deltas()) > 0 })
		select {
		case <-r.lastRequest().HungUp():
		case <-time.After(deadline):
			t.Fatal("the connection stayed open")
		}
	})
}

func TestReplyAtTheLengthLimitIsNoAnswerAndRunsNothing(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		call := bash("touch ran")
		call.Length = true
		r := newRun(t, api, inOrder(scripted.Reply{Thinking: "hm", Length: true}, call))
		for range 2 {
			_, err := r.turn(t.Context())
			failure, ok := errors.AsType[*artifacts.Error](err)
			if !ok || failure.Code != artifacts.CodeNoAnswer {
				t.Fatalf("got %v, want no answer", err)
			}
			contains(t, failure.Message, "length limit")
		}
		equal(t, "tools started", len(r.starts()), 0)
		equal(t, "calls paid for", len(r.usages()), 2)
		equal(t, "answer after a resume", r.finish(), "Done.")
	})
}

func TestEmptyReplyIsNotReplacedByEarlierText(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		first := bash("echo output")
		first.Text = "Earlier text."
		r := newRun(t, api, inOrder(first, scripted.Reply{}))
		equal(t, "answer", r.finish(), "")
		r.finish()
		equal(t, "last message after a resume", r.lastRequest().Last().Role, scripted.RoleTool)
	})
}

func TestUserSpeaksBetweenReplies(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder())
		r.finish()
		r.finish()
		r.steer("more")
		r.finish()
		equal(t, "conversation", r.lastRequest().Text(), "the task\nDone.\nContinue.\nDone.\nmore\n")
	})
}

func TestCutCallAndThoseAfterItAreExplained(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(together(bash("echo once >> log"), bash("echo so far; echo up > up; sleep 600"), bash("echo never >> log"))))
		r.cutWhen(func() bool { return r.read("up") != "" })
		cut := r.results()[1]
		if !cut.Cut || cut.Failed || cut.Output != "so far\n" {
			t.Errorf("got %+v, want a cut call with its output", cut)
		}
		r.finish()
		results := r.lastRequest().Results()
		contains(t, results[1], "so far", "was cut", "partly happened")
		contains(t, results[2], "not run")
		equal(t, "log", r.read("log"), "once\n")
	})
}

func TestConversationCarriesOverToEveryAPI(t *testing.T) {
	// Each call has the same id, which is also one that some APIs refuse.
	r := newRun(t, config.OpenAIChat, func(request scripted.Request) scripted.Reply {
		if request.Last().Role == scripted.RoleTool {
			return scripted.Reply{Text: "Done."}
		}
		id := "functions.bash:0"
		if request.API == config.Anthropic {
			id = "toolu_0" // It makes no id that it would refuse.
		}
		return scripted.Reply{Thinking: "thought-of-" + string(request.API), Calls: []scripted.Call{
			{ID: id, Name: "bash", Args: `{"command":"echo ` + string(request.API) + `"}`},
			{ID: "same", Name: "ls", Args: `{"path":`},
		}}
	})
	// The strict model refuses a signature that was altered, so it is enough that one is there.
	signature := regexp.MustCompile(`"(signature|thoughtSignature)":"[A-Za-z0-9+/=]+"`)
	var earlier []config.API
	for _, api := range []config.API{config.Anthropic, config.Gemini, config.OpenAIResponses, config.OpenAIChat} {
		r.spec.Launch.Model = string(api) + "/big"
		r.finish()
		body := string(r.lastRequest().Body)
		if api == config.Anthropic || api == config.Gemini {
			equal(t, "the signature goes back", signature.MatchString(body), true)
		}
		for _, other := range earlier {
			lacks(t, body, "thought-of-"+string(other))
			contains(t, strings.Join(r.lastRequest().Results(), ""), string(other)+"\n")
		}
		earlier = append(earlier, api)
	}
	// A model gets its own id back, with the call and with its result. It gets no other model's.
	equal(t, "times that the id is sent", strings.Count(string(r.lastRequest().Body), "functions.bash:0"), 2)
	ids := map[string]bool{}
	for _, result := range r.results() {
		ids[result.Call] = true
	}
	equal(t, "distinct ids", len(ids), 8)
}

func TestResumeSendsTheSameBytes(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		call := bash(`printf 'caf\xe9'`)
		call.Thinking, call.Text = "Let me think.", "Running it."
		r := newRun(t, api, inOrder(call, scripted.Reply{Status: 500}))
		_, err := r.turn(t.Context())
		equal(t, "failure", providerError(t, err).Failure, agents.Transient)
		r.finish()
		requests := r.model.Requests()
		equal(t, "request after the resume", string(requests[2].Body), string(requests[1].Body))
	})
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(scripted.Reply{Calls: []scripted.Call{
			{Name: "read", Args: `{"path": "a`},
			{Name: "read", Args: `{"file": "a"}`},
			{Name: "read", Args: `{"path": 3}`},
			{Name: "bash", Args: `{"command": "touch ran"}`},
		}}))
		r.spec.Launch.Agent.Tools = []string{"read", "ls"}
		r.finish()
		results := r.lastRequest().Results()
		if api != config.Gemini {
			contains(t, results[0], "Error: ", "not a valid JSON object")
		}
		contains(t, results[1], "Error: ", `"path" is missing`, "read takes {path, offset, limit}")
		contains(t, results[2], "must be of type string")
		contains(t, results[3], `no tool named "bash"`, "read, ls")
		sameList(t, "tools", r.lastRequest().Tools, "read", "ls")
		equal(t, "tools started", len(r.starts()), 0)
	})
}

func TestDeniedCallHasOnlyAResult(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder(bash("echo x > ran")))
	r.permit = func(_ context.Context, call artifacts.ToolCall) (agents.Verdict, error) {
		return agents.Verdict{Reason: "no " + call.Subject}, nil
	}
	r.finish()
	equal(t, "tools started", len(r.starts()), 0)
	equal(t, "file", r.read("ran"), "")
	sameList(t, "results", r.lastRequest().Results(), "Error: no echo x > ran")
}

func TestQuestionOutlivesItsRunner(t *testing.T) {
	r := newRun(t, config.Anthropic, inOrder(
		scripted.Tool("contact_supervisor", args{"reason": "progress_update", "message": "halfway"}),
		scripted.Tool("contact_supervisor", args{"reason": "interview_request", "message": "Which?", "options": []string{"a", "b"}}),
	))
	asked := make(chan agents.Question, 1)
	r.ask = func(ctx context.Context, question agents.Question) (string, error) {
		asked <- question
		<-ctx.Done()
		return "", ctx.Err()
	}
	r.cutWhen(func() bool { return len(asked) > 0 })
	question := <-asked
	equal(t, "kind", question.Kind, artifacts.Interview)
	sameList(t, "options", question.Options, "a", "b")
	equal(t, "results while it waits", len(r.results()), 1)
	equal(t, "notice", r.notices()[0], artifacts.Notice{Kind: artifacts.NoticeProgress, Text: "halfway"})

	r.answered = []string{question.Call.ID}
	r.ask = func(context.Context, agents.Question) (string, error) { return "b", nil }
	r.finish()
	equal(t, "reply", r.lastRequest().Last().Text, "b")
	equal(t, "tools started", len(r.starts()), 2)
}

func TestApprovalOutlivesItsRunner(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder(bash("echo x >> log")))
	asked := make(chan string, 1)
	r.permit = func(ctx context.Context, call artifacts.ToolCall) (agents.Verdict, error) {
		asked <- call.ID
		<-ctx.Done()
		return agents.Verdict{}, ctx.Err()
	}
	r.cutWhen(func() bool { return len(asked) > 0 })
	equal(t, "events of the call", len(r.starts())+len(r.results()), 0)

	r.answered, r.permit = []string{<-asked}, nil
	r.finish()
	r.finish()
	equal(t, "log", r.read("log"), "x\n")
	equal(t, "tools started", len(r.starts()), 1)
}

func TestReplyFromAnotherModelIsNoted(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		from := func(model string) scripted.Reply {
			reply := scripted.Tool("ls", args{})
			reply.Model = model
			return reply
		}
		r := newRun(t, api, inOrder(from("big-2026-01-02"), from("big-20260102"), from("vendor/big"), from("accepted"), from("big-mini"), from("big-mini")))
		r.spec.Settings.Models.ResponseAliases = map[string][]string{string(api) + "/big": {"accepted"}}
		r.finish()
		if notices := r.notices(); len(notices) != 1 || !strings.Contains(notices[0].Text, "big-mini replied") {
			t.Errorf("got %v, want one notice of big-mini", notices)
		}
	})
}

const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

func TestPicturesReachAModelThatSees(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(together(scripted.Tool("read", args{"path": "b.png"}), bash("rm b.png"))))
		r.writePicture("a.png", 1, 1)
		r.writePicture("b.png", 2, 2)
		r.pending[0].Images = []string{r.path("a.png")}
		r.finish()
		equal(t, "pictures with the task", r.lastRequest().Messages[0].Images, 1)
		equal(t, "pictures after the results", r.lastRequest().Last().Images, 1)

		r.spec.Launch.Model = string(api) + "/plain"
		r.finish()
		equal(t, "pictures for a model that cannot see", r.lastRequest().Messages[0].Images, 0)
		contains(t, r.lastRequest().Messages[0].Text, "cannot see pictures")
		contains(t, r.notices()[0].Text, "cannot see pictures")
	})
}

func TestPictureThatCannotBeSentRefusesOnlyALaunch(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder())
	r.write("huge.png", png+strings.Repeat("x", 4<<20))
	r.spec.Launch.Images, r.pending[0].Images = []string{"huge.png"}, []string{"huge.png"}
	r.finish()
	contains(t, r.notices()[0].Text, "huge.png is too big")

	r.spec.Dir = ""
	if _, err := r.turn(t.Context()); err == nil || !strings.Contains(err.Error(), "huge.png is too big") {
		t.Errorf("got %v, want the launch refused", err)
	}
}
