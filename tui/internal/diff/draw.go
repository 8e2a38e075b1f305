package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/code"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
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

// viewport draws the part of a page that is in view, with the comments on it and the matches of a search.
type viewport struct {
	kit      ui.Kit
	page     *page
	comments *comments
	// run is the id of the run whose comments are drawn.
	run string

	width, height int
	search        search
	// painted holds the lines of code that were drawn lately.
	painted map[stop][]string
}

func (v *viewport) resize(width, height int) {
	if width != v.width {
		clear(v.painted)
	}
	v.width, v.height, v.page.drawn = width, height, v.page.drawn[:0]
}

// lines scrolls just enough to show the cursor's stop, and looks at none that is more than a screen away.
func (v *viewport) lines() []string {
	p := v.page
	p.top = max(0, min(p.top, p.cursor), v.highestTop(p.cursor))
	var view []string
	if v.pins(p.top) {
		view, p.drawn = append(view, v.heading(p.rows[p.stops[p.top].row].file)), append(p.drawn, -1)
	}
	for at := p.top; at < len(p.stops) && len(view) < v.height; at++ {
		if at > p.top && v.hasGap(at) {
			view, p.drawn = append(view, ""), append(p.drawn, -1)
		}
		for _, line := range v.draw(at) {
			if at == p.cursor {
				line = v.kit.Selected.Under(cells.Fit(line, v.width))
			}
			view, p.drawn = append(view, line), append(p.drawn, at)
		}
	}
	return view[:min(len(view), v.height)]
}

// pins reports whether a view that starts at a stop needs the file's heading put above it.
func (v *viewport) pins(top int) bool {
	kind := v.page.rows[v.page.stops[top].row].kind
	return v.height >= roomToPin && (kind == hunk || kind == source)
}

// hasGap puts an empty line above a heading, except between folded files.
func (v *viewport) hasGap(at int) bool {
	p := v.page
	r := p.rows[p.stops[at].row]
	return at > 0 && r.kind == heading && (r.file == 0 || !v.page.isFolded(r.file) || !v.page.isFolded(r.file-1))
}

func (v *viewport) heightOf(at int) int {
	if v.hasGap(at) {
		return len(v.draw(at)) + 1
	}
	return len(v.draw(at))
}

// highestTop returns the first stop from which all of stop last is still in view.
func (v *viewport) highestTop(last int) int {
	top, used := last, v.heightOf(last)
	for ; top > 0; top-- {
		used += v.heightOf(top - 1)
		needed := used
		if v.pins(top - 1) {
			needed++
		} else if v.hasGap(top - 1) {
			needed--
		}
		if needed > v.height {
			break
		}
	}
	return top
}

// draw returns the lines of a stop, which the caller must not change.
func (v *viewport) draw(at int) []string {
	s := v.page.stops[at]
	r := v.page.rows[s.row]
	var lines []string
	switch r.kind {
	case listed:
		return []string{v.entry(r.file)}
	case heading:
		lines = []string{v.heading(r.file)}
		if v.page.isFolded(r.file) {
			return lines
		}
		if summary := v.page.Files[r.file].Summary; summary != "" {
			lines = append(lines, cells.Indent(v.kit.Muted.Each(cells.Wrap(cells.Line(summary), v.width-2)), "  ", "  ")...)
		}
	case hunk:
		return []string{cells.Clip(v.kit.Muted.Of(cells.Line(*r.header)), v.width)}
	case source:
		lines = slices.Clip(v.source(s))
	}
	if !s.columns {
		return append(lines, v.remarks(s.row, v.width)...)
	}
	// A line that is on both sides has its comments on the right.
	var left, right []string
	if s.left >= 0 && v.page.op(s.left) == "-" {
		left = v.remarks(s.left, v.columnWidth())
	}
	if v.page.op(s.row) != "-" {
		right = v.remarks(s.row, v.columnWidth())
	}
	return append(lines, v.beside(left, right)...)
}

// remarks draws the comments on a row: those that were sent, and then those that wait.
func (v *viewport) remarks(at, width int) (lines []string) {
	away := v.page.rows[at].kind == heading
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
	for _, comment := range v.page.sent[at] {
		add(v.kit.Accent, "sent · ", comment.Text, comment.Line)
	}
	for _, c := range v.comments.byRun[v.run] {
		if text := v.comments.drafts.Text(c.key); c.row == at && text != "" {
			add(v.kit.Attention, "", text, c.Line)
		}
	}
	return lines
}

// entry is a file's line in the list.
func (v *viewport) entry(at int) string {
	file, note := &v.page.Files[at], v.note(at)
	mark, style := "  ", v.kit.Plain
	if v.page.isViewed(at) {
		mark, style = v.kit.Done.Of("✓ "), v.kit.Muted
	}
	name := mark + v.letter(at) + " " + style.Of(v.path(file, note))
	return cells.Spread(words.Join("  ", name, v.kit.Muted.Of(cells.Line(file.Summary))), note, v.width)
}

