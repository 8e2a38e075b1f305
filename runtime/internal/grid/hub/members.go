package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/grid/store"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

const (
	memberKey = "member."
	maxReport = 16 << 10
)

// memberRecord is what is stored of a member.
type memberRecord struct {
	Key  string `json:"key"`
	Desk bool   `json:"desk,omitempty"`
	// Own marks the desk on a hub's own machine, which is not listed.
	Own    bool        `json:"own,omitempty"`
	Report wire.Report `json:"report"`
	// Draining holds until it reports another start.
	Draining bool      `json:"draining,omitempty"`
	Heard    time.Time `json:"heard,omitzero"`
}

// member is guarded by the hub's lock, but for name and desk, which never change.
type member struct {
	name string
	desk bool
	memberRecord
	revision uint64
	// term is the latest that it has renewed under, and renewed is when, or zero if that was before this hub began.
	term    int64
	renewed time.Time
	// running counts its runs that hold a slot, and promised has the times at which a parent was told that its child may stay.
	running  int
	promised []time.Time
	// groups are its active ones. news is closed when those or their commands change, which orders counts.
	groups map[*run]bool
	orders int64
	news   chan struct{}
}

func newMember(name string, record memberRecord, revision uint64) *member {
	return &member{name: name, desk: record.Desk, memberRecord: record, revision: revision, groups: map[*run]bool{}, news: make(chan struct{})}
}

func (m *member) tell() {
	m.orders++
	close(m.news)
	m.news = make(chan struct{})
}

// members is the hub's dealings with its members.
type members struct{ *Hub }

func (h members) load(ctx context.Context) error {
	return store.Each(ctx, h.store.Grid, memberKey+"*", func(key string, record memberRecord, revision uint64) {
		name := strings.TrimPrefix(key, memberKey)
		h.members[name] = newMember(name, record, revision)
	})
}

// grace is how long a host may be silent before its runs go to another. The quarter beyond its lease allows for clocks and kills.
func (h *Hub) grace() time.Duration { return h.Lease * 5 / 4 }

// awayAfter is how long a member may be silent before it is shown as away, and is given no new runs.
func (h *Hub) awayAfter() time.Duration { return min(h.grace(), max(3*h.Lease/10, 3*time.Second)) }

func (h *Hub) isOnline(m *member) bool {
	return !m.renewed.IsZero() && time.Since(m.renewed) < h.awayAfter()
}

// silence is how long the hub has listened for a member in vain.
func (h *Hub) silence(m *member) time.Duration {
	if m.renewed.After(h.hearingSince) {
		return time.Since(m.renewed)
	}
	return time.Since(h.hearingSince)
}

// save changes a member's record.
func (h members) save(ctx context.Context, m *member, change func(*memberRecord)) error {
	h.joining.Lock()
	defer h.joining.Unlock()
	h.mu.Lock()
	record, revision, isMember := m.memberRecord, m.revision, h.members[m.name] == m
	h.mu.Unlock()
	if !isMember {
		return wire.Errorf(wire.Removed, "%s is no member of this grid", m.name)
	}
	change(&record)
	revision, err := put(ctx, h.Hub, h.store.Grid, memberKey+m.name, record, revision)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	m.memberRecord, m.revision = record, revision
	return nil
}

