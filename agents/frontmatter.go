package agents

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config/document"
)

const (
	// maxExampleLines is how far to look for the end of an example in a description.
	maxExampleLines = 200
	maxFields       = 100
	// maxValues is document.Parse's bound on values, applied to fields that are read one by one.
	maxValues = 100_000
)

// block is some lines of a file, of which the first has the number firstLine.
type block struct {
	path      string
	firstLine int
	lines     []string
}

// splitFrontMatter parts a file's front matter from its body.
func splitFrontMatter(path, text string) (front block, body string, err error) {
	lines := strings.Split(text, "\n")
	isFence := func(line string) bool {
		line = strings.TrimRight(line, " \t\u00a0")
		return len(line) >= 3 && strings.Trim(line, "-") == ""
	}
	open := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if open < 0 || !isFence(strings.TrimSpace(lines[open])) {
		return block{}, "", document.At(path, max(open, 0)+1, "no front matter; start the file with a --- line, then its fields, then another ---")
	}
	rest := lines[open+1:]
	end := slices.IndexFunc(rest, isFence)
	if end < 0 {
		return block{}, "", document.At(path, open+1, "the front matter is never closed; end it with a --- line")
	}
	if end+1 < len(rest) && strings.TrimSpace(strings.Join(rest[:end], "")) == "" {
		if key, _, ok := cutKey(rest[end+1]); ok && fieldOf(key) != "" {
			return block{}, "", document.At(path, open+end+3, "%s stands after the front matter; remove the --- line above it", key)
		}
	}
	return block{path, open + 2, rest[:end]}, strings.TrimSpace(strings.Join(rest[end+1:], "\n")), nil
}

// parse reads the block as YAML, with the file's line numbers.
func (b block) parse() (*yaml.Node, error) {
	return document.Parse(b.path, strings.Repeat("\n", b.firstLine-1)+strings.Join(b.lines, "\n")+"\n")
}

// fields reads front matter as a mapping. Where it is not strict YAML, as about one public agent in
// ten is not, each field is read by itself.
func (b block) fields() (*yaml.Node, error) {
	if err := b.checkGuardsAreLegible(); err != nil {
		return nil, err
	}
	node, err := b.parse()
	if err != nil || node != nil && node.Kind != yaml.MappingNode {
		return b.looseFields()
	}
	if node != nil && len(node.Content) > 2*maxFields {
		return nil, b.tooManyFields(node.Content[2*maxFields].Line)
	}
	for key, value := range document.Pairs(node) {
		// YAML would end "Fixes bug #12" at the #.
		if i := value.Line - b.firstLine; fieldOf(key.Value) == "description" && value.Style == 0 && value.Kind == yaml.ScalarNode && i < len(b.lines) {
			_, rest, _ := strings.Cut(b.lines[i], ":")
			if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, value.Value+" #") && !strings.HasPrefix(rest, value.Value+" # ") {
				value.Value = rest
			}
		}
	}
	return node, nil
}

// checkGuardsAreLegible refuses a guard whose key is hidden by colour codes or invisible characters, as text
// that is pasted from a terminal or a web page has. Its line would pass for a part of the field above it.
func (b block) checkGuardsAreLegible() error {
	visible := func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}
	for i, line := range b.lines {
		if !strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
			continue
		}
		written, _, _ := cutKey(strings.TrimSpace(line))
		shown, _, _ := cutKey(strings.TrimSpace(plain.Text(strings.Map(visible, line))))
		if field := fieldOf(shown); shown != written && (restricts(field) || bounds(field)) {
			return document.At(b.path, b.firstLine+i, "%s has colour codes or invisible characters around it; type the line again", shown)
		}
	}
	return nil
}

func (b block) looseFields() (*yaml.Node, error) {
	entries, err := b.entries()
	if err != nil {
		return nil, err
	}
	if len(entries) > maxFields {
		return nil, b.tooManyFields(entries[maxFields].firstLine)
	}
	mapping, values := &yaml.Node{Kind: yaml.MappingNode}, 0
	for _, entry := range entries {
		key, rest, _ := cutKey(entry.lines[0])
		value, err := entry.looseValue(key, rest)
		if err != nil {
			return nil, err
		}
		if values += countValues(value); values > maxValues {
			return nil, document.At(b.path, entry.firstLine, "more than the limit of %d values", maxValues)
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: entry.firstLine}, value)
	}
	return mapping, nil
}

func (b block) tooManyFields(line int) error {
	return document.At(b.path, line, "more than the limit of %d fields; if this is the prompt, put a --- line above it", maxFields)
}

