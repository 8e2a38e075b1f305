package runs

import (
	"context"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// descendantLag spares a wait the reading of each step of every child. It needs only their requests and stalls.
const descendantLag = 200 * time.Millisecond

// Tracker holds the latest state of some runs. Every wait for runs is a call of its Until. It is for one
// goroutine, and lasts as long as the context that it was made with.
type Tracker struct {
	// Runs has each run as it was last seen, by its id.
	Runs map[string]artifacts.Run
	// Latest is the update that was taken in last.
	Latest Update

	updates <-chan Update
	warn    func(string)
}

// Track returns a tracker that has had its first look. warn, if set, is told of faults in the watching.
// Tracking recovers runs, as WatchAndRecover does, or a wait for one that is due would never end.
func (w Watcher) Track(ctx context.Context, options artifacts.WatchOptions, warn func(string)) (*Tracker, error) {
	t := &Tracker{Runs: map[string]artifacts.Run{}, updates: w.WatchAndRecover(ctx, options), warn: warn}
	first, open := <-t.updates
	if !open {
		return nil, ctx.Err()
	}
	t.take(first)
	return t, nil
}

// TrackTrees tracks some runs, and those of their descendants that are live or need attention.
func (w Watcher) TrackTrees(ctx context.Context, ids []string, warn func(string)) (*Tracker, error) {
	tops := map[string]bool{}
	options := artifacts.WatchOptions{Runs: slices.Clone(ids), Lag: descendantLag, Match: func(run artifacts.Run) bool {
		return tops[run.ID] || tops[run.Parent] || slices.ContainsFunc(run.Ancestors, func(id string) bool { return tops[id] })
	}}
	for _, id := range ids {
		tops[id] = true
		top, err := w.set.Load(id)
		if err != nil {
			continue // The watcher reports it as gone.
		}
		// A watcher finds the live ones by itself, but a parked child may have a request too.
		for _, below := range w.set.Descendants(top.Run) {
			if below.Run.Attention != "" {
				options.Runs = append(options.Runs, below.Run.ID)
			}
		}
	}
	return w.Track(ctx, options, warn)
}

func (t *Tracker) take(update Update) {
	t.Latest = update
	for _, run := range update.Runs {
		t.Runs[run.ID] = run
	}
	for _, id := range update.Gone {
		delete(t.Runs, id)
	}
	if update.Warning != "" && t.warn != nil {
		t.warn(update.Warning)
	}
}

// Until returns once over reports true, or with an error once ctx ends. It asks over at once, after each
// update and at each tick. ctx must end no later than the tracker's own, and ticks may be nil.
func (t *Tracker) Until(ctx context.Context, ticks <-chan time.Time, over func() bool) error {
	for !over() {
		select {
		case update, open := <-t.updates:
			if !open {
				<-ctx.Done()
				return ctx.Err()
			}
			t.take(update)
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Await shows over a run as it is, and again at each change, and returns the run that over accepts.
func (w Watcher) Await(ctx context.Context, id string, warn func(string), over func(artifacts.Run) bool) (artifacts.Run, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tracker, err := w.Track(ctx, artifacts.WatchOptions{Runs: []string{id}, Match: func(run artifacts.Run) bool { return run.ID == id }}, warn)
	if err != nil {
		return artifacts.Run{}, err
	}
	gone := false
	err = tracker.Until(ctx, nil, func() bool {
		gone = slices.Contains(tracker.Latest.Gone, id)
		return gone || slices.ContainsFunc(tracker.Latest.Runs, over)
	})
	if gone {
		err = errDeleted(id)
	}
	return tracker.Runs[id], err
}

func isBelow(run artifacts.Run, id string) bool {
	return run.Parent == id || slices.Contains(run.Ancestors, id)
}
