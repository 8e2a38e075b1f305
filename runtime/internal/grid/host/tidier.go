package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	tidyEvery = 10 * time.Second
	// tidiedMark, in a seat, says that its worktrees were dealt with since its last grant.
	tidiedMark = "grid/tidied"
)

// tidier frees the room of the seats whose work the hub no longer needs from here.
type tidier struct{ *Host }

func (h tidier) seatsOnDisk() (ids []string) {
	entries, _ := os.ReadDir(filepath.Join(h.Dir, "seats")) // The next round tries again.
	for _, entry := range entries {
		if wire.IsRun(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

func (h tidier) run(ctx context.Context) {
	for wait.Sleep(ctx, tidyEvery) {
		for ids := range slices.Chunk(h.seatsOnDisk(), 5000) {
			fates, _ := member.Call(ctx, h.conn, wire.Fates, ids) // The next round tries again.
			for _, id := range ids {
				if fate, isOver := fates[id]; isOver {
					h.tidy(ctx, id, fate)
				}
			}
		}
	}
}

// tidy takes the place of a seat meanwhile, so that a grant which comes now waits for it.
func (h tidier) tidy(ctx context.Context, id string, fate wire.Fate) {
	files := h.seatOf(id)
	if _, err := os.Stat(files.Path(tidiedMark)); err == nil && fate == wire.Closed {
		return
	}
	standIn := newSeat(h.Host, wire.Grant{Claim: wire.Claim{Head: id}})
	h.mu.Lock()
	isFree := h.seats[id] == nil
	if isFree {
		h.seats[id] = standIn
	}
	h.mu.Unlock()
	if !isFree {
		return
	}
	defer h.vacate(standIn)
	site := h.siteOf(files)
	halt(ctx, site, files)
	err := h.removeWorktrees(ctx, standIn, site, fate)
	if err == nil && fate == wire.Pruned {
		err = artifacts.RemoveAll(files.State)
	} else if err == nil {
		err = os.WriteFile(files.Path(tidiedMark), nil, 0o600)
	}
	if err != nil {
		h.Log.Warn("could not tidy up", "run", id, "error", err)
	}
}

// removeWorktrees keeps one that holds what no checkpoint does, until its run is pruned.
func (h tidier) removeWorktrees(ctx context.Context, s *seat, site runner.Site, fate wire.Fate) error {
	var faults []error
	for _, id := range s.runsHere() {
		status, err := site.Store.Load(id)
		seen := status.Run.SeenWork()
		wt := worktree.At(site.Env, seen.Place)
		hasMore := len(seen.Ignored) > 0 || !seen.Settled
		if err != nil || seen.State == "" || !wt.HasFolder() || status.Run.State.Live() || hasMore && fate != wire.Pruned {
			continue
		}
		faults = append(faults, tearDown(ctx, site, status, wt), wt.Remove(ctx))
	}
	// The log here still names the folder, so the next grant must not go on from it.
	return errors.Join(append(faults, os.RemoveAll(s.files.Path(grantFile)))...)
}

func tearDown(ctx context.Context, site runner.Site, status artifacts.Status, wt *worktree.Worktree) error {
	settings, err := site.Settings(site.Paths.State)
	if err != nil || settings.Worktree.Teardown == "" {
		return err
	}
	place, stop, err := work.StartWorkplace(site, status, settings, wt)
	if err != nil {
		return err
	}
	defer stop()
	_ = place.Shell(ctx).TearDown(ctx, wt) // The worktree goes whatever becomes of that.
	return nil
}

// haltAll is for a host that was removed, whose runs are other hosts' by now.
func (h tidier) haltAll(ctx context.Context) {
	for _, id := range h.seatsOnDisk() {
		files := h.seatOf(id)
		halt(ctx, h.siteOf(files), files)
	}
}
