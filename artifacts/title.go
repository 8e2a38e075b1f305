package artifacts

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	// maxTitle is the length of the longest title, in characters.
	maxTitle = 60
	// gistWithin and questionWithin are how much of an answer's start and end are looked at, in bytes.
	gistWithin     = 4 << 10
	questionWithin = 1 << 10
)

// Title is a few words made from the run's task, safe to show. With no task it is the agent's name.
func (r Run) Title() string {
	// It looks no further than a run in brief goes, so that both have the same title.
	title := firstSentence(withoutCourtesy(firstProse(clip(r.Task, maxLine))))
	if title != "" {
		return shorten(title, maxTitle)
	}
	return cmp.Or(plain.Line(r.Agent), r.ID)
}

// Gist is the first thing that the run's answer says, on one line and safe to show.
func (r Run) Gist() string {
	if r.Brief && r.Excerpt != nil {
		return r.Excerpt.Gist
	}
	return clip(cmp.Or(r.gistOfPlan(), firstProse(clip(r.Output, gistWithin))), maxLine)
}

// gistOfPlan words the answer of a mission's planner, which is JSON. It is empty for any other answer.
func (r Run) gistOfPlan() string {
	var plan struct{ Tasks []struct{ Name string } }
	if r.Mission == "" || r.Agent != "planner" || json.Unmarshal([]byte(r.Output), &plan) != nil || len(plan.Tasks) == 0 {
		return ""
	}
	var names []string
	for _, task := range plan.Tasks {
		names = append(names, task.Name)
	}
	return plain.Line("Planned: " + strings.Join(names, ", "))
}

// ClosingQuestion is the question that the run's answer ends with, on one line and safe to show, or "".
func (r Run) ClosingQuestion() string {
	switch {
	case r.Brief && r.Excerpt != nil:
		return r.Excerpt.Question
	case r.Brief && strings.HasSuffix(r.Output, ellipsis):
		return ""
	}
	lines := strings.Split(clipEnd(r.Output, questionWithin), "\n")
	// A question may be followed by the list of its choices.
	for _, line := range slices.Backward(lines) {
		if asks(line) {
			return clip(lastSentence(withoutMarkup(line)), maxLine)
		}
		if _, listed := cutListMarker(strings.TrimSpace(line)); !listed && strings.TrimSpace(line) != "" {
			break
		}
	}
	return ""
}

// asks reports whether a line ends with a question mark, and is neither a heading nor a quotation.
func asks(line string) bool {
	line = strings.TrimSpace(line)
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(line, "*_) "))
	return strings.ContainsRune("?？؟", last) && line[0] != '#' && line[0] != '>'
}

// firstProse returns the first paragraph of a Markdown text that says something, without its markup. A heading
// counts only if it is more than a label such as "Summary". Failing all else, it is the first line with a word.
func firstProse(text string) string {
	var paragraph []string
	var fallback string
	inCode := false
	for raw := range strings.Lines(text) {
		raw = strings.TrimSpace(raw)
		line := withoutMarkup(raw)
		fence := strings.HasPrefix(raw, "```")
		inCode = inCode != fence
		wordy := !fence && strings.ContainsFunc(line, isWordRune)
		heading := strings.HasPrefix(raw, "#")
		_, listed := cutListMarker(raw)
		if len(paragraph) > 0 && (!wordy || heading || listed) {
			break
		}
		if wordy {
			fallback = cmp.Or(fallback, line)
		}
		if !wordy || inCode || len(paragraph) == 0 && isLabel(raw, line) {
			continue
		}
		paragraph = append(paragraph, line)
		if heading || listed {
			break
		}
	}
	return cmp.Or(withoutLabel(strings.Join(paragraph, " ")), fallback)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isLabel reports whether a line only announces what follows it. line is raw without its markup.
func isLabel(raw, line string) bool {
	setApart := strings.HasPrefix(raw, "#") || strings.HasSuffix(raw, "**") || strings.HasSuffix(line, ":")
	words := strings.Fields(strings.TrimSuffix(line, ":"))
	isTag := strings.HasPrefix(line, "<") && strings.HasSuffix(line, ">")
	return isTag || isLabelWord(strings.TrimSuffix(line, ":")) ||
		setApart && (len(words) <= 2 && !strings.HasSuffix(line, ".") || slices.ContainsFunc(words, isLabelWord) && len(words) <= 4)
}

func isLabelWord(word string) bool {
	return slices.Contains([]string{"summary", "overview", "result", "results", "report", "answer", "tl;dr", "task", "goal", "objective"},
		strings.ToLower(word))
}

// withoutLabel drops a lead such as "Summary:".
func withoutLabel(line string) string {
	if label, rest, found := strings.Cut(line, ": "); found && isLabelWord(label) {
		return rest
	}
	return line
}

func withoutMarkup(line string) string {
	line, _ = cutListMarker(strings.TrimLeft(plain.Line(line), "#> "))
	return strings.ReplaceAll(strings.ReplaceAll(line, "**", ""), "`", "")
}

// cutListMarker returns a line without the bullet or the number that it begins with, and whether it had one.
func cutListMarker(line string) (string, bool) {
	marker, rest, spaced := strings.Cut(line, " ")
	afterNumber := strings.TrimLeft(marker, "0123456789")
	numbered := afterNumber != marker && (afterNumber == "." || afterNumber == ")")
	if spaced && (numbered || marker == "-" || marker == "*" || marker == "•") {
		return rest, true
	}
	return line, false
}

func withoutCourtesy(text string) string {
	for _, opening := range []string{"can you ", "could you ", "i want you to ", "i need you to ", "your task is to ", "please ", "please, "} {
		if len(text) > len(opening) && strings.EqualFold(text[:len(opening)], opening) {
			first, size := utf8.DecodeRuneInString(text[len(opening):])
			text = string(unicode.ToUpper(first)) + text[len(opening)+size:]
		}
	}
	return text
}

// sentenceEnds returns the offset just after each sentence of a line but the last. A stop counts only
// before a capital, so that "e.g. this" stays whole.
func sentenceEnds(line string) []int {
	var ends []int
	for at, r := range line {
		end := at + utf8.RuneLen(r)
		rest, spaced := strings.CutPrefix(line[end:], " ")
		next, _ := utf8.DecodeRuneInString(rest)
		if strings.ContainsRune(".?!", r) && spaced && unicode.IsUpper(next) || strings.ContainsRune("。？！", r) && rest != "" {
			ends = append(ends, end)
		}
	}
	return ends
}

func firstSentence(line string) string {
	if ends := sentenceEnds(line); len(ends) > 0 {
		line = line[:ends[0]]
	}
	if strings.HasSuffix(line, "..") || strings.HasSuffix(line, " .") { // As in "go test ./..."
		return line
	}
	return strings.TrimRight(line, ".。:")
}

func lastSentence(line string) string {
	if ends := sentenceEnds(line); len(ends) > 0 {
		line = line[ends[len(ends)-1]:]
	}
	return strings.TrimSpace(line)
}

// shorten cuts a line to at most so many characters, between words if it can.
func shorten(line string, most int) string {
	if utf8.RuneCountInString(line) <= most {
		return line
	}
	head := string([]rune(line)[:most-1])
	if space := strings.LastIndexByte(head, ' '); space > len(head)/2 {
		head = head[:space]
	}
	return strings.TrimRight(head, ",;: ") + ellipsis
}
