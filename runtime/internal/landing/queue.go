// Package landing is the merge queue. It commits the work of runs on a branch, one after another, each only
// once its gates have passed on the very tree that the branch will hold.
//
// Commands only edit the book, which is a file. While a repository has open entries there, a detached
// process, its lander, works through them. Queue.Add is the one way in, and all gates and hooks run in a work.Stage.
package landing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/null"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Limits on the queue.
const (
	maxOpen    = 1000
	maxMessage = 64 << 10
	// maxRounds is how often a run is sent back before it needs a person.
	maxRounds = 2
)

// Queue is the merge queues of a fleet, one for each repository. It is safe for concurrent use, also by several processes.
type Queue struct {
	site runner.Site
	runs *runs.Set
	work *work.Manager
	book book
}

// New returns the queue of these runs.
func New(site runner.Site, set *runs.Set, manager *work.Manager) *Queue {
	return &Queue{site: site, runs: set, work: manager, book: book{site}}
}

// Spec says how runs land. With the zero Spec each lands on the branch that it was launched from, behind
// its own gates and those of the settings.
type Spec struct {
	// Onto is the branch, which must exist.
	Onto string `json:"onto,omitempty"`
	// Gates must pass too.
	Gates []string `json:"gates,omitempty"`
	// Squash makes one commit, even if the agent has made several.
	Squash bool `json:"squash,omitempty"`
	// Message makes one commit, with that message.
	Message string `json:"message,omitempty"`
	// Before is a queued run that they go ahead of. Left out, they go to the end.
	Before string `json:"-"`
}

func (s Spec) check() error {
	switch {
	case len(s.Message) > maxMessage || strings.ContainsRune(s.Message, 0):
		return fmt.Errorf("the message is over the limit of %d KiB, or holds a NUL; shorten it", maxMessage>>10)
	case s.Message != "" && strings.TrimSpace(s.Message) == "":
		return errors.New("the message is blank; give some text, or leave it out")
	}
	return work.CheckGates(s.Gates)
}

// over returns the spec, with an earlier one's choices where it makes none.
func (s Spec) over(earlier Spec) Spec {
	if len(s.Gates) == 0 {
		s.Gates = earlier.Gates
	}
	return Spec{Onto: cmp.Or(s.Onto, earlier.Onto), Gates: s.Gates, Squash: s.Squash || earlier.Squash, Message: cmp.Or(s.Message, earlier.Message)}
}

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

// Add queues runs in the order given, all of them or none, and returns at once. A run that is still at work
// lands when it is done. One that is in the queue keeps its place, and one that has landed stays so. What spec
// leaves out stays as it was for a run that is in the queue or has failed there.
// The unlanded work that a run builds on is queued before it, and is among the items.
func (q *Queue) Add(ctx context.Context, refs []string, spec Spec) ([]Item, error) {
	if len(refs) == 0 {
		return nil, errors.New("no run is named; muster list shows those with unapplied work")
	} else if err := cmp.Or(spec.check(), q.site.RefuseAgent("land work")); err != nil {
		return nil, err
	}
	return q.add(ctx, refs, spec, func(string) bool { return false })
}

