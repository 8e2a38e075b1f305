package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/watchdog"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// watchdogDir is the folder in a run's directory for the files of the watchdog's driver, while it reviews.
const watchdogDir = "watchdog"

// overseer has the watchdog review a run when that is due, and acts on what it finds. In a run with no
// watchdog it does nothing. It is safe for concurrent use.
type overseer struct {
	site     Site
	log      *liveLog
	messages *messageQueue
	guard    *budgetGuard
	start    StartFunc
	idle     *idleTimer
	halt     func(error)
	specOf   func(artifacts.Status) agents.Spec

	// reviewing is full during a review, and guards the rest.
	reviewing chan struct{}
	dossier   watchdog.Dossier
	// offset is how much of the log the dossier has, and lookedAt the count of tool calls at the last look.
	offset   int64
	lookedAt int
}

// follow reviews the work of a CLI as it goes on, until ctx ends. muster's own agent waits instead, in lookIfDue.
func (o *overseer) follow(ctx context.Context) {
	launch := o.log.status().Launch
	if launch.Watchdog == nil || launch.Watchdog.Every == 0 || asksBeforeCalls(launch) {
		return
	}
	for seen := 0; ; {
		status, err := o.log.await(ctx, func(status artifacts.Status) bool { return endedCalls(status) != seen })
		if err != nil {
			return
		}
		seen = endedCalls(status)
		_ = o.lookIfDue(ctx) // It has halted the run.
	}
}

func endedCalls(status artifacts.Status) int { return status.Run.ToolCalls - len(status.OpenCalls) }

// lookIfDue reviews work under way, once enough tool calls have ended since the last look.
func (o *overseer) lookIfDue(ctx context.Context) error {
	dog := o.log.status().Launch.Watchdog
	if dog == nil || dog.Every == 0 {
		return nil
	}
	return o.alone(ctx, func() error {
		if endedCalls(o.log.status())-o.lookedAt < dog.Every {
			return nil
		}
		defer o.idle.Working("the watchdog's review")()
		err := o.look(ctx, "")
		if err == nil || errors.Is(err, errSentBack) || ctx.Err() != nil {
			return nil
		}
		o.halt(err)
		return err
	})
}

// check reviews an answer.
func (o *overseer) check(ctx context.Context, answer *string) error {
	if o.log.status().Launch.Watchdog == nil {
		return nil
	}
	return o.alone(ctx, func() error {
		// The review that this one waited for may have had something to say.
		if err := o.messages.checkNoneWaits(ctx, answer); err != nil {
			return err
		}
		return o.look(ctx, *answer)
	})
}

