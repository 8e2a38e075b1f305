// Package checklist reads the open items of a Markdown checklist. It goes by lines and not by a Markdown
// parser, since people write lists that no such parser takes for one, such as "-[ ] item".
package checklist

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config/document"
)

// box matches the start of an item: a bullet or a number, and a box with its mark. It is compiled when first needed.
var box = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:\\?[-*+]|[•◦▪‣–—]|\d{1,9}[.)])\pZ*\t*)*(?:\\?[\[［][\pZ\t]*([^\pZ\t\pN\]\\]?)[\pZ\t]*\\?[\]］]|([☐□☑☒✅]))`)
})

// item is an item that is being read.
type item struct {
	indent int
	open   bool
	lines  []string
}

// Read returns the text of each open item in a file, in order.
func Read(path string, data []byte) ([]string, error) {
	text, err := document.Text(path, data)
	if err != nil {
		return nil, err
	}
	return parse(path, plain.Strip(text)) // Colours from a terminal would hide an item's box.
}

// parse has an item take in the lines that are indented under it, but for other items.
func parse(path, text string) ([]string, error) {
	var all, above []*item
	var skipped skipper
	for line := range strings.Lines(text) {
		indent, content := splitIndent(line)
		isProse, isComment := skipped.next(content)
		if isComment {
			continue
		}
		for len(above) > 0 && content != "" && indent <= above[len(above)-1].indent && (isProse || skipped.opened) {
			above = above[:len(above)-1]
		}
		if rest, open, isItem := cutBox(content); isItem && isProse {
			found := &item{indent: indent, open: open, lines: []string{rest}}
			all, above = append(all, found), append(above, found)
		} else if len(above) > 0 {
			parent := above[len(above)-1]
			parent.lines = append(parent.lines, strings.Repeat(" ", indent)+content)
		}
	}
	var open []string
	for _, found := range all {
		if text := found.text(); found.open && text != "" {
			open = append(open, text)
		}
	}
	switch {
	case len(all) == 0:
		return nil, document.At(path, 0, "no line of it is an item of a checklist; begin each task with \"- [ ] \"")
	case len(open) == 0:
		return nil, document.At(path, 0, "none of its items is open; an open one begins with \"- [ ] \"")
	}
	return open, nil
}

// splitIndent returns how far a line is set in, and the rest of it. The marks of a quotation count as indentation.
func splitIndent(line string) (indent int, content string) {
	for at, r := range line {
		switch {
		case r == '\t':
			indent += 4 - indent%4
		case r == '\uFEFF' || r == '\u200B':
		case unicode.IsSpace(r) || r == '>' && indent == 0:
			indent++
		default:
			return indent, strings.TrimSpace(line[at:])
		}
	}
	return 0, ""
}

// cutBox returns the text of an item's first line, and whether its box is empty.
func cutBox(content string) (rest string, open, isItem bool) {
	match := box().FindStringSubmatch(content)
	if match == nil {
		return "", false, false
	}
	rest = content[len(match[0]):]
	if mark := match[1] + match[2]; mark != "" && mark != "☐" && mark != "□" {
		isLink := strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, ":")
		return rest, false, !isLink
	}
	return strings.TrimSpace(strings.TrimPrefix(rest, "\uFE0F")), true, !strings.HasPrefix(rest, "(http")
}

// text is the item with the lines under it, less the indentation that those share.
func (i *item) text() string {
	shared := -1
	for _, line := range i.lines[1:] {
		if indent := len(line) - len(strings.TrimLeft(line, " ")); line != "" && (shared < 0 || indent < shared) {
			shared = indent
		}
	}
	var text strings.Builder
	text.WriteString(i.lines[0])
	for _, line := range i.lines[1:] {
		text.WriteString("\n" + line[min(max(shared, 0), len(line)):])
	}
	return strings.TrimSpace(text.String())
}

// skipper follows the blocks of code and the comments, in which a box is no item.
type skipper struct {
	// fence is that of the block of code that is open, and opened is set on its first line.
	fence     string
	opened    bool
	inComment bool
}

func (s *skipper) next(content string) (isProse, isComment bool) {
	s.opened = false
	switch {
	case s.fence != "":
		if strings.HasPrefix(content, s.fence) && strings.Trim(content, s.fence[:1]) == "" {
			s.fence = ""
		}
		return false, false
	case s.inComment || strings.HasPrefix(content, "<!--"):
		s.inComment = !strings.Contains(content, "-->")
		return false, true
	case strings.HasPrefix(content, "```") || strings.HasPrefix(content, "~~~"):
		info := strings.TrimLeft(content, content[:1])
		if !strings.Contains(info, "`") {
			s.fence, s.opened = content[:len(content)-len(info)], true
			return false, false
		}
	}
	return true, false
}
