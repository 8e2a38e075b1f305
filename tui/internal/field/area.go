package field

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/keys"
)

// areaEditor edits many lines, and alters nothing that is put into them.
type areaEditor struct{}

func (areaEditor) insert(c content, text string) content { return c.splice(c.at, c.at, text) }

func (areaEditor) press(c content, action keys.Action, _ tea.KeyMsg) content {
	switch action {
	case keys.Newline:
		return c.splice(c.at, c.at, "\n")
	case keys.Left:
		c.at = c.before()
	case keys.Right:
		c.at = c.after()
	case keys.WordLeft:
		c.at = c.wordBefore()
	case keys.WordRight:
		c.at = c.wordAfter()
	case keys.LineStart:
		c.at = c.lineStart(c.at)
	case keys.LineEnd:
		c.at = c.lineEnd(c.at)
	case keys.Erase:
		return c.splice(c.before(), c.at, "")
	case keys.EraseRight:
		return c.splice(c.at, c.after(), "")
	case keys.EraseWord:
		return c.splice(c.wordBefore(), c.at, "")
	case keys.EraseStart:
		return c.splice(c.lineStart(c.at), c.at, "")
	case keys.EraseToEnd:
		return c.splice(c.at, c.lineEnd(c.at), "")
	}
	return c
}
