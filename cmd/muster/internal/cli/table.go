package cli

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	gutter = "  "
	// minLastColumn keeps something of the last column on a terminal too narrow for the others.
	minLastColumn = 16
)

// table lines up rows of equal length, in terminal cells. It cuts the last column to fit width,
// unless that is 0.
func table(rows [][]string, width int) string {
	if len(rows) == 0 {
		return ""
	}
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], ansi.StringWidth(plain.Line(row[i])))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, columnWidth := range widths {
			cell := plain.Line(row[i])
			line.WriteString(cell + strings.Repeat(" ", columnWidth-ansi.StringWidth(cell)) + gutter)
		}
		cell := plain.Line(row[last])
		if width > 0 {
			cell = clip(cell, max(width-ansi.StringWidth(line.String()), minLastColumn))
		}
		lines[n] = strings.TrimRight(line.String()+cell, " ")
	}
	return strings.Join(lines, "\n")
}

// clip cuts a line to at most width cells. It measures again because Truncate undercounts some emoji.
func clip(line string, width int) string {
	for w := width; ansi.StringWidth(line) > width; w-- {
		line = ansi.Truncate(line, w, "…")
	}
	return line
}

// indent sets each line of a text in by two spaces, unless it is empty.
func indent(text string) string {
	var indented strings.Builder
	for line := range strings.Lines(strings.TrimRight(plain.Text(text), "\n")) {
		if line != "\n" {
			indented.WriteString("  ")
		}
		indented.WriteString(line)
	}
	return indented.String()
}
