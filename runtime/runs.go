package runtime

import (
	"context"
	"iter"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/cost"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/search"
)

// Update is what has happened to the fleet since the last one.
type Update = artifacts.Change

type (
	// Filter chooses among the runs.
	Filter = runs.Filter
	// ResumeSpec says what changes as a run is resumed.
	ResumeSpec = runs.ResumeSpec
	// WaitSpec says what to wait for.
	WaitSpec = runs.WaitSpec
	// WaitResult is how a wait ended.
	WaitResult = runs.WaitResult
	// FollowSpec says how to follow a run.
	FollowSpec = runs.FollowSpec
)

type (
	// SearchSpec says what to look for, and where.
	SearchSpec = search.Spec
	// SearchResult has the matches of the newest run first, and those of one run in their order.
	SearchResult = search.Result
	// Match is an event whose text holds what was looked for.
	Match = search.Match
)

type (
	// CostSpec chooses what a report covers.
	CostSpec = cost.Spec
	// CostReport is what the fleet has spent.
	CostReport = cost.Report
	// CostRow is what was spent on one day, project, agent or model.
	CostRow = cost.CostRow
)

// ErrNothingLive is returned by a Wait that names no run, if none is live.
var ErrNothingLive = runs.ErrNothingLive

// Refusal says why a verb cannot act on a run as it stands, or returns nil. It does no I/O.
func Refusal(run artifacts.Run, verb artifacts.Verb) error { return runs.Refusal(run, verb) }

// Get returns the run with this id, name or unique prefix of an id.
func (f *Fleet) Get(ref string) (artifacts.Run, error) { return f.runs.Get(ref) }

// List returns the runs that the filter takes, oldest first.
func (f *Fleet) List(filter Filter) ([]artifacts.Run, error) { return f.runs.List(filter) }

// Descendants returns all the runs below a run.
func (f *Fleet) Descendants(run artifacts.Run) []artifacts.Run {
	return runs.Of(f.runs.Descendants(run))
}

// Requests returns the open requests, oldest first.
func (f *Fleet) Requests() ([]artifacts.Request, error) { return f.runs.Requests() }

// EventsAfter reads a page of a run's events from offset on. The first is at 0.
func (f *Fleet) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	return f.runs.EventsAfter(id, offset)
}

// EventsBefore reads the page of a run's events that ends at offset, or the last page if offset is negative.
func (f *Fleet) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	return f.runs.EventsBefore(id, offset)
}

// Follow yields a run's events from the first, and then as they come, until the run is at rest.
func (f *Fleet) Follow(ctx context.Context, ref string, spec FollowSpec) iter.Seq2[artifacts.Event, error] {
	return f.runs.Watcher().Follow(ctx, ref, spec)
}

// Wait returns when the first of some runs is at rest, or all are, or one needs attention.
// A task that is waiting its turn counts as a run at work.
func (f *Fleet) Wait(ctx context.Context, spec WaitSpec) (WaitResult, error) {
	return f.backlog.Wait(ctx, spec)
}

// Watch reports the fleet at once, its older history soon after, and then each change, until ctx ends.
// Meanwhile it stands in for runners that died: it records their runs as lost, or resumes those whose usage limit is over.
func (f *Fleet) Watch(ctx context.Context) (<-chan Update, error) {
	return f.desk.Watch(ctx), nil
}

// Steer sends a run a message. The receipt is the first, except that a steer in the mode now is
// followed for a moment. A run that is parked or lost keeps the message until it is resumed.
func (f *Fleet) Steer(ctx context.Context, ref, text string, mode artifacts.Mode) (artifacts.Receipt, error) {
	return f.runs.Steer(ctx, ref, text, mode)
}

// SteerSpec is a message for a run, with all that it can carry.
type SteerSpec = runs.SteerSpec

// SteerWith is Steer for a message that may carry pictures, or resume the run. It refuses pictures for a driver or a model that takes none.
func (f *Fleet) SteerWith(ctx context.Context, ref string, spec SteerSpec) (artifacts.Receipt, error) {
	return f.runs.SteerWith(ctx, ref, spec)
}

// Retarget gives a run a new objective, and cuts what it is doing. It resumes a run that is at rest.
func (f *Fleet) Retarget(ctx context.Context, ref, text string) (artifacts.Receipt, error) {
	return f.runs.Retarget(ctx, ref, text)
}

// AwaitReceipt follows a message until it is delivered or has failed. For a run that comes to rest
// with the message kept, the receipt is still queued.
func (f *Fleet) AwaitReceipt(ctx context.Context, ref, id string) (artifacts.Receipt, error) {
	return f.runs.AwaitReceipt(ctx, ref, id)
}

// Reply answers a request, named by its id or by a run whose tree has only one open. The first reply wins,
// and a later one is an error. A run that is parked or lost is resumed.
func (f *Fleet) Reply(ctx context.Context, request, text string) (artifacts.Receipt, error) {
	return f.runs.Replies().Reply(ctx, request, text)
}

// ReplyOption is Reply with one of the request's Choices, counted from 1.
func (f *Fleet) ReplyOption(ctx context.Context, request string, number int) (artifacts.Receipt, error) {
	return f.runs.Replies().ReplyOption(ctx, request, number)
}

// Park ends a run's processes and keeps its conversation, requests and queued steers. It returns once the run is at rest.
func (f *Fleet) Park(ctx context.Context, ref string) (artifacts.Run, error) {
	return f.runs.Park(ctx, ref)
}

// Stop ends a run for good, and keeps its transcript and its partial answer. It returns once the run
// is at rest. A run that has ended already stays as it is.
func (f *Fleet) Stop(ctx context.Context, ref string) (artifacts.Run, error) {
	return f.runs.Stop(ctx, ref)
}

// Resume queues a run that is parked, lost, failed or done, with the same id and conversation.
func (f *Fleet) Resume(ctx context.Context, ref string, spec ResumeSpec) (artifacts.Run, error) {
	return f.work.Resume(ctx, ref, spec)
}

// Move puts a run on another model, from its next call on. A run that waits for a usage limit goes on at once.
func (f *Fleet) Move(ctx context.Context, ref, model string) (artifacts.Run, error) {
	return f.runs.Move(ctx, ref, model)
}

// ParkAll parks every run that is not at rest, and holds the tasks of the backlog.
func (f *Fleet) ParkAll(ctx context.Context) ([]artifacts.Run, error) {
	return f.backlog.All().Park(ctx)
}

// StopAll stops every run that has not ended, the parked and the lost included, and holds the tasks of the backlog.
func (f *Fleet) StopAll(ctx context.Context) ([]artifacts.Run, error) {
	return f.backlog.All().Stop(ctx)
}

// ResumeAll resumes every run that is parked or lost, in the order of their launches, and lets go of the
// tasks that ParkAll or StopAll held.
func (f *Fleet) ResumeAll(ctx context.Context, spec ResumeSpec) ([]artifacts.Run, error) {
	return f.backlog.All().Resume(ctx, spec)
}

// Search looks through the transcripts as they are shown, so it never finds a masked credential.
func (f *Fleet) Search(ctx context.Context, spec SearchSpec) (SearchResult, error) {
	return search.New(f.site, f.runs).Search(ctx, spec)
}

// Cost reports what muster's own runs have spent.
func (f *Fleet) Cost(spec CostSpec) (CostReport, error) { return cost.Sum(f.site, spec) }
