package roster

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// searchedBytes is how much of a task the filter looks through.
const searchedBytes = 2000

// query is a filter: every word must match, and one value of each field.
type query struct {
	text   string
	words  []string
	fields map[string][]string
}

func parseQuery(text string) query {
	q := query{text: strings.TrimSpace(text), fields: map[string][]string{}}
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		name, value, found := strings.Cut(word, ":")
		if found && slices.Contains([]string{"state", "agent", "driver", "model", "project", "machine"}, name) {
			q.fields[name] = append(q.fields[name], strings.Split(strings.Trim(value, ","), ",")...)
		} else {
			q.words = append(q.words, word)
		}
	}
	return q
}

func (q query) matches(e *entry, project string) bool {
	for name, values := range q.fields {
		have := strings.ToLower(e.field(name, project))
		if !slices.ContainsFunc(values, func(value string) bool { return strings.Contains(have, value) }) {
			return false
		}
	}
	if len(q.words) > 0 && e.haystack == "" {
		e.haystack = strings.ToLower(strings.Join([]string{
			e.ID, e.Name, e.Key, e.Agent, e.Driver, e.Model, e.Machine, string(e.State), cells.Head(e.Task, searchedBytes),
		}, " "))
	}
	return !slices.ContainsFunc(q.words, func(word string) bool { return !strings.Contains(e.haystack, word) })
}

func (e *entry) field(name, project string) string {
	switch name {
	case "state":
		return e.standings()
	case "agent":
		return e.Agent
	case "driver":
		return e.Driver
	case "model":
		return e.Model
	case "machine":
		if e.Remote == nil {
			return "here"
		}
		return e.Machine
	default:
		return project
	}
}

// standings holds every word that the filter's state finds the run by.
func (e *entry) standings() string {
	words := string(e.State)
	if !e.isRun() && e.plan.Task != nil {
		words += " backlog"
	}
	if e.need != "" {
		words += " needs " + string(e.need)
	}
	if e.State.Ended() && e.HasUnappliedWork() && !e.Archived {
		words += " review"
	}
	if e.Unread() {
		words += " unread"
	}
	if e.Archived {
		words += " archived"
	}
	return words
}
