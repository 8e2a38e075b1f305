package link

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// launcher gives the hub the runs in the outbox.
type launcher struct{ *Link }

// launch sends a run with its code. No host sees it before its mirror is here, so one that has no mirror was not launched.
func (l launcher) launch(ctx context.Context, id string) (waiting string, err error) {
	m := l.mirror(id)
	if m == nil {
		if m, err = l.upload(ctx, id); err != nil {
			return "", err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.readOn(ctx); err != nil {
		return "", err
	}
	l.sweep()
	return loan{m}.post(ctx, "")
}

func (l launcher) upload(ctx context.Context, id string) (*mirror, error) {
	outbox := runner.NewSite(config.Paths{State: l.grid.Path(gridfile.Outbox)}, l.site.Env)
	status, err := outbox.Store.Load(id)
	if err != nil {
		return nil, err
	} else if status.Launch.Grid == nil || status.Run.Work == nil {
		return nil, fmt.Errorf("run %s is not one for the grid", id)
	}
	dir, place := outbox.Store.Dir(id), status.Run.Work.Place
	launching := wire.Launching{ID: id, Ancestors: status.Launch.Ancestors, Wish: wishOf(status), Baggage: wire.Baggage{Repo: l.repoKey(place.GitDir)}}
	if l.seat != nil {
		launching.Under = l.seat.Claim()
		err = l.seat.Flush(ctx) // The hub must know the parent, and its journal must be there.
	}
	if err != nil {
		return nil, err
	}
	histories, err := member.Insist(ctx, l.conn, patience, wire.Offer, launching)
	if err == nil && l.seat == nil {
		err = l.sendBaggage(ctx, &launching.Baggage, dir, place, histories)
	}
	if err == nil {
		_, err = member.Insist(ctx, l.conn, patience, wire.Launch, launching)
	}
	if err != nil {
		return nil, err
	}
	group, err := member.Insist(ctx, l.conn, patience, wire.Describe, id)
	if err != nil {
		return nil, err
	}
	shipper := ship.Shipper{Conn: l.conn, Site: outbox, Claim: wire.Claim{Head: id, Epoch: 1}, Baggage: group.Baggage, Alone: true}
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, gridfile.AckedFile)), shipper.Ship(ctx, id)); err != nil {
		return nil, err
	}
	home := status.Launch
	home.Task, home.Briefing, home.Workflow, home.Workspace.Place = "", "", nil, &place
	m, _, err := l.install(dir, id, artifacts.Mirror{Format: artifacts.Format, Home: home, Own: true, Ancestors: home.Ancestors, Borrowed: 1})
	if err == nil {
		_ = os.Remove(m.path(gridfile.ParcelFile)) // It only takes room.
	}
	return m, err
}

// repoKey tells apart the repositories of all desks, and gives no path away.
func (l launcher) repoKey(gitDir string) string {
	return fmt.Sprintf("repo%.8x", sha256.Sum256([]byte(l.conn.Name+"\x00"+gitDir)))
}

func (l launcher) sendBaggage(ctx context.Context, baggage *wire.Baggage, dir string, place artifacts.Place, histories []wire.Pack) error {
	parcel, err := os.Open(filepath.Join(dir, gridfile.ParcelFile))
	if err != nil {
		return err
	}
	defer parcel.Close()
	info, err := parcel.Stat()
	if err != nil {
		return err
	}
	if baggage.Parcel, err = ship.PutBlob(ctx, l.conn, baggage.Repo, parcel, info.Size()); err != nil {
		return err
	}
	code := ship.Code{Conn: l.conn, Repo: worktree.RepositoryAt(l.site.Env, place.GitDir), Baggage: *baggage, Scratch: dir}
	baggage.History, err = code.PutHistory(ctx, place.Start, histories)
	return err
}

func wishOf(status artifacts.Status) wire.Wish {
	launch := status.Launch
	// A host that does not know one of these would pass over it, and it may be a limit.
	var fields map[string]json.RawMessage
	encoded, _ := json.Marshal(launch) // It was read from JSON.
	_ = json.Unmarshal(encoded, &fields)
	return wire.Wish{
		On: launch.Grid.On, Driver: launch.Grid.Driver, Model: launch.Grid.Model, Sandbox: launch.Sandbox != nil,
		Format: cmp.Or(status.Format, artifacts.Format), Fields: slices.Sorted(maps.Keys(fields)),
	}
}

// sweep removes from the outbox what launches that were killed have left, and the caches of its store.
func (l launcher) sweep() {
	outbox := l.grid.Path(gridfile.Outbox)
	_ = os.Remove(filepath.Join(outbox, "index.jsonl")) // Nothing reads it.
	for _, folder := range []string{"runs", "live"} {
		entries, _ := os.ReadDir(filepath.Join(outbox, folder)) // Then there is nothing to sweep.
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && (folder == "live" || time.Since(info.ModTime()) > 24*time.Hour) {
				_ = artifacts.RemoveAll(filepath.Join(outbox, folder, entry.Name())) // The next launch tries again.
			}
		}
	}
}
