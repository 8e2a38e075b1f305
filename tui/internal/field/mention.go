package field

import (
	"strconv"
	"strings"
	"unicode"
)

// Mention writes a path as a message names a file: after an @, and in quotes if it would not be one word.
func Mention(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return unicode.IsSpace(r) || r == '"' }) {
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
			path = strings.TrimRight(path, ".,;:!?)")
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
