package artifacts

import (
	"cmp"
	"encoding/json"
	"time"
)

// State is where a run stands.
type State string

// The states of a run.
const (
	Queued  State = "queued"
	Running State = "running"
	Parked  State = "parked"
	Lost    State = "lost"
	Done    State = "done"
	Failed  State = "failed"
	Stopped State = "stopped"
	// Unreadable is how a directory is listed that is damaged or of a newer format. No log holds it.
	Unreadable State = "unreadable"
)

// Live reports whether a run in this state has a runner.
func (s State) Live() bool { return s == Queued || s == Running }

// Ended reports whether a run in this state has come to an end, good or bad.
func (s State) Ended() bool { return s == Done || s == Failed || s == Stopped }

// Attention says why a run needs its supervisor. It is empty if it does not.
type Attention string

// The reasons for attention.
const (
	AttentionRequest Attention = "request"
	AttentionStalled Attention = "stalled"
)

// The programs whose runs are listed.
const (
	SourceMuster      = "muster"
	SourcePiSubagents = "pi-subagents"
)

// ErrorCode is the class of a run's error, for programs to test.
type ErrorCode string

// The codes of a run's error.
const (
	CodeProvider    ErrorCode = "provider"     // the model's provider refused or failed
	CodeNoAnswer    ErrorCode = "no_answer"    // the last reply was empty, or cut at the length limit
	CodeTimeout     ErrorCode = "timeout"      // the run worked for longer than its timeout
	CodeBudget      ErrorCode = "budget"       // the run, its tree or the fleet reached a limit
	CodeUsageLimit  ErrorCode = "usage_limit"  // every model of the pool is limited for now
	CodeGate        ErrorCode = "gate"         // a gate kept failing
	CodeWatchdog    ErrorCode = "watchdog"     // the watchdog kept finding the same fault
	CodeWorktree    ErrorCode = "worktree"     // the run's worktree could not be made or read
	CodeNoChanges   ErrorCode = "no_changes"   // a writing agent changed nothing
	CodeConflict    ErrorCode = "conflict"     // the run's work could not be applied
	CodeSchema      ErrorCode = "schema"       // the answer kept failing its schema
	CodeScript      ErrorCode = "script"       // a workflow's script threw, or passed a limit
	CodeDriver      ErrorCode = "driver"       // the driver or its CLI broke
	CodeDisk        ErrorCode = "disk"         // the run's files could not be written
	CodeRunner      ErrorCode = "runner"       // the runner died, could not start, or was told to end
	CodeNewerFormat ErrorCode = "newer_format" // a later version of muster wrote the directory
	CodeDamaged     ErrorCode = "damaged"      // the directory cannot be read

	CodeMissionPaused ErrorCode = "mission_paused" // the run parked, since its mission is paused
	CodeSandbox       ErrorCode = "sandbox"        // its sandbox could not start, was killed, or passed a limit
	CodeDrained       ErrorCode = "drained"        // the run parked, since its host is being drained
	CodeHost          ErrorCode = "host"           // the host that took it could not start it
)

// Error says why a run failed, was lost or parked itself.
type Error struct {
	Code    ErrorCode `json:"code"`
	Message string    `json:"message"`
	// Cause is what happened, without the next step that Message adds. It may be empty.
	Cause string `json:"cause,omitempty"`
	// Advice is the command that Message ends with, if any.
	Advice Advice `json:"advice,omitzero"`
}

// Error returns the message, so that a driver can return an *Error to choose the run's code.
func (e *Error) Error() string { return e.Message }

// Usage is what a run has used itself, without its children or the source of its fork.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	// Window is how many tokens the last model call was sent.
	Window      int64 `json:"window"`
	WindowLimit int64 `json:"window_limit,omitempty"`
	// CostUSD sums the calls whose price is known. It is nil if there was none.
	CostUSD  *float64 `json:"cost_usd"`
	Estimate bool     `json:"estimate,omitempty"`
}

// SteerStatus is a message from the supervisor, with its latest receipt.
type SteerStatus struct {
	ID     string       `json:"id"`
	Text   string       `json:"text"`
	State  ReceiptState `json:"state"`
	Mode   Mode         `json:"mode,omitempty"`
	Reason string       `json:"reason,omitempty"`
}

// ToolError is a failed tool call, in short.
type ToolError struct {
	Tool    string `json:"tool"`
	Subject string `json:"subject,omitempty"`
	Error   string `json:"error"`
}

