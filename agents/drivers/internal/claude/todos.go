package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// todosFile keeps the list between processes, since the Task tools change it an item at a time, by id.
const todosFile = "todos.json"

// todo is an item as the Task tools give it, or with Content as TodoWrite does.
type todo struct {
	ID      string              `json:"id"`
	Subject string              `json:"subject"`
	Content string              `json:"content,omitempty"`
	Status  artifacts.TodoState `json:"status"`
}

type todoList []todo

// after returns the list as a call has left it. changed is false if the call is not about the list.
func (l todoList) after(call artifacts.ToolCall, details json.RawMessage) (list todoList, changed bool) {
	args := child.Decode[struct {
		todo
		TaskID string
		Todos  todoList
	}]([]byte(call.Args))
	result := child.Decode[struct {
		Task  todo
		Tasks todoList
	}](details)
	at := slices.IndexFunc(l, func(item todo) bool { return item.ID == args.TaskID })
	switch {
	case call.Name == "todowrite":
		return args.Todos, true
	case call.Name == "tasklist":
		return result.Tasks, !slices.Equal(l, result.Tasks)
	case call.Name == "taskcreate":
		return append(l, todo{ID: result.Task.ID, Subject: args.Subject, Status: artifacts.TodoPending}), true
	case call.Name != "taskupdate" || at < 0:
		return l, false
	case args.Status == "deleted":
		return slices.Delete(l, at, at+1), true
	}
	l[at].Subject, l[at].Status = cmp.Or(args.Subject, l[at].Subject), cmp.Or(args.Status, l[at].Status)
	return l, true
}

// noteTodos records the to-do list, if a call that has succeeded has changed it.
func (p *protocol) noteTodos(call artifacts.ToolCall, details json.RawMessage) {
	if p.todos == nil {
		data, _ := os.ReadFile(filepath.Join(p.Spec.Dir, todosFile)) // most runs have none
		p.todos = append(todoList{}, child.Decode[todoList](data)...)
	}
	list, changed := p.todos.after(call, details)
	if !changed {
		return
	}
	p.todos = append(todoList{}, list...)
	data, err := json.Marshal(p.todos)
	p.Check(err)
	p.WriteFile(todosFile, data)
	var items []artifacts.Todo
	for _, item := range list {
		items = append(items, artifacts.Todo{Text: cmp.Or(item.Subject, item.Content), State: item.Status})
	}
	p.Transcript.Todos(items)
}
