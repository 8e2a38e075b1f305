// Package code draws source code and changes to it: in its syntax colours, with the changed words marked.
package code

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/syntax"
	"github.com/agent-muster/muster/tui/internal/theme"
)

// Painter draws the code of one file.
type Painter struct {
	Theme *theme.Theme
	// Language is nil for text that has no syntax colours.
	Language *syntax.Language
	// Search is marked wherever it matches. It may be nil.
	Search *regexp.Regexp
	// MaxBytes is how much of a line is drawn. 0 is all of it.
	MaxBytes int
}

// Block draws text that is clean already, and keeps its line breaks.
func (p Painter) Block(text string) string {
	var state syntax.State
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		kinds := make([]syntax.Kind, len(line))
		state = p.Language.Scan(line, state, kinds)
		lines[i] = join(line, func(at int) theme.Style { return p.ink(kinds[at]) })
	}
	return strings.Join(lines, "\n")
}

// Line draws an untrusted line of a hunk after its sign, broken into rows of width cells.
func (p Painter) Line(line Line, width int) []string {
	if line.Op == "" {
		return p.Theme.Muted.Each(cells.Chop(p.clean(line), width))
	}
	side := p.sideOf(line.Op)
	rows := cells.Chop(p.paint(line, side), width-2)
	if line.NoNewline {
		rows = append(rows, p.Theme.Muted.Of("no line break at the end"))
	}
	for i, row := range cells.Indent(rows, side.Sign.Of(line.Op)+" ", "  ") {
		rows[i] = side.Line.Under(cells.Fit(row, width))
	}
	return rows
}

// Clipped is Line, cut to one row.
func (p Painter) Clipped(line Line, width int) string {
	if line.Op == "" {
		return p.Theme.Muted.Of(cells.Clip(p.clean(line), width))
	}
	side := p.sideOf(line.Op)
	return side.Line.Under(cells.Fit(side.Sign.Of(line.Op)+" "+p.paint(line, side), width))
}

func (p Painter) paint(line Line, side theme.DiffSide) string {
	text := p.clean(line)
	kinds := make([]syntax.Kind, len(text))
	if side.Syntax {
		p.Language.Scan(text, line.state, kinds)
	}
	var changed []bool
	if line.Partner != nil {
		changed = changedBytes(text, p.clean(Line{DiffLine: line.Partner, Partner: line.DiffLine}), line.Op == "+")
	}
	matched := p.matchedBytes(text)
	return join(text, func(at int) theme.Style {
		switch {
		case matched != nil && matched[at]:
			return p.Theme.Match
		case changed != nil && changed[at]:
			return side.Word
		default:
			return p.ink(kinds[at])
		}
	})
}

// Hunk draws all the lines of a hunk.
func (p Painter) Hunk(lines []runtime.DiffLine, width int) []string {
	var rows []string
	for _, line := range Prepare(p.Language, lines) {
		rows = append(rows, p.Line(line, width)...)
	}
	return rows
}

// clean spells out controls, since stripping them would hide code from its reviewer. The carriage return
// of a Windows line shows only where it is what changed.
func (p Painter) clean(line Line) string {
	text := strings.ReplaceAll(line.Text, "\n", `\n`)
	if line.Partner == nil || strings.HasSuffix(line.Partner.Text, "\r") {
		text = strings.TrimSuffix(text, "\r")
	}
	if p.MaxBytes > 0 && len(text) > p.MaxBytes {
		return plain.Reveal(cells.Head(text, p.MaxBytes)) + "…"
	}
	return plain.Reveal(text)
}

func (p Painter) sideOf(op string) theme.DiffSide {
	switch op {
	case "+":
		return p.Theme.Plus
	case "-":
		return p.Theme.Minus
	default:
		return theme.DiffSide{Syntax: true}
	}
}

func (p Painter) ink(kind syntax.Kind) theme.Style {
	switch t := p.Theme; kind {
	case syntax.Comment:
		return t.Syntax.Comment
	case syntax.String:
		return t.Syntax.String
	case syntax.Constant:
		return t.Syntax.Constant
	case syntax.Keyword:
		return t.Syntax.Keyword
	case syntax.Function:
		return t.Syntax.Function
	default:
		return t.Plain
	}
}

func (p Painter) matchedBytes(text string) []bool {
	if p.Search == nil {
		return nil
	}
	matched := make([]bool, len(text))
	for _, match := range p.Search.FindAllStringIndex(text, -1) {
		for at := match[0]; at < match[1]; at++ {
			matched[at] = true
		}
	}
	return matched
}

// join puts each character in the style of its first byte, so that no style parts a letter from its accent.
func join(text string, styleAt func(at int) theme.Style) string {
	var out strings.Builder
	var style theme.Style
	start := 0
	for at := 0; at < len(text); {
		if next := styleAt(at); next != style {
			out.WriteString(style.Of(text[start:at]))
			style, start = next, at
		}
		size := 1
		if at+1 < len(text) && text[at+1] >= utf8.RuneSelf {
			char, _ := cells.Next(text[at:])
			size = max(1, len(char))
		}
		at += size
	}
	out.WriteString(style.Of(text[start:]))
	return out.String()
}
