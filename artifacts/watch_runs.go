package artifacts

import (
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

func (w *watcher) note(event fsnotify.Event) {
	switch filepath.Base(event.Name) {
	case indexFile:
		w.index.dirty = true
	case logFile:
		id := filepath.Base(filepath.Dir(event.Name))
		if !w.putsOff(id) {
			w.dirty[id] = true
		}
	}
}

// putsOff notes that a run has news, and reports true, if that can wait.
func (w *watcher) putsOff(id string) bool {
	canWait := w.options.Lag > 0 && !w.named[id]
	if canWait {
		w.putOff[id] = true
	}
	return canWait
}

func (w *watcher) readPutOff() {
	for id := range w.putOff {
		if status, ok := w.live[id]; ok {
			w.follow(status)
		} else {
			w.load(id)
		}
	}
	clear(w.putOff)
}

func (w *watcher) readDirty() {
	if w.index.dirty {
		w.readIndex()
	}
	for id := range w.dirty {
		if status, ok := w.live[id]; ok {
			w.follow(status)
		}
	}
	clear(w.dirty)
	w.catchUpAtAnEnd()
}

// catchUpAtAnEnd lets no news wait once a named run is at rest, since that may be the last that the receiver takes.
func (w *watcher) catchUpAtAnEnd() {
	for id, run := range w.news.runs {
		if w.named[id] && !run.State.Live() {
			w.readPutOff()
			return
		}
	}
}

// follow reads a live run's log on from where it left off.
func (w *watcher) follow(status Status) {
	id, offset := status.Run.ID, status.Offset
	if err := w.store.reader(id).readOn(&status); err != nil || status.Format > newestFormat || status.Run.ID != id {
		w.load(id)
	} else if status.Offset != offset {
		w.update(status)
	}
}

// readIndex reads again each run that has a new line in the index.
func (w *watcher) readIndex() {
	touched, replaced := w.index.readOn()
	if replaced {
		w.dropDeleted()
	}
	for id := range touched {
		_, isFollowed := w.live[id]
		switch {
		case w.putsOff(id):
		case isFollowed:
			w.dirty[id] = true
		default:
			w.load(id)
		}
	}
}

func (w *watcher) dropDeleted() {
	for id := range w.known {
		if !w.store.Has(id) {
			w.drop(id)
		}
	}
}

// sweep looks for what no file event tells of: a dead runner, or a change whose event was lost.
func (w *watcher) sweep() {
	for id := range w.unreadableSince {
		if !w.store.Has(id) {
			w.drop(id)
		}
	}
	for id, status := range w.live {
		if info, err := os.Stat(filepath.Join(w.store.Dir(id), logFile)); err != nil || info.Size() != status.Offset {
			w.dirty[id] = true
		}
		if !w.store.reader(id).alive() {
			w.load(id)
		}
	}
	if w.index.hasChanged() {
		w.index.dirty = true
	}
	live, _ := w.store.LiveIDs() // The next sweep tries again.
	for _, id := range live {
		if !w.known[id] {
			w.load(id)
		}
	}
	w.catchUpAtAnEnd()
}

// load reads a run afresh, and follows it from then on if it is live.
func (w *watcher) load(id string) {
	status, err := w.store.Load(id)
	if err != nil {
		w.drop(id)
		return
	}
	w.known[id] = true
	if !w.matches(status.Run) {
		return
	}
	if _, followed := w.live[id]; followed && status.Run.State == Unreadable {
		if w.unreadableSince[id].IsZero() {
			w.unreadableSince[id] = time.Now()
		}
		if time.Since(w.unreadableSince[id]) < deletionTakes {
			w.recheck = true
			return
		}
	}
	if status.Orphaned && w.options.Orphaned != nil {
		w.options.Orphaned(id)
	}
	if _, ok := w.live[id]; !ok && status.Run.State.Live() {
		if w.events != nil {
			if err := w.events.Add(w.store.Dir(id)); err != nil && w.store.Has(id) {
				w.poll(err)
			}
		}
		w.dirty[id] = true // The log may have grown before the watch was set.
	}
	w.update(status)
}

func (w *watcher) update(status Status) {
	id := status.Run.ID
	w.news.runs[id] = status.Run
	if status.Run.State.Live() {
		w.live[id] = status
	} else {
		w.unfollow(id)
	}
}

func (w *watcher) unfollow(id string) {
	if _, ok := w.live[id]; ok && w.events != nil {
		_ = w.events.Remove(w.store.Dir(id)) // The watch of a deleted directory is gone already.
	}
	delete(w.live, id)
}

func (w *watcher) drop(id string) {
	if w.known[id] || w.named[id] {
		w.news.gone = append(w.news.gone, id)
	}
	w.unfollow(id)
	delete(w.known, id)
	delete(w.unreadableSince, id)
	delete(w.news.runs, id)
}
