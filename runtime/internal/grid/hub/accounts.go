package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// money is the day's spending of a grid. Its lock comes after the hub's.
type money struct {
	mu       sync.Mutex
	limit    float64
	midnight time.Time
	// spent is by member, removed ones too. most is what each host was last told that it may spend in all if it is cut off.
	spent, most map[string]float64
	// grown has the members whose ledgers have more to count, and counted how far each ledger is.
	grown   map[string]bool
	counted map[string]int64
}

// accounts is the hub's dealings with the members' ledgers.
type accounts struct{ *Hub }

func (h accounts) noteGrowth(member string) {
	h.money.mu.Lock()
	defer h.money.mu.Unlock()
	if h.money.grown != nil {
		h.money.grown[member] = true
	}
}

// tally counts what was added to the day's ledgers. Only one goroutine calls it.
func (h accounts) tally(ctx context.Context) {
	now, limit, m := time.Now(), h.DailyCost(), &h.money
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	if limit > 0 && !midnight.Equal(m.midnight) {
		if h.beginDay(ctx, midnight) != nil {
			return // The next tally tries again.
		}
	}
	m.mu.Lock()
	due := slices.Collect(maps.Keys(m.grown))
	clear(m.grown)
	m.mu.Unlock()
	for _, member := range due {
		// Ledgers go by the date in UTC, so the hub's day may be in two.
		for _, date := range slices.Compact([]string{midnight.UTC().Format(time.DateOnly), now.UTC().Format(time.DateOnly)}) {
			if h.count(ctx, member, wire.LedgerName(member, date)) != nil {
				h.noteGrowth(member)
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = limit
}

func (h accounts) beginDay(ctx context.Context, midnight time.Time) error {
	names, err := h.store.Names(ctx, wire.Spend)
	if err != nil {
		return err
	}
	m := &h.money
	m.mu.Lock()
	defer m.mu.Unlock()
	m.midnight, m.spent, m.most, m.grown, m.counted = midnight, map[string]float64{}, map[string]float64{}, map[string]bool{}, map[string]int64{}
	for _, name := range names {
		member, _, _ := wire.SplitLedger(name)
		m.grown[member] = true
	}
	return nil
}

func (h accounts) count(ctx context.Context, member, ledger string) error {
	m := &h.money
	var unread []byte
	for {
		offset := m.counted[ledger] + int64(len(unread))
		stretch, err := h.store.File(wire.File{Owner: wire.Spend, Name: ledger}).Read(ctx, offset)
		if err != nil || offset >= stretch.End {
			return err
		}
		unread = append(unread, stretch.Data...)
		whole := bytes.LastIndexByte(unread, '\n') + 1
		if len(unread) > 4*wire.MaxPiece { // No call has such a line.
			whole = len(unread)
		}
		cost := costOf(unread[:whole], m.midnight)
		m.mu.Lock()
		m.spent[member] += cost
		m.mu.Unlock()
		m.counted[ledger] += int64(whole)
		unread = unread[whole:]
	}
}

func costOf(lines []byte, since time.Time) (cost float64) {
	for line := range bytes.Lines(lines) {
		var spend artifacts.Spend
		if json.Unmarshal(line, &spend) == nil && spend.CostUSD != nil && *spend.CostUSD > 0 && !spend.Time.Before(since) {
			cost += min(*spend.CostUSD, 1e9)
		}
	}
	return cost
}

// allowance tells a member of the day's spending. A host that is cut off may spend an equal share of the rest,
// so that much is held back for each that is away with runs at work. The caller has the hub's lock.
func (h accounts) allowance(to *member) budget.Allowance {
	m := &h.money
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.limit == 0 {
		return budget.Allowance{}
	}
	total, hosts := 0.0, 0.0
	for _, cost := range m.spent {
		total += cost
	}
	for _, other := range h.members {
		if !other.desk && other.Report.Slots > 0 {
			hosts++
		}
	}
	hosts = max(hosts, 1)
	held := 0.0
	for name, other := range h.members {
		most, wasTold := m.most[name]
		if !wasTold { // An earlier hub has told it, and no more than this.
			most = m.spent[name] + m.limit/hosts
		}
		if other != to && other.running > 0 && h.silence(other) >= h.awayAfter() {
			held += max(0, most-m.spent[name])
		}
	}
	own := m.spent[to.name]
	m.most[to.name] = own + max(0, m.limit-total-held)/hosts
	return budget.Allowance{Limit: m.limit, Midnight: m.midnight, Others: total - own + held, Most: m.most[to.name], Fresh: m.limit / hosts, Desk: to.desk}
}

// list gives the sizes of the other members' ledgers, from a date on.
func (h accounts) list(ctx context.Context, from asker, since string) (map[string]int64, error) {
	names, err := h.store.Names(ctx, wire.Spend)
	sizes := map[string]int64{}
	for _, name := range names {
		if member, date, _ := wire.SplitLedger(name); member != from.name && date >= since && err == nil {
			sizes[name], _, err = h.store.File(wire.File{Owner: wire.Spend, Name: name}).State(ctx)
		}
	}
	return sizes, err
}
