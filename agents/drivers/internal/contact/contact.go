// Package contact defines the tool contact_supervisor, which is the same on every driver.
package contact

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
)

// Description tells a model what the tool is for.
const Description = "Contact the person or agent who launched you. Use need_decision when you cannot go on " +
	"without a choice that is not yours to make, and interview_request when you need information; both wait for the " +
	"reply. Use progress_update to report a milestone; it does not wait."

// Noted is the result of a call that does not wait.
const Noted = "Noted. Go on."

// The reasons for a call.
const (
	needDecision     = "need_decision"
	interviewRequest = "interview_request"
	progressUpdate   = "progress_update"
)

func params() toolparams.List {
	return toolparams.List{
		toolparams.Required("reason", "", needDecision, interviewRequest, progressUpdate),
		toolparams.Required("message", "The question or the update, clear without your context."),
		toolparams.Optional("options", "array", "Short answers to choose from."),
	}
}

// Schema returns the JSON Schema of the tool's arguments.
func Schema() json.RawMessage { return params().Schema() }

// Args are the arguments of a call.
type Args struct {
	Reason, Message string
	Options         []string
}

// Read checks a call's arguments. Its error is for the model to read.
func Read(text string) (Args, error) {
	args, err := toolparams.Read[Args](text, params())
	if err == nil && strings.TrimSpace(args.Message) == "" {
		err = errors.New("the message is empty; say what you need")
	}
	if err != nil {
		return Args{}, fmt.Errorf("%w; %s takes %v", err, agents.ToolContactSupervisor, params())
	}
	return args, nil
}

// Waits reports whether the call is a question. Otherwise its message is a notice of progress.
func (a Args) Waits() bool { return a.Reason != progressUpdate }

// Question is what a call that waits asks of the supervisor.
func (a Args) Question(call artifacts.ToolCall) agents.Question {
	kind := artifacts.Decision
	if a.Reason == interviewRequest {
		kind = artifacts.Interview
	}
	return agents.Question{Call: call, Kind: kind, Message: a.Message, Options: a.Options}
}
