package runtime

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// Update is what has happened to the fleet since the last one.
type Update = artifacts.Change

// Watch reports the fleet at once, its older history soon after, and then each change, until ctx ends.
func (f *Fleet) Watch(ctx context.Context) (<-chan Update, error) {
	return f.watch(ctx, artifacts.WatchOptions{History: true}), nil
}

func (f *Fleet) watch(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	// This covers a runner whose keeper died with it, as in a power cut.
	options.Orphaned = func(id string) {
		_ = f.site.Settle(ctx, id, "") // The run is shown as lost whether or not that can be recorded.
	}
	updates := make(chan Update)
	go func() {
		defer close(updates)
		f.relay(ctx, f.watchSources(ctx, options), updates)
	}()
	return updates
}

// dueCheck is how often a run that is to resume by itself is compared with the wall clock.
const dueCheck = 5 * time.Second

// relay passes changes on. Meanwhile it resumes the runs whose usage limit is over, and whose own
// runner is no longer there to do it.
func (f *Fleet) relay(ctx context.Context, changes <-chan Update, updates chan<- Update) {
	sleeping := map[string]artifacts.Run{}
	var check <-chan time.Time
	for {
		var update Update
		news := true
		select {
		case change, open := <-changes:
			if update = change; !open {
				return
			}
			for _, run := range update.Runs {
				if delete(sleeping, run.ID); !run.ResumeAt.IsZero() {
					sleeping[run.ID] = run
				}
			}
		case <-check:
			check, news = nil, false
		}
		for id, run := range sleeping {
			if !isDue(run) {
				continue
			}
			delete(sleeping, id)
			if err := f.resumeIfDue(ctx, id); err != nil {
				update.Warning, news = err.Error(), true
			}
		}
		if check == nil && len(sleeping) > 0 {
			check = time.After(dueCheck)
		}
		if !news {
			continue
		}
		select {
		case updates <- update:
		case <-ctx.Done():
		}
	}
}

func passWarning(update Update, warn func(string)) {
	if update.Warning != "" && warn != nil {
		warn(update.Warning)
	}
}

// changesOf yields a run as it is, and again at each change. It ends only with an error.
func (f *Fleet) changesOf(ctx context.Context, id string, warn func(string)) iter.Seq2[artifacts.Run, error] {
	return func(yield func(artifacts.Run, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for update := range f.watch(ctx, artifacts.WatchOptions{Runs: []string{id}, Match: func(run artifacts.Run) bool { return run.ID == id }}) {
			if passWarning(update, warn); slices.Contains(update.Gone, id) {
				yield(artifacts.Run{}, errDeleted(id))
				return
			}
			for _, run := range update.Runs {
				if !yield(run, nil) {
					return
				}
			}
		}
		yield(artifacts.Run{}, ctx.Err())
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
func (f *Fleet) Follow(ctx context.Context, ref string, spec FollowSpec) iter.Seq2[artifacts.Event, error] {
	return func(yield func(artifacts.Event, error) bool) {
		id, err := f.resolve(ref)
		if err != nil {
			yield(artifacts.Event{}, err)
			return
		}
		var offset int64
		for run, err := range f.changesOf(ctx, id, spec.Warn) {
			for page := (artifacts.Page{More: true}); err == nil && page.More; offset = page.End {
				page, err = f.EventsAfter(id, offset)
				for _, event := range page.Events {
					if !yield(event, nil) {
						return
					}
				}
			}
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, artifacts.ErrNoRun) { // A directory that is being deleted may lose its log first.
				err = errDeleted(id)
			}
			if err != nil {
				yield(artifacts.Event{}, err)
			}
			if err != nil || run.AtRest() {
				return
			}
		}
	}
}
