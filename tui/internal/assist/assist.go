// Package assist gives whichever text field has the focus its history, the files that @ completes, and the
// user's editor. It sees each key before the dialog does, so no dialog has to know of these.
package assist

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Model is where the user stands in the history, and the list of files if it is open.
type Model struct {
	kit      ui.Kit
	terminal *outside.Terminal
	history  history
	files    *files
	// editing is the field whose text is in the editor.
	editing *field.Model
}

// New returns the assistant for all of a dashboard's fields.
func New(kit ui.Kit, drafts ui.Drafts, terminal *outside.Terminal) *Model {
	return &Model{kit: kit, terminal: terminal, history: history{store: drafts}}
}

// Key handles a key for the field f, which may be nil, in a dialog about the folder dir. It gives pass the key
// that the dialog should have, if any.
func (m *Model) Key(f *field.Model, dir string, key tea.KeyMsg, pass func(tea.KeyMsg) tea.Cmd) tea.Cmd {
	if m.files != nil && m.files.field != f {
		m.files = nil
	}
	if f == nil {
		return pass(key)
	}
	action := m.kit.Keys.Action(keys.Dialog, key)
	if m.files.shown() {
		if cmd, taken := m.choose(action, pass); taken {
			return cmd
		}
	}
	if action == keys.None {
		action = m.kit.Keys.Action(keys.Editing, key)
	}
	if text, found := m.history.recall(f, action); found {
		m.files = nil
		return pass(f.Rewrite(text))
	}
	switch action {
	case keys.Compose:
		m.files, m.editing = nil, f
		return m.terminal.Compose(f.Value())
	case keys.Submit:
		m.history.remember(f)
	}
	cmd := pass(key)
	if m.files == nil && !key.Paste && field.Typed(key) && f.Word() == mark {
		m.files = &files{field: f}
		return tea.Batch(cmd, listFiles(m.files, m.terminal.Env, dir))
	}
	if m.files != nil && !m.files.narrow() {
		m.files = nil
	}
	return cmd
}

// choose acts on the list of files, and reports whether the key was for it.
func (m *Model) choose(action keys.Action, pass func(tea.KeyMsg) tea.Cmd) (tea.Cmd, bool) {
	list := m.files
	switch action {
	case keys.Above, keys.PriorField:
		list.move(-1)
	case keys.Below:
		list.move(1)
	case keys.Cancel:
		m.files = nil
	case keys.Submit, keys.NextField:
		m.files = nil
		if action == keys.Submit && list.typedInFull() {
			return nil, false
		}
		return pass(list.field.RewriteWord(list.choice())), true
	default:
		return nil, false
	}
	return nil, true
}

// Update takes in a folder's files.
func (m *Model) Update(msg tea.Msg) {
	if listed, ok := msg.(filesMsg); ok && listed.list == m.files {
		m.files.fill(listed.paths)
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
	case m.files.shown() && m.files.field == f:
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
