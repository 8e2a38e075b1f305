package landing

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/null"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Item is a run in the queue, or one that has left it lately.
type Item struct {
	Run   string                 `json:"run"`
	Name  string                 `json:"name"`
	Title string                 `json:"title"`
	State artifacts.LandingState `json:"state"`
	// Reason is one line on why it is in that state. It may be empty.
	Reason string `json:"reason"`
	// Commit is the last of its commits, once it has landed.
	Commit string `json:"commit"`
	Branch string `json:"branch"`
	// Checkout is the working tree that it was launched in.
	Checkout string `json:"checkout"`
	// Blocked is set while it waits for the user to move something out of its way.
	Blocked bool `json:"blocked"`
	// Rounds counts the times that it was sent back to its agent.
	Rounds  int       `json:"rounds"`
	Changed time.Time `json:"changed"`
}

// MarshalJSON writes null for what an item lacks.
func (i Item) MarshalJSON() ([]byte, error) {
	type fields Item
	return json.Marshal(struct {
		fields
		Name   *string `json:"name"`
		Reason *string `json:"reason"`
		Commit *string `json:"commit"`
	}{fields(i), null.IfZero(i.Name), null.IfZero(i.Reason), null.IfZero(i.Commit)})
}

func itemOf(e *entry, run artifacts.Run) Item {
	item := Item{
		Run: e.Run, Name: run.Name, Title: run.Title(), State: e.State, Reason: e.Reason, Branch: e.Spec.Onto,
		Checkout: run.SeenWork().Place.Checkout, Blocked: e.Blocked, Rounds: e.Rounds, Changed: e.Changed,
	}
	if e.State == artifacts.LandingLanded {
		item.Commit = e.Commit
	}
	return item
}

// List returns the queues of all repositories in their order, with the runs that have left them in the last
// day, and those that still need a person.
func (q *Queue) List() ([]Item, error) {
	es, err := q.book.read()
	if err != nil {
		return nil, err
	}
	items := []Item{}
	for _, e := range es {
		status, err := q.runs.Load(e.Run)
		if err == nil && isCurrent(e, status.Run) {
			items = append(items, itemOf(e, status.Run))
		}
	}
	return items, nil
}

// isCurrent leaves out a failure that a person has dealt with, by resuming the run or taking its work another way.
func isCurrent(e *entry, run artifacts.Run) bool {
	if e.State == artifacts.LandingFailed {
		return run.SeenWork().State.InWorktree() && !run.Changed.After(e.Changed)
	}
	return e.State.Open() || time.Since(e.Changed) < keepLanded
}

// Wait returns the items of these runs, by id, once none is open. changed, if set, is told of each change
// on the way. A run that is taken out of the queue counts as failed.
func (q *Queue) Wait(ctx context.Context, ids []string, changed func(Item)) ([]Item, error) {
	items, stamp := make([]Item, len(ids)), "none"
	for tick := 0; ; tick++ {
		if now := q.book.stamp(); now != stamp || tick%reviveEvery == 0 {
			stamp = now
			es, err := q.book.read()
			if err != nil {
				return nil, err
			}
			q.follow(es, ids, items, changed)
			if !slices.ContainsFunc(items, func(item Item) bool { return item.State.Open() }) {
				return items, nil
			} else if err := q.revive(); err != nil {
				return items, err
			}
		}
		if !wait.Sleep(ctx, waitPause) {
			return items, context.Cause(ctx)
		}
	}
}

// A wait looks at the book's stamp after each waitPause, and for a dead lander at every reviveEvery-th.
const (
	waitPause   = 50 * time.Millisecond
	reviveEvery = 20
)

// follow brings items up to date, in place.
func (q *Queue) follow(es entries, ids []string, items []Item, changed func(Item)) {
	for i, id := range ids {
		was := items[i]
		e := es.find(id)
		if e == nil {
			e = &entry{Run: id, Spec: Spec{Onto: was.Branch}}
			e.become(artifacts.LandingFailed, "it was taken out of the queue")
		}
		if was.State != "" && !was.State.Open() || e.State == was.State && e.Reason == was.Reason {
			continue
		}
		status, _ := q.runs.Load(id) // One that was deleted has no name.
		items[i] = itemOf(e, status.Run)
		if changed != nil {
			changed(items[i])
		}
	}
}