func countValues(node *yaml.Node) int {
	count := 1
	for _, child := range node.Content {
		count += countValues(child)
	}
	return count
}

// entries cuts the block at each key. The examples in a description have lines that look like keys.
func (b block) entries() ([]block, error) {
	var entries []block
	inDescription, inExample := false, false
	indent := ""
	for i, line := range b.lines {
		content := strings.TrimLeft(line, " \t\u00a0")
		if len(entries) == 0 {
			if content == "" || content[0] == '#' {
				continue
			}
			indent = line[:len(line)-len(content)]
		}
		line = strings.TrimPrefix(line, indent)
		key, _, isKey := cutKey(line)
		if isKey && inDescription && !restricts(fieldOf(key)) {
			isKey = !inExample && !slices.Contains([]string{"user", "assistant", "Context"}, key)
		}
		switch {
		case isKey:
			entries = append(entries, block{b.path, b.firstLine + i, []string{line}})
			inDescription, inExample = fieldOf(key) == "description", false
		case len(entries) == 0:
			return nil, document.At(b.path, b.firstLine+i, "front matter holds fields, each as key: value")
		case strayRestriction(line) != "" && !inExample && !entries[len(entries)-1].opensBlock():
			return nil, document.At(b.path, b.firstLine+i, "write %q at the start of its line, followed by a colon", strayRestriction(line))
		default:
			last := &entries[len(entries)-1]
			last.lines = append(last.lines, line)
		}
		if opened, closed := strings.LastIndex(line, "<example"), strings.LastIndex(line, "</example"); opened != closed {
			inExample = opened > closed && slices.ContainsFunc(b.lines[i:min(i+maxExampleLines, len(b.lines))], func(later string) bool {
				return strings.Contains(later, "</example")
			})
		}
	}
	return entries, nil
}

// strayRestriction returns the field that a line was meant to give, if that restricts the agent.
// If the line were read as part of the field above it, the agent would keep all its tools.
func strayRestriction(line string) string {
	word := strings.TrimSpace(line)
	if i := strings.IndexAny(word, ":：="); i >= 0 && restricts(fieldOf(word[:i])) {
		return strings.TrimSpace(word[:i])
	}
	if word, _, _ = strings.Cut(line, " "); restricts(fieldOf(word)) && unicode.IsLower(rune(word[0])) {
		return word
	}
	return ""
}

// opensBlock reports whether the entry's value is on the lines under its key.
func (b block) opensBlock() bool {
	_, rest, _ := cutKey(b.lines[0])
	return rest == "" || rest[0] == '|' || rest[0] == '>'
}

// cutKey splits "key: rest", where the key starts the line.
func cutKey(line string) (key, rest string, ok bool) {
	key, rest, ok = strings.Cut(line, ":")
	key = strings.Trim(strings.TrimRight(key, " \t\u00a0"), `"'`)
	isWord := !strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	return key, strings.TrimSpace(rest), ok && key != "" && key[0] != '-' && isWord && !strings.HasPrefix(rest, "//")
}

// looseValue reads one entry as YAML, or else as the text that it is. A list or a mapping that is
// broken stays an error: there is no telling what it restricted.
func (b block) looseValue(key, rest string) (*yaml.Node, error) {
	mended := block{b.path, b.firstLine, []string{"key: " + rest}}
	for _, line := range b.lines[1:] {
		content := strings.TrimLeft(line, " \t\u00a0")
		mended.lines = append(mended.lines, strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(line[:len(line)-len(content)])+content)
	}
	node, err := mended.parse()
	field := fieldOf(key)
	isProse := field == "description" && rest != "" && !strings.ContainsAny(rest[:1], `"'|>`)
	if err == nil && len(node.Content) == 2 && !isProse {
		return node.Content[1], nil
	}
	more := strings.TrimSpace(strings.Join(b.lines[1:], "\n"))
	if field == "description" || field == "" || more == "" && rest != "" && !strings.ContainsAny(rest[:1], `[{"'`) {
		if rest != "" && strings.Trim(rest, "|>+-") == "" {
			rest = ""
		}
		text := strings.TrimSpace(rest + "\n" + strings.Join(b.lines[1:], "\n"))
		if n := len(text); n >= 2 && (text[0] == '"' || text[0] == '\'') && text[n-1] == text[0] {
			text = text[1 : n-1]
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: b.firstLine}, nil
	}
	return nil, cmp.Or(err, document.At(b.path, b.firstLine, "cannot read the value of %s", key))
}
