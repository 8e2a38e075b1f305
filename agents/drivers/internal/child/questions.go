package child

import (
	"context"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// Question is one that a CLI would put to the person at its screen. It reads the JSON of both Claude Code and Codex.
type Question struct {
	ID, Question string
	Options      []Option
	MultiSelect  bool
}

// Option is an answer on offer.
type Option struct{ Label, Description string }

// card words the question for the supervisor. A card's options are only labels, so its message explains them.
func (q Question) card(call artifacts.ToolCall) agents.Question {
	card := agents.Question{Call: call, Kind: artifacts.Interview}
	var notes []string
	for _, option := range q.Options {
		card.Kind, card.Options = artifacts.Decision, append(card.Options, option.Label)
		if option.Description != "" {
			notes = append(notes, "- "+option.Label+": "+option.Description)
		}
	}
	if q.MultiSelect {
		notes = append(notes, "\nTo choose several, type them with commas.")
	}
	card.Message = clip(strings.TrimSpace(q.Question + "\n\n" + strings.Join(notes, "\n")))
	return card
}

// Ask puts a CLI's own questions to the supervisor, one after another, and gives then the replies. Each is
// recorded as a call of contact_supervisor, the first of them as call. key is the CLI's name for the request.
func (r *Requests) Ask(key string, call artifacts.ToolCall, questions []Question, then func(replies []string)) {
	var replies []string
	var askNext func()
	askNext = func() {
		if len(replies) == len(questions) {
			then(replies)
			return
		}
		question, asking := questions[len(replies)], call
		asking.Name, asking.Subject = agents.ToolContactSupervisor, clip(question.Question)
		if len(replies) > 0 {
			asking.ID += "-" + strconv.Itoa(len(replies)+1)
		}
		r.transcript.StartCall(asking)
		await(r, key, r.transcript.open(asking), func(ctx context.Context) (string, error) {
			return r.host.Ask(ctx, question.card(asking))
		}, func(reply string) {
			r.transcript.EndCall(artifacts.ToolResult{Call: asking.ID, Output: reply})
			replies = append(replies, reply)
			askNext()
		})
	}
	askNext()
}
