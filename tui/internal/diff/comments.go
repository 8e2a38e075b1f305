package diff

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// comment is a review comment and the line that it is on. Its text is a draft, so that a refusal puts it back
// and quitting prints it.
type comment struct {
	anchor
	key string
	// row is where it stands in the run's latest diff, or -1.
	row int
}

type comments struct {
	drafts ui.Drafts
	byRun  map[string][]*comment
	made   int
}

// follow moves a run's comments to where their code now stands. One whose code is gone keeps what it
// was about, and shows under its file.
func (c *comments) follow(run string, s *sheet) {
	for _, one := range c.byRun[run] {
		if one.row = s.find(one.anchor); one.row >= 0 && s.rows[one.row].kind == code {
			one.anchor = s.anchorOf(one.row)
		}
	}
}

func (c *comments) unsent(run string) []*comment {
	return slices.DeleteFunc(slices.Clone(c.byRun[run]), func(one *comment) bool { return c.drafts.Text(one.key) == "" })
}

func (a anchor) String() string {
	if number := cmp.Or(a.line.New, a.line.Old); number > 0 {
		return fmt.Sprintf("%s:%d", a.path, number)
	}
	return a.path
}

// Unsent counts the comments that wait for a run.
func (m *Model) Unsent(run string) int { return len(m.comments.unsent(run)) }

// Take moves the comments for an order's run into the order.
func (m *Model) Take(order ui.Order) ui.Order {
	var names []string
	for _, one := range m.comments.unsent(order.Targets[0].ID) {
		order.Comments = append(order.Comments, runtime.Comment{Path: one.path, Line: one.line, Text: m.comments.drafts.Text(one.key)})
		names = append(names, one.key)
	}
	order.Drafts = m.comments.drafts.Take(names...)
	return order
}

// Shows reports whether the tab has changes of this run to comment on.
func (m *Model) Shows(run string) bool { return m.run.ID == run && m.ready() && m.err == nil }

// Comment returns the dialog for the comment on the cursor's line, or on its file. Shows must hold.
func (m *Model) Comment() ui.Dialog {
	if r := m.sheet.rows[m.cursor]; r.kind == listed {
		m.cursor = m.sheet.starts[r.file]
	} else if r.kind == hunk {
		m.move(1)
	}
	c, run := &m.comments, m.run.ID
	waiting := c.unsent(run)
	e := &editor{kit: m.kit}
	if at := slices.IndexFunc(waiting, func(one *comment) bool { return one.row == m.cursor }); at >= 0 {
		e.comment = waiting[at]
	} else {
		c.made++
		where := m.sheet.anchorOf(m.cursor)
		e.comment = &comment{anchor: where, row: m.cursor, key: fmt.Sprintf("comment %d for %s, on %s", c.made, run, where)}
		c.byRun[run] = append(c.byRun[run], e.comment)
	}
	e.field = field.Draft(m.kit, "What should change here?", c.drafts, e.comment.key)
	return e
}

// maxHeight is how many lines of a comment are shown while it is typed.
const maxHeight = 6

// editor is the dialog for one comment. Every key is kept at once, so there is no way to lose the text.
type editor struct {
	kit     ui.Kit
	comment *comment
	field   *field.Model
}

func (e *editor) Field() *field.Model { return e.field }

func (e *editor) Dock() ui.Dock { return ui.UnderRun }

func (e *editor) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch e.kit.Keys.Action(keys.Dialog, key) {
	case keys.Submit, keys.Cancel:
		return nil, true
	case keys.Above:
		e.field.MoveByLine(-1)
	case keys.Below:
		e.field.MoveByLine(1)
	default:
		e.field.Key(key)
	}
	return nil, false
}

func (e *editor) Layout(space ui.Space) []string {
	lines := e.field.Lines(space.Width-theme.BoxWidth, min(maxHeight, space.Height-theme.BoxHeight), true)
	return e.kit.Pane("Comment on "+cells.Line(e.comment.String()), true).Around(lines, space.Width, len(lines)+theme.BoxHeight)
}

func (e *editor) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "keep"}, {Action: keys.Newline, Label: "new line"}, {Action: keys.Cancel, Label: "close"}}
}
