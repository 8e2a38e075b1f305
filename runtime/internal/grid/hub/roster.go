package hub

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// maxPage is about how many bytes of rows go in one answer.
const maxPage = 512 << 10

// roster is the hub's news for those who watch runs.
type roster struct{ *Hub }

// whereaboutsOf is called with the hub's lock.
func whereaboutsOf(r *run) wire.Whereabouts {
	return wire.Whereabouts{Version: r.version, Ancestors: r.Ancestors, Machine: r.head.Machine, Remote: r.head.remote}
}

// rowOf is called with the hub's lock.
func rowOf(from asker, r *run) wire.Row {
	head := r.head
	row := wire.Row{ID: r.ID, Whereabouts: whereaboutsOf(r), Run: r.Row}
	if head.Lent && head.Owner == from.name {
		row.Loan = wire.Claim{Head: head.ID, Epoch: head.Epoch}
	}
	return row
}

func sizeOf(row wire.Row) int { return len(row.Run) + 300 + 16*len(row.Ancestors) }

// page returns the rows that have changed since a cursor, in the order of their changes.
func (h roster) page(_ context.Context, from asker, cursor wire.Cursor) (page wire.Page, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	candidates := maps.Values(h.runs)
	if top := h.runs[cursor.Below]; top != nil && mayUse(from, top) {
		candidates = maps.Keys(top.tree.runs)
	} else if !from.desk {
		return page, wire.Errorf(wire.Fenced, "run %.20s is not granted to %s", cursor.Below, from.name)
	}
	if cursor.Boot != h.boot {
		cursor.Boot, cursor.Version = h.boot, 0
	}
	var changed []*run
	for r := range candidates {
		isBelow := cursor.Below == "" || r.head.ID != cursor.Below && slices.Contains(r.Ancestors, cursor.Below) && mayUse(from, r)
		if r.version > cursor.Version && isBelow && !r.head.Draft && r.Row != nil {
			changed = append(changed, r)
		}
	}
	slices.SortFunc(changed, func(a, b *run) int { return cmp.Compare(a.version, b.version) })
	page.Cursor, page.Cursor.Version = cursor, h.version
	size := 0
	for i, r := range changed {
		if page.More = size > maxPage; page.More {
			page.Cursor.Version = changed[i-1].version
			break
		}
		page.Rows = append(page.Rows, rowOf(from, r))
		size += sizeOf(page.Rows[i])
	}
	for id, version := range h.gone {
		if from.desk && cursor.Version > 0 && version > cursor.Version && version <= page.Cursor.Version {
			page.Gone = append(page.Gone, id)
		}
	}
	return page, nil
}

// follow waits until one of some logs ends beyond the offset that the asker has, and returns the rows of those that do.
func (h roster) follow(ctx context.Context, from asker, offsets map[string]int64) ([]wire.Row, error) {
	if len(offsets) > wire.MaxFollowed {
		return nil, fmt.Errorf("at most %d logs can be followed at once", wire.MaxFollowed)
	}
	grown := make(chan struct{}, 1)
	followed := h.subscribe(from, offsets, grown)
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, r := range followed {
			delete(r.followers, grown)
		}
	}()
	for over := time.After(wire.HoldOpen); ; {
		if rows, err := h.grown(ctx, from, followed, offsets); err != nil || len(rows) > 0 {
			return rows, err
		}
		select {
		case <-grown:
		case <-over:
			return nil, nil
		case <-ctx.Done():
			return nil, wire.Errorf(wire.Down, "the hub is stopping")
		}
	}
}

func (h roster) subscribe(from asker, offsets map[string]int64, grown chan struct{}) map[string]*run {
	h.mu.Lock()
	defer h.mu.Unlock()
	followed := map[string]*run{}
	for id := range offsets {
		r := h.runs[id]
		if r == nil || !mayUse(from, r) {
			continue
		}
		if r.followers == nil {
			r.followers = map[chan struct{}]bool{}
		}
		r.followers[grown], followed[id] = true, r
	}
	return followed
}

func (h roster) grown(ctx context.Context, from asker, followed map[string]*run, offsets map[string]int64) (rows []wire.Row, err error) {
	size := 0
	for id, r := range followed {
		end, _, err := h.store.File(wire.File{Owner: id, Name: wire.Events}).State(ctx)
		if err != nil {
			return nil, err
		} else if end > offsets[id] && size < maxPage {
			rows = append(rows, locked(h.Hub, func() wire.Row { return rowOf(from, r) }))
			size += sizeOf(rows[len(rows)-1])
		}
	}
	return rows, nil
}
