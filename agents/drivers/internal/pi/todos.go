package pi

import (
	"cmp"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// todo is an item of the list that a to-do extension keeps in the details of its results. pi has none of its
// own, so this reads the fields of pi's example, and those of Claude Code's that others follow.
type todo struct {
	Text, Content string
	Done          bool
	Status        artifacts.TodoState
}

// todosIn returns the list that a tool's result holds, if it is one of a to-do tool.
func todosIn(tool string, list []todo) (items []artifacts.Todo, found bool) {
	if list == nil || !strings.Contains(strings.ToLower(tool), "todo") {
		return nil, false
	}
	for _, item := range list {
		if item.Done {
			item.Status = artifacts.TodoCompleted
		}
		items = append(items, artifacts.Todo{Text: cmp.Or(item.Text, item.Content), State: item.Status})
	}
	return items, true
}
