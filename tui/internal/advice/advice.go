// Package advice reads the command with which a message of the runtime ends, as in
// "its runner died; to go on: muster resume k3f9", and puts the dashboard's key in its place.
package advice

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
)

// command is advice that a key can follow.
type command struct {
	// lead is the message up to the command.
	lead   string
	run    string
	action keys.Action
	// flag names the limit that a resume is to raise, if any.
	flag string
}

func parse(message string) (command, bool) {
	const marker = ": muster "
	at := strings.LastIndex(message, marker)
	if at < 0 {
		return command{}, false
	}
	verb, operands, _ := strings.Cut(message[at+len(marker):], " ")
	run, rest, _ := strings.Cut(operands, " ")
	c := command{lead: message[:at+len(": ")], run: run}
	switch flag, takesNumber := strings.CutSuffix(rest, " N"); {
	case verb == "resume" && (rest == "" || takesNumber):
		c.action, c.flag = keys.Resume, flag
	case (verb == "resume" || verb == "steer") && rest == "TEXT":
		c.action = keys.Steer
	case verb == "fork" && rest == "":
		c.action = keys.Fork
	}
	return c, c.action != keys.None && run != ""
}

// Reword returns a message about the run with this id. Advice that no key follows stays as it is.
func Reword(bindings *keys.Map, id, message string) string {
	c, ok := parse(message)
	switch key := bindings.Key(c.action); {
	case !ok || key == "":
		return message
	case c.run == id || c.run == "--all":
		return c.lead + "press " + key
	default:
		return c.lead + "select " + c.run + " and press " + key
	}
}

// Raises reports whether the message advises a higher limit for the run with this id, and which.
func Raises(id, message string) (limits.Limit, bool) {
	c, ok := parse(message)
	for _, limit := range limits.All() {
		if ok && c.run == id && c.flag == limit.Flag() {
			return limit, true
		}
	}
	return 0, false
}

// AtLimit reports whether a run has parked at a limit of its own budget, and at which. Raising that
// budget does nothing for one that is held by its parent's, by the daily limit or by its working time.
func AtLimit(run *artifacts.Run) (limits.Limit, bool) {
	if run.State != artifacts.Parked || run.Error == nil || run.Error.Code != artifacts.CodeBudget {
		return 0, false
	}
	return Raises(run.ID, run.Error.Message)
}
