package demo

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/runtime"
)

// lineComment is a review comment. code is the line that it is on.
type lineComment struct {
	file       string
	line       int
	code, text string
}

// reviewLead is how muster's message with review comments begins.
const reviewLead = "Here are review comments"

// readComments returns those of a message's comments that quote a line of code.
func readComments(message string) (comments []lineComment) {
	if !strings.HasPrefix(message, reviewLead) {
		return nil
	}
	for paragraph := range strings.SplitSeq(message, "\n\n") {
		if lines := strings.SplitN(paragraph, "\n", 3); len(lines) == 3 && strings.HasPrefix(lines[1], "> ") && !strings.Contains(lines[0], "removed") {
			file, _, _ := strings.Cut(lines[0], ":")
			comments = append(comments, lineComment{file: file, code: lines[1][len("> "):], text: excerpt(lines[2])})
		}
	}
	return comments
}

// saidIn is what the supervisor wrote in a message, without muster's words around it.
func saidIn(message string) (said []string) {
	if strings.Contains(message, conflictLead) {
		return []string{"That the price list conflicts. It now has both teas."}
	}
	for _, comment := range readComments(message) {
		said = append(said, comment.text)
	}
	if len(said) == 0 {
		return []string{excerpt(message)}
	}
	return said
}

// answerComments puts each remark above its line, which is all that a script can do with any remark.
// It has no calls if no line can be found for sure.
func answerComments(comments []lineComment) (reply scripted.Reply) {
	const distinctive = 12 // A shorter line, such as "fi", may well stand twice in its file.
	for _, comment := range comments {
		form := map[string]string{".sh": "# From review: %s\n", ".md": "<!-- From review: %s -->\n"}[path.Ext(comment.file)]
		if form == "" || len(strings.TrimSpace(comment.code)) < distinctive {
			continue
		}
		step := edit("", comment.file, comment.code, fmt.Sprintf(form, comment.text)+comment.code)
		reply.Calls = append(reply.Calls, step.Calls...)
		reply.Text += fmt.Sprintf("> %s\n\nA fair point. It goes beside that line of `%s`.\n\n", comment.text, comment.file)
	}
	return reply
}

// comment stands in for the person who reviews a run's diff.
func (s *scratchFleet) comment(ctx context.Context, id string, remark lineComment) error {
	diff, err := s.fleet.Diff(ctx, id)
	if err != nil {
		return err
	}
	comment, err := diff.CommentAt(remark.file, remark.line, remark.text)
	if err == nil {
		_, err = s.fleet.Review(ctx, id, []runtime.Comment{comment})
	}
	return err
}

// apply shows a run's diff, and takes it into the shop.
func (s *scratchFleet) apply(ctx context.Context, id, prefix string, w io.Writer) error {
	diff, err := s.fleet.Diff(ctx, id)
	if err != nil {
		return err
	}
	applied, err := s.fleet.Apply(ctx, []string{id}, runtime.ApplySpec{})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, prefix+strings.ReplaceAll(diff.Text+"· "+applied[0].Summary, "\n", "\n"+prefix))
	return err
}
