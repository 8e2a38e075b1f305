// Package assist gives whichever text field has the focus its history, the files that @ completes, the commands
// that / completes, and the user's editor. It sees each key before the dialog does, so no dialog has to know of these.
package assist

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Model is where the user stands in the history, and the list if it is open.
type Model struct {
	kit      ui.Kit
	terminal *outside.Terminal
	history  history
	list     *list
	// editing is the field whose text is in the editor.
	editing *field.Model
}

// New returns the assistant for all of a dashboard's fields.
func New(kit ui.Kit, drafts ui.Drafts, terminal *outside.Terminal) *Model {
	return &Model{kit: kit, terminal: terminal, history: history{store: drafts}}
}

// Scope is what a dialog's text can name.
type Scope struct {
	// Dir is the folder of its files.
	Dir string
	// Commands lists the slash commands of the agent that will get the text. It is nil if none will.
	Commands func() ([]agents.SlashCommand, error)
}

// Key handles a key for the field f, which may be nil. It gives pass the key
// that the dialog should have, if any.
func (m *Model) Key(f *field.Model, scope Scope, key tea.KeyMsg, pass func(tea.KeyMsg) tea.Cmd) tea.Cmd {
	if m.list != nil && m.list.field != f {
		m.list = nil
	}
	if f == nil {
		return pass(key)
	}
	action := m.kit.Keys.Action(keys.Dialog, key)
	if m.list.shown() {
		if cmd, taken := m.choose(action, pass); taken {
			return cmd
		}
	}
	if action == keys.None {
		action = m.kit.Keys.Action(keys.Editing, key)
	}
	if text, found := m.history.recall(f, action); found {
		m.list = nil
		return pass(f.Rewrite(text))
	}
	switch action {
	case keys.Compose:
		m.list, m.editing = nil, f
		return m.terminal.Compose(f.Value())
	case keys.Submit:
		m.history.remember(f)
	}
	cmd := pass(key)
	switch {
	case m.list != nil || key.Paste || !field.Typed(key):
	case f.Word() == fileMark:
		m.list = &list{field: f, mark: fileMark, title: "Files", find: findFiles}
		return tea.Batch(cmd, listFiles(m.list, m.terminal.Env, scope.Dir))
	case f.Word() == commandMark && f.Value() == commandMark && scope.Commands != nil:
		m.list = &list{field: f, mark: commandMark, title: "Commands", find: findCommands}
		return tea.Batch(cmd, listCommands(m.list, scope.Commands))
	}
	if m.list != nil && !m.list.narrow() {
		m.list = nil
	}
	return cmd
}

// choose acts on the list, and reports whether the key was for it.
func (m *Model) choose(action keys.Action, pass func(tea.KeyMsg) tea.Cmd) (tea.Cmd, bool) {
	list := m.list
	switch action {
	case keys.Above, keys.PriorField:
		list.move(-1)
	case keys.Below:
		list.move(1)
	case keys.Cancel:
		m.list = nil
	case keys.Submit, keys.NextField:
		m.list = nil
		if action == keys.Submit && list.typedInFull() {
			return nil, false
		}
		return pass(list.field.RewriteWord(list.choice())), true
	default:
		return nil, false
	}
	return nil, true
}

// Update takes in the names for the list.
func (m *Model) Update(msg tea.Msg) {
	if listed, ok := msg.(listedMsg); ok && listed.list == m.list {
		m.list.fill(listed)
	}
}

// Composed gives pass the key that puts the editor's text into the field f, if it came from there.
func (m *Model) Composed(f *field.Model, text string, pass func(tea.KeyMsg) tea.Cmd) tea.Cmd {
	if f == nil || f != m.editing {
		// Keys that were typed ahead have closed the dialog. The history keeps the text.
		m.history.store.Remember(m.editing.Kind, text)
		return ui.Say(ui.Note, "The field has closed; "+m.kit.Keys.Key(keys.Earlier)+" in it brings back what you wrote")
	}
	return pass(f.Rewrite(text))
}

// Hints returns the key bar of a dialog whose focus is on f, given the dialog's own keys.
func (m *Model) Hints(f *field.Model, own []keys.Hint) []keys.Hint {
	switch {
	case f == nil:
		return own
	case m.list.shown() && m.list.field == f:
		return []keys.Hint{{Action: keys.NextField, Label: "complete"}, {Action: keys.Below, Label: "move"}, {Action: keys.Cancel, Label: "close the list"}}
	case !f.Multiline() || len(own) == 0:
		return own
	}
	// The key bar keeps its last key when it is short of room.
	last := own[len(own)-1]
	hints := append(slices.Clone(own[:len(own)-1]), keys.Hint{Action: keys.Compose, Label: "editor"})
	if len(m.history.store.History(f.Kind)) > 0 {
		hints = append(hints, keys.Hint{Action: keys.Earlier, Label: "history"})
	}
	return append(hints, keys.Hint{Action: keys.UndoChange, Label: "undo"}, last)
}
