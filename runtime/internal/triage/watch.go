package triage

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/dirwatch"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// pollEvery is how often the marks are looked at where file events cannot be had.
const pollEvery = time.Second

// Watch reports the fleet with its history, and then each change, be it to a run or to its marks, until ctx ends.
func (d *Desk) Watch(ctx context.Context) <-chan runs.Update {
	marked := dirwatch.Changes(ctx, d.site.Marks.Dir(), pollEvery)
	known := d.site.Marks.Read()
	changes := d.runs.Watcher().WatchAndRecover(ctx, artifacts.WatchOptions{History: true})
	updates := make(chan runs.Update)
	go func() {
		defer close(updates)
		// The first update is the whole fleet, so none about marks may come before it.
		update, open := <-changes
		for news := true; open; {
			if news {
				// The marks may have changed while the update waited to be taken.
				d.site.Marks.Read().OverAll(update.Runs)
				select {
				case updates <- update:
				case <-ctx.Done():
					return
				}
			}
			select {
			case update, open = <-changes:
				news = true
			case _, open = <-marked:
				now := d.site.Marks.Read()
				update, known = d.reload(now.ChangedSince(known)), now
				news = len(update.Runs) > 0
			}
		}
	}()
	return updates
}

func (d *Desk) reload(ids []string) (update runs.Update) {
	for _, id := range ids {
		if status, err := d.runs.Load(id); err == nil {
			update.Runs = append(update.Runs, status.Run)
		}
	}
	return update
}