// add is Add for anyone. leave says which of the runs that the others build on are to stay out of the queue.
func (q *Queue) add(ctx context.Context, refs []string, spec Spec, leave func(run string) bool) ([]Item, error) {
	known, err := q.book.read()
	if err != nil {
		return nil, err
	}
	var before artifacts.Status
	if spec.Before != "" {
		if before, err = q.work.Host(spec.Before); err != nil {
			return nil, err
		}
		spec.Before = ""
	}
	added, err := q.admitAll(ctx, refs, spec, known, leave)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(q.landersDir(), 0o700); err != nil {
		return nil, artifacts.WriteError("make the merge queue", err)
	}
	err = q.book.change(func(es *entries) error {
		for i, e := range added {
			if added[i], err = es.put(e); err != nil {
				return err
			} else if err := q.expectLander(e.Repository); err != nil {
				return err
			}
			if added[i] == e && e.State.Open() {
				_ = os.Remove(q.outputPath(e.Run)) // That of an earlier landing would pass for this one's.
			}
			if before.Run.ID != "" {
				if err := es.move(added[i], before.Run); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, e := range added {
		status, _ := q.runs.Load(e.Run) // It was just read.
		items = append(items, itemOf(e, status.Run))
	}
	return items, q.revive()
}

// admitAll returns the entries for some runs, each after those that it builds on.
func (q *Queue) admitAll(ctx context.Context, refs []string, spec Spec, known entries, leave func(run string) bool) (added entries, err error) {
	for _, ref := range refs {
		e, err := q.admit(ctx, ref, spec, known)
		if err != nil {
			return nil, err
		}
		under, err := q.admitFoundation(ctx, e, known, func(run string) bool { return added.find(run) != nil || leave(run) })
		if err != nil {
			return nil, err
		}
		added = append(added, under...)
		if at := added.indexOf(e.Run); at >= 0 {
			added[at] = e
		} else {
			added = append(added, e)
		}
	}
	return added, nil
}

// admit returns the entry for a run, or says why it cannot land.
func (q *Queue) admit(ctx context.Context, ref string, spec Spec, known entries) (*entry, error) {
	named, err := q.runs.Find(ref)
	if err != nil {
		return nil, err
	} else if named.Run.SeenWork().Landed != "" {
		_ = q.work.Refresh(ctx, ref) // The user may have taken it off the branch again. If that cannot be told, it stays landed.
	}
	host, err := q.work.Host(ref)
	if err != nil {
		return nil, err
	}
	seen := host.Run.SeenWork()
	e := &entry{Run: host.Run.ID, Agent: host.Run.ID, Repository: repositoryOf(seen.Place), Spec: spec, Serial: artifacts.NewCommandID()}
	if hasLanded(host.Run) {
		e.Spec.Onto = cmp.Or(spec.Onto, seen.Branch)
		e.land(seen.Commit, remarkOn(host.Run))
		return e, checkLandedOn(host.Run, e.Spec.Onto)
	} else if err := refusal(host.Run); err != nil {
		return nil, err
	}
	// Also after a failure, since to land a run again must not slip it past the gate that stopped it.
	if old := known.find(e.Run); old != nil && old.State != artifacts.LandingLanded {
		e.Spec = spec.over(old.Spec)
	}
	if e.Spec.Onto = cmp.Or(e.Spec.Onto, seen.Place.LaunchedOn); e.Spec.Onto == "" {
		return nil, fmt.Errorf("run %s was not launched from a branch; name one with --onto", host.Run.Label())
	} else if _, err := worktree.TargetOf(q.site.Env, seen.Place, e.Spec.Onto).Tip(ctx); err != nil {
		return nil, err
	} else if _, err := q.gatesOf(e); err != nil {
		return nil, err
	}
	agent := host
	if runner.IsWriter(named.Launch) { // A lane may end with its reviewer.
		agent = named
	}
	e.Agent = agent.Run.ID
	e.become(artifacts.LandingWaiting, waitForAgent.Reason)
	if agent.Run.AtRest() {
		e.Rested, e.Reason = agent.Run.Changed, ""
	}
	return e, nil
}

// hasWorkToRestore reports whether some of a run's work was applied or landed, and has gone from the checkout since.
func hasWorkToRestore(run artifacts.Run) bool { return len(run.SeenWork().Missing) > 0 }

// hasLanded reports whether a run's work is on a branch, by the queue or by its pull request.
func hasLanded(run artifacts.Run) bool { return run.SeenWork().Landed != "" && !hasWorkToRestore(run) }

func checkLandedOn(run artifacts.Run, branch string) error {
	if other := run.SeenWork().Branch; other != branch {
		return fmt.Errorf("the work of run %s has landed on %s already; take it from there with git", run.Label(), other)
	}
	return nil
}

// remarkOn says what a run's pull request leaves for the user to do once the run has landed, or "".
func remarkOn(run artifacts.Run) string {
	switch pull := run.PullRequest; {
	case run.SeenWork().Landed == artifacts.LandedByPullRequest:
		return "its pull request was merged on the remote"
	case pull != nil && pull.State == artifacts.PullOpen:
		return fmt.Sprintf("its pull request #%d is still open; close that", pull.Number)
	default:
		return ""
	}
}

// refusal says why a run has no work to land, as far as its record tells.
func refusal(run artifacts.Run) error {
	switch seen := run.SeenWork(); {
	case seen.State == "":
		return fmt.Errorf("run %s has no worktree: its changes are in %s already, for you to commit", run.Label(), run.Cwd)
	case !seen.State.InWorktree() && !hasWorkToRestore(run):
		return fmt.Errorf("the work of run %s was %s; to land it, first: muster apply --undo %s", run.Label(), seen.Outcome(), run.ID)
	default:
		return nil
	}
}

// repositoryOf names a repository's queue.
func repositoryOf(place artifacts.Place) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(place.GitDir)))
}

// put adds an entry at the end, or takes its spec if the run is queued already. It returns the entry that counts.
func (es *entries) put(e *entry) (*entry, error) {
	old := es.find(e.Run)
	switch {
	case old == nil:
	case old.State.Open() && e.State == artifacts.LandingLanded:
		return old, nil
	case old.Landing == waitForResume:
		old.Rested = e.Rested
		old.become(e.State, e.Reason)
		return old, old.respecify(e.Spec)
	case old.State.Open() && reflect.DeepEqual(old.Spec, e.Spec):
		return old, nil
	case old.State.Open():
		return old, old.respecify(e.Spec)
	case old.State == artifacts.LandingLanded && e.State == old.State:
		return old, nil
	default:
		if old.State == artifacts.LandingFailed {
			e.memory = old.memory
		}
		es.remove(old)
	}
	if len(es.open(e.Repository)) >= maxOpen {
		return nil, fmt.Errorf("the queue has its limit of %d runs; wait for some to land", maxOpen)
	}
	*es = append(*es, e)
	es.reopenAbove(e.Run)
	return e, nil
}

func (e *entry) respecify(spec Spec) error {
	if e.isMoving() {
		return errTooLate(e.Run)
	}
	e.Spec, e.Serial = spec, artifacts.NewCommandID()
	return nil
}

func errTooLate(run string) error {
	return fmt.Errorf("run %s has passed its gates and is landing at this moment, so it is too late to change that", run)
}

// gatesOf lists the gates of an entry, each once: the run's own, those that it was queued with, and the settings'.
func (q *Queue) gatesOf(e *entry) ([]string, error) {
	host, err := q.site.Store.Load(e.Run)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(q.site.Paths, host.Launch.Cwd)
	if err != nil {
		return nil, err
	} else if err := settings.Land.Check(); err != nil {
		return nil, err
	} else if err := work.CheckGates(settings.Land.Gates); err != nil {
		return nil, fmt.Errorf("land.gates: %w", err)
	}
	all := slices.Clone(host.Launch.Workspace.Gates)
	for _, id := range []string{e.Agent, host.Run.SeenWork().Guest} {
		if stage, err := q.site.Store.Load(id); id != "" && err == nil {
			all = append(all, stage.Launch.Workspace.Gates...)
		}
	}
	var gates []string
	for _, gate := range slices.Concat(all, e.Spec.Gates, settings.Land.Gates) {
		if !slices.Contains(gates, gate) {
			gates = append(gates, gate)
		}
	}
	return gates, nil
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
		select {
		case <-ctx.Done():
			return items, context.Cause(ctx)
		case <-time.After(waitPause):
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
