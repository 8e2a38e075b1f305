package runner

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

const (
	// maxRetries is how often one call is tried again on one model.
	maxRetries = 5
	maxBackoff = 30 * time.Second
	// maxLimitWaits is how often in a row a run resumes by itself after a usage limit, and gets no further.
	maxLimitWaits = 20
)

// modelPool decides what follows a model call that failed: a retry, the next model, a park or a failure.
type modelPool struct {
	log    *liveLog
	router routing.Router
	limits config.Limits

	// progressed is set if the run has got further since the last failure.
	progressed atomic.Bool
	// tried belongs to the run's work.
	tried attempts
}

// noteProgress restarts the count of retries. Only a tool call that ended or a turn that finished may
// do that. A reply may not, since a CLI can reply and then be cut, time after time.
func (p *modelPool) noteProgress() { p.progressed.Store(true) }

// isToolProgress reports whether an event is the end of a tool call that was not cut.
func isToolProgress(event artifacts.Event) bool { return event.ToolEnd != nil && !event.ToolEnd.Cut }

// noteCall clears the setback of a model whose call has finished.
func (p *modelPool) noteCall(usage artifacts.CallUsage) {
	if !usage.Cut {
		launch := p.log.status().Launch
		_ = p.router.Answered(launch.Driver, launch.Model, usage.NearLimit) // A setback that stays only changes an order.
	}
}

// recoverFrom makes a run ready to try a failed call again, on this model or the next of its pool. It
// returns an error if the run must fail or park. hasMoved tells whether the supervisor has chosen another model.
func (p *modelPool) recoverFrom(ctx context.Context, failed *agents.ProviderError, hasMoved func(artifacts.Status) bool) error {
	status := p.log.status()
	if hasMoved(status) {
		p.tried = attempts{}
		return nil
	}
	progressed := p.progressed.Swap(false)
	if progressed {
		p.tried = attempts{}
	}
	if p.tried.canRetry(failed, p.limits) {
		return p.awaitRetry(ctx, failed, hasMoved)
	}
	if failed.Failure == agents.Rejected {
		return failed // The fault is the request's, and no other model would take it either.
	}
	return p.moveOn(status.Launch, failed)
}

func (p *modelPool) awaitRetry(ctx context.Context, failed *agents.ProviderError, hasMoved func(artifacts.Status) bool) error {
	delay := p.tried.retry(failed, p.limits)
	retry := notice(artifacts.NoticeRetry, "retry %d of %d in %v: %s", p.tried.retries, maxRetries, delay.Round(100*time.Millisecond), failed.Message)
	if err := p.log.record(retry); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, delay)
	defer cancel()
	// Only a move to another model cuts the wait short: nothing may reach this one before its time.
	_, _ = p.log.await(waiting, hasMoved)
	return context.Cause(ctx)
}

// moveOn gives up the run's model, and puts the run on the next one that can be used.
func (p *modelPool) moveOn(launch artifacts.Launch, failed *agents.ProviderError) error {
	reason := p.tried.giveUp(launch.Model, failed, p.limits).describe(launch.Driver)
	_ = p.router.Failed(launch.Driver, launch.Model, failed) // Other runs then find out for themselves.

	pool, _ := p.router.Order(launch.Driver, launch.Pool)
	for _, next := range pool {
		if p.tried.gaveUp(next.Model) {
			continue
		}
		// This runner may have other keys or settings than the launch had.
		err := p.router.Usable(routing.Route{Driver: launch.Driver, Model: next.Model}, agents.Definition{})
		if err == nil {
			return p.log.record(artifacts.Event{Model: fallbackTo(next, reason)})
		}
		p.tried.givenUp = append(p.tried.givenUp, failedModel{model: next.Model, err: err})
		if err := p.log.record(notice(artifacts.NoticeWarning, "the fallback %s is passed over: %v", next.Model, err)); err != nil {
			return err
		}
	}
	return p.exhausted(launch)
}