// renew notes that a member is there, and what it can do.
func (h members) renew(ctx context.Context, from asker, renewal wire.Renewal) (wire.Renewed, error) {
	report := renewal.Report
	if encoded, _ := json.Marshal(report); len(encoded) > maxReport { // It was just decoded.
		return wire.Renewed{}, fmt.Errorf("the report of %s is over the limit of %d KiB; give it fewer labels", from.name, maxReport>>10)
	}
	was := locked(h.Hub, func() memberRecord { return from.memberRecord })
	if !reflect.DeepEqual(was.Report, report) || time.Since(was.Heard) > time.Hour {
		err := h.save(ctx, from.member, func(record *memberRecord) {
			record.Draining = record.Draining && record.Report.Started.Equal(report.Started)
			record.Report, record.Heard = report, time.Now().UTC()
		})
		if err != nil {
			return wire.Renewed{}, err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if renewal.Term < from.term {
		return wire.Renewed{}, wire.Errorf(wire.Fenced, "another process serves as %s, or its state was put back", from.name)
	}
	if renewal.Term > from.term || !h.isOnline(from.member) {
		h.poke()
	}
	from.term, from.renewed = renewal.Term, time.Now()
	return wire.Renewed{Lease: h.Lease, Allowance: accounts(h).allowance(from.member)}, nil
}

// heard is when a member was last heard of, as far as the hub knows.
func (m *member) heard() time.Time { return cmp.Or(m.renewed, m.Heard).UTC() }

// list returns the hosts, and then the desks.
func (h members) list(context.Context, asker, wire.None) ([]gridfile.Machine, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var hosts, desks []gridfile.Machine
	for _, name := range slices.Sorted(maps.Keys(h.members)) {
		m := h.members[name]
		machine := gridfile.Machine{
			Name: name, Labels: append([]string{}, m.Report.Labels...), Slots: m.Report.Slots, Running: m.running, Online: h.isOnline(m),
			Desk: m.desk, Draining: m.Draining, Version: m.Report.Version, Heard: m.heard(), Drivers: m.Report.Drivers,
		}
		if !m.desk {
			hosts = append(hosts, machine)
		} else if !m.Own {
			desks = append(desks, machine)
		}
	}
	return append(hosts, desks...), nil
}

func (h members) find(name string) (*member, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m := h.members[name]; m != nil && !m.Own {
		return m, nil
	}
	return nil, wire.Errorf(wire.Unknown, "the grid has no member %.60q%s", name,
		cmp.Or(suggest.Hint(name, slices.Collect(maps.Keys(h.members))), "; muster hosts lists them"))
}

// drain parks a host's runs, and has those that can move resumed elsewhere.
func (h members) drain(ctx context.Context, _ asker, name string) (none wire.None, err error) {
	m, err := h.find(name)
	if err != nil {
		return none, err
	} else if m.desk {
		return none, fmt.Errorf("%s is a desk, which has no runs to drain", name)
	}
	if err := h.save(ctx, m, func(record *memberRecord) { record.Draining = true }); err != nil {
		return none, err
	}
	why := &artifacts.Error{Code: artifacts.CodeDrained, Message: "its host " + name + " is being drained"}
	for _, order := range locked(h.Hub, func() []wire.Order { return drainOrders(m, why) }) {
		if _, err := commands(h).accept(ctx, order); err != nil {
			return none, err
		}
	}
	return none, nil
}

// drainOrders have ids that follow from the epoch, so a drain can be repeated.
func drainOrders(m *member, why *artifacts.Error) (orders []wire.Order) {
	for head := range m.groups {
		for _, r := range head.group {
			if !r.facts.isLive || r.parent != nil && r.parent.head == head && r.parent.facts.isLive {
				continue
			}
			id := fmt.Sprintf("drain-%d-%d", head.Epoch, m.Report.Started.Unix())
			orders = append(orders, wire.Order{Run: r.ID, Command: artifacts.Command{ID: id, Verb: artifacts.Park, Why: why}})
			if !head.isPinned() {
				// A run that has ended by itself meanwhile must not be set going again.
				orders = append(orders, wire.Order{Run: r.ID, Command: artifacts.Command{ID: id + "-on", Verb: artifacts.Resume, IfDrained: true}})
			}
		}
	}
	return orders
}

// remove revokes a member, and frees its runs.
func (h members) remove(ctx context.Context, from asker, name string) (none wire.None, err error) {
	m, err := h.find(name)
	if err != nil {
		return none, err
	} else if name == from.name {
		return none, fmt.Errorf("%s is this machine; remove it from another desk, or on the hub", name)
	}
	// The key goes first. If the hub dies here, the member can be removed again, and cannot come back.
	if err := h.store.Grid.Delete(ctx, keyKey+locked(h.Hub, func() string { return m.Key })); err != nil {
		return none, err
	}
	if err := h.forget(ctx, m); err != nil {
		return none, err
	}
	if h.Cut != nil {
		h.Cut(name)
	}
	return none, groups(h).free(ctx, name)
}

func (h members) forget(ctx context.Context, m *member) error {
	h.joining.Lock()
	defer h.joining.Unlock()
	if err := h.store.Grid.Delete(ctx, memberKey+m.name); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.members, m.name)
	m.tell()
	return nil
}
