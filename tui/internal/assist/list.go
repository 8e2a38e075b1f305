package assist

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/theme"
)

// The size of the list, without its border.
const listHeight, narrowestList, widestList = 8, 28, 70

// list completes the word at a field's caret, with files or with commands.
type list struct {
	field *field.Model
	// mark is what the word starts with, and find returns the names that the rest of it matches, the best first.
	mark, title string
	find        func(typed string, among []string) []string

	names, matches []string
	// about describes the names that have a description.
	about       map[string]string
	typed       string
	cursor, top int
}

type listedMsg struct {
	list  *list
	names []string
	about map[string]string
}

func (l *list) shown() bool { return l != nil && len(l.matches) > 0 }

func (l *list) fill(listed listedMsg) {
	l.names, l.matches, l.about, l.typed = listed.names, listed.names, listed.about, ""
	l.narrow()
}

// narrow follows the word at the caret, and reports whether that still starts with the mark.
func (l *list) narrow() bool {
	typed, marked := strings.CutPrefix(cells.Head(l.field.Word(), 200), l.mark)
	if !marked || typed == l.typed {
		return marked
	}
	among := l.names
	if strings.HasPrefix(typed, l.typed) {
		among = l.matches
	}
	l.typed, l.matches, l.cursor = typed, among, 0
	if typed != "" {
		l.matches = l.find(typed, among)
		l.cursor = max(0, slices.Index(l.matches, typed))
	}
	return true
}

func (l *list) move(by int) { l.cursor = (l.cursor + by + len(l.matches)) % len(l.matches) }

func (l *list) typedInFull() bool { return l.field.Multiline() && l.matches[l.cursor] == l.typed }

// choice is the name under the cursor. A file is a mention in a message, and a bare path in a single line.
func (l *list) choice() string {
	if l.mark == commandMark {
		return commandMark + l.matches[l.cursor] + " "
	}
	if l.field.Multiline() {
		return field.Mention(l.matches[l.cursor]) + " "
	}
	return l.matches[l.cursor]
}

// Cover draws the list, if it is open, over the screen's lines: below the caret, or else above it.
func (m *Model) Cover(f *field.Model, lines []string, caret cells.Point) {
	l := m.list
	if !l.shown() || l.field != f {
		return
	}
	// The last line is the key bar.
	below, screenWidth := len(lines)-caret.Y-2, cells.Width(lines[caret.Y])
	height := min(min(len(l.matches), listHeight)+theme.BoxHeight, max(below, caret.Y))
	rows := height - theme.BoxHeight
	l.top = cells.Window(l.top, l.cursor, rows, len(l.matches))
	names := l.matches[l.top:min(l.top+rows, len(l.matches))]
	width, column := narrowestList, 0
	for _, name := range names {
		column = max(column, cells.Width(cells.Line(name)))
		width = max(width, column+2)
	}
	if l.about != nil {
		width = widestList
	}
	width = min(width, widestList, screenWidth-2)
	corner := cells.Point{X: max(0, min(caret.X-cells.Width(l.mark+l.typed)-1, screenWidth-width-2)), Y: caret.Y + 1}
	if height > below {
		corner.Y = caret.Y - height
	}
	var drawn []string
	for at, name := range names {
		text := tail(cells.Line(name), width-2)
		if about := l.about[name]; about != "" {
			text = cells.Clip(cells.Fit(text, column)+"  "+m.kit.Muted.Of(cells.Line(about)), width-2)
		}
		drawn = append(drawn, m.kit.Choice(text, width, l.top+at == l.cursor))
	}
	box := m.kit.Pane(l.title, false)
	box.Tight = true
	cells.Cover(lines, box.Around(drawn, width+2, height), corner)
}

// tail cuts a path at the front, since its end says the most.
func tail(path string, width int) string {
	if cells.Width(path) <= width {
		return path
	}
	for cells.Width(path) >= width {
		char, _ := cells.Next(path)
		path = path[len(char):]
	}
	return "…" + path
}
