package acp

import (
	"cmp"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// reply gathers the chunks of the model's reply.
type reply struct {
	transcript    *child.Transcript
	model         *string
	thought, text strings.Builder
	// id is the agent's for the message, if it gives one.
	id string
	// answer is the text of the latest reply, unless that went on to call a tool.
	answer string
	// suspect is text that is the CLI's own word of an error, unless the model goes on after it.
	suspect string
}

func (r *reply) add(text string, thinking bool) {
	if thinking {
		r.thought.WriteString(text)
	} else {
		text, r.suspect = r.suspect+text, ""
		r.text.WriteString(text)
	}
	r.transcript.Delta(text, thinking)
}

// flush moves what has streamed to the transcript's reply, which a call may yet join.
func (r *reply) flush() {
	r.transcript.Say(*r.model, artifacts.Part{Text: r.thought.String(), Thinking: true})
	r.transcript.Say(*r.model, artifacts.Part{Text: r.text.String()})
	r.answer = cmp.Or(r.text.String(), r.answer)
	r.thought.Reset()
	r.text.Reset()
}

// called adds a call to the reply, which is then no answer.
func (r *reply) called(call artifacts.ToolCall) {
	r.flush()
	r.answer, r.suspect = "", ""
	r.transcript.Say(*r.model, artifacts.Part{Call: &call})
}

func (r *reply) end() {
	r.flush()
	r.transcript.EndReply()
}

func (r *reply) drop() { *r = reply{transcript: r.transcript, model: r.model} }
