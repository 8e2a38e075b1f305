package plans

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// editor is the dialog that rewrites a task, and what it comes after.
type editor struct {
	plans       *Model
	task        runtime.Task
	draftKey    string
	text, after *field.Model
	onAfter     bool
}

func newEditor(m *Model, task runtime.Task) *editor {
	e := &editor{plans: m, task: task, draftKey: ui.DraftKey("edit", task.ID), after: field.Line(m.Kit, "nothing, or names with commas between")}
	if e.text = field.Draft(m.Kit, "What should it do?", m.Drafts, e.draftKey); e.text.Empty() {
		e.text.Set(task.Task)
	}
	e.after.Set(strings.Join(task.After, ", "))
	return e
}

// Field returns the field that typing goes to.
func (e *editor) Field() *field.Model {
	if e.onAfter {
		return e.after
	}
	return e.text
}

// Dock keeps the list in view.
func (e *editor) Dock() ui.Dock { return ui.UnderRun }

// Key types, moves or saves.
func (e *editor) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch e.plans.Kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		if e.text.Value() == e.task.Task { // Nothing was typed, so there is no draft to keep.
			e.text.Set("")
		}
		return nil, true
	case keys.Submit:
		return e.save(), true
	case keys.NextField, keys.PriorField:
		e.onAfter = !e.onAfter
	case keys.Above:
		if !e.onAfter {
			e.text.MoveByLine(-1)
		}
		e.onAfter = false
	case keys.Below:
		e.onAfter = e.onAfter || !e.text.MoveByLine(1)
	default:
		e.Field().Key(key)
	}
	return nil, false
}

// save changes only what was edited, since someone else may have changed the rest meanwhile.
func (e *editor) save() tea.Cmd {
	ctx, backlog, task := e.plans.ctx, e.plans.Backlog, e.task
	text, after := e.text.Value(), words.Names(e.after.Value())
	return e.plans.change("Edited "+task.Name, e.plans.Drafts.Take(e.draftKey), func() (runtime.ChangedTasks, error) {
		return backlog.Edit(ctx, task.ID, func(spec *runtime.TaskSpec) error {
			if text != task.Task {
				spec.Launch.Task = text
			}
			if !slices.Equal(after, task.After) {
				spec.After = after
			}
			return nil
		})
	})
}

// Layout draws the text above the line of what the task comes after.
func (e *editor) Layout(space ui.Space) []string {
	const label, mostLines = "After  ", 12
	kit, width := e.plans.Kit, space.Width-theme.BoxWidth
	lines := e.text.Lines(width, max(1, min(mostLines, space.Height-theme.BoxHeight-1)), !e.onAfter)
	lines = append(lines, kit.Muted.Of(label)+e.after.Lines(width-len(label), 1, e.onAfter)[0])
	return kit.Pane("Edit "+cells.Line(e.task.Name), true).Around(lines, space.Width, min(len(lines)+theme.BoxHeight, space.Height))
}

// Hints lists the dialog's keys.
func (e *editor) Hints() []keys.Hint {
	return []keys.Hint{
		{Action: keys.Submit, Label: "save"},
		{Action: keys.NextField, Label: "next"},
		{Action: keys.Newline, Label: "new line"},
		{Action: keys.Cancel, Label: "cancel"},
	}
}
