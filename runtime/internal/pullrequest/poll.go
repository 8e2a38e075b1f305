package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/github"
)

const (
	// maxDoublings is how often the time between two looks doubles while there is no news.
	maxDoublings = 4
	// shortestPause holds whatever pr.poll says.
	shortestPause = 100 * time.Millisecond
)

// due is when the pull request may be looked at again. Every process that polls goes by it, so several ask no more than one.
func (r *record) due(settings config.PR, now time.Time) time.Time {
	if r.Looked.After(now) { // The clock was set back.
		return now
	}
	due := r.Looked.Add(max(settings.Poll, shortestPause) << min(r.Quiet, maxDoublings))
	if r.LimitedUntil.After(due) {
		return r.LimitedUntil
	}
	return due
}

// noteFault keeps the end of a rate limit, and returns the error with any from saving.
func (r *lockedRecord) noteFault(err error) error {
	if limit, ok := errors.AsType[*github.LimitError](err); ok {
		r.LimitedUntil = limit.Until
		return errors.Join(err, r.save())
	}
	return err
}

// Poll looks at those of the runs' pull requests that are due, and returns when the next one is. That is zero
// if none is open. After an error it goes on with the others, but a rate limit holds for them all.
func (p *Publisher) Poll(ctx context.Context, ids []string) (next time.Time, err error) {
	for _, id := range ids {
		if record, _ := readRecord(p.site.Store.Dir(id)); record.LimitedUntil.After(time.Now()) { // pollOne reports a fault.
			return record.LimitedUntil, nil
		}
	}
	var faults []error
	for _, id := range ids {
		due, err := p.pollOne(ctx, id)
		if limit, ok := errors.AsType[*github.LimitError](err); ok {
			return limit.Until, err
		} else if err != nil {
			faults = append(faults, err)
		}
		if !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	if len(faults) > 0 {
		return next, fmt.Errorf("cannot look at a pull request: %w", faults[0])
	}
	return next, nil
}

func (p *Publisher) pollOne(ctx context.Context, id string) (time.Time, error) {
	r, err := p.openPull(ctx, id)
	if err != nil {
		return time.Time{}, err
	}
	defer r.close()
	settings, now := p.settings(r.run), time.Now()
	switch {
	case r.Pull.State != artifacts.PullOpen:
		return time.Time{}, p.settleMerge(ctx, r)
	case !r.due(settings, now).After(now):
		_, err = p.look(ctx, r)
	}
	return r.due(settings, time.Now()), err
}

// settings gives the defaults for a file that does not load. Whatever resumes the agent reports that.
func (p *Publisher) settings(run artifacts.Run) config.PR {
	settings, err := config.Load(p.site.Paths, run.Cwd)
	if err != nil {
		return config.Defaults().PR
	}
	return settings.PR
}
