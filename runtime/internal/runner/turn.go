package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// Why a turn is cut, only for another to follow.
var (
	errCutForMessage = errors.New("cut for a retarget, or a steer in the mode now")
	errCutForMove    = errors.New("cut for another model")
)

// currentTurn lets any part of a run cut the turn in progress, or the checks of its answer. It is safe
// for concurrent use.
type currentTurn struct {
	mu sync.Mutex
	// ctx and cancel are nil between turns.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// model is the one that the latest conversation was opened on.
	model artifacts.Candidate
}

// begin makes ctx the turn that cut ends, by calling cancel.
func (t *currentTurn) begin(ctx context.Context, cancel context.CancelCauseFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ctx, t.cancel = ctx, cancel
}

func (t *currentTurn) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ctx, t.cancel = nil, nil
}

// cut ends the turn in progress, if there is one.
func (t *currentTurn) cut(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancel != nil {
		t.cancel(cause)
	}
}

// ongoing returns the context of the turn, and whether there is one that has not been cut.
func (t *currentTurn) ongoing() (context.Context, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ctx, t.ctx != nil && t.ctx.Err() == nil
}

func (t *currentTurn) setModel(model artifacts.Candidate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.model = model
}

// hasMoved reports whether the run has been put on another model since its conversation was opened.
func (t *currentTurn) hasMoved(status artifacts.Status) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.model != candidateOf(status.Launch)
}

func candidateOf(launch artifacts.Launch) artifacts.Candidate {
	return artifacts.Candidate{Model: launch.Model, Thinking: launch.Thinking}
}
