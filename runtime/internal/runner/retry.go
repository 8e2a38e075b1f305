package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxRetries is how often one model call is tried again.
	maxRetries = 5
	maxBackoff = 30 * time.Second
)

// retrier counts the failures of one model call.
type retrier struct {
	// turns tells the calls apart: it is how many had succeeded before.
	turns    int
	failures int
}

// next returns how long to wait before trying again, or false if there is no point.
func (r *retrier) next(failed *agents.ProviderError, turns int, first time.Duration) (time.Duration, bool) {
	if turns != r.turns {
		*r = retrier{turns: turns}
	}
	if failed.Failure != agents.Transient && failed.Failure != agents.RateLimited || r.failures == maxRetries {
		return 0, false
	}
	backoff := min(first<<r.failures, maxBackoff)
	r.failures++
	// The jitter keeps a fleet that failed together from retrying together.
	return max(backoff, failed.RetryAfter) + rand.N(backoff/4+1), true
}

// retry waits until a failed call may be tried again. It returns an error if it may not.
func (r *run) retry(ctx context.Context, retries *retrier, failed *agents.ProviderError) error {
	delay, ok := retries.next(failed, r.journal.status().Run.Turns, r.settings.Limits.RetryDelay)
	if !ok && retries.failures > 0 {
		return fmt.Errorf("%w (after %d retries)", failed, retries.failures)
	} else if !ok {
		return failed
	}
	err := r.journal.record(notice(artifacts.NoticeRetry, "retry %d of %d in %v: %s", retries.failures, maxRetries, delay.Round(100*time.Millisecond), failed.Message))
	if err != nil {
		return err
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
