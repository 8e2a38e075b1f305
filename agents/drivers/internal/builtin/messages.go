package builtin

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
)

// What the model is told where the log has no words. They are never recorded.
const (
	continueText = "Continue."
	notRunText   = "This call was not run, because the work was interrupted before it. Make it again if you still need it."
	cutText      = "This call was cut before it finished. It may have partly happened, so check before you make it again."
	dateIntro    = "Today's date is now "
	refusedText  = "\n\n[A picture is left out here, because the provider refused it.]"
	summaryIntro = "The earlier part of this conversation was replaced by this summary of it, to make room. Go on from where it ends.\n\n"
)

// attacher makes a user's message of a text and the paths of its pictures.
type attacher func(text string, pictures []string) llm.Message

// messageList builds the conversation as every provider takes it: each call has a result, and the user
// speaks between any two replies and last.
type messageList struct {
	attach   attacher
	messages []llm.Message
}

// messages is the conversation for the next request. It begins with exactly what the last one had,
// since providers cache by that, and some bind the model's thinking to it.
func (h *history) messages(pending []artifacts.Message, today string, attach attacher) []llm.Message {
	list := messageList{attach: attach, messages: make([]llm.Message, 0, 2*len(h.steps)+len(pending)+2)}
	if h.objective != nil {
		list.addMessage(h.objective)
	}
	if h.summary != "" {
		list.addText(summaryIntro+h.summary, nil, false)
	}
	for _, s := range h.steps {
		if s.message != nil {
			list.addMessage(s)
		} else {
			list.addReply(s)
		}
	}
	for _, message := range pending {
		list.addMessage(&step{message: &message})
	}
	list.endUserTurn(h.dateToTell(today))
	return list.messages
}

func (l *messageList) addText(text string, pictures []string, refused bool) {
	if refused && len(pictures) > 0 {
		text, pictures = text+refusedText, nil
	}
	l.messages = append(l.messages, l.attach(text, pictures))
}

func (l *messageList) addMessage(s *step) {
	text := s.message.Prompt()
	if strings.TrimSpace(text) == "" {
		text = continueText
	}
	l.addText(text, s.message.Images, s.withoutPictures)
}

func (l *messageList) addReply(s *step) {
	l.endUserTurn(s.date)
	l.messages = append(l.messages, llm.Message{Reply: s.reply, WithoutThinking: s.withoutThinking})
	for _, call := range s.calls {
		l.messages = append(l.messages, llm.Message{Result: call.outcome()})
	}
	// Only some APIs take a picture inside a result.
	if pictures := s.pictures(); len(pictures) > 0 {
		l.addText("The pictures from the tool calls above:", pictures, s.withoutPictures)
	}
}

// endUserTurn has the user speak, if nobody has since the last reply. A new date comes before what they say.
func (l *messageList) endUserTurn(date string) {
	if len(l.messages) == 0 || l.messages[len(l.messages)-1].Reply != nil {
		l.addText(continueText, nil, false)
	}
	if date == "" {
		return
	}
	start := len(l.messages)
	for start > 0 && l.messages[start-1].Text != "" {
		start--
	}
	l.messages = slices.Insert(l.messages, start, llm.Message{Text: dateIntro + date + "."})
}

// outcome is what the model is told of the call.
func (c *toolCall) outcome() *llm.Result {
	result := &llm.Result{Call: c.ID}
	switch {
	case c.result == nil && !c.started:
		result.Text = notRunText
	case c.result == nil, c.result.Cut && c.result.Output == "":
		result.Text = cutText
	case c.result.Cut && (c.Name == agents.ToolContactSupervisor || c.result.Explained):
		result.Text = c.result.Output // The runtime closed it, and has said how.
	case c.result.Cut:
		result.Text = c.result.Output + "\n\n" + cutText
	case strings.TrimSpace(c.result.Output) == "":
		result.Text, result.Failed = "(no output)", c.result.Failed
	default:
		result.Text, result.Failed = c.result.Output, c.result.Failed
	}
	return result
}
