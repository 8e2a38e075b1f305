package artifacts

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	// messageWidth is the length of a commit's subject at most, and of the lines of its body.
	messageWidth = 72
	// maxMessageBody is how much of an answer goes into a commit, in bytes.
	maxMessageBody = 4 << 10
)

// CommitMessage is a message for a commit of the run's work, drawn from its answer. If that says nothing
// of the work, it is the run's title. The run must not be in brief.
func (r Run) CommitMessage() string {
	if json.Valid([]byte(r.Output)) {
		return r.Title()
	}
	answer := withoutOpening(strings.TrimSpace(plain.Text(r.Output)))
	sentence := firstSentence(firstProse(clip(answer, gistWithin)))
	if !strings.ContainsFunc(sentence, isWordRune) || asks(sentence) {
		return r.Title()
	}
	subject := shorten(withoutSpeaker(sentence), messageWidth)
	body := answer
	if !strings.HasSuffix(subject, ellipsis) {
		body = afterSentence(answer, sentence)
	}
	return strings.TrimSpace(subject + "\n\n" + wrapBody(withoutClosingQuestion(body)))
}

// withoutOpening drops remarks such as "Done." from the start of an answer.
func withoutOpening(answer string) string {
	remarks := []string{
		"done", "all done", "all set", "ok", "okay", "finished", "fixed", "complete", "completed", "task complete", "task completed",
		"perfect", "great", "excellent", "sure", "good",
	}
	for answer != "" {
		end := strings.IndexAny(answer, ".!\n")
		if end < 0 {
			end = len(answer)
		}
		if !slices.Contains(remarks, strings.ToLower(strings.Trim(answer[:end], "#* "))) {
			break
		}
		answer = strings.TrimSpace(strings.TrimLeft(answer[end:], ".!*"))
	}
	return answer
}

// withoutSpeaker turns "I have added a cache" into "Added a cache".
func withoutSpeaker(sentence string) string {
	for _, speaker := range []string{"I've ", "I’ve ", "I have ", "I "} {
		if rest, found := strings.CutPrefix(sentence, speaker); found {
			first, size := utf8.DecodeRuneInString(rest)
			return string(unicode.ToUpper(first)) + rest[size:]
		}
	}
	return sentence
}

// afterSentence returns what an answer says after a sentence that begins one of its lines, or else all of it.
func afterSentence(answer, sentence string) string {
	end := 0
	for line := range strings.Lines(answer) {
		end += len(line)
		if rest, found := strings.CutPrefix(withoutLabel(withoutMarkup(strings.TrimSpace(line))), sentence); found {
			return strings.TrimLeft(rest, ".。: ") + "\n" + answer[end:]
		}
	}
	return answer
}

// withoutClosingQuestion drops the last paragraph if it asks something, since that is meant for the supervisor.
func withoutClosingQuestion(body string) string {
	body = strings.TrimSpace(body)
	start := max(0, strings.LastIndex(body, "\n\n"))
	if asks(body[start:]) {
		return body[:start]
	}
	return body
}

// wrapBody breaks the long lines of Markdown, apart from code, and takes off the marks that git would not show well.
func wrapBody(body string) string {
	var lines []string
	inCode := false
	for line := range strings.SplitSeq(clip(body, maxMessageBody), "\n") {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "```"):
			inCode = !inCode
		case inCode:
			lines = append(lines, "    "+line)
		default:
			// git takes a line that begins with # for a comment, if the commit is ever reworded.
			if strings.HasPrefix(line, "#") {
				line = strings.TrimLeft(line, "# ")
			}
			lines = append(lines, wrapLine(strings.ReplaceAll(line, "**", ""))...)
		}
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

func wrapLine(line string) []string {
	if utf8.RuneCountInString(line) <= messageWidth {
		return []string{line}
	}
	text := strings.TrimSpace(line)
	item, _ := cutListMarker(text)
	indent := strings.Repeat(" ", utf8.RuneCountInString(line)-utf8.RuneCountInString(item))
	words := strings.Fields(text)
	lines := []string{strings.TrimSuffix(line, text) + words[0]}
	for _, word := range words[1:] {
		last := &lines[len(lines)-1]
		if utf8.RuneCountInString(*last+" "+word) > messageWidth {
			lines = append(lines, indent+word)
		} else {
			*last += " " + word
		}
	}
	return lines
}
