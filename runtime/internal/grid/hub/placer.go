package hub

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// placer gives groups to hosts, and takes them from those that have fallen silent.
type placer struct{ *Hub }

// isTarget reports whether a host is one that a wish names, by its name or by its labels.
func isTarget(m *member, wish wire.Wish) bool {
	lacks := func(label string) bool { return label != m.name && !slices.Contains(m.Report.Labels, label) }
	return !m.desk && !slices.ContainsFunc(wish.Targets(), lacks)
}

// misfit says why a host cannot do a wish, or returns "".
func misfit(m *member, wish wire.Wish) string {
	report := m.Report
	provider, _, hasProvider := strings.Cut(wish.Model, "/")
	hasCLI := slices.ContainsFunc(report.Drivers, func(driver string) bool {
		return driver != config.BuiltinDriver && !config.DriverNamed(driver).RunsCommand
	})
	isBuiltin := wish.Driver == config.BuiltinDriver || wish.Driver == "" && !hasCLI
	switch {
	case report.Format == 0:
		return "has not served yet; run muster serve there"
	case report.Slots <= 0:
		return "has no slots; serve there with --slots"
	case report.Format < wish.Format || slices.ContainsFunc(wish.Fields, func(field string) bool { return !slices.Contains(report.Fields, field) }):
		return fmt.Sprintf("has an older muster (%s), which does not know all of this launch; upgrade it", report.Version)
	case isBuiltin && !slices.Contains(report.Drivers, config.BuiltinDriver):
		return "has no key for any model; set one there, and serve anew"
	case wish.Driver != "" && !slices.Contains(report.Drivers, wish.Driver):
		return fmt.Sprintf("lacks the driver %s; install it there", wish.Driver)
	case isBuiltin && hasProvider && !slices.Contains(report.Providers, provider):
		return fmt.Sprintf("cannot use the model %s; set up its provider there", wish.Model)
	case wish.Sandbox && !report.Sandbox:
		return "cannot start a sandbox; muster doctor says why, there"
	}
	return ""
}

// checkWish says why no member could ever do a wish. The caller has the lock.
func (p placer) checkWish(wish wire.Wish) error {
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(p.members)) {
		m := p.members[name]
		if !isTarget(m, wish) {
			continue
		}
		why := misfit(m, wish)
		if why == "" {
			return nil
		}
		reasons = append(reasons, name+" "+why)
	}
	switch {
	case len(reasons) == 0:
		return fmt.Errorf("no host has the name or the labels %.80q; muster hosts lists them", wish.On)
	case len(reasons) > 1:
		return fmt.Errorf("none of the %d hosts can take it: %s", len(reasons), reasons[0])
	}
	return fmt.Errorf("the host %s", reasons[0])
}

func (p placer) takesNew(m *member) bool { return p.isOnline(m) && !m.Draining }

func freeSlots(m *member) int {
	m.promised = slices.DeleteFunc(m.promised, func(at time.Time) bool { return time.Since(at) > promiseFor })
	return m.Report.Slots - m.running - len(m.promised)
}

// wishOf is what a group needs now. Once a host has chosen its model, the next needs that one.
func wishOf(head *run) wire.Wish {
	wish := head.Wish
	if head.Machine != "" && head.facts.driver != artifacts.DriverWorkflow {
		wish.Driver, wish.Model = head.facts.driver, head.facts.model
	}
	return wish
}

// boundTo returns the only host that a group may go to, or nil.
func (p placer) boundTo(head *run) *member {
	if head.Named {
		return p.members[head.Wish.On]
	} else if head.isPinned() {
		return p.members[head.Machine]
	}
	return nil
}

// pick returns the host for a group, or else what it waits for. The caller has the lock.
func (p placer) pick(head *run) (best *member, waiting artifacts.Remote) {
	wish := wishOf(head)
	if bound := p.boundTo(head); bound != nil {
		if bound.Draining && head.Machine == "" {
			return nil, artifacts.Remote{Waiting: bound.name + ", which is being drained"}
		} else if !p.isOnline(bound) {
			return nil, p.waitFor(bound)
		}
		return bound, waiting
	}
	// The host with the code is the best, unless the run has just lost its runner there.
	rank := func(m *member) int {
		const hadIt, hasCode = 1 << 21, 1 << 20
		switch {
		case m.name == head.Machine && head.Tries > 0:
			return 0
		case m.name == head.Machine:
			return hadIt
		case p.hasCode[codeAt{m.name, head.Baggage.Repo}] && freeSlots(m) > 0:
			return hasCode + min(freeSlots(m), hasCode-1)
		}
		return 1 + min(max(freeSlots(m), 0), hasCode-2)
	}
	waiting.Waiting = "a host that can take it (--on " + wish.On + ")"
	for _, m := range p.members {
		if !p.takesNew(m) || !isTarget(m, wish) || misfit(m, wish) != "" {
			continue
		}
		waiting.Waiting = slotFor(wish.On)
		// A command for a run at rest needs no slot, and its host queues it if it wakes. An owner counts its slots as taken already.
		hasRoom := freeSlots(m) > 0 || head.live == 0 || m.name == head.Owner && freeSlots(m) >= 0
		if hasRoom && (best == nil || cmp.Or(rank(m)-rank(best), strings.Compare(best.name, m.name)) > 0) {
			best = m
		}
	}
	if best != nil {
		return best, artifacts.Remote{}
	}
	return nil, waiting
}

// slotFor is what a group waits for while all the hosts that fit it are busy.
func slotFor(on string) string { return "a free slot (--on " + on + ")" }

