// Package markdown draws Markdown as lines of a given width.
package markdown

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/code"
	"github.com/agent-muster/muster/tui/internal/syntax"
	"github.com/agent-muster/muster/tui/internal/theme"
)

// longestLine is where text stops being prose. The parser takes quadratic time on some long lines.
const longestLine = 8 << 10

// Renderer draws Markdown in a theme.
type Renderer struct {
	theme  *theme.Theme
	parser parser.Parser
}

// New returns a renderer.
func New(t *theme.Theme) *Renderer {
	return &Renderer{t, goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()}
}

// Lines draws untrusted Markdown.
func (r *Renderer) Lines(source string, width int) []string {
	source = plain.Text(source)
	for line := range strings.Lines(source) {
		if len(line) > longestLine {
			return cells.Wrap(source, width)
		}
	}
	page := page{r.theme, []byte(source)}
	return page.blocks(r.parser.Parse(text.NewReader(page.source)), width, true)
}

// Settled returns how much of a text that is still streaming cannot be changed by what follows: all
// before the last block that starts at the margin after a blank line, outside a code fence.
func Settled(source string) int {
	settled, at, fence, afterBlank := 0, 0, "", false
	for line := range strings.Lines(source) {
		trimmed := strings.TrimSpace(line)
		if fence == "" && afterBlank && trimmed != "" && line[0] != ' ' && line[0] != '\t' {
			settled = at
		}
		switch {
		case fence != "" && strings.HasPrefix(trimmed, fence):
			fence = ""
		case fence == "" && (strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~")):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
		}
		at, afterBlank = at+len(line), trimmed == ""
	}
	return settled
}

type page struct {
	*theme.Theme
	source []byte
}

func (p page) blocks(parent ast.Node, width int, spaced bool) []string {
	var lines []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if spaced && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, p.block(node, width)...)
	}
	return lines
}

func (p page) block(node ast.Node, width int) []string {
	switch node := node.(type) {
	case *ast.Heading:
		return cells.Wrap(p.inline(node, p.Accent.And(p.Bold)), width)
	case *ast.Paragraph, *ast.TextBlock:
		return cells.Wrap(p.inline(node, p.Plain), width)
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		bar := p.Border.Of("│ ")
		return cells.Indent(p.code(node, width-2), bar, bar)
	case *ast.HTMLBlock:
		raw := p.raw(node)
		if node.HasClosure() {
			raw += "\n" + strings.TrimRight(string(node.ClosureLine.Value(p.source)), "\n")
		}
		return cells.Wrap(raw, width)
	case *ast.Blockquote:
		bar := p.Muted.Of("▌ ")
		return cells.Indent(p.blocks(node, width-2, true), bar, bar)
	case *ast.List:
		return p.list(node, width)
	case *ast.ThematicBreak:
		return []string{p.Border.Of(cells.Repeat("─", width))}
	case *east.Table:
		return p.table(node, width)
	default:
		return p.blocks(node, width, true)
	}
}

// code draws a block in the colours of the language that its fence names, or else in the one colour of code.
func (p page) code(node ast.Node, width int) []string {
	painter := code.Painter{Theme: p.Theme}
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		painter.Language = syntax.For(string(fenced.Language(p.source)))
	}
	if painter.Language == nil {
		return p.Code.Each(cells.Chop(p.raw(node), width))
	}
	return cells.Chop(painter.Block(p.raw(node)), width)
}

func (p page) raw(node ast.Node) string {
	return strings.TrimRight(string(node.Lines().Value(p.source)), "\n")
}

func (p page) list(list *ast.List, width int) []string {
	var lines []string
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = strconv.Itoa(number) + ". "
			number++
		}
		if !list.IsTight && len(lines) > 0 {
			lines = append(lines, "")
		}
		indent := cells.Width(marker)
		body := p.blocks(item, width-indent, !list.IsTight)
		if len(body) == 0 {
			body = []string{""}
		}
		lines = append(lines, cells.Indent(body, p.Muted.Of(marker), cells.Blank(indent))...)
	}
	return lines
}

func (p page) inline(parent ast.Node, style theme.Style) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			value := node.Value(p.source)
			if !node.IsRaw() {
				// Numeric entities stay as they are, since they could spell a control character.
				value = util.UnescapePunctuations(value)
			}
			out.WriteString(style.Of(strings.ReplaceAll(string(value), "\n", " ")))
			if node.HardLineBreak() || node.SoftLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			out.WriteString(p.inline(node, style.And(p.Code)))
		case *ast.Emphasis:
			if node.Level > 1 {
				out.WriteString(p.inline(node, style.And(p.Bold)))
			} else {
				out.WriteString(p.inline(node, style.And(p.Italic)))
			}
		case *east.Strikethrough:
			out.WriteString(p.inline(node, style.And(p.Struck)))
		case *ast.Link:
			out.WriteString(p.inline(node, style.And(p.Accent)) + p.Muted.Of(" ("+string(node.Destination)+")"))
		case *ast.Image:
			out.WriteString(p.inline(node, style) + p.Muted.Of(" ("+string(node.Destination)+")"))
		case *ast.AutoLink:
			out.WriteString(p.Accent.Of(string(node.Label(p.source))))
		case *ast.RawHTML:
			out.WriteString(style.Of(string(node.Segments.Value(p.source))))
		default:
			out.WriteString(p.inline(node, style))
		}
	}
	return out.String()
}
