package runs

import (
	"context"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/dirwatch"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

const (
	// firstRows is how many runs of a grid come with the first update, to fill a screen, and laterRows with each that follows.
	firstRows, laterRows = 100, 1000
	// rosterPoll stands in for file events where there are none, and linkCheck paces the look for a link that has died.
	rosterPoll = 200 * time.Millisecond
	linkCheck  = 3 * time.Second
	// rowsMergeFor is how long a burst of changes is gathered, after its first was passed on.
	rowsMergeFor = 15 * time.Millisecond
)

// Watch never waits for the hub: it reports the roster as it stands, and then what the link adds.
func (g *gridSource) Watch(ctx context.Context, options artifacts.WatchOptions) <-chan Update {
	updates := make(chan Update)
	go func() {
		defer close(updates)
		watch := gridWatch{source: g, roster: g.grid.Roster(), options: options, told: map[string]bool{}}
		watch.run(ctx, updates)
	}()
	return updates
}

type gridWatch struct {
	source  *gridSource
	roster  *gridfile.Roster
	options artifacts.WatchOptions
	// told has the runs that were reported.
	told map[string]bool
}

func (w gridWatch) run(ctx context.Context, updates chan<- Update) {
	grid := w.source.grid
	changed := dirwatch.Changes(ctx, grid.Path(), rosterPoll)
	release, err := grid.KeepLink()
	defer release()

	ids := slices.Concat(w.options.Runs, w.roster.ReadOn())
	count := len(ids)
	if w.options.History {
		count = min(count, firstRows)
	}
	first := w.update(ids[:count], true)
	if err != nil {
		first.Warning = err.Error()
	}
	pass(ctx, updates, first)
	for batch := range slices.Chunk(ids[count:], laterRows) {
		pass(ctx, updates, w.update(batch, true))
	}
	check := time.NewTicker(linkCheck)
	defer check.Stop()
	for {
		select {
		case <-check.C:
			_, _ = grid.Wake() // The first update has told of a link that cannot start.
		case _, open := <-changed:
			if !open {
				return
			}
		}
		if update := w.update(w.roster.ReadOn(), false); len(update.Runs)+len(update.Gone) > 0 {
			pass(ctx, updates, update)
			time.Sleep(rowsMergeFor)
		}
	}
}

// update leaves out of the first look the runs at rest that nobody has asked for.
func (w gridWatch) update(ids []string, isFirst bool) (update Update) {
	store := w.source.site.Store
	for _, id := range ids {
		if isFirst && w.told[id] {
			continue
		}
		isNamed := slices.Contains(w.options.Runs, id)
		run, ok := w.roster.Run(id)
		isWanted := isNamed || !isFirst || w.options.History || !run.AtRest()
		if ok && (!isWanted || w.options.Match != nil && !w.options.Match(run)) {
			continue
		}
		// The mirror has the whole run. One that has come home is the local source's to report.
		if status, err := store.Load(id); err == nil {
			run, ok = status.Run, true
		}
		if ok {
			w.told[id], update.Runs = true, append(update.Runs, run)
		} else if w.told[id] || isNamed {
			update.Gone = append(update.Gone, id)
		}
	}
	slices.SortFunc(update.Runs, artifacts.CompareAge)
	return update
}
