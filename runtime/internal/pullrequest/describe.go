package pullrequest

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime/internal/quoted"
)

// muster writes only between these lines of a body. What people add around them stays.
const (
	sectionStart = "<!-- muster: what follows is rewritten at each push -->"
	sectionEnd   = "<!-- muster: end -->"
)

// How much of each text a body has, in bytes. Together they stay below GitHub's limit.
const (
	maxTask, maxAnswer, maxUpdate, maxGate = 10_000, 20_000, 1500, 200
	maxTexts                               = 50_000
	maxUpdates, maxGates                   = 10, 20
)

// noteAnswer keeps the first answer, which describes the work, and the latest of those after it.
func (r *record) noteAnswer(answer string) {
	longest := maxUpdate
	if len(r.Answers) == 0 {
		longest = maxAnswer
	}
	answer = strings.TrimSpace(answer)
	if last := len(r.Answers) - 1; answer == "" || last >= 0 && (r.Answers[last] == head(answer, longest) || r.Answers[last] == head(answer, maxAnswer)) {
		return
	}
	r.Answers = append(r.Answers, head(answer, longest))
	if len(r.Answers) > 1+maxUpdates {
		r.Answers = append(r.Answers[:1], r.Answers[2:]...)
	}
}

// describe writes muster's section of a body.
func describe(status artifacts.Status, answers []string) string {
	var parts []string
	if len(answers) > 0 {
		parts = append(parts, closeFence(answers[0]))
	}
	parts = append(parts, "## Task", quoted.Masked(head(status.Run.Task, maxTask)))
	if len(answers) > 1 {
		parts = append(parts, "## Updates")
		for _, answer := range answers[1:] {
			parts = append(parts, "- "+strings.ReplaceAll(closeFence(answer), "\n", "\n  "))
		}
	}
	// Marks and indents may have made the texts longer. The gates come after the cut, so that they always show.
	parts = []string{head(forReaders(strings.Join(parts, "\n\n")), maxTexts)}
	if gates := status.Launch.Workspace.Gates; len(gates) > 0 {
		parts = append(parts, "## Gates", forReaders(describeGates(gates, status.Run.SeenWork())))
	}
	text := strings.Join(parts, "\n\n")
	if tree := status.Run.Worktree; tree != nil {
		text = strings.ReplaceAll(text, tree.Path+"/", "") // A reviewer has the files by their names in the repository.
	}
	return sectionStart + "\n" + breakComments(text) + "\n" + sectionEnd
}

// forReaders masks credentials, and breaks comments.
func forReaders(text string) string { return breakComments(plain.Text(text)) }

// breakComments leaves no comment, which would hide text from the reviewer, or pass for the end of the section.
// Taking a path out of a text can make a new one.
func breakComments(text string) string { return strings.ReplaceAll(text, "<!--", "&lt;!--") }

func describeGates(gates []string, work artifacts.Work) string {
	outcome := "These have not run on this version of the work:"
	if gate := work.Gate; gate != nil && gate.Passed {
		outcome = "These passed in the agent's worktree:"
	} else if gate != nil {
		outcome = fmt.Sprintf("**A gate failed** (%s): %s\n\nThe gates are:", gate.Outcome, head(gate.Command, maxGate))
	}
	lines := []string{outcome, ""}
	for _, gate := range gates[:min(len(gates), maxGates)] {
		lines = append(lines, "    "+head(plain.Line(gate), maxGate))
	}
	if more := len(gates) - maxGates; more > 0 {
		lines = append(lines, fmt.Sprintf("\nand %d more", more))
	}
	return strings.Join(lines, "\n")
}

// closeFence ends a block of code that a text leaves open, which would take in all that follows.
func closeFence(text string) string {
	if strings.Count("\n"+text, "\n```")%2 == 1 {
		return text + "\n```"
	}
	return text
}

// withSection puts the section in the place of the one that a body has. A body without one was written by a person, and stays.
func withSection(body, section string) string {
	before, rest, started := strings.Cut(body, sectionStart)
	_, after, ended := strings.Cut(rest, sectionEnd)
	if started && ended {
		return before + section + after
	} else if strings.TrimSpace(body) == "" {
		return section
	}
	return body
}
