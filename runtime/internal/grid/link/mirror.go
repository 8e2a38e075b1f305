package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// cacheEvery is how many bytes of a log a reader may have to replay.
	cacheEvery = 16 << 10
	// expectFor is how long a run at rest is followed after a command, which may wake it.
	expectFor = time.Minute
)

// mirror is the copy of one run's log, with this machine's own record of that run.
type mirror struct {
	link *Link
	id   string
	// summary, version and owes are for those who must not wait for its lock. owes is set while it has something that the hub lacks.
	summary atomic.Pointer[summary]
	version atomic.Int64
	owes    atomic.Bool

	mu     sync.Mutex
	record artifacts.Mirror
	// status is zero until the log is first read. cached is the offset of the one in its file.
	status artifacts.Status
	cached int64
	// charged is how far the log was searched for calls to charge.
	charged int64
	// refused has the hub's refusals of commands whose senders have not asked yet.
	refused map[string]error
}

// summary is a mirror as of its last change.
type summary struct {
	run        artifacts.Run
	record     artifacts.Mirror
	size       int64
	expectedAt time.Time
	givenBack  time.Time
}

func (s *summary) isFollowed() bool {
	return s.record.Borrowed == 0 && (!s.run.AtRest() || time.Since(s.expectedAt) < expectFor)
}

func (l *Link) dirOf(id string) string { return artifacts.MirrorDir(l.site.Paths.State, id) }

func logOf(id string) wire.File { return wire.File{Owner: id, Name: wire.Events} }

func (m *mirror) path(name string) string { return filepath.Join(m.link.dirOf(m.id), name) }

// mirror returns nil for a run that has none. People may delete one at any time.
func (l *Link) mirror(id string) *mirror {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := os.Stat(filepath.Join(l.dirOf(id), ship.LogFile)); err != nil {
		delete(l.mirrors, id)
	}
	return l.mirrors[id]
}

func (l *Link) allMirrors() []*mirror {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.mirrors))
}

// openMirrors reads no log, since a desk may have thousands.
func (l *Link) openMirrors() {
	entries, _ := os.ReadDir(l.dirOf("")) // There may be none yet.
	for _, entry := range entries {
		if !wire.IsRun(entry.Name()) {
			_ = artifacts.RemoveAll(l.dirOf(entry.Name())) // A link has died while it made or deleted one.
			continue
		}
		m := l.open(entry.Name())
		m.owes.Store(m.record.Borrowed != 0 || len(l.site.Store.Inbox(m.id)) > 0)
	}
}

func (l *Link) open(id string) *mirror {
	m := &mirror{link: l, id: id, refused: map[string]error{}}
	m.record, _ = gridfile.ReadJSON[artifacts.Mirror](m.path(artifacts.MirrorFile)) // The next row mends one that is damaged.
	run, _ := l.roster.reader.Run(id)                                               // So it does a roster that lacks the run.
	m.summary.Store(&summary{run: run, record: m.record, size: m.size()})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mirrors[id] = m
	return m
}

// recordBelow gives a run that was not launched here the folders of the nearest one above it that was.
func (l *Link) recordBelow(ancestors []string) artifacts.Mirror {
	record := artifacts.Mirror{Format: artifacts.Format, Ancestors: ancestors}
	for _, id := range slices.Backward(ancestors) {
		var home artifacts.Launch
		if above := l.mirror(id); above != nil {
			home = above.summary.Load().record.Home
		} else if status, err := l.site.Store.Load(id); err == nil && status.Run.Worktree != nil {
			home = status.Launch
			home.Workspace.Place = &status.Run.Work.Place
		}
		if home.Workspace.Place != nil {
			record.Home = artifacts.Launch{Cwd: home.Cwd, Workspace: artifacts.Workspace{Place: home.Workspace.Place}, Sandbox: home.Sandbox, Mission: home.Mission}
			break
		}
	}
	return record
}

// isHere reports whether a run is one of the state folder's own.
func (l *Link) isHere(id string) bool {
	return l.site.Store.Has(id) && l.site.Store.Dir(id) != l.dirOf(id)
}

// needsMirror reports whether a row is not enough: for a request, which must be read whole, and where the run's costs count here.
func (l *Link) needsMirror(run artifacts.Run, record artifacts.Mirror) bool {
	return run.Attention == artifacts.AttentionRequest || record.Home.Mission != "" || slices.ContainsFunc(record.Ancestors, l.isHere)
}

