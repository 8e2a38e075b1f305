package runtime

import (
	"context"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/news"
	"github.com/agent-muster/muster/runtime/internal/triage"
)

type (
	// DigestSpec says what a digest covers.
	DigestSpec = triage.DigestSpec
	// Digest is what has happened since some time, and what waits now.
	Digest = triage.Digest
)

// Digest says what has happened, what needs a person and what it cost. It does not count as a look.
func (f *Fleet) Digest(ctx context.Context, spec DigestSpec) (Digest, error) {
	return f.desk.Digest(ctx, spec)
}

// LastLook is when a person last looked at the fleet. It is zero if none has.
func (f *Fleet) LastLook() time.Time { return f.site.Marks.LastLook() }

// NoteLook records that a person looked at the fleet, which is where the next digest starts.
func (f *Fleet) NoteLook(at time.Time) error { return f.site.Marks.NoteLook(at) }

// SetSeen marks runs as seen or as unread, in the state in which they were read: one that has gone on since stays unread.
func (f *Fleet) SetSeen(runs []artifacts.Run, seen bool) error { return f.desk.SetSeen(runs, seen) }

// SetArchived hides runs at rest with their descendants, or lists them again, and returns those that were named. It
// deletes nothing, and a run that is resumed comes back by itself. After an error it goes on with the other runs.
func (f *Fleet) SetArchived(ctx context.Context, refs []string, archived bool) ([]artifacts.Run, error) {
	return f.desk.SetArchived(ctx, refs, archived)
}

// ArchiveRefusal says why a run cannot be archived as it stands, or returns nil. It does no I/O.
func ArchiveRefusal(run artifacts.Run) error { return triage.ArchiveRefusal(run) }

// Rename gives a run another name, and frees the old one. Its worktree and branch keep theirs.
func (f *Fleet) Rename(ctx context.Context, ref, name string) (artifacts.Run, error) {
	return f.desk.Rename(ctx, ref, name)
}

// Announcement is the line that notifies a person of a run's request, or with none of how the run came to rest.
func Announcement(run artifacts.Run, request *artifacts.Request) string {
	return news.Line(run, request)
}
