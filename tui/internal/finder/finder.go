// Package finder is the dialog that searches all transcripts as you type, and goes to a match.
package finder

import (
	"context"
	"regexp"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Fleet searches the transcripts.
type Fleet interface {
	Search(ctx context.Context, spec runtime.SearchSpec) (runtime.SearchResult, error)
}

const (
	// perRun keeps one long run from filling the list.
	perRun     = 10
	headHeight = 2
	maxHeight  = 20
)

type foundMsg struct {
	text   string
	result runtime.SearchResult
	err    error
}

// Model is the dialog. It keeps its text and its matches from one opening to the next.
type Model struct {
	kit    ui.Kit
	search func(text string) (tea.Cmd, context.CancelFunc)
	jump   func(match runtime.Match, text string)
	// known returns a run of the fleet, for its name.
	known func(id string) (artifacts.Run, bool)
	field *field.Model

	// cancel ends the search that is under way, and is nil if none is.
	cancel context.CancelFunc
	found  foundMsg
	// pattern marks the text in an excerpt. It may be nil.
	pattern             *regexp.Regexp
	cursor, top, height int
}

// New returns the dialog. jump shows a match.
func New(ctx context.Context, kit ui.Kit, fleet Fleet, known func(id string) (artifacts.Run, bool), jump func(match runtime.Match, text string)) *Model {
	search := func(text string) (tea.Cmd, context.CancelFunc) {
		ctx, cancel := context.WithCancel(ctx)
		return func() tea.Msg {
			result, err := fleet.Search(ctx, runtime.SearchSpec{Text: text, PerRun: perRun})
			if ctx.Err() != nil {
				return nil
			}
			return foundMsg{text, result, err}
		}, cancel
	}
	return &Model{kit: kit, search: search, jump: jump, known: known, field: field.Line(kit, "Text to find")}
}

func (m *Model) text() string { return strings.TrimSpace(m.field.Value()) }

func (m *Model) stop() {
	if m.cancel != nil {
		m.cancel()
		m.cancel = nil
	}
}

// Open searches for the text again, since the transcripts have grown.
func (m *Model) Open() (cmd tea.Cmd) {
	m.stop()
	if m.text() == "" {
		m.found, m.cursor = foundMsg{}, 0
		return nil
	}
	cmd, m.cancel = m.search(m.text())
	return cmd
}

// Update takes in the matches, unless the text has changed since.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	if found, ok := msg.(foundMsg); ok && found.text == m.text() {
		m.stop()
		if found.text != m.found.text {
			m.cursor = 0
		}
		m.found = found
		m.pattern, _ = regexp.Compile("(?i)" + regexp.QuoteMeta(cells.Head(found.text, 200))) // Without one, nothing is marked.
		m.move(0)
	}
	return nil
}

func (m *Model) move(by int) { m.cursor = max(0, min(m.cursor+by, len(m.found.result.Matches)-1)) }

// Field returns the field that typing goes to.
func (m *Model) Field() *field.Model { return m.field }

// Dock puts the dialog over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

// Key types, moves, or goes to the match.
func (m *Model) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch m.kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		m.stop()
		return nil, true
	case keys.Submit:
		return nil, m.pick()
	case keys.Above, keys.PriorField:
		m.move(-1)
	case keys.Below, keys.NextField:
		m.move(1)
	case keys.PageAbove:
		m.move(-m.height)
	case keys.PageBelow:
		m.move(m.height)
	default:
		before := m.text()
		m.field.Key(key)
		if m.text() != before {
			return m.Open(), false
		}
	}
	return nil, false
}

func (m *Model) pick() bool {
	matches := m.found.result.Matches
	if m.found.text != m.text() || len(matches) == 0 {
		return false
	}
	m.stop()
	m.jump(matches[m.cursor], m.found.text)
	return true
}

// Click goes to the match on a line.
func (m *Model) Click(line int, _ time.Time) (tea.Cmd, bool) {
	if line -= 1 + headHeight; line < 0 || line >= m.height || m.top+line >= len(m.found.result.Matches) {
		return nil, false
	}
	m.cursor = m.top + line
	return nil, m.pick()
}

// Layout draws the text above its matches, the newest run first.
func (m *Model) Layout(space ui.Space) []string {
	kit, result, width := m.kit, m.found.result, space.Width-2
	lines := []string{" " + kit.Accent.Of("› ") + m.field.Lines(width-4, 1, true)[0], kit.Border.Of(cells.Repeat("─", width))}
	height := min(space.Height, maxHeight)
	m.height = max(1, height-theme.BoxHeight-headHeight)
	m.top = cells.Window(m.top, m.cursor, m.height, len(result.Matches))
	labelWidth := 0
	for _, match := range result.Matches {
		labelWidth = max(labelWidth, min(cells.Width(m.label(match)), width/5))
	}
	for at := m.top; at < min(m.top+m.height, len(result.Matches)); at++ {
		match := result.Matches[at]
		line := kit.Accent.And(kit.Bold).Of(cells.Fit(m.label(match), labelWidth)) + "  "
		if width >= 60 {
			line += kit.Muted.Of(cells.Fit(cells.Line(match.Kind), 9))
		}
		lines = append(lines, kit.Choice(line+m.excerpt(match.Excerpt, width-2-cells.Width(line)), width, at == m.cursor))
	}
	box := kit.Pane("Search all transcripts", true)
	switch {
	case m.found.err != nil:
		lines = append(lines, cells.Indent(kit.Failed.Each(cells.Wrap(cells.Line(m.found.err.Error()), width-2)), " ", " ")...)
	case m.cancel != nil:
		box.Foot = kit.Working.Of("searching…")
	case len(result.Matches) == 0 && m.text() != "":
		lines = append(lines, kit.Muted.Of(" Nothing matches"))
	case result.More:
		box.Foot = kit.Muted.Of("there are more; type on to narrow them")
	}
	if n := len(result.Warnings); n > 0 {
		box.Note = kit.Attention.Of(words.Count(n, "run") + " unreadable")
	} else if n := len(result.Skipped); n > 0 {
		box.Note = kit.Attention.Of(words.Count(n, "run") + " on other machines skipped")
	}
	box.Tight = true
	return box.Around(lines, space.Width, height)
}

func (m *Model) label(match runtime.Match) string {
	if run, ok := m.known(match.Run); ok {
		return cells.Line(words.Label(&run))
	}
	return cells.Line(match.Label)
}

// excerpt drops words from the start until the match is in view.
func (m *Model) excerpt(text string, width int) string {
	text = cells.Line(text)
	if m.pattern == nil {
		return cells.Clip(text, width)
	}
	for at := m.pattern.FindStringIndex(text); at != nil && cells.Width(text[:at[1]]) >= width; at = m.pattern.FindStringIndex(text) {
		space := strings.IndexByte(text[:at[0]], ' ')
		if space < 0 {
			break
		}
		text = "…" + text[space+1:]
	}
	return cells.Clip(m.pattern.ReplaceAllStringFunc(text, m.kit.Match.Of), width)
}

// Hints lists the dialog's keys.
func (m *Model) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "go to it"}, {Action: keys.Below, Label: "move"}, {Action: keys.Cancel, Label: "close"}}
}
