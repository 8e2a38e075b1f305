package scripted

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/agent-muster/muster/config"
)

// The roles of a Message.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Request is one call of the model, in the same shape on every API.
type Request struct {
	API   config.API
	Model string
	// System joins all the system and developer messages.
	System string
	// Tools has the names of the tools that were offered.
	Tools    []string
	Messages []Message
	Header   http.Header
	Body     []byte
	Arrived  time.Time
	// Refused says why the server answered with an error without asking the script.
	Refused string

	hungUp <-chan struct{}
}

// Message is one step of a conversation. Where an API packs several results or several texts of the
// user into one message, each is a Message of its own.
type Message struct {
	Role string
	Text string
	// Thinking and Calls are an assistant's.
	Thinking string
	Calls    []Call
	// CallID is the call that a tool's message answers.
	CallID string
	// Images counts the pictures that came with it.
	Images int
}

// Call is a call of a tool.
type Call struct {
	// ID is made up by the server where a Reply leaves it empty.
	ID string
	// Name is NAMESPACE.NAME for a tool in a namespace of the Responses API.
	Name string
	// Args is JSON text. It is sent as it is, valid or not, except on Gemini, which has only objects.
	Args string
}

// Text is the whole conversation as one string to search, without the system prompt.
func (r Request) Text() string {
	var text strings.Builder
	for _, message := range r.Messages {
		text.WriteString(message.Text + "\n")
		for _, call := range message.Calls {
			text.WriteString(call.Name + " " + call.Args + "\n")
		}
	}
	return text.String()
}

// Results returns the tools' results, oldest first.
func (r Request) Results() []string { return r.texts(RoleTool) }

// UserTexts returns the user's messages, oldest first.
func (r Request) UserTexts() []string { return r.texts(RoleUser) }

// Last returns the latest message, or the zero Message.
func (r Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

// HungUp is closed if the client goes away while the script thinks, or the reply is paced or held.
func (r Request) HungUp() <-chan struct{} { return r.hungUp }

func (r Request) texts(role string) []string {
	var texts []string
	for _, message := range r.Messages {
		if message.Role == role {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

func (r *Request) addSystem(text string) {
	if r.System != "" && text != "" {
		r.System += "\n"
	}
	r.System += text
}

// assistant returns the reply that the conversation ends with, adding one if it ends otherwise.
func (r *Request) assistant() *Message {
	if r.Last().Role != RoleAssistant {
		r.Messages = append(r.Messages, Message{Role: RoleAssistant})
	}
	return &r.Messages[len(r.Messages)-1]
}

// addUserImage counts a picture with the user's text before it.
func (r *Request) addUserImage() {
	if r.Last().Role != RoleUser {
		r.Messages = append(r.Messages, Message{Role: RoleUser})
	}
	r.Messages[len(r.Messages)-1].Images++
}

// content is a message's content on the OpenAI and Anthropic APIs: a string or a list of blocks.
type content []block

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   content         `json:"content"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var texts []string
	for _, block := range c {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (c content) message(role, callID string) Message {
	message := Message{Role: role, Text: c.text(), CallID: callID}
	for _, block := range c {
		if strings.Contains(block.Type, "image") {
			message.Images++
		}
	}
	return message
}

// named is a tool as a request offers it.
type named struct {
	Name string `json:"name"`
}
