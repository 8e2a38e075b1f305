package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// commentPrefix starts the key of every comment's draft.
const commentPrefix = "comment for "

// comment is a review comment and the line that it is on. Its text is a draft, so that a refusal puts it back,
// and its exported fields are attached to that draft, so that the next dashboard has it too.
type comment struct {
	anchor
	Run string `json:"run"`
	// Number is its place among all comments.
	Number int `json:"number"`
	key    string
	// row is where it stands in the run's latest diff, or -1.
	row int
}

type comments struct {
	drafts ui.Drafts
	byRun  map[string][]*comment
	made   int
}

func loadComments(drafts ui.Drafts) comments {
	c := comments{drafts: drafts, byRun: map[string][]*comment{}}
	for _, key := range drafts.Keys(commentPrefix) {
		one := &comment{key: key, row: -1}
		if json.Unmarshal(drafts.Attached(key), one) == nil {
			c.byRun[one.Run], c.made = append(c.byRun[one.Run], one), max(c.made, one.Number)
		}
	}
	for _, list := range c.byRun {
		slices.SortFunc(list, func(a, b *comment) int { return cmp.Compare(a.Number, b.Number) })
	}
	return c
}

func (c *comments) add(run string, where anchor, row int) *comment {
	c.made++
	key := fmt.Sprintf("%s%s, on %s\n%d", commentPrefix, run, cells.Line(where.String()), c.made)
	one := &comment{anchor: where, Run: run, Number: c.made, key: key, row: row}
	c.byRun[run] = append(c.byRun[run], one)
	c.attach(one)
	return one
}

func (c *comments) attach(one *comment) {
	data, _ := json.Marshal(one) // Strings and numbers always encode.
	c.drafts.Attach(one.key, data)
}

// follow moves a run's comments to where their code now stands. One whose code is gone keeps what it
// was about, and shows under its file.
func (c *comments) follow(run string, s *sheet) {
	for _, one := range c.byRun[run] {
		one.row = s.find(one.anchor)
		if one.row >= 0 && s.rows[one.row].kind == source {
			one.anchor = s.anchorOf(one.row)
			c.attach(one)
		}
	}
}

func (c *comments) unsent(run string) []*comment {
	return slices.DeleteFunc(slices.Clone(c.byRun[run]), func(one *comment) bool { return c.drafts.Text(one.key) == "" })
}

func (a anchor) String() string {
	if a.number() > 0 {
		return fmt.Sprintf("%s:%d", a.Path, a.number())
	}
	return a.Path
}

// Unsent counts the comments that wait for a run.
func (m *Model) Unsent(run string) int { return len(m.comments.unsent(run)) }

// Take moves the comments for an order's run into the order.
func (m *Model) Take(order ui.Order) ui.Order {
	var names []string
	for _, one := range m.comments.unsent(order.Targets[0].ID) {
		order.Comments = append(order.Comments, runtime.Comment{Path: one.Path, Line: one.Line, Text: m.comments.drafts.Text(one.key)})
		names = append(names, one.key)
	}
	order.Drafts = m.comments.drafts.Take(names...)
	return order
}

// Comment returns the dialog for the comment on the cursor's line, or on its file. Shows must hold.
func (m *Model) Comment() ui.Dialog {
	p, c := &m.page, &m.comments
	r := p.here()
	m.page.setFolded(r.file, false)
	switch r.kind {
	case listed:
		p.goToFile(r.file)
	case hunk:
		p.move(1)
	}
	here, waiting := p.stops[p.cursor], c.unsent(m.run.ID)
	e := &editor{kit: m.kit}
	if at := slices.IndexFunc(waiting, func(one *comment) bool { return here.holds(one.row) }); at >= 0 {
		e.comment = waiting[at]
	} else {
		e.comment = c.add(m.run.ID, p.anchorOf(here.row), here.row)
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
	const lead = "Comment on "
	title := lead + paths.Clip(cells.Line(e.comment.String()), space.Width-theme.BoxWidth-len(lead)-2)
	return e.kit.Pane(title, true).Around(lines, space.Width, len(lines)+theme.BoxHeight)
}

func (e *editor) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "keep"}, {Action: keys.Newline, Label: "new line"}, {Action: keys.Cancel, Label: "close"}}
}
