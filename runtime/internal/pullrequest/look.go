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
	"github.com/agent-muster/muster/runtime/internal/github"
)

// maxLookUps is how many people's access one look asks for. The rest wait for the next.
const maxLookUps = 30

// observation is what one look at a pull request saw.
type observation struct {
	pull    github.Pull
	checks  []github.Check
	reviews []github.Review
}

// look asks GitHub how the pull request stands, and records that.
func (p *Publisher) look(ctx context.Context, r *lockedRecord) (observation, error) {
	was := r.Pull
	seen, err := r.ask(ctx)
	r.Looked, r.Quiet = time.Now(), r.Quiet+1
	if err != nil {
		return seen, errors.Join(r.noteFault(err), r.save())
	}
	r.notePull(seen.pull)
	if seen.pull.Open() {
		r.Pull.Checks, r.Pull.Review = sumChecks(seen.checks), r.sumReviews(seen.reviews)
	}
	if r.Pull != was {
		r.Quiet = 0
	}
	if err := r.save(); err != nil {
		return seen, err
	}
	return seen, p.settleMerge(ctx, r)
}

func (r *lockedRecord) ask(ctx context.Context) (seen observation, err error) {
	client := r.client()
	if seen.pull, err = client.Pull(ctx, r.Pull.Number); err != nil || !seen.pull.Open() {
		return seen, err
	}
	commit := seen.pull.Head.Commit
	if commit == r.Replaced && r.Quiet < maxDoublings {
		commit = r.Pushed.Commit
	}
	if seen.checks, err = client.Checks(ctx, commit); err != nil {
		return seen, err
	}
	if seen.reviews, err = client.Reviews(ctx, r.Pull.Number); err != nil {
		return seen, err
	}
	if r.Reviewers == nil {
		r.Reviewers = map[string]bool{}
	}
	access := accessList{client: client, known: r.Reviewers}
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
	r, err := p.openPull(ctx, ref)
	if err != nil {
		return Report{}, err
	}
	defer r.close()
	if _, err := p.look(ctx, r); err != nil {
		return Report{}, err
	}
	return r.report(r.standing()), nil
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
