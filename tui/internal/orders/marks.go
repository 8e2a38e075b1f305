package orders

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// The verbs that change how a run is listed.
const (
	Archive   artifacts.Verb = "archive"
	Unarchive artifacts.Verb = "unarchive"
	Rename    artifacts.Verb = "rename"
)

// MarkVerbs is the runtime's verbs for how a run is listed.
type MarkVerbs interface {
	SetArchived(ctx context.Context, refs []string, archived bool) ([]artifacts.Run, error)
	Rename(ctx context.Context, ref, name string) (artifacts.Run, error)
}

func (s *Sender) performMark(ctx context.Context, order ui.Order, target ui.Target) result {
	if order.Verb == Rename {
		_, err := s.fleet.Rename(ctx, target.ID, order.Text)
		return result{did: "Gave the name " + order.Text + " to", err: err}
	}
	_, err := s.fleet.SetArchived(ctx, []string{target.ID}, order.Verb == Archive)
	if order.Verb == Archive {
		return result{did: "Archived", err: err}
	}
	return result{did: "Brought back", err: err}
}