func (v *viewport) heading(at int) string {
	file, note := &v.page.Files[at], v.note(at)
	mark, style := v.kit.Muted.Of("▾ "), v.kit.Bold
	if v.page.isFolded(at) {
		mark = v.kit.Muted.Of("▸ ")
	}
	if v.page.isViewed(at) {
		style, note = v.kit.Muted, words.Join("  ", v.kit.Done.Of("✓ viewed"), note)
	}
	name := mark + v.letter(at) + " " + style.Of(v.path(file, note)) + " "
	if note != "" {
		note = " " + note
	}
	rule := v.kit.Border.Of(cells.Repeat("─", v.width-cells.Width(name)-cells.Width(note)))
	return cells.Clip(name+rule+note, v.width)
}

// note is what stands at the right of a file's name. Where room is short, that is only its size.
func (v *viewport) note(at int) string {
	p := v.page
	file := &p.Files[at]
	size := proof.Lines(v.kit, file.Added, file.Removed)
	if v.width < bothNumbers {
		return size
	}
	var outdated, remarks string
	if at < p.changed && p.showsAll() && v.page.viewed.outdated(file) {
		outdated = v.kit.Attention.Of("changed since viewed")
	}
	count := 0
	for _, c := range v.comments.byRun[v.run] {
		if c.row >= 0 && p.rows[c.row].file == at && v.comments.drafts.Text(c.key) != "" {
			count++
		}
	}
	if count > 0 {
		remarks = v.kit.Attention.Of(words.Count(count, "comment"))
	}
	return words.Join("  ", outdated, remarks, size)
}

func (v *viewport) path(file *runtime.FileDiff, note string) string {
	return paths.Clip(cells.Line(file.Path), v.width-cells.Width(note)-7)
}

func (v *viewport) letter(at int) string {
	switch change := v.page.Files[at].Change; {
	case at >= v.page.changed:
		return v.kit.Muted.Of("=")
	case change == runtime.FileAdded:
		return v.kit.Added.Of("A")
	case change == runtime.FileDeleted:
		return v.kit.Removed.Of("D")
	case change == runtime.FileRenamed:
		return v.kit.Parked.Of("R")
	default:
		return v.kit.Accent.Of("M")
	}
}

func (v *viewport) source(s stop) []string {
	if lines, known := v.painted[s]; known {
		return lines
	}
	if len(v.painted) >= maxPainted {
		clear(v.painted)
	}
	switch line := v.page.rows[s.row].line; {
	case s.columns:
		v.painted[s] = v.sideBySide(s)
	case v.width >= bothNumbers:
		v.painted[s] = v.numbered(s.row, v.width, line.Old, line.New)
	default:
		v.painted[s] = v.numbered(s.row, v.width, cmp.Or(line.New, line.Old))
	}
	return v.painted[s]
}

func (v *viewport) sideBySide(s stop) []string {
	width := v.columnWidth()
	var left, right []string
	if s.left >= 0 {
		left = v.numbered(s.left, width, v.page.rows[s.left].line.Old)
	}
	if line := v.page.rows[s.row].line; line.Op != "-" {
		right = v.numbered(s.row, width, line.New)
	}
	return v.beside(left, right)
}

// columnWidth is the same on both sides, so that a line wraps alike in them.
func (v *viewport) columnWidth() int { return (v.width - 1) / 2 }

func (v *viewport) beside(left, right []string) []string {
	width, height, bar := v.columnWidth(), max(len(left), len(right)), v.kit.Border.Of("│")
	return cells.Beside(cells.Block(left, width, height), cells.Indent(cells.Block(right, width, height), bar, bar))
}

// numbered draws a line of code after its numbers, of which a 0 is left blank.
func (v *viewport) numbered(at, width int, numbers ...int) []string {
	p := v.page
	var gutter strings.Builder
	for _, number := range numbers {
		digits := len(strconv.Itoa(p.highest))
		if number > 0 {
			fmt.Fprintf(&gutter, "%*d ", digits, number)
		} else if p.highest > 0 {
			gutter.WriteString(cells.Blank(digits + 1))
		}
	}
	painter := code.Painter{Theme: v.kit.Theme, Language: p.languages[p.rows[at].file], Search: v.search.pattern, MaxBytes: maxBytes}
	lines := painter.Line(*p.rows[at].line, width-gutter.Len())
	return cells.Indent(lines, v.kit.Muted.Of(gutter.String()), cells.Blank(gutter.Len()))
}

// turnPage moves the view and the cursor by so many lines of the screen, so that no wrapped line is passed over unseen.
func (v *viewport) turnPage(lines int) {
	p, step := v.page, max(-1, min(lines, 1))
	edge := p.top
	for used := 0; edge+step >= 0 && edge+step < len(p.stops); edge += step {
		used += v.heightOf(min(edge, edge+step))
		if used > lines*step && edge != p.top {
			break
		}
	}
	by := edge - p.top
	if by == 0 {
		by = lines // The view is at its end, and the cursor is not.
	}
	p.move(by)
	p.top = min(edge, max(p.top, v.highestTop(len(p.stops)-1)))
}
