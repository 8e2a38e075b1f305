package landing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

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