// Run is a run as people and programs see it. Its JSON is what "muster status --json" prints.
// A Run is a snapshot: it shares no memory that changes.
type Run struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Source    string    `json:"source"`
	Agent     string    `json:"agent"`
	Driver    string    `json:"driver"`
	State     State     `json:"state"`
	Attention Attention `json:"attention"`
	Task      string    `json:"task"`
	Cwd       string    `json:"cwd"`
	// Model is the one that last answered, or the one chosen if none has.
	Model  string `json:"model"`
	PID    int    `json:"pid"`
	Parent string `json:"parent"`
	Key    string `json:"key"`
	Lane   string `json:"lane"`
	// Machine is the host that has the run, or had it last. It is empty outside a grid, and until a host takes it.
	Machine string `json:"machine"`
	// Remote is set if the run is not in this machine's state folder. No log holds it.
	Remote *Remote `json:"remote,omitempty"`

	Usage       Usage         `json:"usage"`
	Steers      []SteerStatus `json:"steers"`
	FailedTools int           `json:"failed_tools"`
	Worktree    *Worktree     `json:"worktree"`
	Output      string        `json:"output"`
	Error       *Error        `json:"error"`

	// ToolErrors holds the latest of the failed calls.
	ToolErrors []ToolError `json:"tool_errors,omitempty"`
	// Attached is set while a person has the parked run in its CLI's own screen.
	Attached bool `json:"attached,omitempty"`
	// Requests holds the open ones, oldest first.
	Requests []Request `json:"requests,omitempty"`
	// Activity is one line on what a live run is doing.
	Activity string `json:"activity,omitempty"`
	// Sandbox is set if all that the run starts is confined.
	Sandbox bool `json:"sandbox,omitempty"`
	// Unsupported lists the verbs that this run's driver cannot do.
	Unsupported []string `json:"unsupported,omitempty"`
	// Stall says why the attention is "stalled".
	Stall string `json:"stall,omitempty"`
	// ResumeAt is when a parked run goes on by itself.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	Budget   Budget    `json:"budget,omitzero"`
	Work     *Work     `json:"work,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	// Todos is the agent's to-do list, if it keeps one.
	Todos *Todos `json:"todos,omitempty"`
	// Watchdog and Findings are set if a second model checks the work. Findings holds the latest ones, oldest first.
	Watchdog Watch     `json:"watchdog,omitzero"`
	Findings []Finding `json:"findings,omitzero"`
	// Ancestors holds the ids of the runs above this one, the top-level one first.
	Ancestors []string `json:"ancestors,omitempty"`
	ForkOf    string   `json:"fork_of,omitempty"`
	Try       Try      `json:"try,omitzero"`
	Turns     int      `json:"turns"`
	ToolCalls int      `json:"tool_calls"`
	// CutCalls counts the model calls that were paid for and did not finish. Turns leaves them out.
	CutCalls int `json:"cut_calls,omitempty"`

	// Mission is the name of the mission that the run is part of.
	Mission string `json:"mission,omitempty"`
	// BuildsOn is that of its launch.
	BuildsOn []string `json:"builds_on,omitempty"`

	Created time.Time `json:"created"`
	// Changed is when the run entered its state.
	Changed time.Time `json:"changed"`
	// Worked is the time spent working before WorkingSince, which is zero while the run is not.
	Worked       time.Duration `json:"worked_ns"`
	WorkingSince time.Time     `json:"working_since,omitzero"`
	// Seq is the number of the last event. When it grows, there is more transcript to read.
	Seq int64 `json:"seq"`
	// Brief marks a run that was read from the index, with its long texts and its lists cut.
	Brief bool `json:"brief,omitempty"`
	// Excerpt is set if Output was cut.
	Excerpt *Excerpt `json:"excerpt,omitempty"`

	// Seen says that a person has looked at the run since it came to rest, and Archived that they have put it away.
	// Conflicts says that its work did not merge with the checkout when that was last tried. No log holds these.
	Seen      bool `json:"seen,omitempty"`
	Archived  bool `json:"archived,omitempty"`
	Conflicts bool `json:"conflicts,omitempty"`
	// PullRequest is nil if the run has none. No log holds it either, since it changes while a runner has the log.
	PullRequest *PullRequest `json:"pull_request"`
	// Preview is the URL of the project's server, while muster preview runs that in its worktree. No log holds it.
	Preview string `json:"preview,omitempty"`
	// Landing is how the run stands in the merge queue. No log holds that either.
	Landing Landing `json:"landing,omitzero"`
}

// Excerpt is what a run in brief keeps of a long answer, for Gist and ClosingQuestion. It is for muster's own use.
type Excerpt struct {
	Gist     string `json:"gist"`
	Question string `json:"question,omitempty"`
}

// Label is the run's name, or its id if it has none.
func (r Run) Label() string { return cmp.Or(r.Name, r.ID) }

// AtRest reports whether the run will stay as it is until someone acts on it.
func (r Run) AtRest() bool { return !r.State.Live() && r.ResumeAt.IsZero() }

// WorkedAt is how long the run has worked by now. Time queued, at rest or waiting for a reply is left out.
func (r Run) WorkedAt(now time.Time) time.Duration {
	if r.WorkingSince.IsZero() {
		return r.Worked
	}
	return r.Worked + max(0, now.Sub(r.WorkingSince))
}

// MarshalJSON adds the title and the need, and writes null for the fields that a run lacks, and a list for its steers.
func (r Run) MarshalJSON() ([]byte, error) {
	type fields Run
	if r.Steers == nil {
		r.Steers = []SteerStatus{}
	}
	return json.Marshal(struct {
		fields
		Name      *string    `json:"name"`
		Attention *Attention `json:"attention"`
		PID       *int       `json:"pid"`
		Parent    *string    `json:"parent"`
		Key       *string    `json:"key"`
		Lane      *string    `json:"lane"`
		Machine   *string    `json:"machine"`
		Title     string     `json:"title"`
		Needs     *Need      `json:"needs"`
	}{fields(r), orNull(r.Name), orNull(r.Attention), orNull(r.PID), orNull(r.Parent), orNull(r.Key), orNull(r.Lane), orNull(r.Machine), r.Title(), orNull(r.Needs())})
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Page is a stretch of a run's events. Start and End are places in the log, to read on from.
type Page struct {
	Events     []Event
	Start, End int64
	// More reports that reading on in the same direction gives more events.
	More bool
}
