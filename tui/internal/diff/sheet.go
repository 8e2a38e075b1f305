package diff

import (
	"github.com/agent-muster/muster/runtime"
)

type kind uint8

const (
	listed  kind = iota // a file in the list at the top
	heading             // a file, above its hunks
	hunk
	code
)

// row is one thing that the cursor can stand on.
type row struct {
	kind kind
	file int
	// header belongs to a hunk, and line to code.
	header *string
	line   *runtime.DiffLine
}

// sheet is a diff laid out as rows. It is built in the background, and never changes.
type sheet struct {
	runtime.Diff
	rows []row
	// starts holds the row of each file's heading, and then the end of the rows.
	starts []int
	// highest is the largest number of a line, which sets the width of the gutter.
	highest int
}

func newSheet(diff runtime.Diff) *sheet {
	diff.Text = ""
	s := &sheet{Diff: diff}
	if len(diff.Files) > 1 {
		for at := range diff.Files {
			s.rows = append(s.rows, row{kind: listed, file: at})
		}
	}
	for at, file := range diff.Files {
		s.starts, s.rows = append(s.starts, len(s.rows)), append(s.rows, row{kind: heading, file: at})
		for h := range file.Hunks {
			s.rows = append(s.rows, row{kind: hunk, file: at, header: &file.Hunks[h].Header})
			for l := range file.Hunks[h].Lines {
				line := &file.Hunks[h].Lines[l]
				s.rows, s.highest = append(s.rows, row{kind: code, file: at, line: line}), max(s.highest, line.Old, line.New)
			}
		}
	}
	s.starts = append(s.starts, len(s.rows))
	return s
}

// anchor names a row in a way that outlasts changes to the diff. With a zero line, it is the whole file.
type anchor struct {
	path string
	line runtime.DiffLine
}

func (s *sheet) anchorOf(at int) anchor {
	r := s.rows[at]
	p := anchor{path: s.Files[r.file].Path}
	if r.kind == code {
		p.line = *r.line
	}
	return p
}

// find returns the nearest row that has the anchor's code, or else its file's heading. It is -1 if the
// file is no longer changed.
func (s *sheet) find(p anchor) int {
	for file := range s.Files {
		if s.Files[file].Path != p.path {
			continue
		}
		found, nearest := s.starts[file], -1
		for at := found; at < s.starts[file+1]; at++ {
			line := s.rows[at].line
			if line == nil || line.Op != p.line.Op || line.Text != p.line.Text {
				continue
			}
			if far := distance(line.Old, p.line.Old) + distance(line.New, p.line.New); nearest < 0 || far < nearest {
				found, nearest = at, far
			}
		}
		return found
	}
	return -1
}

func distance(a, b int) int { return max(a-b, b-a) }
