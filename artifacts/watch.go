package artifacts

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// sweepEvery paces the look at live runs that covers lost events and dead runners.
	sweepEvery = 5 * time.Second
	// pollEvery replaces it where file events cannot be had.
	pollEvery = 200 * time.Millisecond
	// deletionTakes is how long a live run's directory may lack its log before it counts as damaged.
	deletionTakes = time.Second
	// mergeFor is how long a burst of events is gathered, after its first was passed on.
	mergeFor = 15 * time.Millisecond
	// firstHistory is how many runs at rest come with the first change, to fill a screen.
	firstHistory = 100
	historyBatch = 1000
)

// Change is what has happened to the fleet since the last Change.
type Change struct {
	// Runs are new or changed.
	Runs []Run
	// Gone holds the ids of runs that were deleted.
	Gone []string
	// Warning tells of a fault in the watching itself.
	Warning string
}

// WatchOptions chooses what a watcher reports.
type WatchOptions struct {
	// History reports the runs at rest too: the latest at once, and the others soon after.
	History bool
	// Runs are reported at once, whatever their state.
	Runs []string
	// Match, if set, limits the watcher to the runs that it accepts.
	Match func(Run) bool
	// Orphaned, if set, is told of each run that is found to have lost its runner, before or just after its end.
	Orphaned func(id string)
	// Lag, if set, is how late a change may be reported of a run that is not among Runs. What was put off
	// comes at once with the end of one of Runs.
	Lag time.Duration

	// newEvents stands in for fsnotify in tests, which must not use up the machine's watches.
	newEvents func() (*fsnotify.Watcher, error)
	// after stands in for time.After, so that a test can count the sweeps.
	after func(time.Duration) <-chan time.Time
}

// Watch reports the live runs at once, and then each change, until ctx ends. Changes that the
// receiver is not ready for are merged.
func (s *Store) Watch(ctx context.Context, options WatchOptions) <-chan Change {
	if options.newEvents == nil {
		options.newEvents = fsnotify.NewWatcher
	}
	if options.after == nil {
		options.after = time.After
	}
	w := &watcher{
		store: s, options: options, named: map[string]bool{},
		live: map[string]Status{}, known: map[string]bool{}, unreadableSince: map[string]time.Time{},
		dirty: map[string]bool{}, putOff: map[string]bool{},
		index: indexTail{path: indexPath(s.root)}, news: news{runs: map[string]Run{}},
	}
	for _, id := range options.Runs {
		w.named[id] = true
	}
	changes := make(chan Change)
	go func() {
		defer close(changes)
		w.run(ctx, changes)
	}()
	return changes
}

// watcher is the state of one Watch. Its loop is here, and what it does on news of a run is in watch_runs.go.
type watcher struct {
	store   *Store
	options WatchOptions
	// named holds the Runs of the options.
	named   map[string]bool
	events  *fsnotify.Watcher
	polling bool

	// live holds the runs whose logs are followed, and known every run that was looked at.
	live  map[string]Status
	known map[string]bool
	// unreadableSince holds when each live run became unreadable. That also happens while a run is being deleted.
	unreadableSince map[string]time.Time
	// recheck is set while one of them may still turn out to be deleted. It is read again before it is reported.
	recheck bool
	// dirty holds the live runs whose logs have grown.
	dirty map[string]bool
	// putOff holds the runs whose news waits for the end of the Lag.
	putOff map[string]bool

	index indexTail
	news  news
}

