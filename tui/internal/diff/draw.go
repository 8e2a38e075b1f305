package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/code"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// maxBytes is how much of one line of code, or of a comment, is drawn.
	maxBytes = 2 << 10
	// bothNumbers is the width from which a line has its old number beside its new one.
	bothNumbers = 60
	// maxPainted is how many lines of code are remembered as they were drawn.
	maxPainted = 1000
	// roomToPin is the height from which a file's heading stays above its lines.
	roomToPin = 8
)

// nothing returns the text that explains an empty diff.
func (m *Model) nothing() []string {
	text, style := "Nothing is changed.", m.kit.Muted
	switch {
	case m.err != nil:
		text, style = cells.Line(m.err.Error()), m.kit.Failed
	case m.page.sheet == nil:
		text = "Reading the changes…"
	case m.run.Driver == artifacts.DriverWorkflow:
		text = "A workflow's changes are those of its children; " + m.kit.Keys.Key(keys.Unfold) + " lists them."
	case m.page.Edits:
		text = "No file was edited. Without a worktree, what a command changes does not show here."
	}
	lines := style.Each(cells.Wrap(text, m.width))
	return lines[:min(len(lines), m.height)]
}

// view scrolls just enough to show the cursor's stop, and looks at none that is more than a screen away.
func (m *Model) view() []string {
	p := &m.page
	p.top = max(0, min(p.top, p.cursor), m.highestTop(p.cursor))
	var view []string
	if m.pins(p.top) {
		view, m.drawn = append(view, m.heading(p.rows[p.stops[p.top].row].file)), append(m.drawn, -1)
	}
	for at := p.top; at < len(p.stops) && len(view) < m.height; at++ {
		if at > p.top && m.hasGap(at) {
			view, m.drawn = append(view, ""), append(m.drawn, -1)
		}
		for _, line := range m.draw(at) {
			if at == p.cursor {
				line = m.kit.Selected.Under(cells.Fit(line, m.width))
			}
			view, m.drawn = append(view, line), append(m.drawn, at)
		}
	}
	return view[:min(len(view), m.height)]
}

// pins reports whether a view that starts at a stop needs the file's heading put above it.
func (m *Model) pins(top int) bool {
	kind := m.page.rows[m.page.stops[top].row].kind
	return m.height >= roomToPin && (kind == hunk || kind == source)
}

// hasGap puts an empty line above a heading, except between folded files.
func (m *Model) hasGap(at int) bool {
	p := &m.page
	r := p.rows[p.stops[at].row]
	return at > 0 && r.kind == heading && (r.file == 0 || !m.isFolded(r.file) || !m.isFolded(r.file-1))
}

func (m *Model) heightOf(at int) int {
	if m.hasGap(at) {
		return len(m.draw(at)) + 1
	}
	return len(m.draw(at))
}

// highestTop returns the first stop from which all of stop last is still in view.
func (m *Model) highestTop(last int) int {
	top, used := last, m.heightOf(last)
	for ; top > 0; top-- {
		used += m.heightOf(top - 1)
		needed := used
		if m.pins(top - 1) {
			needed++
		} else if m.hasGap(top - 1) {
			needed--
		}
		if needed > m.height {
			break
		}
	}
	return top
}

// draw returns the lines of a stop, which the caller must not change.
func (m *Model) draw(at int) []string {
	s := m.page.stops[at]
	r := m.page.rows[s.row]
	var lines []string
	switch r.kind {
	case listed:
		return []string{m.entry(r.file)}
	case heading:
		lines = []string{m.heading(r.file)}
		if m.isFolded(r.file) {
			return lines
		}
		if summary := m.page.Files[r.file].Summary; summary != "" {
			lines = append(lines, cells.Indent(m.kit.Muted.Each(cells.Wrap(cells.Line(summary), m.width-2)), "  ", "  ")...)
		}
	case hunk:
		return []string{cells.Clip(m.kit.Muted.Of(cells.Line(*r.header)), m.width)}
	case source:
		lines = slices.Clip(m.source(s))
	}
	if !s.columns {
		return append(lines, m.remarks(s.row, m.width)...)
	}
	// A line that is on both sides has its comments on the right.
	var left, right []string
	if s.left >= 0 && m.page.op(s.left) == "-" {
		left = m.remarks(s.left, m.columnWidth())
	}
	if m.page.op(s.row) != "-" {
		right = m.remarks(s.row, m.columnWidth())
	}
	return append(lines, m.beside(left, right)...)
}

// remarks draws the comments on a row: those that were sent, and then those that wait.
func (m *Model) remarks(at, width int) (lines []string) {
	away := m.page.rows[at].kind == heading
	add := func(style theme.Style, lead, text string, line runtime.DiffLine) {
		if number := cmp.Or(line.New, line.Old); away && number > 0 {
			lead += fmt.Sprintf("line %d: ", number)
		}
		if len(text) > maxBytes {
			text = cells.Head(text, maxBytes) + "…"
		}
		bar := style.Of("  ┃ ")
		lines = append(lines, cells.Indent(style.Each(cells.Wrap(lead+plain.Reveal(text), width-4)), bar, bar)...)
	}
	for _, comment := range m.page.sent[at] {
		add(m.kit.Accent, "sent · ", comment.Text, comment.Line)
	}
	for _, c := range m.comments.byRun[m.run.ID] {
		if text := m.comments.drafts.Text(c.key); c.row == at && text != "" {
			add(m.kit.Attention, "", text, c.Line)
		}
	}
	return lines
}

