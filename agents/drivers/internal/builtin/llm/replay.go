package llm

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// conversation is the messages of a request as this model gets them.
type conversation struct {
	// turns are the user's and the model's by turns.
	turns []turn
	// prefix is the digest of the whole request, if the model binds its thinking to that.
	prefix string
	// lostThinking is set if the latest thinking is left out because something before it has changed.
	lostThinking bool
	// textSize is the length of the request in bytes, less its thinking and pictures.
	textSize int
	written  *writtenTurns
}

// turn is a reply, or all that the user's side says between two replies.
type turn struct {
	reply    []pastPart
	results  []pastResult
	messages []Message
}

// pastPart is a part of an earlier reply. A call has the id that goes to the provider.
type pastPart struct {
	artifacts.Part
	seal seal
}

// pastResult has the id and the name that go to the provider for its call.
type pastResult struct {
	Result
	name string
}

// replayer decides what goes back to a model of the replies before.
type replayer struct {
	client *Client
	conversation
	// read is the request as far as it is replayed, in this dialect and at this level.
	read   Request
	traits trait
	level  string
	// digest runs over the request so far, less its thinking. It is nil for a model that binds none.
	digest hash.Hash
	// calls maps the run's ids to the calls as they are sent, and sentIDs has the ids of those.
	calls   map[string]artifacts.ToolCall
	sentIDs map[string]bool
}

func (c *Client) newReplayer(request Request) *replayer {
	r := &replayer{
		client: c, traits: c.dialect.traits, level: c.level, read: Request{System: request.System, Tools: slices.Clone(request.Tools)},
		calls: map[string]artifacts.ToolCall{}, sentIDs: map[string]bool{},
	}
	r.written = &writtenTurns{}
	if c.dialect.has(bindsThinking) {
		r.digest = sha256.New()
	}
	r.note(request.System)
	for _, tool := range request.Tools {
		r.note(tool.Name, tool.Description, string(tool.Schema))
	}
	return r
}

// goesOnIn reports whether a request only adds to what is replayed, as it does from one tool call to the next.
func (r *replayer) goesOnIn(request Request) bool {
	n := len(r.read.Messages)
	return r.traits == r.client.dialect.traits && r.level == r.client.level &&
		r.read.System == request.System && slices.EqualFunc(r.read.Tools, request.Tools, sameTool) &&
		n <= len(request.Messages) && slices.EqualFunc(r.read.Messages, request.Messages[:n], sameMessage)
}

func sameTool(a, b Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}

// sameMessage goes by a reply's address, since a reply never changes.
func sameMessage(a, b Message) bool {
	if a.Result != nil && b.Result != nil {
		return *a.Result == *b.Result
	}
	return a.Result == b.Result && a.Reply == b.Reply && a.WithoutThinking == b.WithoutThinking && a.Text == b.Text &&
		slices.EqualFunc(a.Images, b.Images, func(a, b Image) bool { return bytes.Equal(a.Data, b.Data) })
}

func (c *Client) replay(request Request) conversation {
	if c.replayer == nil || !c.replayer.goesOnIn(request) {
		c.replayer = c.newReplayer(request)
	}
	r := c.replayer
	for _, message := range request.Messages[len(r.read.Messages):] {
		r.read.Messages = append(r.read.Messages, message)
		switch {
		case message.Reply != nil:
			r.addReply(message)
		case message.Result != nil:
			r.addResult(*message.Result)
		default:
			r.addMessage(message)
		}
	}
	r.prefix = r.sum()
	return r.conversation
}

func (r *replayer) note(texts ...string) {
	for _, text := range texts {
		r.textSize += len(text)
		if r.digest != nil {
			fmt.Fprintf(r.digest, "%d:%s", len(text), text)
		}
	}
}

func (r *replayer) sum() string {
	if r.digest == nil {
		return ""
	}
	return hex.EncodeToString(r.digest.Sum(nil)[:8])
}

func (r *replayer) userTurn() *turn {
	if len(r.turns) == 0 || r.turns[len(r.turns)-1].reply != nil {
		r.turns = append(r.turns, turn{})
	}
	return &r.turns[len(r.turns)-1]
}

func (r *replayer) addMessage(message Message) {
	turn := r.userTurn()
	turn.messages = append(turn.messages, message)
	r.note(message.Text)
	for _, image := range message.Images {
		if r.digest != nil {
			r.digest.Write(image.Data)
		}
	}
}

func (r *replayer) addResult(result Result) {
	call := r.calls[result.Call]
	result.Call = call.ID
	turn := r.userTurn()
	turn.results = append(turn.results, pastResult{Result: result, name: call.Name})
	r.note(result.Text)
}

// addReply gives a model back its own thinking, and nobody else's.
func (r *replayer) addReply(message Message) {
	own := message.Reply.Model == r.client.model.Name()
	parts := make([]pastPart, len(message.Reply.Parts))
	for i, part := range message.Reply.Parts {
		parts[i].Part = part
		if own {
			parts[i].seal = readSeal(part.Opaque)
		}
	}
	if !own || message.WithoutThinking || !r.thinkingHolds(parts) {
		parts = slices.DeleteFunc(parts, func(part pastPart) bool { return part.Thinking })
		for i := range parts {
			parts[i].seal = parts[i].seal.withoutThinking()
		}
	}
	for i, part := range parts {
		switch {
		case part.Call != nil:
			parts[i].Call = r.renumber(part)
			r.note(part.Call.Name, part.Call.Args)
		case !part.Thinking:
			r.note(part.Text)
		}
	}
	r.turns = append(r.turns, turn{reply: parts})
}

// thinkingHolds reports whether the provider would take the thinking of a reply at this point of the request.
func (r *replayer) thinkingHolds(parts []pastPart) bool {
	first := slices.IndexFunc(parts, func(part pastPart) bool { return part.Thinking })
	if r.digest == nil || first < 0 {
		return true
	}
	// Older logs have no digest. Their thinking is sent, and the provider decides.
	prefix := parts[first].seal.Prefix
	r.lostThinking = prefix != "" && prefix != r.sum()
	return !r.lostThinking && r.client.level != "off"
}

// renumber gives a call the provider's own id again, unless an earlier call has that one.
func (r *replayer) renumber(part pastPart) *artifacts.ToolCall {
	call := *part.Call
	switch own := part.seal.CallID; {
	case own == nil:
	case *own == "" && r.client.dialect.has(optionalCallIDs), *own != "" && !r.sentIDs[*own]:
		call.ID = *own
	}
	r.calls[part.Call.ID], r.sentIDs[call.ID] = call, true
	return &call
}

// speaks reports whether the part is visible text. Providers refuse a text that is blank.
func (p pastPart) speaks() bool {
	return !p.Thinking && p.Call == nil && strings.TrimSpace(p.Text) != ""
}
