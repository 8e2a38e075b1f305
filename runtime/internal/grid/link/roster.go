package link

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

const (
	cursorFile = "cursor/cursor.json"
	// awayAfter is how long the hub may be silent before the rows say so, and syncPatience how long one look waits for it.
	awayAfter    = 3 * time.Second
	syncPatience = 2 * time.Second
	// compactFrom is the size from which the roster is rewritten, once most of its lines are old.
	compactFrom = 1 << 20
	hubIsAway   = "the hub, which cannot be reached"
)

// progress is how far the roster is.
type progress struct {
	Cursor wire.Cursor `json:"cursor"`
	// Heard is when the hub last answered. Away is set once the rows say so.
	Heard time.Time `json:"heard"`
	Away  bool      `json:"away,omitempty"`
}

// roster writes the file of that name. Its locks come in this order: syncing, a mirror's, writing.
type roster struct {
	link   *Link
	reader *gridfile.Roster

	syncing  sync.Mutex
	progress progress
	// isAway is set once this process has found the hub away, and the rows say so.
	isAway atomic.Bool
	// syncedAt is when this process last had all of the hub's news, in Unix milliseconds.
	syncedAt atomic.Int64

	writing sync.Mutex
	// written counts the bytes that were added since the last look at its size.
	written int
}

func newRoster(l *Link) *roster {
	r := &roster{link: l, reader: l.grid.Roster()}
	r.reader.ReadOn()
	// Each line of the roster must begin one, whatever a crash has left.
	lines, size := r.reader.Compact()
	if info, err := os.Stat(l.grid.Path(gridfile.RosterFile)); err == nil && (info.Size() > size || size > compactFrom+2*int64(len(lines))) {
		_ = gridfile.Replace(l.grid.Path(gridfile.RosterFile), lines) // The first write tells of a fault.
	}
	if len(r.reader.IDs("")) > 0 { // Someone may have deleted it.
		r.progress, _ = gridfile.ReadJSON[progress](l.grid.Path(cursorFile)) // Without it, all is read anew.
	}
	return r
}

func (r *roster) sync(ctx context.Context) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	was := r.progress
	err := r.readPages(ctx)
	code := wire.CodeOf(err)
	switch {
	case err == nil:
		r.progress.Heard, r.progress.Away = time.Now().UTC(), false
		r.syncedAt.Store(time.Now().UnixMilli())
	case (code == wire.Down || code == wire.Removed) && ctx.Err() == nil && !was.Away && time.Since(was.Heard) > awayAfter:
		r.markAway(was.Heard)
		r.progress.Cursor, r.progress.Away = wire.Cursor{}, true
	}
	r.isAway.Store(r.progress.Away)
	if now := r.progress; now.Cursor != was.Cursor || now.Away != was.Away || now.Heard.Unix()/10 != was.Heard.Unix()/10 {
		// It is in a folder of its own, so that it does not wake those who watch the roster.
		_ = os.MkdirAll(r.link.grid.Path("cursor"), 0o700)
		_ = gridfile.ReplaceJSON(r.link.grid.Path(cursorFile), now) // An older one only makes for more to read.
	}
	return err
}