// mirrorOf returns a run's mirror, and makes one for a run in the roster.
func (l *Link) mirrorOf(ctx context.Context, id string) (*mirror, error) {
	if !wire.IsRun(id) {
		return nil, fmt.Errorf("%w: %s", artifacts.ErrNoRun, id)
	} else if m := l.mirror(id); m != nil {
		return m, nil
	}
	run, ok := l.roster.reader.Run(id)
	if !ok || run.Remote == nil {
		return nil, fmt.Errorf("%w: %s", artifacts.ErrNoRun, id)
	}
	record := l.recordBelow(run.Ancestors)
	record.Machine, record.Remote = run.Machine, *run.Remote
	return l.newMirror(ctx, id, record)
}

// newMirror fetches a log, which appears whole or not at all.
func (l *Link) newMirror(ctx context.Context, id string, record artifacts.Mirror) (*mirror, error) {
	if err := os.MkdirAll(l.dirOf(""), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.MkdirTemp(l.dirOf(""), ".new-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(draft) //nolint:errcheck // The next link removes one that stays.
	var latest wire.Whereabouts
	err = ship.ExtendAfter(ctx, l.conn, logOf(id), filepath.Join(draft, ship.LogFile), func(stretch wire.Stretch) error {
		latest = stretch.Whereabouts
		record.Machine, record.Remote = latest.Machine, latest.Remote
		return nil
	})
	if err != nil {
		return nil, err
	}
	m, isNew, err := l.install(draft, id, record)
	if err != nil || !isNew {
		return m, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if latest.Version > m.version.Load() { // The row that led here may be older.
		err = m.locate(latest)
	}
	return m, errors.Join(err, m.readOn(ctx))
}

// install makes a directory a run's mirror, unless it has got one meanwhile.
func (l *Link) install(dir, id string, record artifacts.Mirror) (m *mirror, isNew bool, err error) {
	if err := durable.Save(filepath.Join(dir, artifacts.MirrorFile), record); err != nil {
		return nil, false, err
	}
	l.installing.Lock()
	defer l.installing.Unlock()
	if m = l.mirror(id); m != nil {
		return m, false, nil
	}
	if len(record.Ancestors) > 0 {
		if parent := record.Ancestors[len(record.Ancestors)-1]; l.site.Store.Has(parent) {
			err = ship.MarkChild(l.site.Store.Dir(parent), id)
		}
	}
	if err := errors.Join(err, os.MkdirAll(l.dirOf(""), 0o700), artifacts.RemoveAll(l.dirOf(id))); err != nil {
		return nil, false, err
	} else if err := os.Rename(dir, l.dirOf(id)); err != nil {
		return nil, false, err
	}
	return l.open(id), true, nil
}

func (m *mirror) size() int64 {
	info, err := os.Stat(m.path(ship.LogFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// update takes in a row, whose run has come as far as the event seq. The caller has the mirror's lock, as for all below.
func (m *mirror) update(ctx context.Context, row wire.Row, seq int64) error {
	isLatest := row.Version >= m.version.Load()
	if isLatest && row.Loan != (wire.Claim{}) && m.record.Borrowed == 0 { // A link has died as it borrowed the run, or the mirror was deleted.
		if err := (loan{m}).release(ctx, row.Loan); err != nil {
			return err
		}
	}
	was := m.summary.Load().run
	if m.record.Borrowed == 0 && (seq != was.Seq || !was.AtRest() || m.summary.Load().isFollowed()) {
		if err := m.pull(ctx); err != nil {
			return err
		}
	}
	return m.locate(row.Whereabouts)
}

// locate records where the run is. That news comes by several ways, so it may have been overtaken.
func (m *mirror) locate(now wire.Whereabouts) error {
	if now.Version < m.version.Load() {
		return nil
	}
	m.version.Store(now.Version)
	if m.record.Machine == now.Machine && m.record.Remote == now.Remote && slices.Equal(m.record.Ancestors, now.Ancestors) {
		return nil
	}
	return m.change(func(record *artifacts.Mirror) {
		record.Machine, record.Remote, record.Ancestors = now.Machine, now.Remote, now.Ancestors
	})
}

func (m *mirror) pull(ctx context.Context) error {
	if err := m.load(); err != nil {
		return err
	}
	// A run must not show the work of its new host under the name of the last, or of none.
	err := ship.ExtendAfter(ctx, m.link.conn, logOf(m.id), m.path(ship.LogFile), func(stretch wire.Stretch) error {
		return m.locate(stretch.Whereabouts)
	})
	return errors.Join(err, m.readOn(ctx))
}

func (m *mirror) load() (err error) {
	if m.status.Run.ID == "" {
		m.status, err = m.link.site.Store.Load(m.id)
		m.cached, m.charged = m.status.Offset, 0
	}
	return err
}

// readOn takes in the events that were added to the log, and charges their calls.
func (m *mirror) readOn(ctx context.Context) error {
	if err := m.load(); err != nil {
		return err
	}
	for page := (artifacts.Page{More: true}); page.More; {
		var err error
		if page, err = m.link.site.Store.EventsAfter(m.id, m.status.Offset); err != nil {
			return err
		}
		for _, event := range page.Events {
			m.status.Apply(event)
		}
		m.status.Offset = page.End
	}
	// A parent that hears of a child's end must find its cost.
	return errors.Join(m.charge(ctx), m.publish())
}

// change saves the record, and syncs it if it holds what the hub could not tell again.
func (m *mirror) change(change func(*artifacts.Mirror)) (err error) {
	next := m.record
	change(&next)
	if next.Borrowed != m.record.Borrowed || next.Own {
		err = durable.Save(m.path(artifacts.MirrorFile), next)
	} else {
		err = gridfile.ReplaceJSON(m.path(artifacts.MirrorFile), next)
	}
	if err != nil {
		return err
	}
	m.record = next
	return errors.Join(m.load(), m.publish())
}

// publish tells the readers and the follower of the mirror as it is now.
func (m *mirror) publish() error {
	l, was := m.link, m.summary.Load()
	// A log that passes for another run's is unreadable, as the store says.
	if m.status.Run.ID != m.id {
		m.status = artifacts.Status{}
		if err := m.load(); err != nil {
			return err
		}
	}
	m.status = m.record.Localize(m.status, l.dirOf(m.id))
	run := m.status.Run
	if run.State != artifacts.Unreadable && (m.status.Offset-m.cached > cacheEvery || run.AtRest() && m.status.Offset != m.cached) {
		m.cached = m.status.Offset
		_ = gridfile.ReplaceJSON(m.path("status.json"), m.status) // Readers then replay more of the log.
	}
	now := *was
	now.run, now.record, now.size = artifacts.InBrief(run), m.record, m.size()
	m.summary.Store(&now)
	if now.isFollowed() && !was.isFollowed() {
		wait.Wake(l.refollow)
	}
	if run.AtRest() && (!was.run.AtRest() || run.Seq != was.run.Seq) {
		wait.Wake(l.Rested)
	}
	if run.Seq == was.run.Seq && was.run.Remote != nil && *was.run.Remote == *run.Remote && was.run.Machine == run.Machine && was.run.Cwd == run.Cwd {
		return nil
	}
	return l.roster.write(now.run)
}

// note changes the times in the summary.
func (m *mirror) note(change func(*summary)) {
	was := m.summary.Load()
	now := *was
	change(&now)
	m.summary.Store(&now)
	if now.isFollowed() && !was.isFollowed() {
		wait.Wake(m.link.refollow)
	}
}

// delete removes the mirror, and what the repository has kept of its work.
func (m *mirror) delete(ctx context.Context) {
	if place := m.record.Home.Workspace.Place; place != nil {
		wt := worktree.At(m.link.site.Env, *place)
		wt.Name = m.id
		// The repository may be gone.
		_ = worktree.TravelOf(wt).ShowCommits(ctx, worktree.Checkpoint{})
		_ = wt.Versions().Forget(ctx)
	}
	_ = os.Remove(m.chargedFile()) // Most runs have none.
	m.discard()
}

func (m *mirror) discard() {
	trash := m.link.dirOf(".gone-" + m.id + artifacts.NewCommandID())
	if os.Rename(m.link.dirOf(m.id), trash) == nil {
		_ = artifacts.RemoveAll(trash) // The next link removes what stays.
	}
	m.owes.Store(false)
	m.link.mirror(m.id)
}
