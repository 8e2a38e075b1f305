package diff

import (
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// maxBytes is how much of one line of code, or of a comment, is drawn.
	maxBytes = 2 << 10
	// bothNumbers is the width from which a line has its old number beside its new one.
	bothNumbers = 60
)

// nothing returns the text that explains an empty diff.
func (m *Model) nothing() []string {
	text, style := "Nothing is changed.", m.kit.Muted
	switch {
	case m.err != nil:
		text, style = cells.Line(m.err.Error()), m.kit.Failed
	case m.sheet == nil:
		text = "Reading the changes…"
	case m.run.Driver == artifacts.DriverWorkflow:
		text = "A workflow's changes are those of its children; " + m.kit.Keys.Key(keys.Unfold) + " lists them."
	case m.sheet.Edits:
		text = "No file was edited. Without a worktree, what a command changes does not show here."
	}
	lines := style.Each(cells.Wrap(text, m.width))
	return lines[:min(len(lines), m.height)]
}

// view scrolls just enough to show the cursor's row, and looks at no row that is more than a screen away.
func (m *Model) view() []string {
	m.top = max(0, min(m.top, m.cursor), m.highestTop(m.cursor))
	var view []string
	for at := m.top; at < len(m.sheet.rows) && len(view) < m.height; at++ {
		if m.hasGap(at) && at > m.top {
			view, m.drawn = append(view, ""), append(m.drawn, -1)
		}
		for _, line := range m.draw(at) {
			if at == m.cursor {
				line = m.kit.Selected.Under(cells.Fit(line, m.width))
			}
			view, m.drawn = append(view, line), append(m.drawn, at)
		}
	}
	return view[:min(len(view), m.height)]
}

func (m *Model) hasGap(at int) bool { return at > 0 && m.sheet.rows[at].kind == heading }

// highestTop returns the first row from which all of row last is still in view.
func (m *Model) highestTop(last int) int {
	top, used := last, len(m.draw(last))
	for ; top > 0; top-- {
		used += len(m.draw(top - 1))
		if m.hasGap(top) {
			used++
		}
		if used > m.height {
			break
		}
	}
	return top
}

func (m *Model) draw(at int) []string {
	kit, r := m.kit, m.sheet.rows[at]
	file := &m.sheet.Files[r.file]
	size := proof.Lines(kit, file.Added, file.Removed)
	var lines []string
	switch r.kind {
	case listed:
		name := words.Join("  ", m.letter(file)+" "+m.path(file.Path, size), kit.Muted.Of(cells.Line(file.Summary)))
		return []string{cells.Spread(name, size, m.width)}
	case heading:
		name := m.letter(file) + " " + kit.Bold.Of(m.path(file.Path, size)) + " "
		if size != "" {
			size = " " + size
		}
		rule := kit.Border.Of(cells.Repeat("─", m.width-cells.Width(name)-cells.Width(size)))
		lines = []string{cells.Clip(name+rule+size, m.width)}
		if file.Summary != "" {
			lines = append(lines, cells.Indent(kit.Muted.Each(cells.Wrap(cells.Line(file.Summary), m.width-2)), "  ", "  ")...)
		}
	case hunk:
		lines = []string{cells.Clip(kit.Working.Of(cells.Line(*r.header)), m.width)}
	case code:
		lines = m.code(r.line)
	}
	for _, c := range m.comments.byRun[m.run.ID] {
		if text := m.comments.drafts.Text(c.key); c.row == at && text != "" {
			bar := kit.Attention.Of("  ┃ ")
			lines = append(lines, cells.Indent(kit.Attention.Each(cells.Wrap(clean(text), m.width-4)), bar, bar)...)
		}
	}
	return lines
}

// path shortens a path from the left, so that the file's own name stays.
func (m *Model) path(path, size string) string {
	path = cells.Line(path)
	for room := m.width - cells.Width(size) - 5; cells.Width(path) > room; {
		_, rest, found := strings.Cut(strings.TrimPrefix(path, "…/"), "/")
		if !found {
			break
		}
		path = "…/" + rest
	}
	return path
}

func (m *Model) letter(file *runtime.FileDiff) string {
	switch file.Change {
	case runtime.FileAdded:
		return m.kit.Added.Of("A")
	case runtime.FileDeleted:
		return m.kit.Removed.Of("D")
	case runtime.FileRenamed:
		return m.kit.Parked.Of("R")
	default:
		return m.kit.Accent.Of("M")
	}
}

// clean spells out controls, since stripping them would hide code from its reviewer.
func clean(text string) string {
	if len(text) > maxBytes {
		return plain.Reveal(cells.Head(text, maxBytes)) + "…"
	}
	return plain.Reveal(text)
}

func (m *Model) code(line *runtime.DiffLine) []string {
	digits := len(strconv.Itoa(m.sheet.highest))
	number := func(n int) string {
		if n == 0 {
			return cells.Blank(digits + 1)
		}
		text := strconv.Itoa(n)
		return cells.Blank(digits-len(text)) + text + " "
	}
	var gutter string
	switch {
	case m.sheet.highest == 0:
	case m.width >= bothNumbers:
		gutter = number(line.Old) + number(line.New)
	case line.New > 0:
		gutter = number(line.New)
	default:
		gutter = number(line.Old)
	}
	style := m.kit.Plain
	switch line.Op {
	case "+":
		style = m.kit.Added
	case "-":
		style = m.kit.Removed
	}
	lines := style.Each(cells.Chop(clean(strings.TrimSuffix(line.Text, "\r")), m.width-len(gutter)-2))
	if line.NoNewline {
		lines = append(lines, m.kit.Muted.Of("no line break at the end"))
	}
	return cells.Indent(lines, m.kit.Muted.Of(gutter)+style.Of(line.Op)+" ", cells.Blank(len(gutter)+2))
}