// freshen is sync for one who waits. If they ask about one run, and the rows are recent, only its log is fetched,
// since the news of a large grid takes a while.
func (r *roster) freshen(ctx context.Context, id string) error {
	if r.isAway.Load() {
		return nil // A shell's prompt must not wait for a hub that hangs. The link goes on trying.
	}
	m := r.link.mirror(id)
	if m == nil || time.Since(time.UnixMilli(r.syncedAt.Load())) > 2*rosterEvery || !m.summary.Load().isFollowed() || m.summary.Load().record.Remote.Waiting != "" {
		return r.sync(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.record.Borrowed != 0 {
		return nil
	}
	return m.pull(ctx)
}

func (r *roster) readPages(ctx context.Context) error {
	cursor := r.progress.Cursor
	if r.link.seat != nil {
		cursor.Below = r.link.seat.Claim().Head
	}
	// unseen has, while the whole roster is read anew, the runs that it has not named yet.
	var unseen map[string]bool
	for page := (wire.Page{More: true}); page.More; cursor = page.Cursor {
		asked := time.Now()
		asking, cancel := context.WithTimeout(ctx, syncPatience)
		var err error
		page, err = member.Call(asking, r.link.conn, wire.Roster, cursor)
		cancel()
		if err != nil {
			return err
		}
		if page.Cursor.Boot != cursor.Boot {
			unseen = r.knownBefore(asked)
			for _, m := range r.link.allMirrors() {
				m.version.Store(0)
			}
		}
		for _, row := range page.Rows {
			delete(unseen, row.ID)
			if err := r.take(ctx, row); wire.CodeOf(err) == wire.Down {
				return err
			} else if err != nil {
				r.link.log.Warn("could not mirror", "run", row.ID, "error", err)
			}
		}
		for _, id := range page.Gone {
			r.drop(ctx, id)
		}
	}
	for id := range unseen {
		r.drop(ctx, id)
	}
	r.progress.Cursor = cursor
	return nil
}

// knownBefore returns the runs in the roster, but for those that were launched here after a time.
func (r *roster) knownBefore(asked time.Time) map[string]bool {
	known := map[string]bool{}
	for _, id := range r.reader.IDs(`"run":{`) {
		if m := r.link.mirror(id); m == nil || m.summary.Load().givenBack.Before(asked) {
			known[id] = true
		}
	}
	return known
}

// take writes a row down, by way of its mirror if it has one or should.
func (r *roster) take(ctx context.Context, row wire.Row) error {
	l := r.link
	var run artifacts.Run
	if !wire.IsRun(row.ID) || json.Unmarshal(row.Run, &run) != nil {
		return errors.New("its row is malformed")
	}
	if l.isHere(row.ID) {
		return nil // It has come home.
	}
	run.ID = row.ID
	record := l.recordBelow(row.Ancestors)
	record.Machine, record.Remote = row.Machine, row.Remote
	m := l.mirror(row.ID)
	if m == nil && (l.needsMirror(run, record) || row.Loan != wire.Claim{}) {
		var err error
		if m, err = l.newMirror(ctx, row.ID, record); err != nil {
			return err
		}
	}
	if m == nil {
		return r.write(record.Localize(artifacts.Status{Run: run}, l.dirOf(row.ID)).Run)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.update(ctx, row, run.Seq)
}

// markAway has the rows of the runs that may have changed since say how old they are.
func (r *roster) markAway(heard time.Time) {
	for _, id := range r.reader.IDs(`"run":{`) {
		run, ok := r.reader.Run(id)
		if !ok || run.Remote == nil || run.AtRest() {
			continue
		}
		remote := artifacts.Remote{Folder: run.Remote.Folder, Waiting: hubIsAway, Heard: run.Remote.Heard}
		if remote.Heard.IsZero() {
			remote.Heard = heard
		}
		var err error
		if m := r.link.mirror(id); m != nil {
			m.mu.Lock()
			err = m.change(func(record *artifacts.Mirror) { record.Remote = remote })
			m.mu.Unlock()
		} else {
			run.Remote = &remote
			err = r.write(run)
		}
		if err != nil {
			r.link.log.Warn("could not mark a row as old", "run", id, "error", err)
		}
	}
}

// drop forgets a run that the hub has deleted.
func (r *roster) drop(ctx context.Context, id string) {
	if !wire.IsRun(id) {
		return
	}
	if m := r.link.mirror(id); m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.record.Borrowed != 0 { // Its launch is not whole yet.
			return
		}
		m.delete(ctx)
	}
	_ = r.append(gridfile.Row{ID: id}) // The next whole reading drops it again.
}

func (r *roster) write(run artifacts.Run) error {
	if !run.Brief {
		run = artifacts.InBrief(run)
	}
	return r.append(gridfile.Row{ID: run.ID, Run: &run})
}

func (r *roster) append(row gridfile.Row) error {
	line, err := json.Marshal(row)
	if err != nil {
		return err
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	path := r.link.grid.Path(gridfile.RosterFile)
	if r.written >= compactFrom {
		r.written = 0
		if lines, size := r.reader.Compact(); size > 2*int64(len(lines)) {
			err = gridfile.Replace(path, lines)
		}
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	r.written += len(line) + 1
	r.reader.ReadOn()
	return errors.Join(err, file.Close())
}
