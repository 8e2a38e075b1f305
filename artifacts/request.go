package artifacts

import (
	"slices"
	"time"
)

// RequestKind says what a request asks for.
type RequestKind string

// The kinds of request.
const (
	Decision  RequestKind = "decision"
	Interview RequestKind = "interview"
	Approval  RequestKind = "approval"
)

// The replies to an approval. A reason may follow Deny.
const (
	Allow  = "allow"
	Always = "always"
	Deny   = "deny"
)

// Request is a question or an approval that a run waits on.
type Request struct {
	ID      string      `json:"id"`
	Run     string      `json:"run"`
	Kind    RequestKind `json:"kind"`
	Message string      `json:"message"`
	Options []string    `json:"options"`
	// Call is the tool call that waits: the question itself, or the call to be approved.
	Call  *ToolCall `json:"call,omitempty"`
	Asked time.Time `json:"asked"`
	// Covers names the calls that Always allows, Project is the root that this can be saved for, and Folder
	// is where the run works. Only an approval has them, and not one that an earlier release stored.
	Covers  string `json:"covers,omitempty"`
	Project string `json:"project,omitempty"`
	Folder  string `json:"folder,omitempty"`
}

// Answer closes a request.
type Answer struct {
	Request string `json:"request"`
	Text    string `json:"text,omitempty"`
	// Withdrawn marks a request that was closed with no reply, because its call was cut.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Answered is a request with its reply.
type Answered struct {
	Request Request `json:"request"`
	Text    string  `json:"text"`
}

// Choices returns the replies on offer, in the order in which they are numbered.
func (r Request) Choices() []string {
	if r.Kind == Approval && !r.IsForPlan() {
		return []string{Allow, Always, Deny}
	}
	return r.Options
}

// IsForPlan reports whether the request is the approval of a plan, and not of a tool call. Its message has
// the plan, and there is nothing to allow for always.
func (r Request) IsForPlan() bool {
	return r.Kind == Approval && slices.Equal(r.Options, []string{Allow, Deny})
}

// WaitsOn reports whether the request was opened for this tool call.
func (r Request) WaitsOn(call string) bool { return r.Call != nil && r.Call.ID == call }

// IsForHost reports whether the request is about a host that a sandboxed run wants to reach.
func (r Request) IsForHost() bool {
	return r.Call != nil && r.Call.Name == NetworkCall && r.Call.ID == r.ID
}
