package field

import (
	"strconv"
	"strings"
	"unicode"
)

// punctuation after a path belongs to the sentence.
const punctuation = ".,;:!?)"

// Mention writes a path as a message names a file: after an @, and in quotes if it would not read back whole.
func Mention(path string) string {
	oneWord := !strings.ContainsFunc(path, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
	if !oneWord || strings.TrimRight(path, punctuation) != path || strings.TrimLeft(path, "'`") != path {
		return "@" + strconv.Quote(path)
	}
	return "@" + path
}

// Mentions returns the paths of the files that the user has named. What lies in a folded paste is not the user's word.
func (m *Model) Mentions() (paths []string) {
	for rest := m.text; rest != ""; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		after := strings.TrimLeftFunc(rest, inWord)
		if path, marked := strings.CutPrefix(rest[:len(rest)-len(after)], "@"); marked {
			path = strings.TrimRight(path, punctuation)
			if quoted, err := strconv.QuotedPrefix(rest[1:]); err == nil {
				path, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
				after = rest[1+len(quoted):]
			}
			paths = append(paths, path)
		}
		rest = after
	}
	return paths
}