func (o *overseer) alone(ctx context.Context, do func() error) error {
	select {
	case o.reviewing <- struct{}{}:
		defer func() { <-o.reviewing }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// look reviews the work unless an earlier review still holds. It returns what a check does.
func (o *overseer) look(ctx context.Context, answer string) error {
	subject := watchdog.Subject{Status: o.log.status(), Answer: answer}
	o.lookedAt = endedCalls(subject.Status)
	err := errors.Join(o.readLog(), o.readWork(ctx, &subject))
	review := o.dossier.Due(subject)
	if standing, holds := o.dossier.Standing(review); holds && err == nil {
		if !review.Final {
			return nil
		}
		return o.act(standing, notice(artifacts.NoticeInfo, "the work has not changed, so the watchdog's last review stands"))
	}
	if err == nil {
		review.Findings, err = o.review(ctx, subject)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		review.Failed = err.Error()
	}
	var notices []artifacts.Event
	for _, line := range watchdog.Notices(review) {
		notices = append(notices, artifacts.Event{Notice: &line})
	}
	return o.act(review, notices...)
}

// act records a review, and sends the agent its high findings or fails the run for them.
func (o *overseer) act(review artifacts.Review, notices ...artifacts.Event) error {
	var outcome error
	defer o.messages.signal()
	// It is one write, so that no crash leaves a finding that the agent is never sent.
	err := o.log.update(func(status artifacts.Status) []artifacts.Event {
		event := artifacts.Event{Review: &review}
		events := append(slices.Clip(notices), event)
		steer := watchdog.Steer(review.Findings)
		if steer == "" {
			return events
		}
		status.Apply(event)
		if stalemate := watchdog.Stalemate(status.Run, o.dossier.Rounds+1); stalemate != nil {
			outcome = stalemate
			return events
		}
		outcome = errSentBack
		return append(events, say(steer))
	})
	if err != nil {
		return err
	}
	return outcome
}

func (o *overseer) readLog() error {
	for {
		page, err := o.site.Store.EventsAfter(o.log.status().Run.ID, o.offset)
		if err != nil || page.End <= o.offset {
			return err
		}
		o.offset = page.End
		for _, event := range page.Events {
			o.dossier.Apply(event)
		}
	}
}

func (o *overseer) readWork(ctx context.Context, subject *watchdog.Subject) error {
	if subject.Status.Run.Worktree == nil {
		return nil
	}
	place := subject.Status.Run.SeenWork().Place
	look, err := worktree.NewLook(o.site.Env, place.GitDir)
	if err != nil {
		return err
	}
	defer look.Close()
	wt := look.At(place)
	if _, err := wt.Measure(ctx); err != nil {
		return fmt.Errorf("read the worktree: %w", err)
	}
	patch, err := wt.Patch(ctx, false)
	if err != nil {
		return fmt.Errorf("read the diff: %w", err)
	}
	subject.Tree, subject.Patch = wt.Tree, o.site.secrets().Hide(string(patch))
	return nil
}

func (o *overseer) review(ctx context.Context, subject watchdog.Subject) ([]artifacts.Finding, error) {
	status := subject.Status
	guidance, err := watchdog.Guidance(o.site.Paths, config.ProjectRoot(status.Launch.UsersFolder()))
	if err != nil {
		return nil, err
	}
	own := o.specOf(status)
	spec := agents.Spec{
		Launch: watchdog.Launch(status.Launch, own.Launch.Cwd), Settings: own.Settings, Env: own.Env,
		Dir: filepath.Join(o.site.Store.Dir(status.Run.ID), watchdogDir),
	}
	if own.Sandbox != nil { // Of the run's directory, the sandbox holds only the driver's folder.
		spec.Launch.Sandbox, spec.Sandbox, spec.Dir = own.Launch.Sandbox, own.Sandbox, filepath.Join(own.Dir, watchdogDir)
	}
	spec.Launch.Agent.Prompt += guidance
	if err := os.MkdirAll(spec.Dir, 0o700); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(spec.Dir) }() // At worst it goes with the run.
	if err := o.log.record(notice(artifacts.NoticeProgress, "the watchdog is reviewing the work")); err != nil {
		return nil, err
	}
	run := reviewedRun{idleTimer: newIdleTimer(), overseer: o, limits: spec.Settings.Limits}
	return watchdog.Review(ctx, run, spec, o.site.policyOf(spec), o.dossier.Text(subject))
}

// reviewedRun is the watchdog.Run of one review, whose silence is timed apart from the agent's.
type reviewedRun struct {
	*idleTimer
	overseer *overseer
	limits   config.Limits
}

func (r reviewedRun) Start(program agents.Program) (agents.Process, error) {
	return r.overseer.start(program)
}

func (r reviewedRun) MaySpend() error { return r.overseer.guard.allow(reviewCall) }

func (r reviewedRun) Spent(usage artifacts.CallUsage) error {
	usage.Aside = true
	if err := r.overseer.log.record(artifacts.Event{Usage: &usage}); err != nil {
		return err
	}
	return r.overseer.guard.account(usage)
}

func (r reviewedRun) Watched(ctx context.Context) (context.Context, func()) {
	ctx, cut := context.WithCancelCause(ctx)
	r.startTurn(cut)
	var timing sync.WaitGroup
	timing.Go(func() {
		for ctx.Err() == nil {
			_, wait := r.check(r.limits, false, "")
			select {
			case <-ctx.Done():
			case <-r.changed:
			case <-time.After(wait):
			}
		}
	})
	return ctx, func() {
		cut(nil)
		timing.Wait()
		r.endTurn()
	}
}
