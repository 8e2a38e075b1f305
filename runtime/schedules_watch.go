package runtime

import (
	"context"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"
)

func (s scheduler) WatchSchedules(ctx context.Context) <-chan struct{} {
	var events <-chan fsnotify.Event
	var faults <-chan error
	var poll <-chan time.Time
	watcher, err := watchFolder(s.book().Dir())
	if err == nil {
		events, faults = watcher.Events, watcher.Errors
	} else {
		poll = time.Tick(time.Minute)
	}
	changed := make(chan struct{}, 1)
	go func() {
		defer close(changed)
		if watcher != nil {
			defer watcher.Close()
		}
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-events:
				if event.Name == s.book().Dir() { // The folder is gone, and its watch with it.
					poll = time.Tick(time.Minute)
				}
			case <-faults: //nolint:errcheck // Events were lost, which counts as a change.
			case <-poll:
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed
}

func watchFolder(dir string) (*fsnotify.Watcher, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := watcher.Add(dir); err != nil {
		_ = watcher.Close() // The first error is the cause.
		return nil, err
	}
	return watcher, nil
}