// exhausted parks the run until the first model's limit ends, or fails it if none will.
func (p *modelPool) exhausted(launch artifacts.Launch) error {
	reset, faults := p.tried.firstReset(), p.tried.describe(launch.Driver)
	switch {
	case reset.IsZero() && len(p.tried.givenUp) == 1:
		return p.tried.givenUp[0].err
	case reset.IsZero():
		return &artifacts.Error{Code: artifacts.CodeProvider, Message: "every model of the pool failed: " + faults}
	}
	waits, err := countLimitWaits(p.log.history())
	if err != nil {
		return err
	}
	if waits >= maxLimitWaits {
		cause := fmt.Sprintf("usage limit, still there after %d waits for its end (%s)", waits, faults)
		return parked(artifacts.Advice{Verb: artifacts.Resume, Run: launch.ID}.RunError(artifacts.CodeUsageLimit, cause, "to try again"))
	}
	return &restError{artifacts.StateChange{To: artifacts.Parked, ResumeAt: reset.UTC(), Error: &artifacts.Error{
		Code:    artifacts.CodeUsageLimit,
		Message: fmt.Sprintf("usage limit; it resumes by itself at %s (%s)", reset.Format("Mon 2 Jan 15:04 MST"), faults),
	}}}
}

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

// startOnBest starts a run on the best of its pool.
func (p *modelPool) startOnBest() error {
	if change := startingModel(p.router, p.log.status()); change != nil {
		return p.log.record(artifacts.Event{Model: change})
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
		isFirstChoice, isCurrent := next == launch.Pool[0], next.Model == launch.Model
		switch {
		case err != nil && isFirstChoice && isCurrent:
			return nil // The user must hear that its key is missing, which a fallback would hide.
		case err != nil:
			continue
		case isCurrent:
			return nil
		case isFirstChoice:
			reason = "back to the model that was chosen"
		}
		return fallbackTo(next, cmp.Or(reason, "the first of the pool that can be used"))
	}
	return nil
}

func fallbackTo(next artifacts.Candidate, reason string) *artifacts.ModelChange {
	return &artifacts.ModelChange{Model: next.Model, Thinking: next.Thinking, Reason: reason, Fallback: true}
}

// attempts is what has been tried since the run last got further.
type attempts struct {
	// retries counts those on the current model.
	retries int
	givenUp []failedModel
}

type failedModel struct {
	model string
	err   error
	// reset is when the model's limit ends, if it said so.
	reset time.Time
}

// describe names the model and its error. The built-in driver's errors begin with the model already.
func (f failedModel) describe(driver string) string {
	name := routing.Shown(driver, f.model)
	return name + " failed: " + strings.TrimPrefix(f.err.Error(), name+": ")
}

func (a *attempts) canRetry(failed *agents.ProviderError, limits config.Limits) bool {
	mayPass := failed.Failure == agents.Transient || failed.Failure == agents.RateLimited
	return mayPass && a.retries < maxRetries && failed.RetryAfter <= limits.MaxRetryWait
}

// retry counts a retry, and returns how long to wait before it.
func (a *attempts) retry(failed *agents.ProviderError, limits config.Limits) time.Duration {
	backoff := min(limits.RetryDelay<<a.retries, maxBackoff)
	a.retries++
	// The jitter keeps a fleet that failed together from retrying together.
	return max(backoff, failed.RetryAfter) + rand.N(backoff/4+1)
}

// giveUp notes that the current model has failed for good, and leaves the next its own retries.
func (a *attempts) giveUp(model string, failed *agents.ProviderError, limits config.Limits) failedModel {
	given := failedModel{model: model, err: failed}
	if a.retries > 0 {
		given.err = fmt.Errorf("%w (after %d retries)", failed, a.retries)
	}
	if failed.RetryAfter > limits.MaxRetryWait {
		given.reset = time.Now().Add(failed.RetryAfter)
	}
	a.retries = 0
	a.givenUp = append(a.givenUp, given)
	return given
}

func (a *attempts) gaveUp(model string) bool {
	return slices.ContainsFunc(a.givenUp, func(given failedModel) bool { return given.model == model })
}

// firstReset is the earliest time at which a model's limit ends. It is zero if none has named one.
func (a *attempts) firstReset() (first time.Time) {
	for _, given := range a.givenUp {
		if !given.reset.IsZero() && (first.IsZero() || given.reset.Before(first)) {
			first = given.reset
		}
	}
	return first
}

func (a *attempts) describe(driver string) string {
	var faults []string
	for _, given := range a.givenUp {
		faults = append(faults, given.describe(driver))
	}
	return strings.Join(faults, "; ")
}
