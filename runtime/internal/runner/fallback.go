package runner

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

const (
	// maxRetries is how often one call is tried again on one model.
	maxRetries = 5
	maxBackoff = 30 * time.Second
	// maxLimitWaits is how often in a row a run resumes by itself after a usage limit, and gets no further.
	maxLimitWaits = 20
)

// attempts is what has been tried since the run last got further. A reply alone is not enough for that,
// since a CLI may reply and then be cut, time after time.
type attempts struct {
	// advances is how often the run had got further before the first attempt.
	advances int64
	// retries counts those on the current model.
	retries int
	// givenUp holds the models that have failed the call.
	givenUp []givenUp
}

type givenUp struct {
	model  string
	failed error
	// reset is when the model's limit ends, if it said so.
	reset time.Time
}

// describe names the model and its error. The built-in driver's errors begin with the model already.
func (g givenUp) describe(driver string) string {
	name := routing.Shown(driver, g.model)
	return name + " failed: " + strings.TrimPrefix(g.failed.Error(), name+": ")
}

// backoff returns how long to wait before the same model is tried again, or false if it should not be.
func (a *attempts) backoff(failed *agents.ProviderError, first, longest time.Duration) (time.Duration, bool) {
	if failed.Failure != agents.Transient && failed.Failure != agents.RateLimited || a.retries == maxRetries || failed.RetryAfter > longest {
		return 0, false
	}
	backoff := min(first<<a.retries, maxBackoff)
	a.retries++
	// The jitter keeps a fleet that failed together from retrying together.
	return max(backoff, failed.RetryAfter) + rand.N(backoff/4+1), true
}

func (a *attempts) gaveUp(model string) bool {
	return slices.ContainsFunc(a.givenUp, func(given givenUp) bool { return given.model == model })
}

// recoverFrom makes a run ready to try a failed call again, on this model or the next of its pool. It
// returns an error if the run must fail or park.
func (r *run) recoverFrom(ctx context.Context, tried *attempts, failed *agents.ProviderError) error {
	launch := r.journal.status().Launch
	if r.openModel != candidateOf(launch) {
		*tried = attempts{} // The supervisor has moved the run meanwhile.
		return nil
	} else if advances := r.advances.Load(); advances != tried.advances {
		*tried = attempts{advances: advances}
	}
	if delay, ok := tried.backoff(failed, r.settings.Limits.RetryDelay, r.settings.Limits.MaxRetryWait); ok {
		return r.awaitRetry(ctx, delay, notice(artifacts.NoticeRetry, "retry %d of %d in %v: %s", tried.retries, maxRetries, delay.Round(100*time.Millisecond), failed.Message))
	} else if failed.Failure == agents.Rejected {
		return failed // The fault is the request's, and no other model would take it either.
	}

	given := givenUp{model: launch.Model, failed: failed}
	if tried.retries > 0 {
		given.failed = fmt.Errorf("%w (after %d retries)", failed, tried.retries)
	}
	if failed.RetryAfter > r.settings.Limits.MaxRetryWait {
		given.reset = time.Now().Add(failed.RetryAfter)
	}
	tried.retries, tried.givenUp = 0, append(tried.givenUp, given)
	_ = r.router.Failed(launch.Driver, launch.Model, failed) // Other runs then find out for themselves.

	pool, _ := r.router.Order(launch.Driver, launch.Pool)
	for _, next := range pool {
		if tried.gaveUp(next.Model) {
			continue
		}
		// This runner may have other keys or settings than the launch had.
		err := r.router.Usable(routing.Route{Driver: launch.Driver, Model: next.Model}, agents.Definition{})
		if err == nil {
			return r.fallBack(next, given.describe(launch.Driver))
		}
		tried.givenUp = append(tried.givenUp, givenUp{model: next.Model, failed: err})
		if err := r.journal.record(notice(artifacts.NoticeWarning, "the fallback %s is passed over: %v", next.Model, err)); err != nil {
			return err
		}
	}
	waits, err := countLimitWaits(r.History())
	if err != nil {
		return err
	}
	return tried.exhausted(launch, waits)
}

// isToolProgress reports whether an event is the end of a tool call that was not cut.
func isToolProgress(event artifacts.Event) bool { return event.ToolEnd != nil && !event.ToolEnd.Cut }

