// Package steps reads teams, their workflow files and chains, and compiles the last two to scripts.
package steps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

const (
	// maxSteps bounds the steps of a workflow or a chain, the roles of a team, and the items of a list.
	maxSteps = 1000
	maxLines = 20_000
	// maxID is the longest key that a script may give a child.
	maxID = 200
)

// line is a line of a file, with its number.
type line struct {
	number int
	text   string
}

// field is a key with its value.
type field struct {
	line       int
	key, value string
}

// file is a Markdown file that is being read.
type file struct {
	path     string
	front    []field
	body     []line
	warnings []string
	// included counts the bytes of the other files that it has named.
	included int
}

// split parts the front matter, if there is any, from the body. Like pi-crew, it reads the front matter
// as lines of `key: value`, so a description may hold a colon.
func split(path, text string) (*file, error) {
	if strings.Count(text, "\n") > maxLines {
		return nil, document.At(path, 0, "there are more lines than the limit of %d; put long texts in files, and name those", maxLines)
	}
	f := &file{path: path}
	for number, text := range strings.Split(text, "\n") {
		f.body = append(f.body, line{number + 1, text})
	}
	isFence := func(l line) bool { return len(tidy(l.text)) >= 3 && strings.Trim(tidy(l.text), "-") == "" }
	open := slices.IndexFunc(f.body, func(l line) bool { return tidy(l.text) != "" })
	if open < 0 || !isFence(f.body[open]) {
		return f, nil
	}
	size := slices.IndexFunc(f.body[open+1:], isFence)
	if size < 0 {
		return nil, document.At(path, open+1, "the front matter is never closed; end it with a --- line")
	}
	for _, l := range f.body[open+1 : open+1+size] {
		text := tidy(l.text)
		next, isField := cutField(l)
		switch indented := !strings.HasPrefix(l.text, text[:min(1, len(text))]); {
		case text == "" || text[0] == '#':
		case len(f.front) > 0 && indented && (!isField || f.front[len(f.front)-1].value == ""):
			last := &f.front[len(f.front)-1]
			last.value = strings.TrimSpace(last.value + " " + text)
		case isField:
			if strings.Trim(next.value, ">|-+") == "" {
				next.value = "" // A block of YAML follows.
			}
			f.front = append(f.front, next)
		default:
			f.warn(l.number, "this line is ignored; write it as key: value")
		}
	}
	f.body = f.body[open+size+2:]
	return f, nil
}

// tidy takes the space off a line's ends, and makes the no-break spaces of pasted text plain.
func tidy(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\u00a0", " ")) }

// taskOf joins the lines of a task, without the space at their ends.
func taskOf(lines []line) string {
	var task strings.Builder
	for _, l := range lines {
		task.WriteString(strings.TrimRight(l.text, " \t") + "\n")
	}
	return strings.TrimSpace(task.String())
}

func cutField(l line) (field, bool) {
	key, value, ok := strings.Cut(tidy(l.text), ":")
	key = strings.TrimSpace(key)
	return field{l.number, key, unquote(value)}, ok && isWord(key)
}

func isWord(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		if rest, ok := strings.CutPrefix(text, pair[0]); ok {
			if inner, ok := strings.CutSuffix(rest, pair[1]); ok && !strings.Contains(inner, pair[1]) {
				return inner
			}
		}
	}
	return text
}

// among returns the known key that the field's is a spelling of, such as depends_on of dependsOn, or "".
func (f field) among(known []string) string {
	plain := strings.NewReplacer("_", "", "-", "").Replace(f.key)
	if at := slices.IndexFunc(known, func(key string) bool { return strings.EqualFold(key, plain) }); at >= 0 {
		return known[at]
	}
	return ""
}

// word is the value without a comment after it.
func (f field) word() string {
	value, _, _ := strings.Cut(f.value, " #")
	return unquote(value)
}

// list reads "a, b" and "[a, b]" alike. It is never nil.
func (f field) list() []string {
	items := []string{}
	for item := range strings.SplitSeq(strings.Trim(f.word(), "[]"), ",") {
		if item = unquote(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// listOrNone also reads false, as an empty list, and true, as nil.
func (f field) listOrNone() []string {
	switch strings.ToLower(f.word()) {
	case "false":
		return []string{}
	case "true":
		return nil
	}
	return f.list()
}

func (f *file) flag(at field) (bool, error) {
	switch strings.ToLower(at.word()) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, document.At(f.path, at.line, "%s must be true or false, not %q", at.key, at.value)
}

func (f *file) count(at field) (int, error) {
	count, err := strconv.Atoi(at.word())
	if err != nil || count < 1 {
		return 0, document.At(f.path, at.line, "%s must be a whole number above 0, not %q", at.key, at.value)
	}
	return count, nil
}

func (f *file) warn(line int, format string, args ...any) {
	const maxWarnings = 50
	if len(f.warnings) < maxWarnings {
		f.warnings = append(f.warnings, document.At(f.path, line, "%s", fmt.Sprintf(format, args...)).Error())
	}
}

func (f *file) unknown(at field, known []string) {
	f.warn(at.line, "unknown key %q is ignored%s", at.key, suggest.Hint(at.key, known))
}

// fence tracks the blocks of code in Markdown, whose lines are never headings or roles.
type fence string

// covers is given each line in turn.
func (open *fence) covers(text string) bool {
	text = tidy(text)
	if *open != "" {
		if strings.HasPrefix(text, string(*open)) && strings.Trim(text, "`~") == "" {
			*open = ""
		}
		return true
	}
	for _, mark := range []string{"`", "~"} {
		if rest := strings.TrimLeft(text, mark); len(text)-len(rest) >= 3 && !strings.Contains(rest, mark) {
			*open = fence(text[:len(text)-len(rest)])
		}
	}
	return *open != ""
}
