package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	// maxLookUps is how many people's access one look asks for. The rest wait for the next.
	maxLookUps = 30
)

// sight is what one look at a pull request saw.
type sight struct {
	pull    github.Pull
	checks  []github.Check
	reviews []github.Review
}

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
func (d *dossier) noteFault(err error) error {
	if limit, ok := errors.AsType[*github.LimitError](err); ok {
		d.LimitedUntil = limit.Until
		return errors.Join(err, d.save())
	}
	return err
}

// look asks GitHub how the pull request stands, and records that.
func (p *Publisher) look(ctx context.Context, d *dossier) (sight, error) {
	was := d.Pull
	seen, err := d.ask(ctx)
	d.Looked, d.Quiet = time.Now(), d.Quiet+1
	if err != nil {
		return seen, errors.Join(d.noteFault(err), d.save())
	}
	d.notePull(seen.pull)
	if seen.pull.Open() {
		d.Pull.Checks, d.Pull.Review = sumChecks(seen.checks), d.sumReviews(seen.reviews)
	}
	if d.Pull != was {
		d.Quiet = 0
	}
	if err := d.save(); err != nil {
		return seen, err
	}
	return seen, p.settleMerge(ctx, d)
}

func (d *dossier) ask(ctx context.Context) (seen sight, err error) {
	client := d.client()
	if seen.pull, err = client.Pull(ctx, d.Pull.Number); err != nil || !seen.pull.Open() {
		return seen, err
	}
	commit := seen.pull.Head.Commit
	if commit == d.Replaced && d.Quiet < maxDoublings {
		commit = d.Pushed.Commit
	}
	if seen.checks, err = client.Checks(ctx, commit); err != nil {
		return seen, err
	}
	if seen.reviews, err = client.Reviews(ctx, d.Pull.Number); err != nil {
		return seen, err
	}
	if d.Reviewers == nil {
		d.Reviewers = map[string]bool{}
	}
	access := accessList{client: client, known: d.Reviewers}
	for login := range verdictsOf(seen.reviews) {
		if _, _, err := access.canWrite(ctx, login); err != nil {
			return seen, err
		}
	}
	return seen, nil
}

// accessList finds out who has write access, and asks once for each.
type accessList struct {
	client github.Client
	known  map[string]bool
	asked  int
}

// canWrite leaves the answer open once maxLookUps are used up.
func (a *accessList) canWrite(ctx context.Context, login string) (can, known bool, err error) {
	if can, known = a.known[login]; known || a.asked == maxLookUps {
		return can, known, nil
	}
	a.asked++
	if can, err = a.client.CanWrite(ctx, login); err != nil {
		return false, false, err
	}
	a.known[login] = can
	return can, true, nil
}

// notePull takes in what a pull request says of itself.
func (r *record) notePull(pull github.Pull) {
	state := artifacts.PullClosed
	if pull.Open() {
		state = artifacts.PullOpen
	} else if pull.Merged() {
		state = artifacts.PullMerged
		r.Merge.Head, r.Merge.Commit = pull.Head.Commit, pull.MergeCommit
	}
	if pull.Number != r.Pull.Number {
		r.Pull = artifacts.PullRequest{Number: pull.Number, Checks: artifacts.ChecksNone, Review: artifacts.ReviewNone}
	}
	r.Base = cmp.Or(pull.Base.Name, r.Base) // A person may have chosen another.
	r.Pull.URL, r.Pull.State, r.Pull.Draft, r.Pull.Branch, r.Pull.Base = pull.URL, state, pull.Draft, r.Branch, r.Base
}

func anyCheck(checks []github.Check, state github.CheckState) bool {
	return slices.ContainsFunc(checks, func(check github.Check) bool { return check.State == state })
}

func sumChecks(checks []github.Check) artifacts.Checks {
	switch {
	case len(checks) == 0:
		return artifacts.ChecksNone
	case anyCheck(checks, github.Failed):
		return artifacts.ChecksFailing
	case anyCheck(checks, github.Pending):
		return artifacts.ChecksPending
	case anyCheck(checks, github.Halted):
		return artifacts.ChecksFailing
	default:
		return artifacts.ChecksPassing
	}
}

// verdictsOf returns each reviewer's latest verdict. A later comment does not take one back.
func verdictsOf(reviews []github.Review) map[string]github.ReviewState {
	verdicts := map[string]github.ReviewState{}
	for _, review := range reviews {
		switch review.State {
		case github.Approved, github.ChangesRequested:
			verdicts[review.User.Login] = review.State
		case github.Dismissed:
			delete(verdicts, review.User.Login)
		}
	}
	return verdicts
}

func (r *record) sumReviews(reviews []github.Review) artifacts.PullReview {
	verdicts := verdictsOf(reviews)
	maps.DeleteFunc(verdicts, func(login string, _ github.ReviewState) bool { return !r.Reviewers[login] })
	if slices.Contains(slices.Collect(maps.Values(verdicts)), github.ChangesRequested) {
		return artifacts.ReviewChanges
	} else if len(verdicts) > 0 {
		return artifacts.ReviewApproved
	}
	return artifacts.ReviewNone
}

// Refresh asks GitHub how a run's pull request stands now.
func (p *Publisher) Refresh(ctx context.Context, ref string) (Report, error) {
	d, err := p.openPull(ctx, ref)
	if err != nil {
		return Report{}, err
	}
	defer d.close()
	if _, err := p.look(ctx, d); err != nil {
		return Report{}, err
	}
	return d.report(d.standing()), nil
}

// standing says in a line how the pull request stands.
func (r *record) standing() string {
	pull := r.Pull
	line := fmt.Sprintf("#%d is %s", pull.Number, pull.State)
	if pull.State != artifacts.PullOpen {
		return joinClauses(line, r.Merge.Outcome)
	} else if pull.Draft {
		line += ", as a draft"
	}
	if pull.Checks != artifacts.ChecksNone {
		line += ", and its checks are " + string(pull.Checks)
	}
	switch pull.Review {
	case artifacts.ReviewApproved:
		return line + "; it is approved"
	case artifacts.ReviewChanges:
		return line + "; a reviewer asks for changes"
	default:
		return line
	}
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
	d, err := p.openPull(ctx, id)
	if err != nil {
		return time.Time{}, err
	}
	defer d.close()
	settings, now := p.settings(d.run), time.Now()
	switch {
	case d.Pull.State != artifacts.PullOpen:
		return time.Time{}, p.settleMerge(ctx, d)
	case !d.due(settings, now).After(now):
		_, err = p.look(ctx, d)
	}
	return d.due(settings, time.Now()), err
}

// settings gives the defaults for a file that does not load. Whatever resumes the agent reports that.
func (p *Publisher) settings(run artifacts.Run) config.PR {
	settings, err := config.Load(p.site.Paths, run.Cwd)
	if err != nil {
		return config.Defaults().PR
	}
	return settings.PR
}
