package work

import (
	"cmp"
	"fmt"
	"path"

	"github.com/agent-muster/muster/config/suggest"
)

// CommentAt makes a comment on a line of a changed file, by its new number. Line 0 is the whole file.
func (d Diff) CommentAt(file string, line int, text string) (Comment, error) {
	comment := Comment{Path: path.Clean(file), Line: DiffLine{New: line}, Text: text}
	var paths []string
	for _, changed := range d.Files {
		paths = append(paths, changed.Path)
		if changed.Path != comment.Path {
			continue
		}
		for _, hunk := range changed.Hunks {
			for _, shown := range hunk.Lines {
				if line > 0 && shown.New == line {
					comment.Line = shown
				}
			}
		}
		return comment, nil
	}
	return comment, fmt.Errorf("the run has not changed %q%s", file, cmp.Or(suggest.Hint(comment.Path, paths), "; muster diff --stat lists the files that it has"))
}

// Comment is a remark on a line of a diff.
type Comment struct {
	Path string `json:"path"`
	// Line is the one remarked on. A zero Line makes it a remark on the whole file.
	Line DiffLine `json:"line,omitzero"`
	Text string   `json:"text"`
}
