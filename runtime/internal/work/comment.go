package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/runs"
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

// Review sends comments to a run as one message. A run at rest is resumed with it.
func (m *Manager) Review(ctx context.Context, ref string, comments []Comment) (artifacts.Run, error) {
	if len(comments) == 0 {
		return artifacts.Run{}, errors.New("there are no comments to send; put one on a line first")
	}
	var text strings.Builder
	text.WriteString("Here are review comments on your changes. Deal with each of them.")
	for _, comment := range comments {
		remark, err := runs.CheckText("comment", comment.Text)
		if err != nil {
			return artifacts.Run{}, err
		}
		fmt.Fprintf(&text, "\n\n%s", comment.Path)
		if line := comment.Line; line.New > 0 {
			fmt.Fprintf(&text, ":%d", line.New)
		} else if line.Old > 0 {
			fmt.Fprintf(&text, ":%d (a line that you removed)", line.Old)
		}
		if code := comment.Line.Text; code != "" {
			fmt.Fprintf(&text, "\n> %.1000s", code)
		}
		fmt.Fprintf(&text, "\n%s", remark)
	}
	return m.sendReview(ctx, ref, text.String(), comments)
}
