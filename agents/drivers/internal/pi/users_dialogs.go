package pi

import (
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// usersDialog serves what one of the user's extensions shows or asks.
func (p *protocol) usersDialog(request event) {
	message := child.Decode[string](request.Message)
	switch {
	case request.Method == "notify":
		p.print(message)
		return
	case !slices.Contains([]string{"select", "confirm", "input", "editor"}, request.Method):
		return
	case !p.IsWhole() || !p.IsReady() || p.Cutting():
		p.Transcript.Notice(artifacts.NoticeWarning, "an extension of pi asked, and was declined: "+request.Title)
		p.Send(command{Type: "extension_ui_response", ID: request.ID, Cancelled: true})
		return
	}
	question, labels := child.Question{Question: strings.TrimSpace(request.Title + "\n\n" + message + request.Prefill)}, request.Options
	if request.Method == "confirm" {
		labels = []string{"Yes", "No"}
	}
	for _, label := range labels {
		question.Options = append(question.Options, child.Option{Label: label})
	}
	call := artifacts.ToolCall{ID: "dialog-" + request.ID}
	p.Requests.Ask(request.ID, call, []child.Question{question}, func(replies []string) {
		p.Send(p.dialogAnswer(request, labels, replies[0]))
	})
	if request.Timeout > 0 {
		// pi goes on by itself then, and does not say so.
		p.Requests.After(time.Duration(request.Timeout)*time.Millisecond, func() {
			if p.Requests.Waiting(request.ID) {
				p.Requests.Withdraw(request.ID)
				p.Transcript.EndCall(artifacts.ToolResult{Call: call.ID, Cut: true, Note: "timed out"})
			}
		})
	}
}

// maxPrinted is about how many of the extensions' notifications are kept as the output of a command.
const maxPrinted = 100

func (p *protocol) print(text string) {
	p.printed = append(p.printed[max(0, len(p.printed)-maxPrinted):], text)
}

// dialogAnswer cancels a choice whose reply is none of its labels, since the extension expects no other.
func (p *protocol) dialogAnswer(request event, labels []string, reply string) command {
	answer := command{Type: "extension_ui_response", ID: request.ID}
	at := slices.IndexFunc(labels, func(label string) bool { return strings.EqualFold(label, strings.TrimSpace(reply)) })
	switch {
	case len(labels) == 0:
		answer.Value = reply
	case at < 0:
		p.Transcript.Notice(artifacts.NoticeWarning, "the reply is none of the options, so the extension's dialog is cancelled")
		answer.Cancelled = true
	case request.Method == "confirm":
		answer.Confirmed = new(at == 0)
	default:
		answer.Value = labels[at]
	}
	return answer
}
