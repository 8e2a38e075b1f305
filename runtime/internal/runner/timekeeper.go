package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// never is a wait that no limit ends.
const never = 1000 * time.Hour

// timekeeper runs a run's work clock, and enforces its timeout, its work time and the limits on silence.
type timekeeper struct {
	log    *liveLog
	hosted *hostedRuns
	claim  *slotClaim
	clock  *workClock
	idle   *idleTimer
	limits config.Limits
	halt   func(error)
}

// watch keeps the time until ctx ends.
func (k *timekeeper) watch(ctx context.Context) {
	defer k.clock.set(false)
	timer := time.NewTimer(never)
	defer timer.Stop()
	for {
		status, changed := k.log.watch()
		working, treeChanged := k.isWorking(status)
		worked := k.clock.set(working)
		wait := never
		if working {
			wait = min(k.checkTime(status, worked), k.checkSilence(status))
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-treeChanged:
		case <-k.idle.changed:
		case <-timer.C:
		}
		if !working {
			k.idle.Progress() // A wait for a reply or for a slot is not silence.
		}
	}
}

// isWorking reports whether the run's time counts. While it waits for its children, that is so if one of
// them works. The channel, which may be nil, is closed when that may have changed.
func (k *timekeeper) isWorking(status artifacts.Status) (bool, <-chan struct{}) {
	working := !status.Run.WorkingSince.IsZero()
	if !status.Launch.HasChildren() {
		return working, nil
	}
	childWorks, treeChanged := k.hosted.busy(status.Run.ID)
	if k.claim.waitsForChildren() {
		return childWorks, treeChanged
	}
	return working, treeChanged
}

// checkTime halts a run that has worked for too long, or returns how long it has left.
func (k *timekeeper) checkTime(status artifacts.Status, worked time.Duration) time.Duration {
	resume := artifacts.Advice{Verb: artifacts.Resume, Run: status.Run.ID}
	if timeout := status.Launch.Timeout; timeout > 0 {
		if left := timeout - (worked - status.TimedFrom); left > 0 {
			return left
		}
		cause := fmt.Sprintf("it worked for its whole timeout of %v", timeout)
		k.halt(resume.RunError(artifacts.CodeTimeout, cause, "to give it as long again"))
	}
	if allowed := workAllowance(status.Launch, k.limits.WorkTime); allowed > 0 {
		if left := allowed - (worked - status.AllowedFrom); left > 0 {
			return left
		}
		cause := fmt.Sprintf("it has worked for %v (limits.work_time)", allowed)
		k.halt(parked(resume.RunError(artifacts.CodeBudget, cause, "to give it as long again")))
	}
	return never
}

// workAllowance is how long a run works before it parks, or 0. A timeout of its own replaces limits.work_time.
func workAllowance(launch artifacts.Launch, workTime time.Duration) time.Duration {
	if launch.Timeout > 0 || isWorkflow(launch) {
		return 0
	}
	return workTime
}

// checkSilence cuts a stream that has been silent for too long, and marks the run if a tool has. It
// returns when to look again.
func (k *timekeeper) checkSilence(status artifacts.Status) time.Duration {
	if k.claim.waitsForChildren() {
		return never
	}
	// A driver that cannot cut a reply has no stream to retry: all that it does is one long call.
	inTool := len(status.OpenCalls) > 0 || slices.Contains(status.Launch.Unsupported, string(artifacts.ModeNow))
	stall, wait := k.idle.check(k.limits, inTool, status.Run.Activity)
	if stall != "" && status.Silent == "" {
		_ = k.log.update(func(now artifacts.Status) []artifacts.Event { // A write that fails halts the run.
			if now.Run.Seq != status.Run.Seq {
				return nil
			}
			return []artifacts.Event{{Stall: &artifacts.Stall{Reason: stall}}}
		})
	}
	return wait
}
