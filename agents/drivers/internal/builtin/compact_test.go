package builtin_test

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// summarizing answers each request for a summary with summary, and the others in order.
func summarizing(summary func(scripted.Request) scripted.Reply, replies ...scripted.Reply) func(scripted.Request) scripted.Reply {
	work := inOrder(replies...)
	return func(request scripted.Request) scripted.Reply {
		if strings.HasPrefix(request.System, "You summarize") {
			return summary(request)
		}
		return work(request)
	}
}

func theSummary(scripted.Request) scripted.Reply { return scripted.Reply{Text: "THE SUMMARY"} }

func filling(reply scripted.Reply) scripted.Reply {
	reply.Usage = &scripted.Usage{Input: 5000, CacheRead: 80_000, Output: 50}
	return reply
}

var tooLarge = scripted.Reply{Status: 400, Code: "context_length_exceeded", Text: "too much"}

func TestConversationIsCompactedBeforeTheWindowFills(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, summarizing(theSummary, bash("echo early"), filling(bash("echo late"))))
		equal(t, "answer", r.finish(), "Done.")
		requests := r.model.Requests()
		equal(t, "requests", len(requests), 4)
		equal(t, "checks before a call", r.calls, 4)
		equal(t, "calls paid for", len(r.usages()), 4)
		for i, usage := range r.usages() {
			equal(t, "the call is left out of the run's window", usage.Aside, i == 2)
		}
		contains(t, requests[2].Text(), "the task", "echo early")
		for _, delta := range r.deltas() {
			lacks(t, delta.Text, "SUMMARY")
		}

		r.finish()
		for _, request := range r.model.Requests()[3:] {
			equal(t, "first message", request.Messages[0].Text, "the task")
			contains(t, request.Messages[1].Text, "THE SUMMARY")
			sameList(t, "results", request.Results(), "late\n")
		}
	})
}

func TestRequestThatIsTooLargeIsCompactedAndTriedOnceMore(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, summarizing(theSummary, scripted.Reply{Text: "First."}, tooLarge, scripted.Reply{Text: "Second."}, tooLarge, tooLarge))
		r.finish()
		r.steer("and this")
		equal(t, "answer", r.finish(), "Second.")
		equal(t, "times that the steer is sent", strings.Count(r.lastRequest().Text(), "and this"), 1)
		lacks(t, r.lastRequest().Text(), "First.")

		_, err := r.turn(t.Context())
		equal(t, "failure", providerError(t, err).Failure, agents.Rejected)
		contains(t, err.Error(), "larger window")
		equal(t, "requests", len(r.model.Requests()), 7)
	})
}

func TestSummaryRequestShrinksUntilItFits(t *testing.T) {
	r := newRun(t, config.OpenAIChat, summarizing(func(request scripted.Request) scripted.Reply {
		if len(request.Text()) > 1000 {
			return tooLarge
		}
		return theSummary(request)
	}, filling(bash("seq 2000"))))
	r.finish()
	contains(t, r.lastRequest().Text(), "THE SUMMARY")
}

func TestEmptySummaryReplacesNothing(t *testing.T) {
	r := newRun(t, config.OpenAIChat, summarizing(inOrder(scripted.Reply{}, scripted.Reply{Text: "second try"}), filling(bash("echo early"))))
	_, err := r.turn(t.Context())
	equal(t, "failure", providerError(t, err).Failure, agents.Transient)
	for event, err := range r.History() {
		r.must(err)
		equal(t, "compaction", event.Compaction, nil)
	}
	r.finish()
	contains(t, r.lastRequest().Text(), "second try")
}

func TestCompactionUsesItsOwnModelWhileThatWorks(t *testing.T) {
	r := newRun(t, config.OpenAIChat, summarizing(
		inOrder(scripted.Reply{Text: "one"}, scripted.Reply{Status: 401}), filling(bash("true")), filling(bash("true"))))
	r.spec.Settings.Models.Compaction = "gemini/plain"
	r.finish()
	var models []string
	for _, request := range r.model.Requests() {
		models = append(models, request.Model)
	}
	sameList(t, "models", models, "big", "plain", "big", "plain", "big", "big")
	equal(t, "model paid for", r.usages()[1].Model, "gemini/plain")
	contains(t, r.notices()[0].Text, "models.compaction failed", "401")
}
