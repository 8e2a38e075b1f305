// Package document reads the files that people write by hand: settings, agents and skills.
//
// It is for muster's own use. Its names stay, but other programs have no need of them.
package document

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strconv"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that a document may have.
const MaxSize = 1 << 20

// These limits are counted with YAML's aliases expanded.
const (
	maxDepth  = 32
	maxValues = 100_000
	maxText   = 4 << 20
)

// At returns an error about a line of a file. Line 0 stands for the file as a whole.
func At(file string, line int, format string, args ...any) error {
	if line != 0 {
		file += ":" + strconv.Itoa(line)
	}
	return errors.New(file + ": " + fmt.Sprintf(format, args...))
}

// Read returns a file's text. If there is no such file, the error is fs.ErrNotExist.
func Read(path string) (string, error) {
	// Opening a FIFO would otherwise wait for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s: %w", path, pathErr.Err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", At(path, 0, "not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return "", err
	}
	return Text(path, data)
}

// Text turns a file's bytes into text with Unix line ends. It takes UTF-8, and UTF-16 with a byte-order mark.
func Text(path string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", At(path, 0, "larger than the limit of %d MiB", MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", At(path, 0, "%v; save it as UTF-8", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, r := range text {
		if r == 0 || r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD") {
			return "", At(path, 1+strings.Count(text[:i], "\n"), "not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

// Parse reads one YAML document, and returns its top value with aliases and merges expanded. It
// returns nil for text that holds no value.
func Parse(path, text string) (*yaml.Node, error) {
	text = strings.ReplaceAll(text, "\u00a0", " ") // Text that is pasted from a web page has no-break spaces.
	var top *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF) && top == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return (&expander{path: path}).expand(top, 0)
		case err != nil:
			return nil, syntaxError(path, text, err)
		case len(doc.Content) == 0 || IsNull(doc.Content[0]):
		case top != nil:
			return nil, At(path, doc.Line, "a second YAML document starts here; remove the --- line")
		default:
			top = doc.Content[0]
		}
	}
}

// IsNull reports whether a key was given no value.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// syntaxError finds the faulty line by itself, as the first after which the text never parses again.
// The library names the start of the enclosing block, the line before, or none.
func syntaxError(path, text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 1
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, reason, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number) // 0 stands for the whole file.
		message = reason
	}
	lines := strings.SplitAfter(text, "\n")
	const maxSearched = 64 << 10
	if len(text) <= maxSearched && len(lines) <= 1000 {
		for line = len(lines); line > 1; line-- {
			if parses(strings.Join(lines[:line-1], "")) {
				break
			}
		}
	}
	return At(path, line, "not valid YAML: %s%s", message, remedy(lines[min(max(line, 1), len(lines))-1]))
}

func parses(text string) bool {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func remedy(line string) string {
	content := strings.TrimLeft(line, " \t")
	switch {
	case strings.Contains(line[:len(line)-len(content)], "\t"):
		return "; indent with spaces, not tabs"
	case strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }):
		return "; remove them from this line"
	case strings.HasPrefix(content, "```"):
		return "; remove the ``` lines"
	case strings.HasPrefix(content, "*") || strings.Contains(content, " *") || strings.Contains(content, "[*") || strings.Contains(content, "{*"):
		return `; put quotes around text that starts with *`
	case strings.Count(line, "[") > strings.Count(line, "]") || strings.Count(line, "{") > strings.Count(line, "}"):
		return "; close the bracket"
	}
	return "; check this line's indentation, colons and quotes"
}

// expander replaces aliases with what they stand for, within the limits.
type expander struct {
	path         string
	values, text int
}

func (e *expander) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	e.values++
	if e.values > maxValues {
		return nil, At(e.path, node.Line, "more than the limit of %d values", maxValues)
	}
	e.text += len(node.Value)
	if e.text > maxText {
		return nil, At(e.path, node.Line, "its aliases expand to more than the limit of %d MiB", maxText>>20)
	}
	if depth > maxDepth {
		return nil, At(e.path, node.Line, "nested deeper than the limit of %d levels", maxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, depth+1)
	}
	expanded := *node
	expanded.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if expanded.Content[i], err = e.expand(child, depth+1); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.MappingNode {
		return &expanded, e.merge(&expanded)
	}
	return &expanded, nil
}

// merge refuses a key that is given twice, and brings in the keys of <<.
func (e *expander) merge(mapping *yaml.Node) error {
	var own, sources []*yaml.Node
	lines := map[string]int{}
	for key, value := range Pairs(mapping) {
		switch {
		case key.Kind != yaml.ScalarNode:
			return At(e.path, key.Line, "a key must be plain text; put quotes around it")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case lines[key.Value] != 0:
			return At(e.path, key.Line, "%q is given twice, here and on line %d; keep one", key.Value, lines[key.Value])
		default:
			lines[key.Value] = key.Line
			own = append(own, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return At(e.path, source.Line, "<< takes a mapping")
		}
		for key, value := range Pairs(source) {
			if lines[key.Value] == 0 {
				lines[key.Value] = key.Line
				own = append(own, key, value)
			}
		}
	}
	mapping.Content = own
	return nil
}

// Pairs yields a mapping's keys and values, in the file's order. Any other node, or nil, has none.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if mapping == nil || mapping.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// Find returns the value at a path of keys, or nil.
func Find(node *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return node
	}
	for key, value := range Pairs(node) {
		if key.Value == path[0] {
			return Find(value, path[1:]...)
		}
	}
	return nil
}

// Describe names a value, for an error that says what was found.
func Describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case IsNull(node):
		return "nothing"
	}
	return fmt.Sprintf("%.60q", node.Value)
}
