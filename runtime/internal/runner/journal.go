package runner

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// deltaEvery is the shortest time between two deltas in the log, about a frame of the dashboard.
const deltaEvery = 40 * time.Millisecond

// journal is a live run's way to its log. It merges deltas, makes "look at the status, then append"
// one step, and wakes those who wait for the status to change.
type journal struct {
	site  Site
	owner *artifacts.Owner
	// broken is told when the log cannot be written.
	broken func(error)

	mu      sync.Mutex
	changed chan struct{}

	delta    strings.Builder
	thinking bool
	// holding runs while deltas are being gathered.
	holding *time.Timer
}

func newJournal(site Site, owner *artifacts.Owner, broken func(error)) *journal {
	return &journal{site: site, owner: owner, broken: broken, changed: make(chan struct{})}
}

// record appends events. A delta may wait a moment for others, but never behind a later event.
func (j *journal) record(events ...artifacts.Event) error {
	if len(events) == 1 && events[0].Delta != nil {
		return j.recordDelta(*events[0].Delta)
	}
	return j.update(func(artifacts.Status) []artifacts.Event { return events })
}

// update appends the events that decide gives for the current status, with nothing in between.
func (j *journal) update(decide func(artifacts.Status) []artifacts.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.flush(); err != nil {
		return err
	}
	return j.append(decide(j.owner.Status()))
}

func (j *journal) append(events []artifacts.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := j.site.record(j.owner, events); err != nil {
		err = fmt.Errorf("%w%w", &artifacts.Error{Code: artifacts.CodeDisk}, err)
		j.broken(err)
		return err
	}
	close(j.changed)
	j.changed = make(chan struct{})
	return nil
}

func (j *journal) recordDelta(delta artifacts.Delta) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if delta.Thinking != j.thinking || j.delta.Len() > 1<<20 {
		if err := j.flush(); err != nil {
			return err
		}
	}
	j.thinking = delta.Thinking
	j.delta.WriteString(delta.Text)
	if j.holding != nil {
		return nil
	}
	j.holding = time.AfterFunc(deltaEvery, j.flushLate)
	return j.flush()
}

func (j *journal) flushLate() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.delta.Len() == 0 {
		j.holding = nil
		return
	}
	j.holding.Reset(deltaEvery)
	_ = j.flush() // broken is told.
}

func (j *journal) flush() error {
	if j.delta.Len() == 0 {
		return nil
	}
	defer j.delta.Reset()
	return j.append([]artifacts.Event{{Delta: &artifacts.Delta{Text: j.delta.String(), Thinking: j.thinking}}})
}

// watch returns the status, and a channel that is closed at its next change.
func (j *journal) watch() (artifacts.Status, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.owner.Status(), j.changed
}

func (j *journal) status() artifacts.Status {
	status, _ := j.watch()
	return status
}

// await returns the first status that is ready.
func (j *journal) await(ctx context.Context, ready func(artifacts.Status) bool) (artifacts.Status, error) {
	for {
		status, changed := j.watch()
		if ready(status) {
			return status, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}

func notice(kind artifacts.NoticeKind, format string, args ...any) artifacts.Event {
	return artifacts.Event{Notice: &artifacts.Notice{Kind: kind, Text: fmt.Sprintf(format, args...)}}
}
