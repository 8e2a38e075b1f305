// Package cells measures, cuts and wraps text by the cells that it takes on a terminal.
package cells

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-muster/muster/artifacts/plain"
)

// Reset ends every style.
const Reset = "\x1b[0m"

// lineBytes is more than the widest terminal shows of one line.
const lineBytes = 1200

// Width is how many cells the line takes.
func Width(line string) int { return ansi.StringWidth(line) }

// Head returns at most the first limit bytes of s, ending on a whole rune.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// Line makes untrusted text of any length safe to show on one line.
func Line(s string) string { return dropLeadingMarks(plain.Line(Head(s, lineBytes))) }

// Clip cuts the line to at most width cells, with an ellipsis if anything is lost.
func Clip(line string, width int) string { return cut(dropLeadingMarks(line), width, "…") }

// dropLeadingMarks drops the marks that start the line or follow a style. They belong to no character, and
// would join the border or the space before them and change its width.
func dropLeadingMarks(line string) string {
	for at := 0; ; {
		for n := leadingMarks(line[at:]); n > 0; n = leadingMarks(line[at:]) {
			line = line[:at] + line[at+n:]
		}
		start := strings.IndexByte(line[at:], '\x1b')
		if start < 0 {
			return line
		}
		at += start + max(strings.IndexByte(line[at+start:], 'm'), 0) + 1
	}
}

// leadingMarks returns how many bytes at the start of s would join a space that came before it.
func leadingMarks(s string) int {
	r, size := utf8.DecodeRuneInString(s)
	const firstMark, arrows, dingbatsEnd = 0x300, 0x2190, 0x27bf
	if r < firstMark || r >= arrows && r <= dingbatsEnd {
		return 0
	}
	joined, _ := Next(" " + s[:size])
	return len(joined) - 1
}

// cut measures again after each try, because Truncate undercounts some emoji.
func cut(line string, width int, tail string) string {
	if width <= 0 {
		return ""
	}
	short := line
	for w := width; Width(short) > width; w-- {
		if w <= 0 {
			return ""
		}
		short = ansi.Truncate(line, w, tail)
	}
	return short
}

// Blank is width spaces.
func Blank(width int) string { return Repeat(" ", width) }

// Repeat is strings.Repeat, with nothing for a count below zero.
func Repeat(s string, count int) string { return strings.Repeat(s, max(count, 0)) }

// Fit cuts or pads the line to exactly width cells.
func Fit(line string, width int) string {
	line = dropLeadingMarks(line)
	has := Width(line)
	if has > width {
		line = Clip(line, width)
		has = Width(line)
	}
	return line + Blank(width-has)
}

// Spread puts left and right at the two ends of a line of exactly width cells. Left is cut first.
func Spread(left, right string, width int) string {
	if right == "" {
		return Fit(left, width)
	}
	right = Clip(right, width*2/3)
	return Fit(Fit(left, width-Width(right)-2)+"  "+right, width)
}

// Center puts the line in the middle of width cells.
func Center(line string, width int) string {
	return Fit(Blank((width-Width(line))/2)+line, width)
}

// Block cuts or pads lines to exactly width by height cells.
func Block(lines []string, width, height int) []string {
	block := make([]string, max(height, 0))
	for i := range block {
		if i < len(lines) {
			block[i] = Fit(lines[i], width)
		} else {
			block[i] = Blank(width)
		}
	}
	return block
}

// Wrap breaks text between words into lines of at most width cells. Each line closes its own style.
func Wrap(text string, width int) []string {
	width = max(width, 2)
	// Wrap alone overshoots when a hyphen follows a full line.
	return split(ansi.Hardwrap(ansi.Wrap(text, width, ""), width, true), width)
}

// Chop breaks text into lines of at most width cells and keeps every space, as code needs.
func Chop(text string, width int) []string {
	width = max(width, 2)
	return split(ansi.Hardwrap(text, width, true), width)
}

func split(wrapped string, width int) []string {
	lines := strings.Split(wrapped, "\n")
	open := ""
	for i, line := range lines {
		line = open + line
		if open = openStyle(line); open != "" {
			line += Reset
		}
		lines[i] = Clip(line, width)
	}
	return lines
}

// openStyle returns the style sequences that are still in force at the end of the line.
func openStyle(line string) string {
	if end := strings.LastIndex(line, Reset); end >= 0 {
		line = line[end+len(Reset):]
	}
	var open strings.Builder
	for {
		_, rest, found := strings.Cut(line, "\x1b[")
		if !found {
			return open.String()
		}
		var codes string
		codes, line, _ = strings.Cut(rest, "m")
		open.WriteString("\x1b[" + codes + "m")
	}
}

// Restyle passes each stretch of text between the line's styles through change, and restores the
// style after whatever change has styled itself.
func Restyle(line string, change func(text string) string) string {
	var out strings.Builder
	for open := ""; line != ""; {
		text, rest, found := strings.Cut(line, "\x1b[")
		out.WriteString(strings.ReplaceAll(change(text), Reset, Reset+open))
		if !found {
			break
		}
		codes, after, _ := strings.Cut(rest, "m")
		style := "\x1b[" + codes + "m"
		out.WriteString(style)
		open, line = openStyle(open+style), after
	}
	return out.String()
}

// Indent puts first before the first line and rest before the others, in place.
func Indent(lines []string, first, rest string) []string {
	for i := range lines {
		if i == 0 {
			lines[i] = first + lines[i]
		} else {
			lines[i] = rest + lines[i]
		}
	}
	return lines
}

// Beside joins two blocks of the same height.
func Beside(left, right []string) []string {
	joined := make([]string, min(len(left), len(right)))
	for i := range joined {
		joined[i] = left[i] + right[i]
	}
	return joined
}

// Overlay draws top over base, in place, with its corner at column x of line y. What stays in view
// of base loses its styles and is passed through dim.
func Overlay(base, top []string, x, y int, dim func(string) string) {
	for i, line := range base {
		line = Strip(line)
		if i < y || i >= y+len(top) {
			base[i] = dim(line)
			continue
		}
		over := top[i-y]
		room := Width(line) - x - Width(over)
		right := cut(ansi.TruncateLeft(line, x+Width(over), ""), room, "")
		if Width(right) != room || !strings.HasSuffix(line, right) {
			// A wide character lies under the edge.
			right = cut(ansi.TruncateLeft(line, x+Width(over)+1, ""), room, "")
			right = Blank(room-Width(right)) + right
		}
		base[i] = dim(Fit(cut(line, x, ""), x)) + over + dim(right)
	}
}

// Strip removes the styles from a line.
func Strip(line string) string { return ansi.Strip(line) }

// Next returns the first character of s as a reader sees it, which may be several runes, and its width.
func Next(s string) (string, int) { return ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth) }

// Window returns where a view of height lines starts so that it holds line at, moving top the least.
func Window(top, at, height, total int) int {
	top = min(max(top, at-height+1), at)
	return max(0, min(top, total-height))
}
