package runner

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// hiddenWorkFactor is how many times limits.idle_timeout a model may give signs of life and no progress.
const hiddenWorkFactor = 20

// idleTimer tells a turn that has gone silent from one whose work cannot be seen. It is safe for concurrent use.
type idleTimer struct {
	// changed signals that a limit may now be reached sooner than check last said.
	changed chan struct{}

	mu sync.Mutex
	// cutTurn is nil between turns.
	cutTurn func(error)
	// progressed is when the turn last got further, and heard when it last gave any sign of life.
	progressed, heard time.Time
	// thinking and working hold what the driver has begun and not yet called done.
	thinking, working []*string
}

func newIdleTimer() *idleTimer { return &idleTimer{changed: make(chan struct{}, 1)} }

// change makes a change under the lock, and has the limits checked again.
func (t *idleTimer) change(apply func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	apply()
	t.heard = time.Now()
	wait.Wake(t.changed)
}

func (t *idleTimer) startTurn(cut func(error)) {
	t.change(func() { t.cutTurn, t.progressed = cut, time.Now() })
}

// endTurn also forgets what the driver left open, which would otherwise hide the silence of later turns.
func (t *idleTimer) endTurn() {
	t.change(func() { t.cutTurn, t.thinking, t.working = nil, nil, nil })
}

// Progress is described on agents.Host.
func (t *idleTimer) Progress() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progressed = time.Now()
	t.heard = t.progressed
}

// KeepAlive is described on agents.Vitals.
func (t *idleTimer) KeepAlive() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heard = time.Now()
}

// Thinking is described on agents.Vitals.
func (t *idleTimer) Thinking() (done func()) { return t.begin(&t.thinking, "thinking") }

// Working is described on agents.Vitals. As with a tool, its start and its end are progress.
func (t *idleTimer) Working(what string) (done func()) {
	t.Progress()
	end := t.begin(&t.working, what)
	return sync.OnceFunc(func() {
		t.Progress()
		end()
	})
}

func (t *idleTimer) begin(open *[]*string, what string) (done func()) {
	t.change(func() { *open = append(*open, &what) })
	return sync.OnceFunc(func() {
		t.change(func() { *open = slices.DeleteFunc(*open, func(other *string) bool { return other == &what }) })
	})
}

// check cuts the turn if the model has been silent for too long. If a tool or a hook has, it only returns
// why the run may be stuck. wait is when to check again. If a tool call is under way, activity names it.
func (t *idleTimer) check(limits config.Limits, inTool bool, activity string) (stall string, wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.cutTurn == nil:
		return "", never
	case inTool:
		return t.checkTool(limits.StallAfter, activity)
	case len(t.working) > 0:
		return t.checkTool(limits.StallAfter, *t.working[len(t.working)-1])
	}
	return "", t.checkStream(limits.IdleTimeout)
}

func (t *idleTimer) checkTool(limit time.Duration, activity string) (stall string, wait time.Duration) {
	if limit == 0 {
		return "", never
	}
	if left := limit - time.Since(t.progressed); left > 0 {
		return "", left
	}
	return fmt.Sprintf("silent for %v: %s", limit, activity), limit
}

func (t *idleTimer) checkStream(limit time.Duration) (wait time.Duration) {
	if limit == 0 {
		return never
	}
	untilSilent := limit - time.Since(t.heard)
	if len(t.thinking) > 0 {
		untilSilent = never
	}
	longest := hiddenWorkFactor * min(limit, never)
	untilLongest := longest - time.Since(t.progressed)

	var why string
	switch {
	case untilSilent <= 0:
		why = fmt.Sprintf("the model's stream was silent for %v (limits.idle_timeout)", limit)
	case untilLongest <= 0:
		why = fmt.Sprintf("the model's stream stayed open, but was silent for %v (%d times limits.idle_timeout)", longest, hiddenWorkFactor)
	default:
		return min(untilSilent, untilLongest)
	}
	t.cutTurn(&agents.ProviderError{Failure: agents.Transient, Message: why})
	return never
}
