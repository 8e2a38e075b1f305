package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// Update is what has happened to the fleet since the last one.
type Update = artifacts.Change

// Watcher follows runs as they change, and waits for them.
type Watcher struct{ set *Set }

// Watcher returns the ways to follow the runs.
func (s *Set) Watcher() Watcher { return Watcher{s} }

// Watch reports the runs that the options take, at once and then as they change, until ctx ends. It only reads.
func (w Watcher) Watch(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	named := map[string][]string{}
	for _, id := range options.Runs {
		status, _ := w.set.Load(id) // The local source reports a run that none has as gone.
		name := w.set.sourceOf(status.Run).Name()
		named[name] = append(named[name], id)
	}
	var feeds []<-chan Update
	for i, source := range w.set.sources {
		options.Runs = named[source.Name()]
		isWanted := i == 0 || options.History || len(options.Runs) > 0
		if source == Source(w.set.grid) {
			isWanted = w.set.grid.grid.Exists()
		}
		if isWanted {
			feeds = append(feeds, source.Watch(ctx, options))
		}
	}
	return merge(ctx, feeds)
}

// merge joins the updates of several sources. The first is the whole fleet, so it waits for every source.
func merge(ctx context.Context, feeds []<-chan Update) <-chan Update {
	if len(feeds) == 1 {
		return feeds[0]
	}
	merged := make(chan Update)
	go func() {
		defer close(merged)
		first := <-feeds[0]
		for _, feed := range feeds[1:] {
			update := <-feed
			first.Runs = append(first.Runs, update.Runs...)
			first.Gone = append(first.Gone, update.Gone...)
			first.Warning = cmp.Or(first.Warning, update.Warning)
		}
		pass(ctx, merged, first)
		var all sync.WaitGroup
		for _, feed := range feeds {
			all.Go(func() {
				for update := range feed {
					pass(ctx, merged, update)
				}
			})
		}
		all.Wait()
	}()
	return merged
}

// pass sends an update, unless ctx ends first. One that was read after the end may be incomplete, and is dropped.
func pass(ctx context.Context, to chan<- Update, update Update) {
	if ctx.Err() != nil {
		return
	}
	select {
	case to <- update:
	case <-ctx.Done():
	}
}

// WatchAndRecover is Watch, and also does what a dead runner has left undone, as after a power cut: it
// records the run as lost, or resumes it once its usage limit is over.
func (w Watcher) WatchAndRecover(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	options.Orphaned = func(id string) {
		_ = w.set.site.Settle(ctx, id, "") // The run is shown as lost whether or not that can be recorded.
	}
	updates := make(chan Update)
	go func() {
		defer close(updates)
		w.relayAndResume(ctx, w.Watch(ctx, options), updates)
	}()
	return updates
}

// dueCheck is how often a run that is to resume by itself is compared with the wall clock.
const dueCheck = 5 * time.Second

// relayAndResume passes changes on, with their marks. Meanwhile it resumes the runs whose usage limit is over, and whose own
// runner is no longer there to do it.
func (w Watcher) relayAndResume(ctx context.Context, changes <-chan Update, updates chan<- Update) {
	sleeping := map[string]artifacts.Run{}
	var check <-chan time.Time
	for {
		var update Update
		news := true
		select {
		case change, open := <-changes:
			if !open {
				return
			}
			update = change
			w.set.site.Marks.Read().OverAll(update.Runs)
			for _, run := range update.Runs {
				delete(sleeping, run.ID)
				if !run.ResumeAt.IsZero() && run.Remote == nil {
					sleeping[run.ID] = run
				}
			}
		case <-check:
			check, news = nil, false
		}
		for id, run := range sleeping {
			if !IsDue(run) {
				continue
			}
			delete(sleeping, id)
			if err := w.set.local.resumeIfDue(ctx, id); err != nil {
				update.Warning, news = err.Error(), true
			}
		}
		if check == nil && len(sleeping) > 0 {
			check = time.After(dueCheck)
		}
		if news {
			pass(ctx, updates, update)
		}
	}
}

func errDeleted(id string) error {
	return fmt.Errorf("%w: the directory of %s was deleted", artifacts.ErrNoRun, id)
}

// FollowSpec says how to follow a run.
type FollowSpec struct {
	// Warn is as that of a WaitSpec.
	Warn func(string)
}

// Follow yields a run's events from the first, and then as they come, until the run is at rest.
func (w Watcher) Follow(ctx context.Context, ref string, spec FollowSpec) iter.Seq2[artifacts.Event, error] {
	return func(yield func(artifacts.Event, error) bool) {
		id, err := w.set.Resolve(ref)
		if err != nil {
			yield(artifacts.Event{}, err)
			return
		}
		var offset int64
		var readErr error
		_, err = w.Await(ctx, id, spec.Warn, func(run artifacts.Run) bool {
			for page := (artifacts.Page{More: true}); readErr == nil && page.More; offset = page.End {
				page, readErr = w.set.EventsAfter(id, offset)
				for _, event := range page.Events {
					if !yield(event, nil) {
						readErr = nil // Nobody is left to tell.
						return true
					}
				}
			}
			return readErr != nil || run.AtRest()
		})
		err = cmp.Or(err, readErr)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, artifacts.ErrNoRun) { // A directory that is being deleted may lose its log first.
			err = errDeleted(id)
		}
		if err != nil {
			yield(artifacts.Event{}, err)
		}
	}
}
