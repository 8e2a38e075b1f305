package agents

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
)

// dialect is the form of the agent files in another tool's folder, where the same word may mean something
// else than in muster's: Copilot's edit also creates files. The zero dialect is muster's own.
type dialect struct {
	// inTOML is set if the files are TOML, and not Markdown with front matter.
	inTOML bool
	// namedByFile is set if the field name is only a title.
	namedByFile bool
	// skips, if it is set, tells the files that the tool itself passes over.
	skips func(name string) bool
	// translate puts one field of a file in muster's words.
	translate func(t *translation, key, node *yaml.Node)
}

func (l dialect) isAgentFile(name string) bool {
	switch {
	case l.skips != nil && l.skips(name):
		return false
	case l.inTOML:
		return strings.HasSuffix(strings.ToLower(name), ".toml")
	}
	return isAgentFile(name)
}

// translation collects the fields of a file as muster would spell them.
type translation struct {
	agent  *parsedAgent
	fields yaml.Node
	// excluded has the tools that other fields than excludeTools take away.
	excluded []toolEntry
	// err is the first fault.
	err error
}

// applyDialect is apply for the fields of the agent's own file.
func (d *parsedAgent) applyDialect(fields *yaml.Node) error {
	if d.dialect.translate == nil {
		return d.apply(d.Path, fields)
	}
	t := translation{agent: d, fields: yaml.Node{Kind: yaml.MappingNode}}
	for key, node := range document.Pairs(fields) {
		d.dialect.translate(&t, key, node)
	}
	err := d.apply(d.Path, &t.fields)
	d.excluded.entries = append(d.excluded.entries, t.excluded...)
	d.hasNativeModel = d.Model != ""
	return cmp.Or(t.err, err)
}

// keep passes a field on as it is.
func (t *translation) keep(key, node *yaml.Node) {
	t.fields.Content = append(t.fields.Content, key, node)
}

// set gives one of muster's fields, in place of the file's key.
func (t *translation) set(key *yaml.Node, field, text string) {
	t.keep(textNode(field, key.Line), textNode(text, key.Line))
}

// read looks at a field's value, and keeps what was wrong with it.
func (t *translation) read(key, node *yaml.Node, look func(v *value)) {
	v := &value{file: t.agent.Path, key: key.Value, node: node}
	look(v)
	t.err = cmp.Or(t.err, v.err)
}

func (t *translation) refuse(key *yaml.Node, format string, args ...any) {
	t.err = cmp.Or(t.err, document.At(t.agent.Path, key.Line, format, args...))
}

// note tells the user of something at each launch.
func (t *translation) note(key *yaml.Node, format string, args ...any) {
	t.agent.notes = append(t.agent.notes, document.At(t.agent.Path, key.Line, format, args...).Error())
}

func (t *translation) ignore(key *yaml.Node) {
	t.note(key, "muster has no use for %s, so it is ignored", key.Value)
}

// renameTools passes on a list of tools, each under the names that ours gives for it.
func (t *translation) renameTools(key, node *yaml.Node, ours func(name string) []string) {
	renamed := &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line}
	t.read(key, node, func(v *value) {
		for _, entry := range v.toolEntries() {
			name, calls, narrowed := strings.Cut(entry.written, "(")
			for _, tool := range ours(name) {
				if narrowed {
					tool += "(" + calls
				}
				renamed.Content = append(renamed.Content, textNode(tool, node.Line))
			}
		}
	})
	t.keep(key, renamed)
}

func listsTools(key *yaml.Node) bool {
	field := fieldOf(key.Value)
	return field == "tools" || field == "excludeTools"
}

func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
}
