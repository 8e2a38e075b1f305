package work

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// quietWait is how long a run's lock is waited for before that is worth a word.
const quietWait = 2 * time.Second

type waitListenerKey struct{}

// WithWaitListener returns a context under which an apply, an undo or a discard that has to wait for
// another tells listen what it waits for, in a line for people.
func WithWaitListener(ctx context.Context, listen func(line string)) context.Context {
	return context.WithValue(ctx, waitListenerKey{}, listen)
}

func tellOfWait(ctx context.Context, line string) {
	if listen, ok := ctx.Value(waitListenerKey{}).(func(string)); ok {
		listen(line)
	}
}

// lockAloud is lock, which says so if another command has the run for long.
func (m *Manager) lockAloud(ctx context.Context, ref string) (*lockedWork, error) {
	brief, stop := context.WithTimeout(ctx, quietWait)
	defer stop()
	w, err := m.lock(brief, ref)
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return w, err
	}
	line := "waiting for another command that is using run " + ref
	if run, err := m.runs.Get(ref); err == nil && run.Landing.State == artifacts.LandingTesting {
		line = fmt.Sprintf("waiting for the merge queue, which is testing run %s; to end that: muster land --cancel %s", run.Label(), run.ID)
	}
	tellOfWait(ctx, line)
	return m.lock(ctx, ref)
}

// takeTurn waits for the repository's turn. The run's transcript tells of a wait too, for the dashboard.
func (w *lockedWork) takeTurn(ctx context.Context, deed string) (done func(), err error) {
	purpose := fmt.Sprintf("the %s of run %s", deed, w.id)
	return w.life.Applier().TakeTurn(ctx, purpose, func(holder string) {
		line := "waiting for " + holder + ", since applies to one repository take turns"
		tellOfWait(ctx, line)
		_ = w.Append(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: line}}) // The act's own record reports a fault.
	})
}
