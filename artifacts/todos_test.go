package artifacts

import (
	"slices"
	"testing"
)

func TestTheLatestTodoListStands(t *testing.T) {
	var status Status
	status.Apply(Event{Todos: NewTodos([]Todo{{"Read\nall of it", TodoCompleted}, {"Fix", TodoInProgress}, {"Test", "blocked"}})})
	want := []string{"[x] Read", "[>] Fix", "[ ] Test"}
	if list := status.Run.Todos; list.String() != "1/3" || !slices.Equal(list.Lines(), want) {
		t.Errorf("got %s %q, want 1/3 %q", list, list.Lines(), want)
	}
	if brief := status.Run.briefly().Todos; brief.String() != "1/3" || brief.Items != nil || status.Run.Todos.Items == nil {
		t.Errorf("in brief it is %+v, and whole %+v", *brief, *status.Run.Todos)
	}
	status.Apply(Event{Todos: NewTodos(nil)})
	if status.Run.Todos != nil {
		t.Errorf("an empty list left %+v", *status.Run.Todos)
	}
}

func TestALongTodoListIsCountedWhole(t *testing.T) {
	list := NewTodos(slices.Repeat([]Todo{{"Step", TodoCompleted}}, 1000))
	if list.String() != "1000/1000" || len(list.Items) != maxTodos {
		t.Errorf("got %s with %d items", list, len(list.Items))
	}
}