// countLimitWaits returns how often a run has parked for a usage limit since it last got further, or
// came to rest for good. Each wait has a runner of its own, so only the log knows.
func countLimitWaits(history iter.Seq2[artifacts.Event, error]) (waits int, err error) {
	var status artifacts.Status
	for event, err := range history {
		if err != nil {
			return 0, err
		}
		wasFinished := status.Finished
		status.Apply(event)
		rests := event.State != nil && !event.State.To.Live()
		switch {
		case rests && !event.State.ResumeAt.IsZero():
			waits++
		case rests, isToolProgress(event), status.Finished && !wasFinished:
			waits = 0
		}
	}
	return waits, nil
}

func (r *run) awaitRetry(ctx context.Context, delay time.Duration, told artifacts.Event) error {
	if err := r.journal.record(told); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, delay)
	defer cancel()
	// Only a move to another model cuts the wait short: nothing may reach this one before its time.
	_, _ = r.journal.await(waiting, func(status artifacts.Status) bool { return candidateOf(status.Launch) != r.openModel })
	return context.Cause(ctx)
}

// exhausted parks the run until the first model's limit ends, or fails it if none will.
func (a *attempts) exhausted(launch artifacts.Launch, waits int) error {
	var first givenUp
	var others []string
	for _, given := range a.givenUp {
		if !given.reset.IsZero() && (first.reset.IsZero() || given.reset.Before(first.reset)) {
			first = given
		}
		others = append(others, given.describe(launch.Driver))
	}
	if last := len(a.givenUp) - 1; first.reset.IsZero() && last == 0 {
		return a.givenUp[last].failed
	} else if first.reset.IsZero() {
		return &artifacts.Error{Code: artifacts.CodeProvider, Message: "every model of the pool failed: " + strings.Join(others, "; ")}
	}
	if waits >= maxLimitWaits {
		cause := fmt.Sprintf("usage limit, still there after %d waits for its end (%s)", waits, strings.Join(others, "; "))
		return parked(artifacts.Advice{Verb: artifacts.Resume, Run: launch.ID}.RunError(artifacts.CodeUsageLimit, cause, "to try again"))
	}
	return &halt{artifacts.StateChange{To: artifacts.Parked, ResumeAt: first.reset.UTC(), Error: &artifacts.Error{
		Code:    artifacts.CodeUsageLimit,
		Message: fmt.Sprintf("usage limit; it resumes by itself at %s (%s)", first.reset.Format("Mon 2 Jan 15:04 MST"), strings.Join(others, "; ")),
	}}}
}

func (r *run) fallBack(next artifacts.Candidate, reason string) error {
	return r.journal.record(artifacts.Event{Model: &artifacts.ModelChange{Model: next.Model, Thinking: next.Thinking, Reason: reason, Fallback: true}})
}

// pickModel starts a run on the best of its pool.
func (r *run) pickModel() error {
	if change := startingModel(r.router, r.journal.status()); change != nil {
		return r.journal.record(artifacts.Event{Model: change})
	}
	return nil
}

// startingModel returns the change to the best model that can be used, which after a fallback may be
// the first choice again. It returns nil if the run stays where it is.
func startingModel(router routing.Router, status artifacts.Status) *artifacts.ModelChange {
	launch := status.Launch
	if status.Moved || len(launch.Pool) < 2 {
		return nil
	}
	pool, reason := router.Order(launch.Driver, launch.Pool)
	for _, next := range pool {
		err := router.Usable(routing.Route{Driver: launch.Driver, Model: next.Model}, agents.Definition{})
		switch chosen := next == launch.Pool[0]; {
		case err != nil && chosen && next.Model == launch.Model:
			return nil // The want of a key is for the user to hear of, and no reason for another model.
		case err != nil:
			continue
		case next.Model == launch.Model:
			return nil
		case chosen:
			reason = "back to the model that was chosen"
		}
		return &artifacts.ModelChange{Model: next.Model, Thinking: next.Thinking, Reason: cmp.Or(reason, "the first of the pool that can be used"), Fallback: true}
	}
	return nil
}

func candidateOf(launch artifacts.Launch) artifacts.Candidate {
	return artifacts.Candidate{Model: launch.Model, Thinking: launch.Thinking}
}
