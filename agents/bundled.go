package agents

import (
	"cmp"
	"embed"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed bundled/*.md
var bundled embed.FS

// bundledFile is the file of an agent that comes with muster, split and parsed.
type bundledFile struct {
	name, body string
	fields     *yaml.Node
	err        error
}

// bundledFiles parses them once, since a workflow looks for the agents anew for each child.
var bundledFiles = sync.OnceValue(func() (files []bundledFile) {
	entries, _ := bundled.ReadDir("bundled") // The folder is embedded.
	for _, entry := range entries {
		text, _ := bundled.ReadFile("bundled/" + entry.Name())
		front, body, splitErr := splitFrontMatter(entry.Name(), string(text))
		fields, err := front.fields()
		files = append(files, bundledFile{name: entry.Name(), body: body, fields: fields, err: cmp.Or(splitErr, err)})
	}
	return files
})

// agent returns a new one each time, for overrides to change.
func (f bundledFile) agent() *parsedAgent {
	agent := &parsedAgent{Definition: Definition{Name: nameOfFile(f.name), Source: SourceBundled}}
	agent.err = cmp.Or(f.err, agent.apply(f.name, f.fields))
	agent.Prompt = f.body
	return agent
}
