package runs

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Source is a place that keeps runs. Where it has no run with an id, its error wraps artifacts.ErrNoRun.
type Source interface {
	// Name is what its runs have as their Source.
	Name() string
	// Load returns the status of the run with exactly this id.
	Load(id string) (artifacts.Status, error)
	// List returns whole the runs that keep accepts, oldest first. keep may first be given a run in brief.
	List(keep func(artifacts.Run) bool) ([]artifacts.Run, error)
	// Descendants returns the statuses of all the runs below a run.
	Descendants(id string) []artifacts.Status
	// Watch reports the runs that the options take, at once and then as they change. It closes the channel when ctx ends.
	Watch(ctx context.Context, options artifacts.WatchOptions) <-chan Update
	// EventsAfter reads a page of a run's events from offset on.
	EventsAfter(id string, offset int64) (artifacts.Page, error)
	// EventsBefore reads the page that ends at offset, or the last page if offset is negative.
	EventsBefore(id string, offset int64) (artifacts.Page, error)
	// Refusal says why a verb is sure to fail, so that its arguments need not be checked. It does no I/O.
	Refusal(run artifacts.Run, verb artifacts.Verb) error
	// Send gives a run a command, and returns its first receipt, with an error if that is a failure. A park
	// or a stop returns once the run is at rest, and succeeds if it was so already.
	Send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error)
}

// Refusal says why a verb cannot act on a run as it stands, or returns nil. It does no I/O and needs
// no Set, so a screen can ask while it draws.
func Refusal(run artifacts.Run, verb artifacts.Verb) error {
	if run.Source == artifacts.SourcePiSubagents {
		return pisubagents.Refusal(run, verb)
	}
	return runner.Refusal(run, verb)
}

// alreadyDone is the receipt of a park or a stop that has nothing to do.
func alreadyDone(command artifacts.Command) artifacts.Receipt {
	return artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: artifacts.ReceiptDelivered}
}
