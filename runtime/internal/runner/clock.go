package runner

import (
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// workClock measures a run's work time with the monotonic clock, which stands still while a laptop
// sleeps and does not follow a change of the date.
type workClock struct {
	mu     sync.Mutex
	worked time.Duration
	// since is zero while the run is not working.
	since time.Time
}

// set starts or stops the clock, and returns the time worked.
func (c *workClock) set(working bool) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.since.IsZero() {
		c.worked += time.Since(c.since)
	}
	c.since = time.Time{}
	if working {
		c.since = time.Now()
	}
	return c.worked
}

func (c *workClock) read() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.since.IsZero() {
		return c.worked
	}
	return c.worked + time.Since(c.since)
}

// leastJump is the smallest jump of the wall clock that a person is told of.
const leastJump = time.Minute

// jumpNotice returns the notice, if one is due, for a stretch that took wall by the wall clock and
// steady by the monotonic one. Without it, the times in the transcript would make no sense.
func jumpNotice(wall, steady time.Duration) []artifacts.Event {
	const counted = "; the run's time limits count only the time that it worked"
	switch jump := (wall - steady).Round(time.Second); {
	case jump >= leastJump:
		return []artifacts.Event{notice(artifacts.NoticeInfo, "the machine slept for %v, or its clock was set forward"+counted, jump)}
	case jump <= -leastJump:
		return []artifacts.Event{notice(artifacts.NoticeInfo, "the clock was set back by %v"+counted, -jump)}
	}
	return nil
}
