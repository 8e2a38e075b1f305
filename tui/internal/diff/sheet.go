package diff

import (
	"cmp"
	"slices"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/code"
	"github.com/agent-muster/muster/tui/internal/syntax"
)

type kind uint8

const (
	listed  kind = iota // a file in the list at the top
	heading             // a file, above its hunks
	hunk
	source
)

// row is one thing in a diff.
type row struct {
	kind kind
	file int
	// header belongs to a hunk, and line to source.
	header *string
	line   *code.Line
}

// sheet is a diff laid out as rows. It is built in the background, and never changes.
type sheet struct {
	runtime.Changes
	spec runtime.DiffSpec
	rows []row
	// starts holds the row of each file's heading, and then the end of the rows.
	starts    []int
	languages []*syntax.Language
	// changed counts the files that differ. Those after them are there only for the review's comments.
	changed int
	// sent holds the review's comments by row, in a diff since that review.
	sent map[int][]runtime.Comment
	// highest is the largest number of a line, which sets the width of the gutter.
	highest int
}

func newSheet(changes runtime.Changes, spec runtime.DiffSpec) *sheet {
	changes.Text = ""
	s := &sheet{Changes: changes, spec: spec, changed: len(changes.Files), sent: map[int][]runtime.Comment{}}
	var sent []runtime.Comment
	if spec.SinceReview && s.Review != nil {
		sent = s.Review.Comments
	}
	for _, comment := range sent {
		if s.fileAt(comment.Path) < 0 {
			s.Files = append(slices.Clip(s.Files), runtime.FileDiff{Path: comment.Path, Summary: "not changed since the review"})
		}
	}
	s.rows = make([]row, 0, s.size())
	if len(s.Files) > 1 {
		for at := range s.Files {
			s.rows = append(s.rows, row{kind: listed, file: at})
		}
	}
	for at := range s.Files {
		s.addFile(at)
	}
	s.starts = append(s.starts, len(s.rows))
	for _, comment := range sent {
		at := s.placeOfSent(comment)
		s.sent[at] = append(s.sent[at], comment)
	}
	return s
}

func (s *sheet) size() int {
	rows := 2 * len(s.Files)
	for _, file := range s.Files {
		for _, h := range file.Hunks {
			rows += 1 + len(h.Lines)
		}
	}
	return rows
}

func (s *sheet) addFile(at int) {
	file := &s.Files[at]
	language := syntax.For(file.Path)
	s.languages = append(s.languages, language)
	s.starts = append(s.starts, len(s.rows))
	s.rows = append(s.rows, row{kind: heading, file: at})
	for h := range file.Hunks {
		s.rows = append(s.rows, row{kind: hunk, file: at, header: &file.Hunks[h].Header})
		lines := code.Prepare(language, file.Hunks[h].Lines)
		for l := range lines {
			s.rows = append(s.rows, row{kind: source, file: at, line: &lines[l]})
			s.highest = max(s.highest, lines[l].Old, lines[l].New)
		}
	}
}

// same reports whether two sheets show the same.
func (s *sheet) same(other *sheet) bool {
	sameReview := s.Review == other.Review || s.Review != nil && other.Review != nil && s.Review.Sent.Equal(other.Review.Sent)
	return s.Version == other.Version && s.spec == other.spec && s.Folder == other.Folder && sameReview
}

// fileAt returns the file that has a path, or had it before a rename, or -1.
func (s *sheet) fileAt(path string) int {
	if at := slices.IndexFunc(s.Files, func(file runtime.FileDiff) bool { return file.Path == path }); at >= 0 {
		return at
	}
	return slices.IndexFunc(s.Files, func(file runtime.FileDiff) bool { return file.OldPath != "" && file.OldPath == path })
}

// op is the sign of a row, or "" if it is no line of code.
func (s *sheet) op(at int) string {
	if at >= len(s.rows) || s.rows[at].kind != source {
		return ""
	}
	return s.rows[at].line.Op
}

// placeOfSent returns the line that a sent comment was on, or what has replaced it, or else its file's heading.
// What was new to the reviewer is the old side here.
func (s *sheet) placeOfSent(comment runtime.Comment) int {
	file := s.fileAt(comment.Path)
	for at := s.starts[file]; at < s.starts[file+1] && comment.Line.New > 0; at++ {
		line := s.rows[at].line
		if line == nil || line.Old != comment.Line.New {
			continue
		}
		for line.Partner != nil && s.rows[at].line.DiffLine != line.Partner {
			at++
		}
		return at
	}
	return s.starts[file]
}

// anchor names a row in a way that outlasts changes to the diff. With a zero Line, it is the whole file.
type anchor struct {
	Path string           `json:"path"`
	Line runtime.DiffLine `json:"line,omitzero"`
	// Version is the file's, when Line had its numbers.
	Version string `json:"version,omitempty"`
}

func (a anchor) number() int { return cmp.Or(a.Line.New, a.Line.Old) }

func (s *sheet) anchorOf(at int) anchor {
	r := s.rows[at]
	p := anchor{Path: s.Files[r.file].Path, Version: s.Files[r.file].Version}
	if r.kind == source {
		p.Line = *r.line.DiffLine
	}
	return p
}

// find returns the nearest row that has the anchor's code, or else its file's heading. It is -1 if the
// file is not in the diff.
func (s *sheet) find(p anchor) int {
	file := s.fileAt(p.Path)
	if file < 0 {
		return -1
	}
	// In a file that is as it was, the line has not moved. It may be out of view, and another that reads the same is not it.
	unmoved := p.Version != "" && p.Version == s.Files[file].Version && !s.Edits
	found, nearest := s.starts[file], -1
	for at := found; at < s.starts[file+1] && p.Line.Op != ""; at++ {
		line := s.rows[at].line
		if line == nil || line.Text != p.Line.Text || (line.Op == "-") != (p.Line.Op == "-") {
			continue
		}
		far := distance(cmp.Or(line.New, line.Old), p.number())
		if (nearest < 0 || far < nearest) && (far == 0 || !unmoved) {
			found, nearest = at, far
		}
	}
	return found
}

// near is find for the cursor, which would rather be close to a line that is gone than at its file's heading.
func (s *sheet) near(p anchor) int {
	found := s.find(p)
	if found < 0 || s.rows[found].kind != heading || p.number() == 0 {
		return found
	}
	nearest := -1
	for at, end := found, s.starts[s.rows[found].file+1]; at < end; at++ {
		if line := s.rows[at].line; line != nil && line.New > 0 && (nearest < 0 || distance(line.New, p.number()) < nearest) {
			found, nearest = at, distance(line.New, p.number())
		}
	}
	return found
}

// lineNumber is where a row is in the file as it stands. For a heading, that is the first change.
func (s *sheet) lineNumber(at int) int {
	file := s.rows[at].file
	if s.rows[at].kind != source {
		at = max(at, s.starts[file])
		for at < s.starts[file+1]-1 && s.op(at) != "+" && s.op(at) != "-" {
			at++
		}
	}
	for _, step := range []int{1, -1} {
		for near := at; s.op(near) != ""; near += step {
			if number := s.rows[near].line.New; number > 0 {
				return number
			}
		}
	}
	return 1
}

func distance(a, b int) int { return max(a-b, b-a) }

// showsAll reports whether the sheet is all the run's changes, as an apply would take them.
func (s *sheet) showsAll() bool { return !s.spec.SinceReview && s.spec.Against == "" }
