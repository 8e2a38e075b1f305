package agents

import (
	"context"
	"encoding/json"
	"iter"
	"os"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Driver runs agents of one kind. It only translates: the message queue, states, retries, the
// choice of model and the time limits belong to the runtime, which it reaches through a Host.
type Driver interface {
	// Abilities says what the driver can do. It does no I/O.
	Abilities() Abilities
	// Check says why the run could not start, such as a missing key or CLI, with the next step. It
	// comes before a launch and before a resume, changes nothing, and calls no model.
	Check(ctx context.Context, spec Spec) error
	// Open starts the run's conversation, or takes it up again. ctx bounds only the opening.
	Open(ctx context.Context, spec Spec, host Host) (Conversation, error)
}

// Abilities says how a driver differs from the others.
type Abilities struct {
	// Unsupported lists the verbs that it cannot do. "now" stands for that mode of steer.
	Unsupported []string
	// ResumesCalls is set if a tool call that waited on a request can go on in a new runner. Otherwise
	// the runtime closes that call, and sends the reply as a message.
	ResumesCalls bool
}

// Spec is what a driver is told about a run.
type Spec struct {
	// Launch has the run's current model and thinking level, which may not be those that it began with.
	Launch artifacts.Launch
	// Dir is a folder in the run's directory for the driver's own files. It is empty before a launch.
	Dir string
	// Handle is the last one that the driver recorded, or empty for a new conversation.
	Handle string
	// Forking is set if Handle is that of another run, whose conversation must be copied, not continued.
	Forking  bool
	Settings *config.Settings
	// Env is the runner's environment, keys included.
	Env config.Env
	// Tools are offered to the agent beside the driver's own.
	Tools []Tool
	// Paths are the user's folders.
	Paths config.Paths
	// Sandbox is set once the run's has started. Until then, Launch says whether it will have one.
	Sandbox *Sandbox
	// Diff is set for a role that sees the diff. It returns the changes since a commit in the file or folder
	// at an absolute path. Either may be empty.
	Diff func(ctx context.Context, since, within string) (string, error)
}

// Conversation is an agent at work on one model. To change the model, the runtime closes it and opens another.
type Conversation interface {
	// Turn sends the host's pending messages and works until the agent would finish, then returns the
	// text of its last reply. With no message pending, it has the agent go on from where it was.
	//
	// When ctx ends, Turn cuts the reply or the tool at once, and returns ctx's error. The runtime then
	// closes what is still open in the log, and may call Turn again. It does so too after a
	// *ProviderError that it retries. An *artifacts.Error fails the run with that code.
	Turn(ctx context.Context) (answer string, err error)
	// Close lets go of the conversation. The runtime ends the processes that are left.
	Close() error
}

// Host is the runtime, as a driver sees it. Its methods are safe for concurrent use. An error from
// any of them ends the turn: return it as it is.
type Host interface {
	// Record appends events to the run's log. It numbers and dates them, merges deltas, and returns once
	// the start or the result of a tool is on disk. Drivers record Delta, Assistant, Usage, ToolStart,
	// ToolEnd, Notice, Compaction, Todos and Handle events.
	Record(events ...artifacts.Event) error
	// History reads the run's log from its start.
	History() iter.Seq2[artifacts.Event, error]
	// Progress tells the idle timer of progress that gave no event. For a heartbeat, see Vitals.
	Progress()

	// Pending returns the messages that are due and not yet delivered, oldest first.
	Pending() []artifacts.Message
	// Steered signals that Pending may have grown.
	Steered() <-chan struct{}
	// Delivered records that the model was sent these messages. Repeating an id does nothing.
	Delivered(ids ...string) error
	// BeforeCall comes before each model call that the driver makes itself.
	BeforeCall(ctx context.Context) error

	// Ask opens a request for a call of contact_supervisor whose start is recorded, and waits for the
	// reply. If ctx ends first, leave the call open: the request may outlive the runner.
	Ask(ctx context.Context, question Question) (reply string, err error)
	// Permit decides whether a call may run, and waits for the supervisor where the permissions say so.
	// It comes before the call's start is recorded. If no rule applies, unsaid is the action.
	Permit(ctx context.Context, call artifacts.ToolCall, unsaid config.Action) (Verdict, error)
	// Answered returns the ids of the calls whose requests were answered, and that have not gone on yet.
	// A driver that resumes calls takes them up again; Ask and Permit then return at once.
	Answered() []string

	// Start runs a program in a session of its own. It, and all that it starts, ends when the run comes to rest.
	Start(program Program) (Process, error)
}

// Vitals is a Host that also hears of signs of life that are not progress. The runtime's Host is one.
type Vitals interface {
	// KeepAlive tells of bytes that say only that the provider is still there, such as a ping. They
	// hold off limits.idle_timeout, up to a far longer bound.
	KeepAlive()
	// Thinking tells that a reply is under way in which nothing can be heard, such as a CLI's open
	// block. Until done is called, only that longer bound applies.
	Thinking() (done func())
	// Working tells of work beside the model's, such as a CLI's hook. Until done is called, silence is
	// treated as that of a tool: the run may be marked as stalled, and nothing is cut.
	Working(what string) (done func())
}

// Question is what an agent asks its supervisor.
type Question struct {
	Call    artifacts.ToolCall
	Kind    artifacts.RequestKind
	Message string
	Options []string
}

// Verdict is the outcome of Host.Permit.
type Verdict struct {
	Allowed bool
	// Reason tells the model why the call was denied.
	Reason string
}

// Program is a process to start.
type Program struct {
	// Path is absolute. Args begins with the program's name.
	Path string
	Args []string
	Dir  string
	Env  []string
	// A nil file is /dev/null. The caller closes its own copies once Start has returned.
	Stdin, Stdout, Stderr *os.File
}

// Process is a program that was started.
type Process interface {
	// Done is closed when the program itself has exited, whatever it left in the background.
	Done() <-chan struct{}
	// ExitCode is valid after Done. It is 128 plus the signal's number for a program that was killed.
	ExitCode() int
	// Terminate sends the program SIGTERM.
	Terminate()
	// Kill ends the program, its process group and its descendants at once.
	Kill()
}

// Tool is a tool that the runtime lends to an agent, such as those for launching children.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage
	// Call returns the result for the model. An error is one of the tool's, unless ctx has ended.
	Call func(ctx context.Context, args string) (string, error)
}
