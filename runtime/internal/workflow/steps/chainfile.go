package steps

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-muster/muster/config/document"
)

// ChainSuffix ends the name of a chain that pi-subagents has saved.
const ChainSuffix = ".chain.md"

//go:embed chainfile.js
var chainFileRunner string

// Link is what a step of a chain file has beyond other steps.
type Link struct {
	// As names its result for {outputs.NAME}.
	As string `json:"as,omitempty"`
	// FileOnly has the next step told where the result is, in place of the result.
	FileOnly bool `json:"fileOnly,omitempty"`
	// Options go to runs.run as they are.
	Options LinkOptions `json:"options"`
}

// LinkOptions are options of a script's child. What is left out stays as the agent has it.
type LinkOptions struct {
	Label string `json:"label,omitempty"`
	// Output is a path or false.
	Output     json.RawMessage `json:"output,omitempty"`
	Reads      []string        `json:"reads,omitzero"`
	Schema     json.RawMessage `json:"outputSchema,omitempty"`
	ToolBudget json.RawMessage `json:"toolBudget,omitempty"`
}

func linkKeys() []string {
	return []string{"output", "outputMode", "outputSchema", "reads", "model", "skills", "toolBudget", "as", "label", "phase", "progress", "machine"}
}

// IsChainFile reports whether a path is named as a saved chain is.
func IsChainFile(path string) bool { return strings.HasSuffix(strings.ToLower(path), ChainSuffix) }

// ParseChainFile reads a saved chain, in which each ## heading names the agent of the next step.
func ParseChainFile(path, text string) (Plan, error) {
	f, err := split(path, text)
	if err != nil {
		return Plan{}, err
	}
	plan := chainHead(f)
	var starts []int
	var code fence
	for i, l := range f.body {
		if title, ok := heading(l); !code.covers(l.text) && ok && title != "" {
			starts = append(starts, i)
		}
	}
	switch {
	case code != "":
		return Plan{}, document.At(path, 0, "a block of code is never closed, so it would hide the steps after it; close it")
	case len(starts) == 0:
		return Plan{}, document.At(path, 0, "there is no step; write one as a `## agent` line, a blank line and the task")
	case len(starts) > maxSteps:
		return Plan{}, document.At(path, 0, "there are more steps than the limit of %d", maxSteps)
	}
	starts = append(starts, len(f.body))
	for i := range len(starts) - 1 {
		step, err := parseLink(f, f.body[starts[i]:starts[i+1]])
		if err == nil {
			err = step.follow(path, plan.Steps)
		}
		if err != nil {
			return Plan{}, err
		}
		plan.Steps = append(plan.Steps, step)
	}
	plan.Warnings = f.warnings
	return plan, nil
}

func chainHead(f *file) Plan {
	plan, pkg := Plan{Name: NameOf(f.path), isChainFile: true}, ""
	known := []string{"name", "description", "package"}
	for _, at := range f.front {
		switch at.among(known) {
		case "name":
			plan.Name = cmp.Or(at.word(), plan.Name)
		case "description":
			plan.Description = at.value
		case "package":
			pkg = strings.Join(at.listOrNone(), "")
		default:
			f.unknown(at, known)
		}
	}
	if pkg != "" {
		plan.Name = pkg + "." + plan.Name
	}
	return plan
}

// linkFields reads the keys under a heading. After a blank line, which formatters add, only a key in its
// exact spelling is one, since a task may begin with "Output: a table".
func linkFields(lines []line) (fields []field, rest []line) {
	for afterBlank := false; len(lines) > 0; lines = lines[1:] {
		text := tidy(lines[0].text)
		at, isField := cutField(lines[0])
		item, isItem := strings.CutPrefix(text, "- ")
		switch last := len(fields) - 1; {
		case text == "":
			afterBlank = true
		case isField && (!afterBlank || slices.Contains(linkKeys(), at.key)):
			fields, afterBlank = append(fields, at), false
		case isItem && !afterBlank && last >= 0:
			fields[last].value += "," + item
		default:
			return fields, lines
		}
	}
	return fields, nil
}

func parseLink(f *file, lines []line) (Step, error) {
	step := Step{Line: lines[0].number, DependsOn: []string{}, Link: &Link{}}
	step.Role, _ = heading(lines[0])
	if utf8.RuneCountInString(step.Role) > maxID/2 {
		return step, document.At(f.path, step.Line, "this heading is too long to name an agent; use ### inside a task")
	}
	fields, rest := linkFields(lines[1:])
	for _, at := range fields {
		if err := step.setLink(f, at); err != nil {
			return step, err
		}
	}
	step.Task = taskOf(rest)
	return step, nil
}

