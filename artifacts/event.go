package artifacts

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Event is one line of a run's log. Beside its number and time it has exactly one payload. An event
// whose payload this version does not know has none, and readers skip it.
type Event struct {
	// Format is set on the first event, and holds until another event names one.
	Format int       `json:"format,omitempty"`
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	// Inherited marks what a fork copied from its source. It is part of the conversation, but not of
	// this run's usage, steers or failures.
	Inherited bool `json:"inherited,omitempty"`

	Launch     *Launch      `json:"launch,omitempty"`
	State      *StateChange `json:"state,omitempty"`
	Receipt    *Receipt     `json:"receipt,omitempty"`
	Delta      *Delta       `json:"delta,omitempty"`
	Assistant  *Assistant   `json:"assistant,omitempty"`
	Usage      *CallUsage   `json:"usage,omitempty"`
	ToolStart  *ToolCall    `json:"tool_start,omitempty"`
	ToolEnd    *ToolResult  `json:"tool_end,omitempty"`
	Request    *Request     `json:"request,omitempty"`
	Answer     *Answer      `json:"answer,omitempty"`
	Notice     *Notice      `json:"notice,omitempty"`
	Compaction *Compaction  `json:"compaction,omitempty"`
	Model      *ModelChange `json:"model,omitempty"`
	Handle     *Handle      `json:"handle,omitempty"`
	Stall      *Stall       `json:"stall,omitempty"`
	Todos      *Todos       `json:"todos,omitempty"`
	Placed     *Placed      `json:"placed,omitempty"`
	// Finished says that the latest reply of an agent CLI ended its turn. The built-in driver's reply
	// says so itself, by having no tool calls.
	Finished bool `json:"finished,omitempty"`
	// Review is a look at the work by the watchdog.
	Review *Review `json:"review,omitempty"`
	// Budget changes the limits that it names.
	Budget   *Budget     `json:"budget,omitempty"`
	Work     *WorkChange `json:"work,omitempty"`
	Progress *Progress   `json:"progress,omitempty"`
}

// StateChange moves a run to another state.
type StateChange struct {
	To State `json:"to"`
	// PID is the runner's. It is for people to read, and never proves that the runner lives.
	PID int `json:"pid,omitempty"`
	// Output is the answer of a run that is done, or the partial answer of one that was stopped.
	Output string `json:"output,omitempty"`
	Error  *Error `json:"error,omitempty"`
	// Worked is the run's work time so far, by its runner's own clock. The times of the events would
	// count a sleep of the machine, or a change of its date.
	Worked time.Duration `json:"worked_ns,omitempty"`
	// ResumeAt is when a run that has parked itself goes on again.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	// Attached says that a person has the parked run in its CLI's own screen, until the next change.
	Attached bool `json:"attached,omitempty"`
}

// Delta is a piece of the reply that is streaming. The Assistant event that follows replaces all
// the deltas since the one before it.
type Delta struct {
	Text     string `json:"text"`
	Thinking bool   `json:"thinking,omitempty"`
}

