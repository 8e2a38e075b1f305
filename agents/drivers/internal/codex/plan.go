package codex

import "github.com/agent-muster/muster/artifacts"

// plan is Codex's to-do list.
type plan []struct{ Step, Status string }

func (p plan) items() []artifacts.Todo {
	var items []artifacts.Todo
	for _, step := range p {
		item := artifacts.Todo{Text: step.Step, State: artifacts.TodoState(step.Status)}
		if step.Status == "inProgress" { // The app-server spells it so, and the model as muster does.
			item.State = artifacts.TodoInProgress
		}
		items = append(items, item)
	}
	return items
}
