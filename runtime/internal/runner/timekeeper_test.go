package runner

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// worksFor is an agent that makes progress for so long, and then answers.
func worksFor(length time.Duration) turnFunc {
	return func(ctx context.Context, host agents.Host, _ string) (string, error) {
		every(ctx, length, host.Progress)
		return "Done.", ctx.Err()
	}
}

func TestARunEndsAtItsTimeLimitAndAResumeGivesItAsLongAgain(t *testing.T) {
	for name, test := range map[string]struct {
		settings       string
		timeout, after time.Duration
		state          artifacts.State
		code           artifacts.ErrorCode
	}{
		"the default work time":            {after: 2 * time.Hour, state: artifacts.Parked, code: artifacts.CodeBudget},
		"limits.work_time":                 {settings: "limits: {work_time: 10m}", after: 10 * time.Minute, state: artifacts.Parked, code: artifacts.CodeBudget},
		"a timeout":                        {timeout: time.Hour, after: time.Hour, state: artifacts.Failed, code: artifacts.CodeTimeout},
		"a timeout replaces the work time": {timeout: 3 * time.Hour, after: 3 * time.Hour, state: artifacts.Failed, code: artifacts.CodeTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, test.settings, func(launch *artifacts.Launch) { launch.Timeout = test.timeout })
				for range 2 {
					began := time.Now()
					wantEnd(t, f.work(worksFor(24*time.Hour)), test.state, test.code, "muster resume k3f9")
					equal(t, "the time that it worked", time.Since(began), test.after)
				}
			})
		})
	}
}

func TestAWaitForAReplyIsNeitherWorkNorSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "", func(launch *artifacts.Launch) { launch.Timeout = time.Hour })
		f.replyAfter(24*time.Hour, "this one")
		turns := 0
		end := f.work(func(ctx context.Context, host agents.Host, _ string) (string, error) {
			turns++
			pause(ctx, time.Minute)
			defer pause(ctx, time.Minute)
			return host.Ask(ctx, agents.Question{Call: artifacts.ToolCall{ID: "1"}, Kind: artifacts.Decision, Message: "Which?"})
		})
		equal(t, "the answer", end.Output, "this one")
		equal(t, "the count of turns", turns, 1)
		equal(t, "the time that it worked", f.owner.Status().Run.Worked, 2*time.Minute)
	})
}
