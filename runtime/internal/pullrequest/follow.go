package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/github"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

const (
	// longestSleep bounds a timer, which stands still while the machine sleeps.
	longestSleep = time.Minute
	// maxFaults is how many looks or pushes in a row may fail for a cause that may pass, such as a network that is down.
	maxFaults = 20
)

// follower sends a pull request's failures and comments to the agent, and pushes what it makes of them.
type follower struct {
	*Publisher
	id       string
	settings config.PR
	tell     func(line string)

	rounds, faults int
	// looked is the time of its last look. Others look too, but only for the row.
	looked time.Time
	// told is the last line on how the pull request stands.
	told string
	// fixing is the feedback that the agent is at, until its fix is pushed. faulty is the commit that it was about.
	fixing feedback
	faulty string
}

// Follow sees a run's pull request through, until it is merged or ctx ends. It returns an error if the pull request is closed, or
// cannot go on without a person. It calls tell with a line for each thing that happens.
func (p *Publisher) Follow(ctx context.Context, ref string, tell func(line string)) (Report, error) {
	if err := p.site.RefuseAgent(pushDeed); err != nil {
		return Report{}, err
	}
	r, err := p.openPull(ctx, ref)
	if err != nil {
		return Report{}, err
	}
	r.close()
	lock, err := filelock.Open(filepath.Join(p.site.Store.Dir(r.run.ID), followLock), filelock.Create|filelock.NoWait)
	if errors.Is(err, filelock.ErrHeld) {
		return Report{}, fmt.Errorf("#%d is being followed already, by another muster pr --follow or a dashboard", r.Pull.Number)
	} else if err != nil {
		return Report{}, err
	}
	defer filelock.Release(lock)

	f := &follower{Publisher: p, id: r.run.ID, settings: p.settings(r.run), tell: tell}
	report := r.report(r.standing())
	for report.PullRequest.State == artifacts.PullOpen {
		if err := f.pause(ctx); err != nil {
			return report, err
		}
		if err := f.tolerate(f.step(ctx, &report)); err != nil {
			return report, err
		}
	}
	if report.PullRequest.State == artifacts.PullClosed {
		return report, fmt.Errorf("#%d was closed without a merge; the work is still in its worktree", report.PullRequest.Number)
	}
	return report, nil
}

// pause waits until the next look is due. While the agent is at a fix it waits for that instead.
func (f *follower) pause(ctx context.Context) error {
	if !f.fixing.empty() && f.faults == 0 {
		_, err := f.runs.Watcher().Await(ctx, f.id, f.tell, func(run artifacts.Run) bool {
			if len(run.Requests) > 0 {
				f.say("the agent waits for a reply; muster requests shows it")
			}
			return run.AtRest() && !run.Attached
		})
		return err
	}
	for {
		record, err := readRecord(f.site.Store.Dir(f.id))
		if err != nil {
			return err
		}
		record.Looked, record.Quiet = f.looked, max(record.Quiet, f.faults)
		left := time.Until(record.due(f.settings, time.Now()).Round(0))
		if left <= 0 {
			return nil
		}
		if !wait.Sleep(ctx, min(left, longestSleep)) {
			return context.Cause(ctx)
		}
	}
}

// tolerate returns the error that ends the following, or tells of one that may pass.
func (f *follower) tolerate(err error) error {
	if err == nil {
		f.faults = 0
		return nil
	}
	if f.faults++; f.faults > maxFaults || !mayPass(err) {
		return err
	}
	if limit, ok := errors.AsType[*github.LimitError](err); ok {
		f.say(fmt.Sprintf("the rate limit of %s is reached; going on at %s", limit.Host, limit.Until.Local().Format(time.TimeOnly)))
	} else {
		f.say(err.Error() + "; trying again later")
	}
	return nil
}

func (f *follower) say(line string) {
	if line != f.told {
		f.told = line
		f.tell(line)
	}
}

// step looks at the pull request, and then pushes a fix or asks for one.
func (f *follower) step(ctx context.Context, report *Report) error {
	r, err := f.openPull(ctx, f.id)
	if err != nil {
		return err
	}
	defer r.close()
	defer func() { *report, f.looked = r.report(r.standing()), time.Now() }()
	seen, err := f.look(ctx, r)
	switch {
	case err != nil || r.Pull.State != artifacts.PullOpen:
		return err
	case !f.fixing.empty():
		return f.pushFix(ctx, r)
	}
	f.say(r.standing())
	if !r.run.AtRest() || r.run.Attached || r.run.Landing.State == artifacts.LandingTesting {
		return nil // A person or the merge queue has the run.
	}
	news, err := r.gather(ctx, seen)
	if err != nil {
		return r.noteFault(err)
	}
	for _, note := range news.notes() {
		f.tell(note)
	}
	// One round should take all the failures of a commit, but a check may stay pending for ever.
	if news.empty() || len(news.remarks) == 0 && anyCheck(seen.checks, github.Pending) && r.Quiet < maxDoublings {
		return nil
	}
	return f.askForFix(ctx, r, news)
}

func (f *follower) askForFix(ctx context.Context, r *lockedRecord, news feedback) error {
	switch {
	case f.rounds == f.settings.Rounds:
		return fmt.Errorf("#%d has %s after %s, and needs a person; to send that to the agent all the same: muster pr %s --fix",
			r.Pull.Number, news, count(f.rounds, "round"), f.id)
	case r.run.State != artifacts.Done:
		return fmt.Errorf("#%d has %s, but run %s is %s; muster status %s says why", r.Pull.Number, news, r.run.Label(), r.run.State, f.id)
	}
	if err := checkInWorktree(r.run); err != nil {
		return err
	}
	if err := f.send(ctx, r, news); err != nil {
		return err
	}
	f.rounds, f.fixing, f.faulty = f.rounds+1, news, r.Pushed.Commit
	f.say(fmt.Sprintf("round %d of %d: sent %s to the agent", f.rounds, f.settings.Rounds, news))
	return nil
}

// pushFix pushes only work that is done, and so has passed the run's gates.
func (f *follower) pushFix(ctx context.Context, r *lockedRecord) error {
	switch run := r.run; {
	case !run.AtRest() || run.Attached:
		return nil
	case run.State != artifacts.Done && run.Error != nil:
		return fmt.Errorf("no fix was pushed, since run %s is %s: %w", run.Label(), run.State, run.Error)
	case run.State != artifacts.Done:
		return fmt.Errorf("no fix was pushed, since run %s is %s; once it is done: muster pr %s --follow", run.Label(), run.State, f.id)
	}
	report, err := f.publish(ctx, r, Spec{})
	if err != nil {
		return r.noteFault(err)
	}
	fixed := f.fixing
	f.fixing = feedback{}
	for _, note := range report.Notes {
		f.tell(note)
	}
	switch {
	case r.Pushed.Commit != f.faulty:
		f.say(report.Summary)
	case len(fixed.failed) > 0 && r.Pull.Checks == artifacts.ChecksFailing:
		return fmt.Errorf("the agent changed nothing for the failed checks of #%d, which need a person; it said: %s", r.Pull.Number, r.run.Gist())
	default:
		f.say("the agent changed nothing; it said: " + r.run.Gist())
	}
	return nil
}