// Assistant is one whole reply of the model.
type Assistant struct {
	Model string `json:"model,omitempty"`
	Parts []Part `json:"parts"`
	// Cut marks a reply that did not finish. It stays in the transcript, but not in the conversation.
	Cut bool `json:"cut,omitempty"`
	// Opaque is what the driver must remember of the request, to send the same conversation again.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Text joins the reply's visible text. Commentary is a paragraph of its own.
func (a Assistant) Text() string {
	var text strings.Builder
	gap := ""
	for _, part := range a.Parts {
		if part.Thinking || part.Call != nil {
			continue
		}
		text.WriteString(gap + part.Text)
		gap = ""
		if part.Commentary {
			gap = "\n\n"
		}
	}
	return text.String()
}

// Answer is Text without the commentary, unless the reply has nothing else.
func (a Assistant) Answer() string {
	final := Assistant{Parts: slices.DeleteFunc(slices.Clone(a.Parts), func(part Part) bool { return part.Commentary })}
	return cmp.Or(final.Text(), a.Text())
}

// Part is a piece of a reply: text, thinking or a tool call.
type Part struct {
	Text     string    `json:"text,omitempty"`
	Thinking bool      `json:"thinking,omitempty"`
	Call     *ToolCall `json:"call,omitempty"`
	// Commentary marks text that the model says on its way, and that is no part of its answer.
	Commentary bool `json:"commentary,omitempty"`
	// Opaque is what the driver must give back to the provider with this part, such as a signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// CallUsage is what one model call used.
type CallUsage struct {
	Model string `json:"model,omitempty"`
	// Input leaves out the tokens that were read from the cache or written to it.
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	// WindowLimit is the size of the model's context window, if it is known.
	WindowLimit int64 `json:"window_limit,omitempty"`
	// CostUSD is nil where the price is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// Estimate marks a cost that a subscription may cover, or counts that the provider did not give.
	Estimate bool `json:"estimate,omitempty"`
	// Cut marks a call that was paid for and did not finish. Its counts are an estimate.
	Cut bool `json:"cut,omitempty"`
	// Aside marks a call that is no part of the conversation, such as one for a summary.
	Aside bool `json:"aside,omitempty"`
	// Parent is set on a call of a CLI's subagent, which is also Aside. It is the id of the tool call that started it.
	Parent string `json:"parent,omitempty"`
	// NearLimit is set if the provider says that little is left of its rate limit.
	NearLimit bool `json:"near_limit,omitempty"`
}

// ToolCall is a call of a tool. Tools that muster knows go by muster's names, on every driver.
type ToolCall struct {
	// ID is unique within the run.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is the JSON text as the model sent it, which need not be valid.
	Args string `json:"args,omitempty"`
	// Subject is what the call acts on: the whole command, the path or the pattern.
	Subject string `json:"subject,omitempty"`
	// Parent is set on a call that a CLI's subagent makes, or another tool. It is the id of the call that started that.
	Parent string `json:"parent,omitempty"`
}

// ToolResult ends a tool call. A call that was denied has a result and no start.
type ToolResult struct {
	Call    string `json:"call"`
	Name    string `json:"name"`
	Subject string `json:"subject,omitempty"`
	// Parent is that of the call.
	Parent string `json:"parent,omitempty"`
	// Output is what the model is told.
	Output string `json:"output"`
	Failed bool   `json:"failed,omitempty"`
	// Cut marks a call that was ended from outside. That is not a failure of the tool.
	Cut bool `json:"cut,omitempty"`
	// Explained is set if Output already tells the model that the call was cut.
	Explained bool `json:"explained,omitempty"`
	// Note is the outcome in a word or two, such as "exit 1" or "+12 −3".
	Note string `json:"note,omitempty"`
	// Diff shows an edit, as the hunks of a unified diff.
	Diff string `json:"diff,omitempty"`
	// Images are paths of pictures that go to the model with the output.
	Images []string `json:"images,omitempty"`
	// Seen is what the model knows of a file after a call that read or changed it.
	Seen *SeenFile `json:"seen,omitempty"`
}

// SeenFile is how much of one version of a file the model has seen. The built-in write replaces a file
// only if the model has seen all of it as it is now.
type SeenFile struct {
	// Path has its links followed, and is relative if it is in the run's folder.
	Path string `json:"path"`
	// Digest is a hash of the file's whole content.
	Digest string `json:"digest"`
	// Lines counts the lines that were read from the start, with no gap.
	Lines int  `json:"lines,omitempty"`
	Whole bool `json:"whole,omitempty"`
}

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	NoticeInfo     NoticeKind = "info"
	NoticeWarning  NoticeKind = "warning"
	NoticeRetry    NoticeKind = "retry"
	NoticeProgress NoticeKind = "progress" // the agent's own word on how far it is
)

// Notice is a line in the transcript that the model is not sent.
type Notice struct {
	Kind NoticeKind `json:"kind"`
	Text string     `json:"text"`
	// GatePassed marks the notice that a gate has passed.
	GatePassed bool `json:"gate_passed,omitempty"`
	// GateOutput has the commands and the output of a round of gates that ends here. Only a run in a grid has it in its log.
	GateOutput string `json:"gate_output,omitempty"`
}

// Compaction replaces the older part of the conversation with a summary.
type Compaction struct {
	Summary string `json:"summary"`
	// Kept is how many of the latest replies stay word for word, with all that follows them.
	Kept int `json:"kept"`
}

// ModelChange moves a run to another model.
type ModelChange struct {
	Model    string `json:"model"`
	Thinking string `json:"thinking,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Fallback marks a move within the pool. Any other change puts the model at the head of the pool.
	Fallback bool `json:"fallback,omitempty"`
}

// Handle names a conversation that an agent CLI keeps itself, so that it can be resumed or forked.
type Handle struct {
	ID string `json:"id"`
}

// Stall says that a run may be stuck. The run's next sign of progress clears it.
type Stall struct {
	Reason string `json:"reason"`
}
