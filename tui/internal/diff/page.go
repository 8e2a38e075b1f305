package diff

import (
	"slices"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
)

// stop is one thing that the cursor can stand on: a row, or two lines side by side.
type stop struct {
	// row is the new line, if there are two.
	row int
	// left is the row in the left column, or -1.
	left    int
	columns bool
}

func (s stop) holds(row int) bool { return row >= 0 && (s.row == row || s.left == row) }

// page is the rows of a sheet that are unfolded, in the order in which they are drawn, and the cursor on them.
type page struct {
	*sheet
	stops []stop
	// headings holds the stop of each file's heading.
	headings    []int
	cursor, top int
	// drawn holds the stop on each line in view, or -1.
	drawn []int

	// columns says that the page is side by side.
	columns bool
	// folded holds the files that the user folded or unfolded. Any other is folded if it is viewed.
	folded map[string]bool
	viewed viewed
}

// arrange lays the page out. It moves neither the cursor nor the view.
func (p *page) arrange() {
	p.drawn = p.drawn[:0]
	p.stops, p.headings = slices.Grow(p.stops[:0], len(p.rows)), p.headings[:0]
	p.addRows(0, p.starts[0])
	for file := range p.Files {
		start, end, change := p.starts[file], p.starts[file+1], p.Files[file].Change
		p.headings = append(p.headings, len(p.stops))
		switch {
		case p.isFolded(file):
			p.addRows(start, start+1)
		case p.columns && change != runtime.FileAdded && change != runtime.FileDeleted:
			p.addColumns(start, end)
		default:
			p.addRows(start, end)
		}
	}
}

func (p *page) addRows(start, end int) {
	for at := start; at < end; at++ {
		p.stops = append(p.stops, stop{row: at, left: -1})
	}
}

func (p *page) addColumns(start, end int) {
	for at := start; at < end; {
		switch p.op(at) {
		case "":
			p.addRows(at, at+1)
			at++
		case "+", "-":
			at = p.addChange(at)
		default:
			p.stops = append(p.stops, stop{at, at, true})
			at++
		}
	}
}

// addChange puts removed lines beside the added ones that follow, each level with its partner. It returns the next row.
func (p *page) addChange(left int) int {
	leftEnd := left
	for p.op(leftEnd) == "-" {
		leftEnd++
	}
	right := leftEnd
	for left < leftEnd || p.op(right) == "+" {
		hasLeft, hasRight := left < leftEnd, p.op(right) == "+"
		if hasLeft && hasRight {
			leftWaits, rightWaits := p.rows[left].line.Partner != nil, p.rows[right].line.Partner != nil
			hasLeft, hasRight = !leftWaits || rightWaits, !rightWaits || leftWaits
		}
		next := stop{row: left, left: -1, columns: true}
		if hasLeft {
			next.left = left
			left++
		}
		if hasRight {
			next.row = right
			right++
		}
		p.stops = append(p.stops, next)
	}
	return right
}

// here is the cursor's row.
func (p *page) here() row { return p.rows[p.stops[p.cursor].row] }

// stopOf returns the stop that shows a row, or the heading of the folded file that hides it.
func (p *page) stopOf(at int) int {
	r := p.rows[at]
	if r.kind == listed {
		return at
	}
	start := p.headings[r.file]
	return start + max(0, slices.IndexFunc(p.stops[start:], func(s stop) bool { return s.holds(at) }))
}

// keepAt puts the cursor on a row, as far down the view as it was.
func (p *page) keepAt(at int) {
	down := p.cursor - p.top
	p.cursor = p.stopOf(at)
	p.top = max(0, p.cursor-down)
}

// reveal puts the cursor on a row, with what leads up to it in view.
func (p *page) reveal(at, height int) {
	p.cursor = p.stopOf(at)
	if p.cursor < p.top || p.cursor >= p.top+height*2/3 {
		p.top = cells.Window(p.cursor-height/3, p.cursor, height, len(p.stops))
	}
}

func (p *page) move(by int) { p.cursor = max(0, min(p.cursor+by, len(p.stops)-1)) }

func (p *page) goToFile(file int) {
	p.cursor = p.headings[file]
	p.top = p.cursor
}

// nextFile goes from the list to its file, or on to the next file.
func (p *page) nextFile() {
	if r := p.here(); r.kind == listed {
		p.goToFile(r.file)
	} else if r.file+1 < len(p.Files) {
		p.goToFile(r.file + 1)
	}
}

// previousFile goes to the file's heading, from there to the one before, and at last to the list.
func (p *page) previousFile() {
	switch r := p.here(); {
	case r.kind == hunk, r.kind == source:
		p.goToFile(r.file)
	case r.kind == heading && r.file > 0:
		p.goToFile(r.file - 1)
	default:
		p.cursor = 0
	}
}

// stepHunk goes to the next hunk in a direction, if there is one.
func (p *page) stepHunk(step int) {
	for at := p.cursor + step; at >= 0 && at < len(p.stops); at += step {
		if p.rows[p.stops[at].row].kind == hunk {
			p.cursor, p.top = at, at
			return
		}
	}
}
