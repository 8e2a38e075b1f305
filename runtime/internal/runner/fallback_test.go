package runner

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

var errOutage = &agents.ProviderError{Failure: agents.Transient, Message: "outage"}

func cutCall() artifacts.Event {
	return artifacts.Event{Usage: &artifacts.CallUsage{Input: 1000, CostUSD: new(0.01), Cut: true, Estimate: true}}
}

func toolEnd(cut bool) artifacts.Event {
	return artifacts.Event{ToolEnd: &artifacts.ToolResult{Call: "1", Name: "bash", Cut: cut}}
}

func TestOnlyProgressRestartsTheCountOfRetries(t *testing.T) {
	const bounded, enough = 2 * (1 + maxRetries), 30
	for name, test := range map[string]struct {
		records artifacts.Event
		turns   int
		state   artifacts.State
	}{
		"a reply":           {reply("All done."), bounded, artifacts.Failed},
		"a call's usage":    {artifacts.Event{Usage: &artifacts.CallUsage{Input: 10}}, bounded, artifacts.Failed},
		"a cut call":        {cutCall(), bounded, artifacts.Failed},
		"a compaction":      {artifacts.Event{Compaction: &artifacts.Compaction{}}, bounded, artifacts.Failed},
		"a cut tool":        {toolEnd(true), bounded, artifacts.Failed},
		"a tool that ended": {toolEnd(false), enough, artifacts.Done},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				turns := 0
				end := newFixture(t, "").work(func(ctx context.Context, host agents.Host, _ string) (string, error) {
					turns++
					if turns == enough {
						return "Done.", nil
					}
					must(t, host.Record(test.records))
					<-ctx.Done()
					return "", ctx.Err()
				})
				equal(t, "the count of turns", turns, test.turns)
				equal(t, "the state", end.To, test.state)
			})
		})
	}
}

func TestAFinishedTurnRestartsTheCountOfRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := 0
		end := newFixture(t, "").work(func(_ context.Context, host agents.Host, model string) (string, error) {
			equal(t, "the model", model, "first")
			turns++
			switch turns {
			case 1 + maxRetries:
				return "One.", host.Record(say("Once more."))
			case 2 * (1 + maxRetries):
				return "Two.", nil
			}
			return "", errOutage
		})
		equal(t, "the answer", end.Output, "Two.")
	})
}

func TestWhichFailuresAreRetriedAndWhichMoveOn(t *testing.T) {
	retried := strings.Repeat("first ", 1+maxRetries) + "second "
	for failure, want := range map[agents.Failure]string{
		agents.Transient: retried, agents.RateLimited: retried, agents.Rejected: "first ",
		agents.Unsuitable: "first second ", agents.Unauthorized: "first second ", agents.OutOfCredit: "first second ", agents.ModelNotFound: "first second ",
	} {
		t.Run(string(failure), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				called, began := "", time.Now()
				newFixture(t, "").work(func(_ context.Context, _ agents.Host, model string) (string, error) {
					called += model + " "
					if model == "first" {
						return "", &agents.ProviderError{Failure: failure}
					}
					return "Done.", nil
				})
				equal(t, "the models called", called, want)
				equal(t, "whether it waited", time.Since(began) > 0, want == retried)
			})
		})
	}
}

func TestARunStopsWaitingForAUsageLimitThatNeverEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "")
		hitLimit := func(events ...artifacts.Event) artifacts.StateChange {
			return f.work(func(_ context.Context, host agents.Host, _ string) (string, error) {
				must(t, host.Record(events...))
				events = nil
				return "", &agents.ProviderError{Failure: agents.RateLimited, RetryAfter: time.Hour}
			})
		}
		hitLimit()
		hitLimit(toolEnd(false)) // The wait before this one does not count.
		for range maxLimitWaits - 1 {
			equal(t, "the time until it resumes", time.Until(hitLimit(reply("Hm.")).ResumeAt), time.Hour)
		}
		end := hitLimit()
		wantEnd(t, end, artifacts.Parked, artifacts.CodeUsageLimit, "muster resume k3f9")
		equal(t, "the time at which it resumes", end.ResumeAt, time.Time{})
		equal(t, "the time until it resumes, after a resume by hand", time.Until(hitLimit().ResumeAt), time.Hour)
	})
}

func TestACutCallCountsAgainstEveryBudget(t *testing.T) {
	for limit, says := range map[string]string{
		"max_cost: 0.03": "$0.03 of $0.03", "max_tokens: 3000": "3000 of 3000 tokens", "max_turns: 3": "3 of 3 turns", "daily_cost: 0.03": "$0.03 of $0.03 today",
	} {
		t.Run(limit, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, fmt.Sprintf("limits: {%s}", limit))
				end := f.work(func(ctx context.Context, host agents.Host, _ string) (string, error) {
					<-ctx.Done()
					must(t, host.Record(cutCall()))
					return "", ctx.Err()
				})
				wantEnd(t, end, artifacts.Parked, artifacts.CodeBudget, says)
				run := f.owner.Status().Run
				equal(t, "the count of cut calls", run.CutCalls, 3)
				equal(t, "the count of replies", run.Turns, 0)
			})
		})
	}
}

func TestOnlyACallThatFinishedClearsASetback(t *testing.T) {
	for cut, want := range map[bool]int{true: 1, false: 0} {
		f := newFixture(t, "")
		health := f.site.Router(config.Defaults())
		f.work(func(_ context.Context, host agents.Host, model string) (string, error) {
			must(t, health.Failed("claude", model, errOutage))
			return "Done.", host.Record(artifacts.Event{Usage: &artifacts.CallUsage{Input: 10, Cut: cut}})
		})
		equal(t, fmt.Sprint("the count of setbacks where cut is ", cut), len(health.Setbacks()), want)
	}
}
