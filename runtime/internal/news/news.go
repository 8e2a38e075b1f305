// Package news words what has happened to a run, for a person who is looking at something else.
package news

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// A notification has little room, so each part is cut by itself and a long question never pushes out its options.
const (
	mostText    = 200
	mostOption  = 40
	mostOptions = 9
)

// Line is one line, safe to show, that names the run and its task. It tells of the request with its options,
// or with none of how the run came to rest.
func Line(run artifacts.Run, request *artifacts.Request) string {
	who := fmt.Sprintf("%s (%s)", plain.Line(run.Label()), run.Title())
	switch {
	case request != nil:
		return who + " asks: " + short(request.Message, mostText) + options(request.Choices())
	case run.Needs() == artifacts.NeedLanding:
		return who + " has not landed: " + short(run.Landing.Reason, mostText)
	case run.Error != nil:
		return fmt.Sprintf("%s %s: %s", who, run.State, short(run.Error.Message, mostText))
	case run.Needs() == artifacts.NeedQuestion:
		return who + " done, and asks: " + run.ClosingQuestion()
	default:
		return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", who, run.State, short(run.Gist(), mostText)), ": ")
	}
}

func options(choices []string) string {
	var parts []string
	for i, choice := range choices[:min(len(choices), mostOptions)] {
		parts = append(parts, fmt.Sprintf("%d %s", i+1, short(choice, mostOption)))
	}
	if len(choices) > mostOptions {
		parts = append(parts, "…")
	}
	if len(parts) == 0 {
		return ""
	}
	return " [" + strings.Join(parts, ", ") + "]"
}

func short(text string, most int) string {
	line := plain.Line(text)
	if head := fmt.Sprintf("%.*s", most, line); head != line {
		return head + "…"
	}
	return line
}
