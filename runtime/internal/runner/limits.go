package runner

import (
	"sync"
	"time"

	"github.com/agent-muster/muster/config"
)

// rereadLimitsAfter is how long a run goes by the limits that it has read.
const rereadLimitsAfter = 250 * time.Millisecond

// liveLimits gives the limits as the settings have them now. A person changes the budgets and the
// concurrency because of the runs that are under way.
type liveLimits struct {
	paths config.Paths
	dir   string

	mu     sync.Mutex
	latest config.Limits
	readAt time.Time
}

func newLiveLimits(paths config.Paths, dir string, current config.Limits) *liveLimits {
	return &liveLimits{paths: paths, dir: dir, latest: current, readAt: time.Now()}
}

func (l *liveLimits) get() config.Limits {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.readAt) > rereadLimitsAfter {
		// A file that is half edited leaves the limits as they were.
		if settings, err := config.Load(l.paths, l.dir); err == nil && settings.CheckGuards() == nil {
			l.latest = settings.Limits
		}
		l.readAt = time.Now()
	}
	return l.latest
}
