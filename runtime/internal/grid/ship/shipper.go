package ship

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// The paths of a run's files, in its directory.
const (
	LogFile     = "events.jsonl"
	JournalFile = "driver/journal.jsonl"
)

// Shipper sends the logs of one group to the hub. The work in its worktrees goes first, so the hub's
// log is never ahead of the files. It is for one goroutine.
type Shipper struct {
	Conn    *member.Conn
	Site    runner.Site
	Claim   wire.Claim
	Baggage wire.Baggage
	// Alone ships only the runs that are named, for a sender that has borrowed those.
	Alone bool
	// Vet, if set, sees the head's status before it is shipped, and may refuse that. wasAtWork says what the hub has.
	Vet func(head artifacts.Status, wasAtWork bool) error
	// IsWatched says whether somebody followed one of the logs at the last shipment.
	IsWatched bool

	logs   map[string]*log
	unread []string
}

// log is how far one run is read and shipped.
type log struct {
	id     string
	status artifacts.Status
	// shipped and journal are what the hub has of its files. isDue is set while it has less than was read, or an older row.
	shipped, journal int64
	shippedSeq       int64
	isDue            bool
	// wasAtWork is set if the run is live in what the hub has.
	wasAtWork bool
	work      work
}

// Ship sends all that the logs of these runs have now, and whatever an earlier call has left.
func (s *Shipper) Ship(ctx context.Context, ids ...string) error {
	s.unread = append(s.unread, ids...)
	for ; len(s.unread) > 0; s.unread = s.unread[1:] {
		if err := s.readOn(s.unread[0]); err != nil {
			return err
		}
	}
	due := slices.DeleteFunc(slices.Collect(maps.Values(s.logs)), func(l *log) bool { return !l.isDue })
	// The hub learns of a child only after its parent, and after the journal that has launched it.
	slices.SortFunc(due, func(a, b *log) int {
		return cmp.Or(len(a.status.Run.Ancestors)-len(b.status.Run.Ancestors), artifacts.CompareAge(a.status.Run, b.status.Run))
	})
	if head := s.logs[s.Claim.Head]; head != nil && s.Vet != nil {
		if err := s.Vet(head.status, head.wasAtWork); err != nil {
			return err
		}
	}
	for _, l := range due {
		if err := s.ship(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

// Live returns the runs that were at work when they were last read.
func (s *Shipper) Live() (live []artifacts.Run) {
	for _, l := range s.logs {
		if !l.status.Run.AtRest() {
			live = append(live, l.status.Run)
		}
	}
	return live
}

// readOn takes in the new events of a run, and notes whose work they may have changed.
func (s *Shipper) readOn(id string) error {
	l, err := s.logOf(id)
	if l == nil {
		return err
	}
	wrote, applied := false, false
	for page := (artifacts.Page{More: true}); page.More; {
		start := l.status.Offset
		if page, err = s.Site.Store.EventsAfter(id, start); err != nil {
			return err
		}
		for _, event := range page.Events {
			l.status.Apply(event)
			if event.Seq <= l.shippedSeq {
				l.wasAtWork = l.status.Run.State.Live()
			} else {
				wrote = wrote || mayWrite(event)
				applied = applied || event.Work != nil && event.Work.Work.State == artifacts.WorkApplied
			}
		}
		l.status.Offset, l.isDue = page.End, l.isDue || page.End > start
	}
	// A parent must be known to the hub first, and a workflow's journal goes with what its children do.
	for parent := l; parent.id != s.Claim.Head && !s.Alone && l.isDue && parent.status.Run.Parent != ""; {
		above := parent.status.Run.Parent
		isNew := s.logs[above] == nil
		if parent, err = s.logOf(above); parent == nil {
			return err
		} else if isNew {
			err = s.readOn(above)
		}
		if err != nil {
			return err
		}
		parent.isDue = parent.isDue || s.journalSize(parent) > parent.journal
	}
	if wrote {
		return s.noteWork(l, applied)
	}
	return nil
}

// logOf returns nil for a run that is not, or not yet, one of the group's.
func (s *Shipper) logOf(id string) (*log, error) {
	if l := s.logs[id]; l != nil {
		return l, nil
	}
	dir := s.Site.Store.Dir(id)
	isMirror := dir == artifacts.MirrorDir(s.Site.Paths.State, id)
	if !s.Site.Store.Has(id) || isMirror && !s.Alone {
		return nil, nil //nolint:nilnil // See above.
	}
	if s.logs == nil {
		s.logs = map[string]*log{}
	}
	l := &log{id: id, shipped: gridfile.Acked(dir)}
	if l.shipped > 0 {
		page, err := s.Site.Store.EventsBefore(id, l.shipped)
		if err != nil {
			return nil, err
		} else if count := len(page.Events); count > 0 {
			l.shippedSeq = page.Events[count-1].Seq
		}
	}
	s.logs[id] = l
	return l, nil
}

// mayWrite reports whether a worktree may be different after an event.
func mayWrite(event artifacts.Event) bool {
	if result := event.ToolEnd; result != nil {
		return !slices.Contains([]string{agents.ToolRead, agents.ToolGrep, agents.ToolFind, agents.ToolLs, agents.ToolContactSupervisor}, result.Name)
	}
	return event.Work != nil || event.State != nil && event.State.To == artifacts.Lost
}

// noteWork marks for a checkpoint the worktree that a run works in, and after an apply the one above it.
func (s *Shipper) noteWork(l *log, applied bool) error {
	if !s.Alone {
		if host := l.status.Launch.Workspace.Host; host != "" {
			return s.markWork(host)
		}
		for _, id := range slices.Backward(l.status.Run.Ancestors) {
			if above := s.logs[id]; above != nil && hasWorktree(above) && (applied || !hasWorktree(l)) {
				above.work.isDue, above.isDue = true, true
				break
			}
		}
	}
	l.work.isDue = hasWorktree(l)
	return nil
}

func (s *Shipper) markWork(id string) error {
	if err := s.readOn(id); err != nil {
		return err
	}
	if l := s.logs[id]; l != nil {
		l.work.isDue, l.isDue = hasWorktree(l), true
	}
	return nil
}

func hasWorktree(l *log) bool { return l.status.Run.SeenWork().State != "" }

func (s *Shipper) journalSize(l *log) int64 {
	if l.status.Run.Driver != artifacts.DriverWorkflow || s.Alone {
		return 0
	}
	info, err := os.Stat(filepath.Join(s.Site.Store.Dir(l.id), JournalFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (s *Shipper) ship(ctx context.Context, l *log) error {
	dir := s.Site.Store.Dir(l.id)
	piece := wire.Piece{File: wire.File{Owner: l.id, Name: wire.Events}, Claim: s.Claim, Parent: l.status.Run.Parent}
	file, err := os.Open(filepath.Join(dir, LogFile))
	if errors.Is(err, fs.ErrNotExist) {
		delete(s.logs, l.id)
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if l.shipped == 0 && l.id != s.Claim.Head { // Its checkpoint and its journal need the hub to know it.
		if _, err := member.Insist(ctx, s.Conn, patience, wire.Append, piece); err != nil {
			return err
		}
	}
	if err := s.shipJournal(ctx, l, piece); err != nil {
		return err
	}
	if piece.Checkpoint, piece.DropsLast, err = s.checkpoint(ctx, l); err != nil {
		return err
	}
	// After a power cut here, the hub must not have lines that this log has lost.
	if err := file.Sync(); err != nil {
		return err
	}
	piece.Row = RowOf(l.status.Run)
	appended, err := Send(ctx, s.Conn, piece, file, l.shipped, l.status.Offset)
	if err != nil {
		return err
	}
	l.shipped, l.isDue, s.IsWatched = l.status.Offset, false, appended.IsWatched
	l.shippedSeq, l.wasAtWork = l.status.Run.Seq, l.status.Run.State.Live()
	l.work.noteShipped()
	return gridfile.NoteAcked(dir, l.shipped)
}

func (s *Shipper) shipJournal(ctx context.Context, l *log, piece wire.Piece) error {
	if s.journalSize(l) <= l.journal {
		return nil
	}
	file, err := os.Open(filepath.Join(s.Site.Store.Dir(l.id), JournalFile))
	if err != nil {
		return err
	}
	defer file.Close()
	piece.File.Name = wire.Journal
	l.journal, err = sendLines(ctx, s.Conn, piece, file, l.journal)
	return err
}

// sendLines ships a file up to the end of its last whole line, and returns how much the hub has.
func sendLines(ctx context.Context, conn *member.Conn, piece wire.Piece, file *os.File, from int64) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return from, err
	}
	end := info.Size()
	for chunk := make([]byte, 32<<10); end > from; {
		start := max(from, end-int64(len(chunk)))
		count, _ := file.ReadAt(chunk[:end-start], start) // What cannot be read is not sent.
		last := bytes.LastIndexByte(chunk[:count], '\n')
		end = start + int64(last) + 1
		if last >= 0 {
			break
		}
	}
	if end <= from {
		return from, nil
	} else if err := file.Sync(); err != nil {
		return from, err
	}
	if _, err := Send(ctx, conn, piece, file, from, end); err != nil {
		return from, err
	}
	return end, nil
}

// RowOf returns a run in brief, cut down further if the hub would not take it.
func RowOf(run artifacts.Run) json.RawMessage {
	run = artifacts.InBrief(run)
	row, err := json.Marshal(run)
	if err == nil && len(row) <= wire.MaxRow {
		return row
	}
	work := run.SeenWork()
	bare := artifacts.Run{
		ID: run.ID, Name: run.Name, Agent: run.Agent, Driver: run.Driver, Model: run.Model, State: run.State, Attention: run.Attention, Task: run.Task,
		ResumeAt: run.ResumeAt, Created: run.Created, Changed: run.Changed, Seq: run.Seq, Brief: true,
		Work: &artifacts.Work{State: work.State, Files: work.Files, Settled: work.Settled && len(work.Ignored) == 0},
	}
	row, _ = json.Marshal(bare) // Its times were read from JSON.
	return row
}
