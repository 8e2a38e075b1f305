package prompt

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Query takes one line to filter or search by.
type Query struct {
	Kit   ui.Kit
	Title string
	Line  *field.Model
	Where ui.Dock
	// Changed is told the text after each key, and "" if the user cancels. It may be nil.
	Changed func(text string)
	// Entered is told the text when the user accepts it. It may be nil.
	Entered func(text string) tea.Cmd
	// Move moves in what is filtered. It may be nil.
	Move func(by int)
}

// Field returns the field that typing goes to.
func (q *Query) Field() *field.Model { return q.Line }

// Dock keeps what is filtered or searched in view.
func (q *Query) Dock() ui.Dock { return q.Where }

// Key types, accepts or cancels.
func (q *Query) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	action := q.Kit.Keys.Action(keys.Dialog, key)
	switch {
	case action == keys.Submit && q.Entered != nil:
		return q.Entered(q.Line.Value()), true
	case action == keys.Submit:
		return nil, true
	case action == keys.Above && q.Move != nil:
		q.Move(-1)
		return nil, false
	case action == keys.Below && q.Move != nil:
		q.Move(1)
		return nil, false
	case action == keys.Cancel:
		q.Line.Set("")
	default:
		q.Line.Key(key)
	}
	if q.Changed != nil {
		q.Changed(q.Line.Value())
	}
	return nil, action == keys.Cancel
}

// Layout draws the line.
func (q *Query) Layout(space ui.Space) []string {
	return q.Kit.Pane(q.Title, true).Around(q.Line.Lines(space.Width-theme.BoxWidth, 1, true), space.Width, 1+theme.BoxHeight)
}

// Hints lists the dialog's keys.
func (q *Query) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "accept"}, {Action: keys.Cancel, Label: "cancel"}}
}
