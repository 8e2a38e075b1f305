package pisubagents_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// watch returns a function that takes changes until one is accepted.
func (f *fixture) watch() (await func(what string, accept func(artifacts.Change) bool)) {
	ctx, cancel := context.WithCancel(context.Background())
	changes := f.Watch(ctx)
	f.Cleanup(func() {
		cancel()
		for open := true; open; {
			_, open = <-changes
		}
	})
	return func(what string, accept func(artifacts.Change) bool) {
		f.Helper()
		for deadline := time.After(patience); ; {
			select {
			case change := <-changes:
				if accept(change) {
					return
				}
			case <-deadline:
				f.Fatalf("waited in vain for %s", what)
			}
		}
	}
}

func one(match func(artifacts.Run) bool) func(artifacts.Change) bool {
	return func(change artifacts.Change) bool { return len(change.Runs) == 1 && match(change.Runs[0]) }
}

func TestWatchNoticesALateRootAndARunThatIsPruned(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	await := f.watch()
	await("the first change", func(change artifacts.Change) bool { return len(change.Runs) == 0 && change.Warning == "" })
	f.unpack("stopped")
	await("the run", one(func(run artifacts.Run) bool { return run.State == artifacts.Stopped }))
	id := f.first()
	f.ok(os.RemoveAll(f.root))
	await("its end", func(change artifacts.Change) bool { return len(change.Gone) == 1 && change.Gone[0] == id })
}

func TestWatchFollowsALiveRunAndReportsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	f, id, kill := live(t)
	f.unpack("workflow")
	await := f.watch()
	await("the first change", func(change artifacts.Change) bool {
		if len(change.Runs) != 5 {
			t.Fatalf("the first change has %d runs, want all 5", len(change.Runs))
		}
		return true
	})
	request := f.load(id).Requests[0]
	f.answer(id, request, "SQLite")
	f.ok(os.Remove(f.glob("*/*/requests/*.json")[0]))
	await("the request to close", one(func(run artifacts.Run) bool { return run.Attention == "" }))
	f.log(id, says("Going on."))
	await("the usage", one(func(run artifacts.Run) bool { return run.Usage.Input == 2010 && run.Seq == f.load(id).Seq }))
	kill()
	await("the loss", one(func(run artifacts.Run) bool { return run.State == artifacts.Lost }))
}

func TestWatchWarnsOfAnUntrustedRoot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "stopped")
	f.ok(os.Chmod(f.root, 0o777))
	await := f.watch()
	await("the warning", func(change artifacts.Change) bool {
		return len(change.Runs) == 0 && strings.Contains(change.Warning, f.root)
	})
	f.ok(os.Chmod(f.root, 0o700))
	await("the run", func(change artifacts.Change) bool { return len(change.Runs) == 1 && change.Warning == "" })
}
