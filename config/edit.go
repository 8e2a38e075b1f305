package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
)

// Change gives one setting a value.
type Change struct {
	// Key is the setting's path, such as {"providers", "local", "base_url"}.
	Key []string
	// Value is text, a number, a bool, a time.Duration or a list of text.
	Value any
}

// Edit makes changes in the user's config.yaml, which it creates if need be. Every other line stays as
// it is, comments included. If the result would not load, the file is left alone.
func Edit(paths Paths, changes ...Change) error {
	file := paths.File()
	text, err := document.Read(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := document.Parse(file, text); err != nil {
		return err
	}
	for _, change := range changes {
		if text, err = change.applyTo(text); err != nil {
			return fmt.Errorf("set %s in %s: %w", strings.Join(change.Key, "."), file, err)
		}
	}
	top, err := document.Parse(file, text)
	if err == nil {
		err = Defaults().overlay(paths, &decoder{file: file}, top, paths.Config)
	}
	if err != nil {
		return fmt.Errorf("the settings are unchanged, since they would not load: %w", err)
	}
	if err := replaceFile(file, text); err != nil {
		return fmt.Errorf("save the settings: %w", err)
	}
	return nil
}

// applyTo writes anew only the lines of one entry, since the library drops blank lines and alignment.
func (c Change) applyTo(text string) (string, error) {
	var doc, value yaml.Node
	if err := errors.Join(yaml.Unmarshal([]byte(text), &doc), value.Encode(c.Value)); err != nil {
		return "", err
	}
	if value.Kind == yaml.SequenceNode {
		value.Style = yaml.FlowStyle
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(text, "\n") + "\n"))
	parent := &yaml.Node{Kind: yaml.MappingNode, Column: 1}
	switch {
	case len(c.Key) == 0:
		return "", errors.New("no setting is named")
	case text == "":
		lines = nil
	case len(doc.Content) == 0 || document.IsNull(doc.Content[0]):
	case !isBlockMapping(doc.Content[0]):
		return render(with(doc.Content[0], c.Key, &value), 0)
	default:
		parent = doc.Content[0]
	}

	from, to, indent := len(lines), len(lines), parent.Column-1
	entry := &yaml.Node{Kind: yaml.MappingNode}
	path := c.Key
	for i := keyIndex(parent, path[0]); i >= 0; i = keyIndex(parent, path[0]) {
		key, child := parent.Content[i], parent.Content[i+1]
		to = entryEnd(lines, key)
		if len(path) == 1 || !isBlockMapping(child) {
			key.HeadComment, key.FootComment, child.FootComment = "", "", "" // They are outside the entry's lines.
			from, entry.Content = key.Line-1, []*yaml.Node{key, child}
			break
		}
		parent, path, from, indent = child, path[1:], to, child.Content[0].Column-1
	}
	rendered, err := render(with(entry, path, &value), indent)
	return strings.Join(slices.Replace(lines, from, to, rendered), ""), err
}

func isBlockMapping(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0
}

func keyIndex(mapping *yaml.Node, name string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// entryEnd returns the index after the last line of a key's value, not counting comments that follow.
func entryEnd(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := key.Line; i < len(lines); i++ {
		content := strings.TrimSpace(lines[i])
		if content == "" || content[0] == '#' {
			continue
		}
		column := 1 + len(lines[i]) - len(strings.TrimLeft(lines[i], " "))
		if column < key.Column || column == key.Column && !strings.HasPrefix(content, "- ") && content != "]" && content != "}" {
			break
		}
		end = i + 1
	}
	return end
}

// with returns node with the value at a path below it.
func with(node *yaml.Node, path []string, value *yaml.Node) *yaml.Node {
	if len(path) == 0 {
		value.LineComment, value.Anchor = node.LineComment, node.Anchor
		return value
	}
	switch node.Kind {
	case yaml.MappingNode:
	case yaml.AliasNode:
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<"}, node}}
	default:
		node = &yaml.Node{Kind: yaml.MappingNode, HeadComment: node.LineComment}
	}
	i := keyIndex(node, path[0])
	if i < 0 {
		i = len(node.Content)
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0]}, &yaml.Node{})
	}
	node.Content[i+1] = with(node.Content[i+1], path[1:], value)
	return node
}

func render(node *yaml.Node, indent int) (string, error) {
	var encoded, indented strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
		return "", err
	}
	for line := range strings.Lines(encoded.String()) {
		indented.WriteString(strings.Repeat(" ", indent) + line)
	}
	return indented.String(), nil
}

// replaceFile swaps the whole file at once. It keeps a link to it, its mode and its line ends.
func replaceFile(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if old, err := os.ReadFile(path); err == nil && strings.Contains(string(old), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".config-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) //nolint:errcheck // Once renamed, it is gone.
	_, err = temp.WriteString(text)
	if info, statErr := os.Stat(path); statErr == nil {
		err = errors.Join(err, temp.Chmod(info.Mode().Perm()))
	}
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
