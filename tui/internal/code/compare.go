package code

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/syntax"
)

const (
	// lookAhead is how many added lines are tried as the new form of a removed one.
	lookAhead = 8
	// comparedBytes is how much of two lines decides whether they are alike.
	comparedBytes = 300
	// maxTable bounds the work of one comparison. Past it, all between the common start and end counts as changed.
	maxTable = 1 << 18
)

// Line is a line of a hunk, with all that it takes to draw it alone.
type Line struct {
	*runtime.DiffLine
	// Partner is the line that it replaces or is replaced by, or nil.
	Partner *runtime.DiffLine
	state   syntax.State
}

// Prepare reads a hunk once, in time that grows with its length.
func Prepare(language *syntax.Language, hunk []runtime.DiffLine) []Line {
	lines := make([]Line, len(hunk))
	// The text before and the text after may each have something else open.
	var before, after syntax.State
	for i := range hunk {
		line, state := &hunk[i], &after
		if line.Op == "-" {
			state = &before
		}
		lines[i] = Line{DiffLine: line, state: *state}
		*state = language.Scan(line.Text, *state, nil)
		if line.Op == " " {
			before = after
		}
	}
	for at := 0; at < len(lines); {
		added := skip(lines, at, "-")
		end := skip(lines, added, "+")
		pair(lines[at:added], lines[added:end])
		at = max(end, at+1)
	}
	return lines
}

func skip(lines []Line, at int, op string) int {
	for at < len(lines) && lines[at].Op == op {
		at++
	}
	return at
}

// pair gives each removed line the added one that is most like it, keeping their order.
func pair(removed, added []Line) {
	for i := range removed {
		best, most := -1, 0.4
		for j := range added[:min(len(added), lookAhead)] {
			if alike := likeness(removed[i].Text, added[j].Text); alike > most {
				// A later line must be clearly better, since taking it leaves those before it alone.
				best, most = j, alike+0.15
			}
		}
		if best >= 0 {
			removed[i].Partner, added[best].Partner = added[best].DiffLine, removed[i].DiffLine
			added = added[best+1:]
		}
	}
}

// likeness is roughly the share of two lines that they have in common, from 0 to 1.
func likeness(a, b string) float64 {
	a, b = cells.Head(strings.TrimSpace(a), comparedBytes), cells.Head(strings.TrimSpace(b), comparedBytes)
	if len(a) > len(b) {
		a, b = b, a
	}
	shared := 0
	for rest := a; rest != ""; {
		word := firstWord(rest)
		if word != " " && strings.Contains(b, word) {
			shared += len(word)
		}
		rest = rest[len(word):]
	}
	return float64(2*shared) / float64(max(1, len(a)+len(b)-strings.Count(a, " ")-strings.Count(b, " ")))
}

// firstWord returns the name or number that starts a text, or else its first byte.
func firstWord(text string) string {
	end := 1
	for syntax.IsWordByte(text[0]) && end < len(text) && syntax.IsWordByte(text[end]) {
		end++
	}
	return text[:end]
}

func wordsOf(text string) []string {
	var words []string
	for text != "" {
		word := firstWord(text)
		words, text = append(words, word), text[len(word):]
	}
	return words
}

// changedBytes marks the words of a line that its partner lacks, and a space between two such words.
func changedBytes(text, partner string, added bool) []bool {
	words := wordsOf(text)
	var kept []bool
	// Both lines of a pair compare in the same order, so that they agree on what is kept.
	if added {
		_, kept = common(wordsOf(partner), words)
	} else {
		kept, _ = common(words, wordsOf(partner))
	}
	changed := make([]bool, 0, len(text))
	for i, word := range words {
		between := word == " " && i > 0 && i+1 < len(words) && !kept[i-1] && !kept[i+1]
		for range len(word) {
			changed = append(changed, !kept[i] || between)
		}
	}
	return changed
}

// common marks, in each list, the items of a longest sequence that both have.
func common(a, b []string) (inA, inB []bool) {
	inA, inB = make([]bool, len(a)), make([]bool, len(b))
	start := 0
	for ; start < min(len(a), len(b)) && a[start] == b[start]; start++ {
		inA[start], inB[start] = true, true
	}
	for start < min(len(a), len(b)) && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
		inA[len(a)], inB[len(b)] = true, true
	}
	a, b = a[start:], b[start:]
	if len(a)*len(b) > maxTable {
		return inA, inB
	}
	// longest[i*width+j] is the length of that sequence for a[i:] and b[j:].
	width := len(b) + 1
	longest := make([]uint16, (len(a)+1)*width)
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			at := i*width + j
			if a[i] == b[j] {
				longest[at] = longest[at+width+1] + 1
			} else {
				longest[at] = max(longest[at+width], longest[at+1])
			}
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch at := i*width + j; {
		case a[i] == b[j]:
			inA[start+i], inB[start+j] = true, true
			i, j = i+1, j+1
		case longest[at+width] >= longest[at+1]:
			i++
		default:
			j++
		}
	}
	return inA, inB
}

// Parse reads a diff that a tool wrote. A line without a sign, such as a hunk's header, has no Op.
func Parse(diff string) []runtime.DiffLine {
	var lines []runtime.DiffLine
	for line := range strings.SplitSeq(diff, "\n") {
		if line != "" && strings.ContainsAny(line[:1], "+- ") {
			lines = append(lines, runtime.DiffLine{Op: line[:1], Text: line[1:]})
		} else {
			lines = append(lines, runtime.DiffLine{Text: line})
		}
	}
	return lines
}

// Compare returns every line of two texts as one hunk, without numbers.
func Compare(before, after string) []runtime.DiffLine {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	// Most edits are of a part of a file, and end within a line. That shows only where the two differ in it.
	endsDiffer := before != "" && after != "" && strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n")
	for _, lines := range [][]string{a, b} {
		if last := len(lines) - 1; last >= 0 && !endsDiffer {
			lines[last] = strings.TrimSuffix(lines[last], "\n") + "\n"
		}
	}
	inA, inB := common(a, b)
	var hunk []runtime.DiffLine
	add := func(op, line string) {
		text, broken := strings.CutSuffix(line, "\n")
		hunk = append(hunk, runtime.DiffLine{Op: op, Text: text, NoNewline: !broken})
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch {
		case i < len(a) && !inA[i]:
			add("-", a[i])
			i++
		case j < len(b) && !inB[j]:
			add("+", b[j])
			j++
		default:
			add(" ", a[i])
			i, j = i+1, j+1
		}
	}
	return hunk
}
