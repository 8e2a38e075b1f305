package vterm

import (
	"fmt"
	"html"
	"image/color"
	"strings"
	"unicode/utf8"
)

// The measures of a picture, in pixels, and the colours of a cell that has none of its own.
const (
	cellWidth, cellHeight = 8.4, 17
	baseline, margin      = 13, 8

	ink, paper = "#d0d3d8", "#1b1d22"
)

// The bits of a cell's attributes that a picture shows.
const boldBit, reverseBit = 1 << 0, 1 << 5

// span is some cells of a row that look alike.
type span struct {
	column, width int
	text          string
	look          look
}

type look struct {
	ink, paper string
	bold       bool
}

// SVG returns a picture of the screen. Each span is given its place and its width, so the columns line up
// in whatever font the reader has.
func (t *Terminal) SVG() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var fills, texts strings.Builder
	for row := range t.screen.Height() {
		for _, s := range t.spans(row) {
			x, y, width := margin+float64(s.column)*cellWidth, margin+row*cellHeight, float64(s.width)*cellWidth
			if s.look.paper != paper {
				fmt.Fprintf(&fills, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", x, y, width, cellHeight, s.look.paper)
			}
			if strings.TrimSpace(s.text) == "" {
				continue
			}
			weight := ""
			if s.look.bold {
				weight = ` font-weight="bold"`
			}
			// A reader may merge plain spaces, but not these.
			text := html.EscapeString(strings.ReplaceAll(s.text, " ", "\u00a0"))
			fmt.Fprintf(&texts, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s"%s>%s</text>`+"\n", x, y+baseline, width, s.look.ink, weight, text)
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" viewBox="0 0 %.0[1]f %[2]d" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">
<rect width="100%%" height="100%%" rx="6" fill="%s"/>
<g shape-rendering="crispEdges">
%s</g>
%s</svg>
`, 2*margin+float64(t.screen.Width())*cellWidth, 2*margin+t.screen.Height()*cellHeight, paper, &fills, &texts)
}

func (t *Terminal) spans(row int) []span {
	var spans []span
	for column := range t.screen.Width() {
		cell := t.screen.CellAt(column, row)
		if cell.Width == 0 {
			continue // It is the second half of a wide character.
		}
		next := span{column: column, width: cell.Width, text: cell.Content}
		next.look = look{ink: hex(cell.Style.Fg, ink), paper: hex(cell.Style.Bg, paper), bold: cell.Style.Attrs&boldBit != 0}
		if cell.Style.Attrs&reverseBit != 0 {
			next.look.ink, next.look.paper = next.look.paper, next.look.ink
		}
		if last := len(spans) - 1; last >= 0 && spans[last].takes(next) {
			spans[last].text += next.text
			spans[last].width += next.width
		} else {
			spans = append(spans, next)
		}
	}
	return spans
}

// takes reports whether the next cell can join the span. A character outside ASCII may come from a font of
// another width, so it joins only its like.
func (s span) takes(next span) bool {
	blank := strings.TrimSpace(s.text) == ""
	switch {
	case s.look != next.look:
		return false
	case blank:
		return next.text == " "
	case s.text[0] < utf8.RuneSelf:
		return next.text[0] < utf8.RuneSelf
	default:
		return strings.HasPrefix(s.text, next.text)
	}
}

func hex(c color.Color, otherwise string) string {
	if c == nil {
		return otherwise
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