func (s *Step) setLink(f *file, at field) error {
	options := &s.Link.Options
	switch at.among(linkKeys()) {
	case "output":
		switch name := inChainDir(at.word()); strings.ToLower(name) {
		case "", "true":
		case "false":
			options.Output = json.RawMessage("false")
		default:
			options.Output, _ = json.Marshal(name) // It is a string.
		}
	case "outputMode":
		if s.Link.FileOnly = at.word() == "file-only"; !s.Link.FileOnly && at.word() != "inline" {
			return document.At(f.path, at.line, "outputMode must be inline or file-only, not %q", at.value)
		}
	case "outputSchema":
		return options.readSchema(f, at)
	case "reads":
		options.Reads = at.listOrNone()
		for i, name := range options.Reads {
			options.Reads[i] = inChainDir(name)
		}
	case "model":
		s.Model = at.word()
	case "skills":
		s.Skills = at.listOrNone()
	case "toolBudget":
		if options.ToolBudget = json.RawMessage(at.word()); !json.Valid(options.ToolBudget) {
			return document.At(f.path, at.line, `toolBudget must be JSON such as {"soft": 20, "hard": 30}, not %.80q`, at.value)
		}
	case "as":
		s.Link.As = at.word()
	case "label":
		options.Label = at.value
	case "phase":
		s.Group = at.value
	case "progress":
		if at.word() != "false" {
			f.warn(at.line, "progress is ignored, since the transcript shows how far a step is")
		}
	case "machine":
		return document.At(f.path, at.line, "muster does not know pi-subagents' machines; remove this line to run the step here")
	default:
		f.unknown(at, linkKeys())
	}
	return nil
}

// inChainDir drops the variable from a path, since a chain's folder is the one that it runs in.
func inChainDir(path string) string { return strings.TrimPrefix(path, "{chain_dir}/") }

// readSchema takes a path from the folder of the chain's file.
func (o *LinkOptions) readSchema(f *file, at field) error {
	path := at.word()
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(f.path), path)
	}
	text, err := document.Read(path)
	if err != nil {
		return document.At(f.path, at.line, "outputSchema must be the path of a file: %v", err)
	}
	if o.Schema = json.RawMessage(text); !json.Valid(o.Schema) {
		return document.At(f.path, at.line, "the schema %s is not JSON", path)
	}
	f.included += len(text)
	if f.included > document.MaxSize {
		return document.At(f.path, at.line, "the chain's schemas are over the limit of %d MiB together", document.MaxSize>>20)
	}
	return nil
}

// follow puts a step after the others, and checks that they make the results which it draws on.
func (s *Step) follow(path string, before []Step) error {
	s.ID = s.Role
	for n := len(before) + 1; slices.ContainsFunc(before, func(other Step) bool { return other.ID == s.ID }); n++ {
		s.ID = fmt.Sprint(s.Role, "-", n)
	}
	if len(before) == 0 {
		s.Task = cmp.Or(s.Task, "{task}")
	} else {
		s.Task, s.DependsOn = cmp.Or(s.Task, "{previous}"), []string{before[len(before)-1].ID}
	}
	named := map[string]bool{}
	for _, other := range before {
		named[other.Link.As] = other.Link.As != ""
	}
	switch {
	case named[s.Link.As]:
		return document.At(path, s.Line, "an earlier step has as: %s too; rename one", s.Link.As)
	case len(before) == 0 && strings.Contains(s.Task, "{previous}"):
		return document.At(path, s.Line, "the first step has no {previous}; use {task} for the goal")
	case s.Link.FileOnly && !strings.HasPrefix(string(s.Link.Options.Output), `"`):
		return document.At(path, s.Line, "outputMode is file-only, so name the file, as in output: plan.md")
	case !strings.Contains(s.Task, "{outputs."):
		return nil
	}
	for _, use := range regexp.MustCompile(`\{outputs\.([^{}]*)\}`).FindAllStringSubmatch(s.Task, -1) {
		if !named[use[1]] {
			return document.At(path, s.Line, "no earlier step makes %.80s; give one the key as: %.80s", use[0], use[1])
		}
	}
	return nil
}
