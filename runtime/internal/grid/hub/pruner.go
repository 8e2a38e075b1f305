package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

const (
	// DefaultKeep is how long a hub keeps the runs that have ended with no work left.
	DefaultKeep = 30 * 24 * time.Hour
	// maxPruned bounds one round, so that a page of the roster can name all that it has deleted.
	maxPruned = 1000
	// maxGone is how many deletions are remembered. Past it, every member reads the roster anew.
	maxGone = 10_000
)

// pruner deletes what nobody needs any more.
type pruner struct{ *Hub }

// isOver is called with the hub's lock.
func (h pruner) isOver(r *run) bool {
	if r.head.Draft || r.Row == nil {
		return time.Since(r.Created) > h.Keep
	}
	return r.facts.state.Ended() && !r.facts.hasUnappliedWork && time.Since(r.facts.changed) > h.Keep && !r.head.Lent && r.head.commands == 0
}

// prune deletes the trees that are over, each from its leaves up, and the code that no run is left of.
func (h pruner) prune(ctx context.Context) {
	h.store.Forget(time.Now().Add(-10 * time.Minute))
	var faults []error
	for _, id := range h.due() {
		r, head, err := groups(h).takeTurn(id)
		if err != nil {
			continue
		}
		if locked(h.Hub, func() bool { return h.isOver(r) && (r != head || len(head.group) == 1) }) {
			faults = append(faults, h.delete(ctx, r))
		}
		head.turn.Unlock()
	}
	faults = append(faults, h.dropInvitations(ctx), h.dropRepos(ctx))
	if err := errors.Join(faults...); err != nil && ctx.Err() == nil {
		h.Log.Warn("could not prune", "error", err)
	}
}

func (h pruner) due() (ids []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.gone) > maxGone {
		h.lost(errors.New("it has pruned many runs"))
	}
	stays := map[*tree]bool{}
	var over []*run
	for _, r := range h.runs {
		if h.isOver(r) {
			over = append(over, r)
		} else {
			stays[r.tree] = true
		}
	}
	over = slices.DeleteFunc(over, func(r *run) bool { return stays[r.tree] })
	slices.SortFunc(over, func(a, b *run) int { return cmp.Compare(len(b.Ancestors), len(a.Ancestors)) })
	for _, r := range over[:min(len(over), maxPruned)] {
		ids = append(ids, r.ID)
	}
	return ids
}

// delete removes a run whose group's turn the caller has. Its record goes last, so that a deletion which is cut short is repeated.
func (h pruner) delete(ctx context.Context, r *run) error {
	err := errors.Join(h.store.Delete(ctx, wire.File{Owner: r.ID, Name: "*"}), h.store.DeleteCommands(ctx, r.ID))
	if err == nil {
		err = h.store.Runs.Delete(ctx, r.ID)
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.runs, r.ID)
	delete(r.tree.runs, r)
	groups(h).setRow(r, nil, facts{})
	r.head.group = slices.DeleteFunc(r.head.group, func(other *run) bool { return other == r })
	h.gone[r.ID] = h.version
	return nil
}

// dropInvitations keeps one for a week after it has expired, so that its holder is told why it is refused.
func (h pruner) dropInvitations(ctx context.Context) error {
	var faults []error
	err := store.Each(ctx, h.store.Grid, invitationKey+"*", func(key string, found invitation, _ uint64) {
		if time.Since(found.Expires) > 7*24*time.Hour {
			faults = append(faults, h.store.Grid.Delete(ctx, key))
		}
	})
	return errors.Join(append(faults, err)...)
}

// dropRepos deletes the code and the parcels of a repository that has no run, unless a launch may be sending more.
func (h pruner) dropRepos(ctx context.Context) error {
	used := locked(h.Hub, func() map[string]bool {
		used := map[string]bool{}
		for _, r := range h.runs {
			used[r.Baggage.Repo] = true
		}
		for repo, at := range h.offered {
			used[repo] = used[repo] || time.Since(at) < min(h.Keep, 24*time.Hour)
		}
		return used
	})
	var faults []error
	err := store.Each(ctx, h.store.Grid, historiesKey+"*", func(key string, _ []wire.Pack, _ uint64) {
		repo := strings.TrimPrefix(key, historiesKey)
		if used[repo] {
			return
		}
		err := h.store.Grid.Delete(ctx, key)
		if err == nil {
			err = h.store.Delete(ctx, wire.File{Owner: repo, Name: "*"})
		}
		faults = append(faults, err)
	})
	return errors.Join(append(faults, err)...)
}

// fates tells a host which of the groups that it once had it can tidy away.
func (h pruner) fates(_ context.Context, _ asker, ids []string) (map[string]wire.Fate, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fates := map[string]wire.Fate{}
	isOpen := func(r *run) bool { return r.facts.hasUnappliedWork || !r.facts.state.Ended() }
	for _, id := range ids[:min(len(ids), maxGone)] {
		switch r := h.runs[id]; {
		case r == nil:
			fates[id] = wire.Pruned
		case r.head != r && !isOpen(r), r.head == r && !r.isActive() && !slices.ContainsFunc(r.group, isOpen):
			fates[id] = wire.Closed
		}
	}
	return fates, nil
}
