// Package script runs a workflow's JavaScript in a process of its own, so that no script can take its
// runner down with it.
//
// The two speak JSON over pipes, in lockstep: a Start or a Delivery goes in, the script runs until it has to
// wait, and a Step comes out. What a script does depends on those messages alone, so sending them again replays it.
package script

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// The limits on a script.
const (
	maxChildren = 1000
	maxCompute  = 10 * time.Second
	maxMemory   = 512 << 20
	maxCalls    = 10_000 // deep
	maxEmits    = 10_000
	maxSteers   = 10_000
	maxWarnings = 50 // of options that are ignored
	// maxStep bounds all that a script asks for between two waits, and maxOutput what it returns.
	maxStep   = 64 << 20
	maxOutput = 4 << 20
)

// Start is the first message.
type Start struct {
	File   string          `json:"file"`
	Script string          `json:"script"`
	Goal   string          `json:"goal"`
	Args   json.RawMessage `json:"args,omitempty"`
	// Own gives the script the calls that only muster's own may make.
	Own bool `json:"own,omitempty"`
	// Seed decides Math.random, and Time is what Date gives until the first delivery.
	Seed uint64    `json:"seed"`
	Time time.Time `json:"time"`
	// ParseOnly ends the script before its first statement.
	ParseOnly bool `json:"parse_only,omitempty"`
	// Compute, unless 0, replaces the limit on the processor time of a step.
	Compute time.Duration `json:"compute,omitempty"`
}

// place names a line of the script, if it is known. The lines of muster's own scripts mean nothing to a
// user, least of all beside the name of the file that one was compiled from.
func (s Start) place(line int) string {
	if s.Own || line <= 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, line)
}

// Delivery settles a call.
type Delivery struct {
	Call  string          `json:"call"`
	Time  time.Time       `json:"time"`
	Value json.RawMessage `json:"value,omitempty"`
	// Error, if set, is thrown in the script.
	Error string `json:"error,omitempty"`
}

// Step is what a script did until it had to wait.
type Step struct {
	Ops []Op `json:"ops,omitempty"`
	End *End `json:"end,omitempty"`
	// At is the file, with the line of the latest await or return at its top level if there was one.
	At string `json:"at,omitempty"`
}

// End is how a script ended.
type End struct {
	Output string `json:"output,omitempty"`
	// Error begins with the file, and the line where that is known.
	Error string `json:"error,omitempty"`
	// Misuse is set if the error is the API's refusal of a call.
	Misuse bool `json:"misuse,omitempty"`
}

// Kind says what an Op asks for.
type Kind string

// The kinds that wait for a delivery.
const (
	Run      Kind = "run"      // launch Child
	Steer    Kind = "steer"    // send Text in Mode to the child Key
	Evidence Kind = "evidence" // gather the diff and the gates' output, in the folder of the run Key
	GetState Kind = "get"      // read Key of the mission's state
	SetState Kind = "set"      // store the JSON in Text under Key, or with no Text remove it
)

// The kinds that do not.
const (
	Announce Kind = "announce" // Lanes are to come
	Cancel   Kind = "cancel"   // stop the child Key, or skip it if it was only announced
	Emit     Kind = "emit"     // show Text as progress
	Warn     Kind = "warn"     // show Text as a warning
	Turn     Kind = "turn"     // go on only when no other review loop is at work on the repository
)

// Op is something that a script asks of its runner.
type Op struct {
	Kind Kind `json:"kind"`
	// Call names an op that waits for a delivery, in the same way at each replay.
	Call string `json:"call,omitempty"`
	// At is the file and line that asked.
	At    string         `json:"at,omitempty"`
	Key   string         `json:"key,omitempty"`
	Text  string         `json:"text,omitempty"`
	Mode  artifacts.Mode `json:"mode,omitempty"`
	Child *Child         `json:"child,omitempty"`
	Lanes []Lane         `json:"lanes,omitempty"`
	// Together is set if the Lanes will work side by side.
	Together bool `json:"together,omitempty"`
}

// isSound reports whether the op is one that the API makes. The API shares its built-ins with the script,
// and the runner must not depend on those.
func (op Op) isSound(own bool) bool {
	switch op.Kind {
	case Run:
		return op.Child != nil && (op.Child.Output == nil || *op.Child.Output == "" || filepath.IsLocal(*op.Child.Output))
	case GetState, SetState:
		return op.Child == nil && len(op.Lanes) == 0 && (op.Text == "" || json.Valid([]byte(op.Text)))
	case Evidence, Turn:
		return own
	case Steer, Announce, Cancel, Emit, Warn:
		return op.Child == nil && !slices.ContainsFunc(op.Lanes, func(lane Lane) bool { return len(lane.Stages) == 0 })
	}
	return false
}

// Children returns those that the op launches or announces.
func (op Op) Children() []Child {
	if op.Child != nil {
		return []Child{*op.Child}
	}
	var children []Child
	for _, lane := range op.Lanes {
		children = append(children, lane.Stages...)
	}
	return children
}

// Lane is children that follow one another, without their tasks. One with no key is a single child.
type Lane struct {
	Key    string  `json:"key,omitempty"`
	Stages []Child `json:"stages"`
}

// Result is what runs.run resolves to.
type Result struct {
	Key              string          `json:"key"`
	OK               bool            `json:"ok"`
	Output           string          `json:"output"`
	RunID            string          `json:"runId"`
	StructuredOutput json.RawMessage `json:"structuredOutput"`
	// Error and Code are null unless the child failed.
	Error *string              `json:"error"`
	Code  *artifacts.ErrorCode `json:"code"`
	// Worktree is where the child's work is, until it is applied. Branch is where a scheduled workflow put it.
	Worktree *artifacts.Worktree `json:"worktree,omitempty"`
	Branch   string              `json:"branch,omitempty"`
	// Ignored names the files that git ignores, and that were written in that worktree.
	Ignored []string `json:"ignored,omitempty"`
}
