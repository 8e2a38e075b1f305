package agents

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
)

const (
	// maxTOMLDepth is document.Parse's bound on levels.
	maxTOMLDepth = 32
	// maxTOMLMarks bounds the = signs and opening brackets, and so the keys and levels that the decoder meets.
	maxTOMLMarks = 20_000
)

// tomlFields reads a TOML file as the mapping that front matter would give.
func tomlFields(path, text string) (*yaml.Node, error) {
	if strings.Count(text, "=")+strings.Count(text, "[") > maxTOMLMarks {
		return nil, document.At(path, 0, "more than the limit of %d = signs and brackets; put long texts in a skill", maxTOMLMarks)
	}
	var top map[string]any
	if err := toml.Unmarshal([]byte(text), &top); err != nil {
		return nil, tomlFault(path, text, err)
	}
	if len(top) == 0 {
		return nil, document.At(path, 0, "no settings; give at least developer_instructions")
	}
	if len(top) > maxFields {
		return nil, document.At(path, 0, "more than the limit of %d fields", maxFields)
	}
	return tomlFile{path, firstLines(text)}.node(top, 0, 0)
}

func tomlFault(path, text string, err error) error {
	line, cause := 0, strings.TrimPrefix(err.Error(), "toml: ")
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = fault.Position()
	}
	// The decoder takes the first byte of a no-break space for the letter Â.
	if lines := strings.Split(text, "\n"); line > 0 && line <= len(lines) && strings.Contains(cause, "U+00C2") && strings.Contains(lines[line-1], "\u00a0") {
		cause = "this line has a no-break space; type a plain one in its place"
	}
	return document.At(path, line, "not valid TOML: %.200s", cause)
}

// nameInBrokenTOML returns the name that a file gives, if its line can be read by itself.
func nameInBrokenTOML(text string) string {
	var named struct{ Name string }
	line := firstLines(text)["name"]
	if line == 0 {
		return ""
	}
	written := strings.Split(text, "\n")[line-1]
	if len(written) > 2*maxName || toml.Unmarshal([]byte(written), &named) != nil || !validName(named.Name) {
		return ""
	}
	return named.Name
}

// tomlFile converts the values of a file.
type tomlFile struct {
	path string
	// lines has the first line that starts with each key. The decoder keeps no positions, and these serve only messages.
	lines map[string]int
}

func firstLines(text string) map[string]int {
	lines := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimLeft(line, " \t[")
		if end := strings.IndexAny(line, "=.]"); end > 0 {
			if key := strings.Trim(line[:end], " \t\"'"); lines[key] == 0 {
				lines[key] = i + 1
			}
		}
	}
	return lines
}

func (f tomlFile) node(decoded any, line, depth int) (*yaml.Node, error) {
	if depth > maxTOMLDepth {
		return nil, document.At(f.path, line, "nested deeper than the limit of %d levels", maxTOMLDepth)
	}
	switch decoded := decoded.(type) {
	case map[string]any:
		table := &yaml.Node{Kind: yaml.MappingNode, Line: line}
		for _, key := range slices.Sorted(maps.Keys(decoded)) {
			keyLine := max(f.lines[key], line)
			inner, err := f.node(decoded[key], keyLine, depth+1)
			if err != nil {
				return nil, err
			}
			table.Content = append(table.Content, textNode(key, keyLine), inner)
		}
		return table, nil
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode, Line: line}
		for _, item := range decoded {
			inner, err := f.node(item, line, depth+1)
			if err != nil {
				return nil, err
			}
			list.Content = append(list.Content, inner)
		}
		return list, nil
	}
	return textNode(fmt.Sprint(decoded), line), nil
}
