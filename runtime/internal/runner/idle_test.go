package runner

import (
	"cmp"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// pause waits, and reports false if the turn was cut first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// every calls beat each minute, for so long or until the turn is cut.
func every(ctx context.Context, length time.Duration, beat func()) {
	for range length / time.Minute {
		if !pause(ctx, time.Minute) {
			return
		}
		beat()
	}
}

func TestWhatCountsAsSilence(t *testing.T) {
	type vitalHost interface {
		agents.Host
		agents.Vitals
	}
	const idle, longest = 90 * time.Second, 30 * time.Minute
	for name, test := range map[string]struct {
		settings string
		// does comes before a silence with no end.
		does     func(context.Context, vitalHost)
		cutAfter time.Duration
		stall    string
	}{
		"nothing":                {does: func(context.Context, vitalHost) {}, cutAfter: idle},
		"progress":               {does: func(ctx context.Context, h vitalHost) { every(ctx, time.Hour, h.Progress) }, cutAfter: time.Hour + idle},
		"keep-alives that stop":  {does: func(ctx context.Context, h vitalHost) { every(ctx, 10*time.Minute, h.KeepAlive) }, cutAfter: 10*time.Minute + idle},
		"keep-alives for ever":   {does: func(ctx context.Context, h vitalHost) { every(ctx, time.Hour, h.KeepAlive) }, cutAfter: longest},
		"thinking for ever":      {does: func(_ context.Context, h vitalHost) { h.Thinking() }, cutAfter: longest},
		"a shorter idle timeout": {settings: "limits: {idle_timeout: 1s}", does: func(_ context.Context, h vitalHost) { h.Thinking() }, cutAfter: 20 * time.Second},
		"thinking that ends": {cutAfter: 10*time.Minute + idle, does: func(ctx context.Context, h vitalHost) {
			defer h.Thinking()()
			pause(ctx, 10*time.Minute)
		}},
		"one of two blocks is done twice": {cutAfter: longest, does: func(_ context.Context, h vitalHost) {
			h.Thinking()
			done := h.Thinking()
			done()
			done()
		}},
		"a short hook": {cutAfter: 100*time.Second + idle, does: func(ctx context.Context, h vitalHost) {
			defer h.Working("the Stop hook")()
			pause(ctx, 100*time.Second)
		}},
		"a long hook": {cutAfter: time.Hour + idle, stall: "silent for 5m0s: the Stop hook", does: func(ctx context.Context, h vitalHost) {
			defer h.Working("the Stop hook")()
			pause(ctx, time.Hour)
		}},
		"a long tool": {cutAfter: time.Hour + idle, stall: "silent for 5m0s: bash make", does: func(ctx context.Context, h vitalHost) {
			_ = h.Record(artifacts.Event{ToolStart: &artifacts.ToolCall{ID: "1", Name: "bash", Subject: "make"}})
			every(ctx, time.Hour, h.KeepAlive)
			_ = h.Record(artifacts.Event{ToolEnd: &artifacts.ToolResult{Call: "1", Name: "bash"}})
		}},
		"no idle timeout": {settings: "limits: {idle_timeout: 0}", does: func(context.Context, vitalHost) {}, cutAfter: 2 * time.Hour}, // limits.work_time
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, test.settings)
				var cutAfter time.Duration
				f.work(func(ctx context.Context, host agents.Host, _ string) (string, error) {
					if cutAfter > 0 {
						return "Done.", nil
					}
					began := time.Now()
					test.does(ctx, host.(vitalHost))
					<-ctx.Done()
					cutAfter = time.Since(began)
					return "", ctx.Err()
				})
				equal(t, "the time until the cut", cutAfter, test.cutAfter)
				stall := ""
				for _, event := range f.events() {
					stall += cmp.Or(event.Stall, &artifacts.Stall{}).Reason
				}
				equal(t, "the stall", stall, test.stall)
			})
		})
	}
}

func TestWhatATurnLeftOpenDoesNotHideTheSilenceOfTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lengths []time.Duration
		newFixture(t, "").work(func(ctx context.Context, host agents.Host, _ string) (string, error) {
			began := time.Now()
			defer func() { lengths = append(lengths, time.Since(began)) }()
			switch len(lengths) {
			case 0:
				host.(agents.Vitals).Thinking()
				host.(agents.Vitals).Working("a hook")
				return "", &agents.ProviderError{Failure: agents.Transient}
			case 1:
				<-ctx.Done()
				return "", ctx.Err()
			}
			return "Done.", nil
		})
		equal(t, "the time until the cut", lengths[1], 90*time.Second)
	})
}
