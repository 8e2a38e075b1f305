// Package workflow carries out a workflow: it gives a script the results of its children, keeps the journal
// from which the script is replayed, and finds the workflows and teams that can be named.
package workflow

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// Host is what a workflow needs of its own run. The methods are those of agents.Host.
type Host interface {
	Record(events ...artifacts.Event) error
	History() iter.Seq2[artifacts.Event, error]
	Ask(ctx context.Context, question agents.Question) (string, error)
	Start(program agents.Program) (agents.Process, error)
}

// Fleet is what a workflow needs of the runtime, for its children. AccessOf, Launch and Children are called
// by one goroutine, and the others by many.
type Fleet interface {
	// AccessOf says what a child may do. It looks at no task.
	AccessOf(child script.Child) Access
	Launch(ctx context.Context, child script.Child, place Placement) (id string, err error)
	// Children returns the workflow's, oldest first.
	Children() []artifacts.Run
	// TakeUp goes on with a child of an earlier runner, and with retry also if it has failed. It reports false
	// if the child cannot go on, and must be launched anew.
	TakeUp(ctx context.Context, id string, retry bool) (bool, error)
	// Await returns a child once it has ended, however long it is parked before.
	Await(ctx context.Context, id string) (artifacts.Run, error)
	// Parked tells of the awaited children that are parked, and ParkedChanged signals when that may have changed.
	Parked() artifacts.Parking
	ParkedChanged() <-chan struct{}
	// Steer acts once for a command's id.
	Steer(ctx context.Context, id string, command artifacts.Command) artifacts.Receipt
	Stop(ctx context.Context, id string) error
	// Apply applies the work in the first worktree that one of these runs has. If it cannot, it fails the first
	// run, and returns why. It returns the branch, where the work went to one.
	Apply(ctx context.Context, ids []string) (branch string, err error)

	// Evidence gathers what a reviewer is handed, in the folder of the run id or else in the workflow's.
	Evidence(ctx context.Context, id string) (Evidence, error)
	// TakeTurn returns once no other review loop is at work on the repository. The turn lasts as long as ctx.
	TakeTurn(ctx context.Context) error

	// GetState and SetState use the state of the workflow's mission. A key that is not there has an empty value.
	GetState(key string) (json.RawMessage, error)
	SetState(ctx context.Context, key string, value json.RawMessage) error
}

// Access is what a child may do to files.
type Access int

// The kinds of access.
const (
	Reader Access = iota
	Writer
	// Nested is a workflow, whose own children may write.
	Nested
)

// Placement is where a child works.
type Placement struct {
	Lane string
	// Before holds the runs whose worktree it goes on in, if one has any, the nearest first.
	Before []string
	// Crowded is set if other writers work beside it.
	Crowded bool
}

// Evidence is what a reviewer, which has no shell, is handed.
type Evidence struct {
	Diff  string       `json:"diff"`
	Gates []GateResult `json:"gates"`
}

// GateResult is how a gate went.
type GateResult struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	Output  string `json:"output"`
}
