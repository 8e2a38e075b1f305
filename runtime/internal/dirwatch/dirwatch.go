// Package dirwatch tells when the files in a folder should be read again.
package dirwatch

import (
	"context"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Changes makes the folder, and signals whenever its files may have changed. Where the system has no watch to
// spare, it signals every pollEvery. The channel is closed when ctx ends.
func Changes(ctx context.Context, dir string, pollEvery time.Duration) <-chan struct{} {
	var events <-chan fsnotify.Event
	var faults <-chan error
	var poll <-chan time.Time
	watcher, err := watchFolder(dir)
	if err == nil {
		events, faults = watcher.Events, watcher.Errors
	} else {
		poll = time.Tick(pollEvery)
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
				if event.Name == dir { // The folder is gone, and its watch with it.
					poll = time.Tick(pollEvery)
				}
			case <-faults: //nolint:errcheck // Events were lost, which counts as a change.
			case <-poll:
			}
			wait.Wake(changed)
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
