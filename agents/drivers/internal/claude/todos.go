package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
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

// withTodoTools turns the tools on, unless the user has chosen.
func withTodoTools(env config.Env) config.Env {
	const variable = "CLAUDE_CODE_ENABLE_TODO_TOOLS"
	return env.With(variable, cmp.Or(env.Get(variable), "1"))
}

// readTodos never returns nil.
func readTodos(spec agents.Spec) todoList {
	data, _ := os.ReadFile(filepath.Join(spec.Dir, todosFile)) // Most runs have none.
	return append(todoList{}, child.Decode[todoList](data)...)
}

func (l todoList) save(spec agents.Spec) error {
	data, _ := json.Marshal(l) // It holds only strings.
	_, err := child.WriteFile(spec, todosFile, data)
	return err
}

func (l todoList) index(id string) int {
	return slices.IndexFunc(l, func(item todo) bool { return item.ID == id })
}

func (l todoList) items() []artifacts.Todo {
	var items []artifacts.Todo
	for _, item := range l {
		items = append(items, artifacts.Todo{Text: cmp.Or(item.Subject, item.Content), State: item.Status})
	}
	return items
}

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
	at := l.index(args.TaskID)
	switch {
	case call.Name == "todowrite":
		return args.Todos, true
	case call.Name == "tasklist":
		return result.Tasks, !slices.Equal(l, result.Tasks)
	case call.Name == "taskcreate" && l.index(result.Task.ID) < 0: // A person's turns are retold again after a crash.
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
		p.todos = readTodos(p.Spec)
	}
	list, changed := p.todos.after(call, details)
	if !changed {
		return
	}
	p.todos = append(todoList{}, list...)
	p.Check(p.todos.save(p.Spec))
	p.Transcript.Todos(list.items())
}

// noteTodos is the same for a call in a person's turn.
func (r *reteller) noteTodos(call artifacts.ToolCall, details json.RawMessage) {
	if r.todos == nil {
		return
	}
	if list, changed := r.todos.after(call, details); changed {
		r.todos = append(todoList{}, list...)
		r.Todos(list.items())
	}
}
