package child

import (
	"context"

	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

// turn is how the CLI's present turn, or its opening, stands. All the parts of a session share one.
type turn struct {
	ctx context.Context
	// broken is the first error since the opening or the turn began.
	broken            error
	cutting, finished bool
	answer            string
	err               error
	// cause is what in the conversation the provider refused, if err is such a refusal.
	cause failure.Cause
	// discards is set if the process must end with the turn.
	discards bool
	// curing is set if the turn applies a remedy, and sends no message.
	curing bool
	// commanded is set if the CLI has carried out a command by itself, and answer is the output of that.
	commanded bool
}

// check ends the turn if err is not nil.
func (t *turn) check(err error) {
	if t.broken == nil {
		t.broken = err
	}
}

// interrupted reports whether the turn is cut, or will be as soon as its loop sees the context's end.
func (t *turn) interrupted() bool { return t.cutting || t.ctx.Err() != nil }