func (w *watcher) run(ctx context.Context, changes chan<- Change) {
	var events <-chan fsnotify.Event
	var faults <-chan error
	w.start()
	if w.events != nil {
		defer w.events.Close()
		events, faults = w.events.Events, w.events.Errors
	}
	if !w.news.send(ctx, changes) || w.options.History && !w.sendHistory(ctx, changes) {
		return
	}

	var sweep, merging, lagging <-chan time.Time
	for {
		if merging == nil && (w.index.dirty || len(w.dirty) > 0) {
			w.readDirty()
			merging = time.After(mergeFor)
		}
		if lagging == nil && len(w.putOff) > 0 {
			lagging = time.After(w.options.Lag)
		}
		// The timer is set anew each time, so a pause of the process is followed by one sweep.
		if sweep == nil && w.polling || w.recheck {
			sweep, w.recheck = w.options.after(pollEvery), false
		} else if sweep == nil && len(w.live)+len(w.unreadableSince) > 0 {
			sweep = w.options.after(sweepEvery)
		}
		var ready chan<- Change
		change := w.news.change()
		if len(change.Runs) > 0 || len(change.Gone) > 0 || change.Warning != "" {
			ready = changes
		}
		select {
		case <-ctx.Done():
			return
		case ready <- change:
			w.news.clear()
		case event := <-events:
			w.note(event)
		case <-faults: //nolint:errcheck // Events were lost, and a sweep makes up for them.
			w.sweep()
		case <-sweep:
			sweep = nil
			w.sweep()
		case <-merging:
			merging = nil
		case <-lagging:
			lagging = nil
			w.readPutOff()
		}
	}
}

// start sets the watches before it reads, so that nothing falls between the two.
func (w *watcher) start() {
	err := w.store.prepare()
	if err == nil {
		w.events, err = w.options.newEvents()
	}
	if err == nil {
		err = w.events.Add(w.store.root)
	}
	if err != nil {
		w.poll(err)
	}
	w.index.skipToEnd()
	live, _ := w.store.LiveIDs() // The sweep tries again.
	for _, id := range slices.Concat(w.options.Runs, live) {
		if !w.known[id] {
			w.load(id)
		}
	}
	// A power cut just after a run's end can leave its live marker in place, and the index out of date.
	for _, id := range live {
		if run, ok := w.news.runs[id]; ok && !run.State.Live() && w.options.Orphaned != nil {
			w.options.Orphaned(id)
		}
	}
	if !w.options.History {
		return
	}
	count := 0
	for run := range w.store.indexed(func(id string, _ []byte) bool { return !w.known[id] && w.store.Has(id) }) {
		w.addHistory(run)
		if count++; count == firstHistory {
			break
		}
	}
}

// poll turns to polling for good, and says why once.
func (w *watcher) poll(cause error) {
	if !w.polling {
		w.polling = true
		w.news.warning = fmt.Sprintf("file events are not available (%v), so muster polls; on Linux, raise fs.inotify.max_user_instances and max_user_watches", cause)
	}
}

func (w *watcher) sendHistory(ctx context.Context, changes chan<- Change) bool {
	ok := true
	err := w.store.eachRun(func(run Run) bool {
		if !w.known[run.ID] {
			w.addHistory(run)
		}
		if len(w.news.runs) >= historyBatch {
			ok = w.news.send(ctx, changes)
		}
		return ok
	})
	if err != nil {
		w.news.warning = err.Error()
	}
	return ok
}

func (w *watcher) addHistory(run Run) {
	// A run in brief has no requests.
	if !run.AtRest() || run.Attention != "" {
		w.load(run.ID)
		return
	}
	w.known[run.ID] = true
	if w.matches(run) {
		w.news.runs[run.ID] = run
	}
}

func (w *watcher) matches(run Run) bool { return w.options.Match == nil || w.options.Match(run) }

// news gathers what the receiver has not been sent yet.
type news struct {
	runs    map[string]Run
	gone    []string
	warning string
}

func (n *news) change() Change {
	return Change{Runs: slices.SortedFunc(maps.Values(n.runs), CompareAge), Gone: n.gone, Warning: n.warning}
}

func (n *news) clear() { *n = news{runs: map[string]Run{}} }

// send waits for the receiver, and reports false if ctx ends first.
func (n *news) send(ctx context.Context, changes chan<- Change) bool {
	select {
	case changes <- n.change():
		n.clear()
		return true
	case <-ctx.Done():
		return false
	}
}
