package runner

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// deltaEvery is the shortest time between two deltas in the log, about a frame of the dashboard.
const deltaEvery = 40 * time.Millisecond

// maxHeldDelta is how many bytes of deltas are gathered at most.
const maxHeldDelta = 1 << 20

// liveLog is a live run's way to its log. It merges deltas, makes "look at the status, then append"
// one step, and wakes those who wait for the status to change.
type liveLog struct {
	site  Site
	owner *artifacts.Owner
	// broken is told when the log cannot be written.
	broken func(error)

	mu      sync.Mutex
	changed chan struct{}

	delta    strings.Builder
	thinking bool
	// stream masks a key that is cut between two deltas, which the store would miss.
	stream plain.SecretStream
	// holding runs while deltas are being gathered.
	holding *time.Timer
}

func newLiveLog(site Site, owner *artifacts.Owner, broken func(error)) *liveLog {
	return &liveLog{site: site, owner: owner, broken: broken, changed: make(chan struct{}), stream: plain.SecretStream{Secrets: site.secrets()}}
}

// record appends events. A delta may wait a moment for others, but never behind a later event.
func (l *liveLog) record(events ...artifacts.Event) error {
	if len(events) == 1 && events[0].Delta != nil {
		return l.recordDelta(*events[0].Delta)
	}
	return l.update(func(artifacts.Status) []artifacts.Event { return events })
}

// update appends the events that decide gives for the current status, with nothing in between.
func (l *liveLog) update(decide func(artifacts.Status) []artifacts.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delta.WriteString(l.stream.End())
	if err := l.flush(); err != nil {
		return err
	}
	return l.append(decide(l.owner.Status()))
}

func (l *liveLog) append(events []artifacts.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := l.site.record(l.owner, events); err != nil {
		err = withCode(artifacts.CodeDisk, err)
		l.broken(err)
		return err
	}
	close(l.changed)
	l.changed = make(chan struct{})
	return nil
}

func (l *liveLog) recordDelta(delta artifacts.Delta) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delta.Thinking != l.thinking {
		l.delta.WriteString(l.stream.End())
	}
	if delta.Thinking != l.thinking || l.delta.Len() > maxHeldDelta {
		if err := l.flush(); err != nil {
			return err
		}
	}
	l.thinking = delta.Thinking
	l.delta.WriteString(l.stream.Next(delta.Text))
	if l.holding != nil {
		return nil
	}
	l.holding = time.AfterFunc(deltaEvery, l.flushLate)
	return l.flush()
}

func (l *liveLog) flushLate() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.delta.Len() == 0 {
		l.holding = nil
		return
	}
	l.holding.Reset(deltaEvery)
	_ = l.flush() // broken is told.
}

func (l *liveLog) flush() error {
	if l.delta.Len() == 0 {
		return nil
	}
	defer l.delta.Reset()
	return l.append([]artifacts.Event{{Delta: &artifacts.Delta{Text: l.delta.String(), Thinking: l.thinking}}})
}

// watch returns the status, and a channel that is closed at its next change.
func (l *liveLog) watch() (artifacts.Status, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.owner.Status(), l.changed
}

func (l *liveLog) status() artifacts.Status {
	status, _ := l.watch()
	return status
}

// history reads the log from its start.
func (l *liveLog) history() iter.Seq2[artifacts.Event, error] {
	return l.site.Store.Events(l.owner.Status().Run.ID)
}

// await returns the first status that is ready.
func (l *liveLog) await(ctx context.Context, ready func(artifacts.Status) bool) (artifacts.Status, error) {
	for {
		status, changed := l.watch()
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

// warningOf returns the notice that tells of an error, if there is one.
func warningOf(err error) []artifacts.Event {
	if err == nil {
		return nil
	}
	return []artifacts.Event{notice(artifacts.NoticeWarning, "%v", err)}
}

func notice(kind artifacts.NoticeKind, format string, args ...any) artifacts.Event {
	return artifacts.Event{Notice: &artifacts.Notice{Kind: kind, Text: fmt.Sprintf(format, args...)}}
}
