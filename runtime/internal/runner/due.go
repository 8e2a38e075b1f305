package runner

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// sleepUntilDue resumes a run that has parked itself, when its time comes. It holds neither the lock
// nor a slot meanwhile, and gives up as soon as someone else has acted on the run. It goes by the wall
// clock, which also runs while the machine sleeps.
func (s Site) sleepUntilDue(ctx context.Context, id string, due time.Time) {
	for {
		status, err := s.Store.Load(id)
		if err != nil || !status.Run.ResumeAt.Equal(due) {
			return
		}
		left := time.Until(status.Run.ResumeAt)
		if left <= 0 {
			s.resumeIfDue(ctx, status)
			return
		}
		if !wait.Sleep(ctx, min(left, time.Second)) {
			return
		}
	}
}

// resumeIfDue resumes a run whose time to go on by itself has come. If that cannot be done, the run
// is parked for good with the reason, so that nobody waits for it.
func (s Site) resumeIfDue(ctx context.Context, status artifacts.Status) {
	_, err := s.Send(ctx, status, artifacts.Command{Verb: artifacts.Resume, IfDue: true})
	if err == nil || ctx.Err() != nil {
		return
	}
	now, _ := s.Store.Load(status.Run.ID) // One that cannot be read is left alone.
	if now.Run.ResumeAt.Equal(status.Run.ResumeAt) {
		why := &artifacts.Error{Code: artifacts.CodeUsageLimit, Message: "its usage limit is over, but it could not resume: " + err.Error(), Advice: artifacts.AdviceOf(err)}
		_, _ = s.Send(ctx, now, artifacts.Command{Verb: artifacts.Park, Why: why}) // A dashboard tries again.
	}
}
