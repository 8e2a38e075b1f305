package pisubagents

import (
	"context"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/agent-muster/muster/artifacts"
)

const (
	// sweepEvery paces the look that covers a new root, dead runners, session files and lost events.
	sweepEvery = time.Second
	// restEvery paces the look at the runs at rest, which a pi changes only seldom.
	restEvery = 15 * time.Second
	// mergeFor is how long a burst of events is gathered, after its first was passed on.
	mergeFor = 40 * time.Millisecond
)

// Watch reports every run at once, and then each change, until ctx ends. Runs that came to rest long
// ago are Brief. Changes that the receiver is not ready for are merged.
func (s *Source) Watch(ctx context.Context) <-chan artifacts.Change {
	w := &watcher{
		catalog: newCatalog(s.root), watched: map[string]bool{},
		known: map[string]artifacts.Run{}, changed: map[string]artifacts.Run{}, gone: map[string]bool{},
	}
	changes := make(chan artifacts.Change)
	go func() {
		defer close(changes)
		w.run(ctx, changes)
	}()
	return changes
}

type watcher struct {
	catalog *catalog
	// events is nil until there is a root. Without it, the sweep still finds every change.
	events  *fsnotify.Watcher
	watched map[string]bool
	// restRead is when the runs at rest were last read.
	restRead time.Time

	known map[string]artifacts.Run
	fault string

	changed map[string]artifacts.Run
	gone    map[string]bool
	warning string
}

func (w *watcher) run(ctx context.Context, changes chan<- artifacts.Change) {
	defer func() {
		if w.events != nil {
			_ = w.events.Close() // Nothing is lost with it.
		}
	}()
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	var merging <-chan time.Time
	for first, dirty := true, true; ; {
		if dirty && merging == nil {
			// What happened before a new watch was set has no event, so that calls for another look.
			dirty = w.look()
			if w.events != nil {
				merging = time.After(mergeFor)
			}
		}
		var ready chan<- artifacts.Change
		if first || len(w.changed) > 0 || len(w.gone) > 0 || w.warning != "" {
			ready = changes
		}
		var events <-chan fsnotify.Event
		var faults <-chan error
		if w.events != nil {
			events, faults = w.events.Events, w.events.Errors
		}
		select {
		case <-ctx.Done():
			return
		case ready <- w.pending():
			clear(w.changed)
			clear(w.gone)
			first, w.warning = false, ""
		case event := <-events:
			dirty = true
			if event.Has(fsnotify.Remove | fsnotify.Rename) {
				delete(w.watched, event.Name) // A watch ends with its folder.
			}
		case <-faults: //nolint:errcheck // Events were lost, and any look reads all that is live.
			dirty = true
		case <-sweep.C:
			dirty = true
		case <-merging:
			merging = nil
		}
	}
}

func (w *watcher) pending() artifacts.Change {
	return artifacts.Change{
		Runs: slices.SortedFunc(maps.Values(w.changed), artifacts.CompareAge), Gone: slices.Sorted(maps.Keys(w.gone)), Warning: w.warning,
	}
}

// look reads what may have changed, and reports whether it has set a new watch.
func (w *watcher) look() bool {
	all := time.Since(w.restRead) > restEvery
	if all {
		w.restRead = time.Now()
	}
	wasLive := map[*folder]bool{}
	for _, folder := range w.catalog.folders {
		if folder.unsettled() {
			wasLive[folder] = true
		}
	}
	fault := ""
	if err := w.catalog.scan(func(*folder) bool { return all }); err != nil {
		fault = err.Error()
	}
	if fault != w.fault {
		w.fault, w.warning = fault, fault
	}

	listed := make(map[string]bool, len(w.catalog.entries))
	for _, e := range w.catalog.entries {
		listed[e.id] = true
		old, known := w.known[e.id]
		if known && !all && !old.State.Live() && !wasLive[e.folder] && !e.folder.unsettled() {
			continue
		}
		if run := w.catalog.briefView(e); !reflect.DeepEqual(run, old) {
			w.known[e.id], w.changed[e.id] = run, run
			delete(w.gone, e.id)
		}
	}
	for id := range w.known {
		if !listed[id] {
			delete(w.known, id)
			delete(w.changed, id)
			w.gone[id] = true
		}
	}
	return w.setWatches()
}

// setWatches watches the folders in which a live run writes, and the markers of new runs. It leaves
// out the folder of all the runs, since macOS would spend a descriptor on each.
func (w *watcher) setWatches() (added bool) {
	c := w.catalog
	if w.events == nil && c.found {
		w.events, _ = fsnotify.NewWatcher() // The sweep covers for it, and tries again.
	}
	if w.events == nil {
		return false
	}
	wanted := map[string]bool{filepath.Join(c.root, runsDir, activeDir): c.found}
	for _, folder := range c.folders {
		if folder.unsettled() {
			wanted[folder.dir] = true
		}
	}
	for _, channel := range c.channels {
		wanted[filepath.Join(channel, requestsDir)] = true
	}
	for dir := range w.watched {
		if !wanted[dir] {
			_ = w.events.Remove(dir) // The watch of a deleted folder is gone already.
			delete(w.watched, dir)
		}
	}
	for dir, want := range wanted {
		if want && !w.watched[dir] && w.events.Add(dir) == nil {
			w.watched[dir], added = true, true
		}
	}
	return added
}
