package markdown

import (
	"slices"
	"strings"

	east "github.com/yuin/goldmark/extension/ast"

	"github.com/agent-muster/muster/tui/internal/cells"
)

// narrowestColumn is the least room in which a cell can be read.
const narrowestColumn = 6

func (p page) table(table *east.Table, width int) []string {
	var rows [][]string
	widths := make([]int, len(table.Alignments))
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		style := p.Plain
		if len(rows) == 0 {
			style = p.Bold
		}
		texts := make([]string, len(widths))
		for i, cell := 0, row.FirstChild(); cell != nil && i < len(widths); i, cell = i+1, cell.NextSibling() {
			texts[i] = p.inline(cell, style)
			widths[i] = min(max(widths[i], cells.Width(texts[i]), 2), width)
		}
		rows = append(rows, texts)
	}
	if !shrink(widths, width-3*(len(widths)-1)) {
		return records(rows, width)
	}
	var lines []string
	for i, row := range rows {
		lines = append(lines, p.tableRow(row, widths)...)
		if i == 0 {
			rules := make([]string, len(widths))
			for column, w := range widths {
				rules[column] = cells.Repeat("─", w)
			}
			lines = append(lines, p.Border.Of(strings.Join(rules, "─┼─")))
		}
	}
	return lines
}

// shrink narrows the widest columns until all fit in room, and reports whether they can.
func shrink(widths []int, room int) bool {
	total := 0
	for _, width := range widths {
		total += width
	}
	for ; total > room && len(widths) > 0; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= narrowestColumn {
			return false
		}
		widths[widest]--
	}
	return true
}

func (p page) tableRow(row []string, widths []int) []string {
	wrapped, height := make([][]string, len(row)), 0
	for column, text := range row {
		wrapped[column] = cells.Wrap(text, widths[column])
		height = max(height, len(wrapped[column]))
	}
	lines := make([]string, height)
	for column, cell := range wrapped {
		block := cells.Block(cell, widths[column], height)
		if column > 0 {
			block = cells.Indent(block, p.Border.Of(" │ "), p.Border.Of(" │ "))
		}
		lines = cells.Beside(lines, block)
	}
	return lines
}

// records draws a table with too many columns as a paragraph for each row.
func records(rows [][]string, width int) []string {
	if len(rows) == 1 {
		return cells.Wrap(strings.Join(rows[0], ", "), width)
	}
	var lines []string
	for i, row := range rows[1:] {
		if i > 0 {
			lines = append(lines, "")
		}
		for column, text := range row {
			lines = append(lines, cells.Wrap(rows[0][column]+": "+text, width)...)
		}
	}
	return lines
}
