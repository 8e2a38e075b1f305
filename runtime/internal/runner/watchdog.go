package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// never is a wait that no limit ends.
const never = 1000 * time.Hour

// watch runs the work clock, and enforces the run's time limits, until ctx ends.
func (r *run) watch(ctx context.Context) {
	defer r.clock.set(false)
	timer := time.NewTimer(never)
	defer timer.Stop()
	for {
		status, changed := r.journal.watch()
		working, wait := !status.Run.WorkingSince.IsZero(), never
		var treeChanged <-chan struct{}
		if status.Launch.HasChildren() {
			var busy bool
			if busy, treeChanged = r.site.nest.busy(r.id); r.waitsForChildren() {
				working = busy
			}
		}
		if worked := r.clock.set(working); working {
			wait = min(r.checkTime(status, worked), r.checkSilence(status))
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-treeChanged:
		case <-r.idleTimer.changed:
		case <-timer.C:
		}
		if !working {
			r.Progress() // A wait for a reply or for a slot is not silence.
		}
	}
}

// checkTime ends a run that has worked for too long, or returns how long it has left.
func (r *run) checkTime(status artifacts.Status, worked time.Duration) time.Duration {
	timeout, allowed := status.Launch.Timeout, r.workAllowance(status)
	resume := artifacts.Advice{Verb: artifacts.Resume, Run: r.id}
	switch {
	case timeout > 0 && worked-status.TimedFrom < timeout:
		return timeout - (worked - status.TimedFrom)
	case timeout > 0:
		r.halt(resume.RunError(artifacts.CodeTimeout, fmt.Sprintf("it worked for its whole timeout of %v", timeout), "to give it as long again"))
	case allowed > 0 && worked-status.AllowedFrom < allowed:
		return allowed - (worked - status.AllowedFrom)
	case allowed > 0:
		r.halt(parked(resume.RunError(artifacts.CodeBudget, fmt.Sprintf("it has worked for %v (limits.work_time)", allowed), "to give it as long again")))
	}
	return never
}

// checkSilence cuts a stream that has been silent for too long, and marks the run if a tool has. It
// returns when to look again.
func (r *run) checkSilence(status artifacts.Status) time.Duration {
	if r.waitsForChildren() {
		return never
	}
	// A driver that cannot cut a reply has no stream to retry: all that it does is one long call.
	inTool := len(status.OpenCalls) > 0 || slices.Contains(status.Launch.Unsupported, string(artifacts.ModeNow))
	found := r.idleTimer.check(r.settings.Limits, inTool, status.Run.Activity)
	switch {
	case found.cut != nil:
		r.cut(found.cut)
	case found.stall != "" && status.Silent == "":
		_ = r.journal.update(func(now artifacts.Status) []artifacts.Event { // The journal halts the run on an error.
			if now.Run.Seq != status.Run.Seq {
				return nil
			}
			return []artifacts.Event{{Stall: &artifacts.Stall{Reason: found.stall}}}
		})
	}
	return found.wait
}