// waitFor is what the rows of a host's groups say. A hub that has just begun gives it the time to come back.
func (p placer) waitFor(m *member) artifacts.Remote {
	if p.silence(m) < p.awayAfter() {
		return artifacts.Remote{}
	}
	return artifacts.Remote{Waiting: m.name + ", which is away", Heard: m.heard()}
}

// isForfeit reports whether a group's runner is sure to be dead: its host says so, or has had no lease for a while. The caller has the lock.
func (p placer) isForfeit(head *run) bool {
	owner := p.members[head.Owner]
	return owner != nil && !head.Lent && head.isLeased() && (head.Term < owner.term || p.silence(owner) > p.grace() && !head.isPinned())
}

// place gives a group to a host, if it needs one and there is one. It returns what the group waits for. The caller has placing.
func (p placer) place(ctx context.Context, id string) (waiting string, err error) {
	_, head, err := groups(p).takeTurn(id)
	if err != nil {
		return "", err
	}
	defer head.turn.Unlock()
	var host *member
	var term int64
	p.mu.Lock()
	remote, isForfeit := p.standing(head), p.isForfeit(head)
	if p.unplaced[head] || isForfeit && head.isActive() {
		if host, remote = p.pick(head); host != nil {
			term = host.term
			p.hasCode[codeAt{host.name, head.Baggage.Repo}] = true
		}
	}
	groups(p).setRemote(head, remote)
	p.mu.Unlock()
	switch {
	case host != nil:
		err = groups(p).save(ctx, head, func(next *record) {
			next.Owner, next.Machine, next.Term, next.Epoch = host.name, host.name, term, next.Epoch+1
		})
	case isForfeit:
		err = groups(p).save(ctx, head, func(next *record) { next.Owner = "" })
	}
	return remote.Waiting, err
}

// standing is what the rows of a group with an owner say. The caller has the lock.
func (p placer) standing(head *run) artifacts.Remote {
	if head.lacksRoom {
		return artifacts.Remote{Waiting: "room in the hub's store, which is full"}
	} else if owner := p.members[head.Owner]; owner != nil && head.isActive() {
		return p.waitFor(owner)
	}
	return artifacts.Remote{}
}

// placeNow is place for a group that has just come to need a host. It does not pass those that wait for the same.
func (p placer) placeNow(ctx context.Context, id string) (string, error) {
	ahead, needsHost := "", false
	p.mu.Lock()
	if r := p.runs[id]; r != nil {
		head := r.head
		ahead, needsHost = p.standing(head).Waiting, p.unplaced[head] || p.isForfeit(head)
		if needsHost && head.live > 0 && p.hasOneAhead(head) {
			ahead, needsHost = slotFor(head.Wish.On), false
			p.poke()
		}
	}
	p.mu.Unlock()
	if !needsHost {
		return ahead, nil
	}
	p.placing.Lock()
	defer p.placing.Unlock()
	return p.place(ctx, id)
}

// hasOneAhead reports whether an earlier launch waits for the same slots. The caller has the lock.
func (p placer) hasOneAhead(head *run) bool {
	slot := slotFor(head.Wish.On)
	for other := range p.unplaced {
		if other.remote.Waiting == slot && other.Created.Before(head.Created) {
			return true
		}
	}
	return false
}

// tend keeps the groups placed, in the order of their launches, until ctx ends.
func (p placer) tend(ctx context.Context, conn *nats.Conn) {
	interval := p.Lease / 40
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for last, reconnects := time.Now(), conn.Stats().Reconnects; ; {
		select {
		case <-ticker.C:
		case <-p.poked:
		case <-ctx.Done():
			return
		}
		// A hub that was frozen or cut off has heard nobody, through no fault of theirs.
		if count := conn.Stats().Reconnects; time.Since(last) > p.Lease/4 || !conn.IsConnected() || count != reconnects {
			p.mu.Lock()
			p.hearingSince, reconnects = time.Now(), count
			p.mu.Unlock()
		}
		last = time.Now()
		p.placeAll(ctx)
		time.Sleep(min(interval, 4*time.Since(last))) // Pokes must not keep a large grid's hub busy.
	}
}

func (p placer) placeAll(ctx context.Context) {
	type need struct{ on, driver, model string }
	type candidate struct {
		head *run
		id   string
		need need
		// isFresh marks a group that has never had a host, and so waits for the same as others with its need.
		isFresh bool
		created time.Time
	}
	var due []candidate
	p.mu.Lock()
	for head := range p.active {
		if p.unplaced[head] || p.isForfeit(head) {
			due = append(due, candidate{head, head.ID, need{head.Wish.On, head.Wish.Driver, head.Wish.Model}, head.Machine == "" && head.live > 0, head.Created})
		} else {
			groups(p).setRemote(head, p.standing(head))
		}
	}
	p.mu.Unlock()
	slices.SortFunc(due, func(a, b candidate) int { return a.created.Compare(b.created) })
	noRoom := map[need]string{}
	for _, next := range due {
		if waiting := noRoom[next.need]; waiting != "" && next.isFresh {
			p.mu.Lock()
			if p.unplaced[next.head] {
				groups(p).setRemote(next.head, artifacts.Remote{Waiting: waiting})
			}
			p.mu.Unlock()
			continue
		}
		p.placing.Lock()
		waiting, err := p.place(ctx, next.id)
		p.placing.Unlock()
		if err != nil && wire.CodeOf(err) != wire.Unknown {
			return // The hub starts afresh.
		} else if next.isFresh && waiting == slotFor(next.need.on) {
			noRoom[next.need] = waiting
		}
	}
}

// codeAt says that a host has had a run of a repository.
type codeAt struct{ host, repo string }
