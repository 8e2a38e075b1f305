package artifacts

import (
	"fmt"
	"slices"
)

// maxTodos bounds the items that a list keeps. Its counts are those of all.
const maxTodos = 200

// TodoState is how far an item of a to-do list is.
type TodoState string

// The states of an item. The agent CLIs' protocols use the same words.
const (
	TodoPending    TodoState = "pending"
	TodoInProgress TodoState = "in_progress"
	TodoCompleted  TodoState = "completed"
)

// Todo is an item of an agent's to-do list.
type Todo struct {
	Text  string    `json:"text"`
	State TodoState `json:"state"`
}

// Todos is an agent's whole to-do list, which replaces the one before it.
type Todos struct {
	Done  int    `json:"done"`
	Total int    `json:"total"`
	Items []Todo `json:"items,omitempty"`
}

// NewTodos counts items, and cuts each to one line. A state that is not known is taken as pending.
func NewTodos(items []Todo) *Todos {
	list := &Todos{Total: len(items)}
	for _, item := range items {
		switch item.State {
		case TodoCompleted:
			list.Done++
		case TodoInProgress:
		default:
			item.State = TodoPending
		}
		if len(list.Items) < maxTodos {
			list.Items = append(list.Items, Todo{Text: firstLine(item.Text), State: item.State})
		}
	}
	return list
}

// String is the count, as in "3/7". It is empty if there is no list.
func (t *Todos) String() string {
	if t == nil || t.Total == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", t.Done, t.Total)
}

// Lines returns the items, each after a box that shows its state.
func (t *Todos) Lines() []string {
	if t == nil {
		return nil
	}
	var lines []string
	for _, item := range t.Items {
		box := "[ ] "
		switch item.State {
		case TodoCompleted:
			box = "[x] "
		case TodoInProgress:
			box = "[>] "
		case TodoPending:
		}
		lines = append(lines, box+item.Text)
	}
	return lines
}

// LinesSince is Lines without those that an earlier list has too. earlier may be nil.
func (t *Todos) LinesSince(earlier *Todos) []string {
	known := earlier.Lines()
	return slices.DeleteFunc(t.Lines(), func(line string) bool { return slices.Contains(known, line) })
}

func (s *Status) applyTodos(list *Todos) {
	s.Run.Todos = list
	if list.Total == 0 {
		s.Run.Todos = nil
	}
}
