package runner

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
)

// hiddenWorkFactor is how many times limits.idle_timeout a model may give signs of life and no progress.
const hiddenWorkFactor = 20

// idleTimer tells a turn that has gone silent from one whose work cannot be seen. It is safe for concurrent use.
type idleTimer struct {
	// changed signals that a limit may now be reached sooner than check last said.
	changed chan struct{}

	mu     sync.Mutex
	inTurn bool
	// progressed is when the turn last got further, and heard when it last gave any sign of life.
	progressed, heard time.Time
	// thinking and working hold what the driver has begun and not yet called done.
	thinking, working []*string
}

var _ agents.Vitals = (*idleTimer)(nil)

func newIdleTimer() *idleTimer { return &idleTimer{changed: make(chan struct{}, 1)} }

// change makes a change under the lock, and has the limits checked again.
func (t *idleTimer) change(apply func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	apply()
	t.heard = time.Now()
	wake(t.changed)
}

func (t *idleTimer) startTurn() {
	t.change(func() { t.inTurn, t.progressed = true, time.Now() })
}

// endTurn also forgets what the driver left open, which would otherwise hide the silence of later turns.
func (t *idleTimer) endTurn() {
	t.change(func() { t.inTurn, t.thinking, t.working = false, nil, nil })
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

// silence is what the idle timer finds. At most one of stall and cut is set.
type silence struct {
	// stall says why the run may be stuck. Nothing is cut for it.
	stall string
	// cut is why the model's reply must be cut.
	cut error
	// wait is when to check again.
	wait time.Duration
}

// check weighs the turn's silence against the limits. If a tool call is under way, activity names it.
func (t *idleTimer) check(limits config.Limits, inTool bool, activity string) silence {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case !t.inTurn:
		return silence{wait: never}
	case inTool:
		return t.checkTool(limits.StallAfter, activity)
	case len(t.working) > 0:
		return t.checkTool(limits.StallAfter, *t.working[len(t.working)-1])
	}
	return t.checkStream(limits.IdleTimeout)
}

func (t *idleTimer) checkTool(limit time.Duration, activity string) silence {
	if limit == 0 {
		return silence{wait: never}
	}
	if left := limit - time.Since(t.progressed); left > 0 {
		return silence{wait: left}
	}
	return silence{stall: fmt.Sprintf("silent for %v: %s", limit, activity), wait: limit}
}

func (t *idleTimer) checkStream(limit time.Duration) silence {
	if limit == 0 {
		return silence{wait: never}
	}
	cut := func(format string, args ...any) silence {
		return silence{cut: &agents.ProviderError{Failure: agents.Transient, Message: fmt.Sprintf(format, args...)}, wait: limit}
	}
	untilSilent := limit - time.Since(t.heard)
	if len(t.thinking) > 0 {
		untilSilent = never
	}
	longest := hiddenWorkFactor * min(limit, never)
	untilLongest := longest - time.Since(t.progressed)
	switch {
	case untilSilent <= 0:
		return cut("the model's stream was silent for %v (limits.idle_timeout)", limit)
	case untilLongest <= 0:
		return cut("the model's stream stayed open, but was silent for %v (%d times limits.idle_timeout)", longest, hiddenWorkFactor)
	}
	return silence{wait: min(untilSilent, untilLongest)}
}

// wake signals on a channel that has room for one signal, unless one waits there already.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
