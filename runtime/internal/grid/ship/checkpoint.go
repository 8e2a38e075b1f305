package ship

import (
	"context"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// rebaseFrom is the size from which a checkpoint becomes what the next ones build on. Until then each
// holds all the work since the launch, so that a takeover needs few.
const rebaseFrom = 1 << 20

// work is what the hub has of one worktree.
type work struct {
	// isDue is set while the worktree may hold more.
	isDue bool
	// last is the hub's checkpoint, once isKnown, and next the one that is on its way there.
	last, next wire.Checkpoint
	isKnown    bool
	// anchor is the large checkpoint that the next ones build on, if there is one.
	anchor      wire.Pack
	nextIsLarge bool
}

func (w *work) noteShipped() {
	if w.next == (wire.Checkpoint{}) {
		return
	}
	if w.nextIsLarge {
		w.anchor = w.next.Pack
	}
	w.last, w.isDue = w.next, w.next.Stale
	w.next, w.nextIsLarge = wire.Checkpoint{}, false
}

// checkpoint sends the work of a run if that has changed, and returns what its log's shipment is to name.
// If git cannot read the work, the log must still go on, and names the last checkpoint as stale.
func (s *Shipper) checkpoint(ctx context.Context, l *log) (point wire.Checkpoint, dropsLast bool, err error) {
	w := &l.work
	if !w.isDue {
		return point, false, nil
	}
	if !w.isKnown {
		if w.last, err = CheckpointOf(ctx, s.Conn, l.id); err != nil {
			return point, false, err
		}
		w.isKnown = true
	}
	// Files come and go under an agent at work.
	for try := range 3 {
		err = s.putWork(ctx, l)
		if err == nil || wire.CodeOf(err) != "" || !wait.Sleep(ctx, time.Duration(try)*member.Pause) {
			break
		}
	}
	switch {
	case err != nil && (wire.CodeOf(err) != "" || ctx.Err() != nil || w.last.Pack == wire.Pack{} && l.id == s.Claim.Head):
		return point, false, err
	case err != nil:
		w.next, w.nextIsLarge = wire.Checkpoint{Pack: w.last.Pack, Stale: true}, false
	}
	return w.next, w.last.Pack != w.anchor, nil
}

func (s *Shipper) putWork(ctx context.Context, l *log) error {
	w, seen := &l.work, l.status.Run.SeenWork()
	// A mirror's log has the paths of another machine.
	if status, err := s.Site.Store.Load(l.id); err == nil && status.Run.Remote != nil {
		seen = status.Run.SeenWork()
	}
	wt := worktree.At(s.Site.Env, seen.Place)
	// The log of a run that has come to rest in good order has the work as it was left.
	point, err := worktree.TravelOf(wt).Checkpoint(ctx, seen.Commit, !seen.Settled && seen.State.InWorktree())
	if err != nil {
		return err
	}
	if point.Commit == w.last.Commit {
		w.next = wire.Checkpoint{Pack: w.last.Pack}
		return nil
	}
	needs := []wire.Pack{s.Baggage.History}
	if w.anchor != (wire.Pack{}) {
		needs = append(needs, w.anchor)
	}
	code := Code{Conn: s.Conn, Repo: worktree.RepositoryAt(s.Site.Env, wt.GitDir), Baggage: s.Baggage, Run: l.id, Scratch: s.Site.Store.Dir(l.id)}
	pack, size, err := code.Put(ctx, wire.Pack{Commit: point.Commit}, needs)
	if err == nil {
		w.next, w.nextIsLarge = wire.Checkpoint{Pack: pack}, size > rebaseFrom
	}
	return err
}
