package backlog

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-muster/muster/artifacts"
)

// checkName says why a task cannot be given a name.
func (b *board) checkName(name string) error {
	switch other := b.byName[name]; {
	case strings.Contains(name, ","):
		return fmt.Errorf("the name %.120q holds a comma, which separates the names of --after; choose another", name)
	case b.byID[name] != nil:
		return fmt.Errorf("the name %q is the id of a task; choose another", name)
	case other != nil && other.pending():
		return fmt.Errorf("the name %q belongs to a task that has not started; choose another, or drop that task", name)
	}
	return b.runs.Names().Check(name)
}

// namer makes up names that no task or run has had.
type namer struct {
	board *board
	taken map[string]bool
	// next is the number to try after a stem, so that a thousand tasks of one text do not each count from 2.
	next map[string]int
}

func (b *board) newNamer() (*namer, error) {
	all, err := b.runs.Briefs()
	n := &namer{board: b, taken: map[string]bool{}, next: map[string]int{}}
	for _, run := range all {
		n.taken[run.ID], n.taken[run.Name] = true, true
	}
	return n, err
}

func (n *namer) fresh(stem string) string {
	name := stem
	for n.taken[name] || n.board.named(name) != nil {
		n.next[stem] = max(n.next[stem]+1, 2)
		name = fmt.Sprintf("%s-%d", stem, n.next[stem])
	}
	return name
}

// slug makes a name of the first words of a text, such as "add-cache-price".
func slug(text string) string {
	const mostWords, mostLetters = 3, 16
	filler := []string{"a", "an", "the", "to", "of", "in", "on", "for", "and", "with", "from", "is", "that"}
	title := strings.ToLower(artifacts.Run{Task: text}.Title())
	var words []string
	for word := range strings.FieldsFuncSeq(title, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
		if len(words) < mostWords && !slices.Contains(filler, word) {
			words = append(words, fmt.Sprintf("%.*s", mostLetters, word))
		}
	}
	if len(words) == 0 {
		return "task"
	}
	return strings.Join(words, "-")
}