// entry is a file's line in the list.
func (m *Model) entry(at int) string {
	file, note := &m.page.Files[at], m.note(at)
	mark, style := "  ", m.kit.Plain
	if m.isViewed(at) {
		mark, style = m.kit.Done.Of("✓ "), m.kit.Muted
	}
	name := mark + m.letter(at) + " " + style.Of(m.path(file, note))
	return cells.Spread(words.Join("  ", name, m.kit.Muted.Of(cells.Line(file.Summary))), note, m.width)
}

func (m *Model) heading(at int) string {
	file, note := &m.page.Files[at], m.note(at)
	mark, style := m.kit.Muted.Of("▾ "), m.kit.Bold
	if m.isFolded(at) {
		mark = m.kit.Muted.Of("▸ ")
	}
	if m.isViewed(at) {
		style, note = m.kit.Muted, words.Join("  ", m.kit.Done.Of("✓ viewed"), note)
	}
	name := mark + m.letter(at) + " " + style.Of(m.path(file, note)) + " "
	if note != "" {
		note = " " + note
	}
	rule := m.kit.Border.Of(cells.Repeat("─", m.width-cells.Width(name)-cells.Width(note)))
	return cells.Clip(name+rule+note, m.width)
}

// note is what stands at the right of a file's name. Where room is short, that is only its size.
func (m *Model) note(at int) string {
	p := &m.page
	file := &p.Files[at]
	size := proof.Lines(m.kit, file.Added, file.Removed)
	if m.width < bothNumbers {
		return size
	}
	var outdated, remarks string
	if at < p.changed && !p.spec.SinceReview && m.viewed.outdated(file) {
		outdated = m.kit.Attention.Of("changed since viewed")
	}
	count := 0
	for _, c := range m.comments.byRun[m.run.ID] {
		if c.row >= 0 && p.rows[c.row].file == at && m.comments.drafts.Text(c.key) != "" {
			count++
		}
	}
	if count > 0 {
		remarks = m.kit.Attention.Of(words.Count(count, "comment"))
	}
	return words.Join("  ", outdated, remarks, size)
}

func (m *Model) path(file *runtime.FileDiff, note string) string {
	return paths.Clip(cells.Line(file.Path), m.width-cells.Width(note)-7)
}

func (m *Model) letter(at int) string {
	switch change := m.page.Files[at].Change; {
	case at >= m.page.changed:
		return m.kit.Muted.Of("=")
	case change == runtime.FileAdded:
		return m.kit.Added.Of("A")
	case change == runtime.FileDeleted:
		return m.kit.Removed.Of("D")
	case change == runtime.FileRenamed:
		return m.kit.Parked.Of("R")
	default:
		return m.kit.Accent.Of("M")
	}
}

func (m *Model) source(s stop) []string {
	if lines, known := m.painted[s]; known {
		return lines
	}
	if len(m.painted) >= maxPainted {
		clear(m.painted)
	}
	switch line := m.page.rows[s.row].line; {
	case s.columns:
		m.painted[s] = m.sideBySide(s)
	case m.width >= bothNumbers:
		m.painted[s] = m.numbered(s.row, m.width, line.Old, line.New)
	default:
		m.painted[s] = m.numbered(s.row, m.width, cmp.Or(line.New, line.Old))
	}
	return m.painted[s]
}

func (m *Model) sideBySide(s stop) []string {
	width := m.columnWidth()
	var left, right []string
	if s.left >= 0 {
		left = m.numbered(s.left, width, m.page.rows[s.left].line.Old)
	}
	if line := m.page.rows[s.row].line; line.Op != "-" {
		right = m.numbered(s.row, width, line.New)
	}
	return m.beside(left, right)
}

// columnWidth is the same on both sides, so that a line wraps alike in them.
func (m *Model) columnWidth() int { return (m.width - 1) / 2 }

func (m *Model) beside(left, right []string) []string {
	width, height, bar := m.columnWidth(), max(len(left), len(right)), m.kit.Border.Of("│")
	return cells.Beside(cells.Block(left, width, height), cells.Indent(cells.Block(right, width, height), bar, bar))
}

// numbered draws a line of code after its numbers, of which a 0 is left blank.
func (m *Model) numbered(at, width int, numbers ...int) []string {
	p := &m.page
	var gutter strings.Builder
	for _, number := range numbers {
		digits := len(strconv.Itoa(p.highest))
		if number > 0 {
			fmt.Fprintf(&gutter, "%*d ", digits, number)
		} else if p.highest > 0 {
			gutter.WriteString(cells.Blank(digits + 1))
		}
	}
	painter := code.Painter{Theme: m.kit.Theme, Language: p.languages[p.rows[at].file], Search: m.search.pattern, MaxBytes: maxBytes}
	lines := painter.Line(*p.rows[at].line, width-gutter.Len())
	return cells.Indent(lines, m.kit.Muted.Of(gutter.String()), cells.Blank(gutter.Len()))
}
