package artifacts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// watching starts a watcher, and returns a function that waits for a change.
func watching(t *testing.T, store *Store, options WatchOptions) func(what string, wanted func(Change) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	changes := store.Watch(ctx, options)
	t.Cleanup(func() {
		cancel()
		for range changes { // The watcher has ended when this does.
		}
	})
	return func(what string, wanted func(Change) bool) {
		t.Helper()
		for change := range changes {
			if wanted(change) {
				return
			}
		}
		t.Fatalf("the watcher never told of %s", what)
	}
}

func has(wanted func(Run) bool) func(Change) bool {
	return func(change Change) bool { return slices.ContainsFunc(change.Runs, wanted) }
}

func TestWatcherFollowsARunFromItsLastOffset(t *testing.T) {
	store := NewStore(t.TempDir())
	see := watching(t, store, WatchOptions{})
	see("the empty fleet", func(Change) bool { return true })
	owner := create(t, store, "a1", to(Running), spent(1))
	see("the new run", has(func(run Run) bool { return run.Usage.Input == 1 }))

	// A watcher that read the log again would see this change to what it has read already.
	rewriteInPlace(t, store.Dir("a1")+"/events.jsonl", `"input":1`, `"input":9`)
	check(t, owner.Append(spent(2)))
	see("the next event", has(func(run Run) bool { return run.Usage.Input == 3 }))

	owner.HandOver() // With no runner to inherit the lock, this is a crash.
	see("the loss", has(func(run Run) bool { return run.State == Lost }))
}

func TestWatcherWithALagTellsOfOtherRunsLateButBeforeItsOwnEnds(t *testing.T) {
	store := NewStore(t.TempDir())
	own := create(t, store, "own", to(Running))
	defer own.Release()
	soon := watching(t, store, WatchOptions{Runs: []string{"own"}, Lag: time.Millisecond})
	late := watching(t, store, WatchOptions{Runs: []string{"own"}, Lag: time.Hour})
	isOther := has(func(run Run) bool { return run.ID == "other" })
	soon("the first look", func(Change) bool { return true })
	late("the first look", func(Change) bool { return true })

	create(t, store, "other", to(Done)).Release()
	soon("the other run", isOther)
	check(t, own.Append(spent(1)))
	late("its own run at once", func(change Change) bool {
		if isOther(change) {
			t.Error("the other run came before the lag was over")
		}
		return has(func(run Run) bool { return run.Usage.Input == 1 })(change)
	})
	check(t, own.Append(to(Done)))
	late("the end, with the other run", func(change Change) bool {
		return isOther(change) && has(func(run Run) bool { return run.ID == "own" && run.State == Done })(change)
	})
}

func TestWatcherSeesARunGoThatLostItsLogFirst(t *testing.T) {
	store := NewStore(t.TempDir())
	defer create(t, store, "a1", to(Running)).Release()
	see := watching(t, store, WatchOptions{after: func(time.Duration) <-chan time.Time { return time.After(time.Millisecond) }})
	see("the run", has(func(run Run) bool { return run.State == Running }))
	check(t, os.Remove(store.Dir("a1")+"/events.jsonl"))
	see("the damage", has(func(run Run) bool { return run.State == Unreadable }))
	check(t, os.RemoveAll(store.Dir("a1")))
	see("its end", func(change Change) bool { return slices.Contains(change.Gone, "a1") })
}

func rewriteInPlace(t *testing.T, path, old, replacement string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteAt([]byte(replacement), int64(strings.Index(string(data), old)))
	check(t, errors.Join(err, file.Close()))
}

func TestWatcherGivesAllHistoryAfterTheLatest(t *testing.T) {
	store := NewStore(t.TempDir())
	const count = firstHistory + 20
	for i := range count {
		create(t, store, fmt.Sprint("a", i), to(Done)).Release()
	}
	see, seen := watching(t, store, WatchOptions{History: true}), 0
	see("the latest first", func(change Change) bool {
		seen = len(change.Runs)
		return seen == firstHistory && change.Runs[seen-1].ID == fmt.Sprint("a", count-1)
	})
	see("the rest", func(change Change) bool {
		seen += len(change.Runs)
		return seen == count
	})
}

func TestWatcherPollsAndSaysSoWithoutFileEvents(t *testing.T) {
	store := NewStore(t.TempDir())
	see := watching(t, store, WatchOptions{newEvents: func() (*fsnotify.Watcher, error) { return nil, syscall.EMFILE }})
	see("the polling", func(change Change) bool { return strings.Contains(change.Warning, "polls") })
	owner := create(t, store, "a1", to(Running))
	defer owner.Release()
	see("the new run", has(func(run Run) bool { return run.State == Running }))
	check(t, owner.Append(spent(5)))
	see("its next event", has(func(run Run) bool { return run.Usage.Input == 5 }))
}

func TestSweepsReadNoSilentLogAndAreNotMadeUpAfterAPause(t *testing.T) {
	store := NewStore(t.TempDir())
	var owner *Owner
	for i := range 60 {
		owner = create(t, store, fmt.Sprint("a", i), to(Running), spent(1))
		defer owner.Release()
	}
	timers := make(chan chan time.Time, 100)
	see := watching(t, store, WatchOptions{after: func(time.Duration) <-chan time.Time {
		timer := make(chan time.Time, 1)
		timers <- timer
		return timer
	}})
	see("the fleet", func(change Change) bool { return len(change.Runs) == 60 })
	// A watcher that read a log or its status again would report this change.
	for i := range 60 {
		rewriteInPlace(t, store.Dir(fmt.Sprint("a", i))+"/events.jsonl", `"input":1`, `"input":9`)
	}
	// However late a sweep's timer fires, the next is set only then.
	for range 5 {
		timer := <-timers
		if len(timers) > 0 {
			t.Fatal("a second sweep was due before the first")
		}
		timer <- time.Now()
	}
	<-timers
	check(t, owner.Append(spent(2)))
	see("the one run that spoke", func(change Change) bool {
		if len(change.Runs) != 1 || change.Runs[0].Usage.Input != 3 {
			t.Fatalf("the change has %d runs, the first with %+v", len(change.Runs), change.Runs[0].Usage)
		}
		return true
	})
}
