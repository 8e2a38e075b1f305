package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
)

// Child is a child as a script asks for it, with each option under one spelling.
type Child struct {
	Key   string `json:"key"`
	Label string `json:"label,omitempty"`
	Agent string `json:"agent,omitempty"`
	Task  string `json:"task,omitempty"`
	// Workflow or Team makes the child a workflow, with Task as its goal.
	Workflow string          `json:"workflow,omitempty"`
	Team     string          `json:"team,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`

	Driver   string `json:"driver,omitempty"`
	Model    string `json:"model,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	Cwd      string `json:"cwd,omitempty"`
	On       string `json:"on,omitempty"`
	// Resume is the id of the run whose conversation the child goes on from.
	Resume string `json:"resume,omitempty"`
	// Context is "fresh", "fork" or empty.
	Context string `json:"context,omitempty"`

	Worktree *bool `json:"worktree,omitempty"`
	// WorktreeOf is the id of the run in whose worktree the child works.
	WorktreeOf string `json:"worktreeOf,omitempty"`
	Base       string `json:"baseRef,omitempty"`
	Apply      *bool  `json:"apply,omitempty"`

	// Gates, Skills, Output and Reads replace the defaults unless they are nil.
	Gates  []string        `json:"gates"`
	Skills []string        `json:"skills"`
	Output *string         `json:"output,omitempty"`
	Reads  []string        `json:"reads,omitzero"`
	Schema json.RawMessage `json:"schema,omitempty"`
	// GateOptions is nil, or has an entry for each of Gates.
	GateOptions []artifacts.GateOptions `json:"gateOptions,omitempty"`

	Timeout    time.Duration        `json:"timeout,omitempty"`
	Budget     artifacts.Budget     `json:"budget,omitzero"`
	ToolBudget artifacts.ToolBudget `json:"toolBudget,omitzero"`
}

// cosmetic lists options of pi-subagents that muster lacks, and without which a child does the same work.
const cosmetic = "phase progress artifacts async mission chatProgress clarify share includeProgress outputMode lane"

// options reads what a script wrote for a child.
type options struct {
	Child
	// ignored names the cosmetic options that were given.
	ignored []string
}

type reader func(json.RawMessage) error

func (o *options) readers() map[string]reader {
	const text, flag = "a string", "true or false"
	return map[string]reader{
		"key": func(json.RawMessage) error { return nil }, // The caller has it.

		"label": into(&o.Label, text), "agent": into(&o.Agent, text), "task": into(&o.Task, text),
		"workflow": into(&o.Workflow, text), "team": into(&o.Team, text), "args": into(&o.Args, "JSON"),
		"driver": into(&o.Driver, text), "model": into(&o.Model, text), "thinking": into(&o.Thinking, text),
		"cwd": into(&o.Cwd, text), "on": into(&o.On, text), "resume": into(&o.Resume, "the runId of an earlier child"),
		"worktree": into(&o.Worktree, flag), "worktreeOf": into(&o.WorktreeOf, "the runId of an earlier child"),
		"baseRef": into(&o.Base, text), "apply": into(&o.Apply, flag), "outputSchema": o.outputSchema,
		"context": o.context, "isolation": o.isolation, "gate": o.gate, "acceptance": o.acceptance, "output": o.output,
		"skills": names(&o.Skills), "skill": names(&o.Skills), "reads": names(&o.Reads),
		"timeoutMs": o.timeout, "maxRuntimeMs": o.timeout, "toolBudget": o.toolBudget, "turnBudget": o.turnBudget,
	}
}

// readChild returns the child that text describes, and the options of it that have no effect.
func readChild(key string, text []byte) (Child, []string, error) {
	var fields map[string]json.RawMessage
	if err := schema.CheckNesting(text); err != nil {
		return Child{}, nil, err
	} else if json.Unmarshal(text, &fields) != nil || fields == nil {
		return Child{}, nil, errors.New(`it must be an object such as {agent: "worker", task: "…"}`)
	}
	o := options{Child: Child{Key: key}}
	if err := o.read(fields); err != nil {
		return Child{}, nil, err
	}
	switch nested := o.Workflow != "" || o.Team != ""; {
	case nested && (o.Agent != "" || o.Resume != ""):
		return Child{}, nil, errors.New("it names a workflow or a team, so it takes no agent and no resume")
	case !nested && o.Agent == "" && o.Resume == "":
		return Child{}, nil, errors.New("it names no agent; muster agents lists them")
	}
	if err := o.checkGates(); err != nil {
		return Child{}, nil, err
	}
	return o.Child, o.ignored, nil
}

// With returns the child as it would be if a script gave it these options too.
func (c Child) With(more json.RawMessage) (Child, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(more, &fields); err != nil {
		return Child{}, err
	}
	o := options{Child: c}
	err := o.read(fields)
	return o.Child, err
}

func (o *options) read(fields map[string]json.RawMessage) error {
	readers := o.readers()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch read := readers[name]; {
		case string(fields[name]) == "null":
		case slices.Contains(strings.Fields(cosmetic), name):
			o.ignored = append(o.ignored, name)
		case read == nil:
			return fmt.Errorf("muster has no option %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(readers))))
		default:
			if err := read(fields[name]); err != nil {
				return fmt.Errorf("%s %w", name, err)
			}
		}
	}
	return nil
}

// into reads a value of target's type. An unknown field of an object is named.
func into[T any](target *T, want string) reader {
	return func(value json.RawMessage) error {
		decoder := json.NewDecoder(bytes.NewReader(value))
		decoder.DisallowUnknownFields()
		if decoder.Decode(target) != nil {
			return fmt.Errorf("must be %s, not %.80s", want, value)
		}
		return nil
	}
}

// names reads a list, a string with commas, or false for none.
func names(target *[]string) reader {
	return func(value json.RawMessage) error {
		var text string
		switch {
		case string(value) == "true":
		case string(value) == "false" || json.Unmarshal(value, &text) == nil:
			*target = []string{}
			for name := range strings.SplitSeq(text, ",") {
				if name = strings.TrimSpace(name); name != "" {
					*target = append(*target, name)
				}
			}
		default:
			return into(target, "a list of names, or false")(value)
		}
		return nil
	}
}

func (o *options) outputSchema(value json.RawMessage) error {
	if value[0] != '{' {
		return fmt.Errorf("must be a JSON Schema, as an object, not %.80s", value)
	}
	o.Schema = value
	return nil
}

func (o *options) context(value json.RawMessage) error {
	if json.Unmarshal(value, &o.Context) != nil || o.Context != "fresh" && o.Context != "fork" {
		return fmt.Errorf(`must be "fresh" or "fork", not %.80s`, value)
	}
	return nil
}

func (o *options) isolation(value json.RawMessage) error {
	if string(value) != `"worktree"` && string(value) != `"none"` {
		return fmt.Errorf(`must be "worktree" or "none", not %.80s`, value)
	}
	o.Worktree = new(string(value) == `"worktree"`)
	return nil
}

func (o *options) output(value json.RawMessage) error {
	if o.Output = new(""); string(value) != "false" && (json.Unmarshal(value, o.Output) != nil || !filepath.IsLocal(*o.Output)) {
		return fmt.Errorf("must be a path inside the child's folder, or false, not %.80s", value)
	}
	return nil
}

func (o *options) acceptance(value json.RawMessage) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil && string(value) != "false" && string(value) != `"none"` {
		o.ignored = append(o.ignored, "acceptance: "+string(value))
	}
	o.ignoreRest(fields, "acceptance.", "verify")
	if verify, ok := fields["verify"]; ok {
		return o.gate(verify)
	}
	return nil
}

func (o *options) ignoreRest(fields map[string]json.RawMessage, prefix string, known ...string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, name) {
			o.ignored = append(o.ignored, prefix+name)
		}
	}
}

func (o *options) timeout(value json.RawMessage) (err error) {
	o.Timeout, err = milliseconds(value)
	return err
}

func milliseconds(value json.RawMessage) (time.Duration, error) {
	const year = 365 * 24 * time.Hour
	var count float64
	if json.Unmarshal(value, &count) != nil || count < 0 || count > float64(year.Milliseconds()) {
		return 0, fmt.Errorf("must be a number of milliseconds, up to a year, not %.80s", value)
	}
	return time.Duration(count * float64(time.Millisecond)), nil
}

func (o *options) toolBudget(value json.RawMessage) error {
	const want = "a count or {soft, hard, block}"
	if value[0] != '{' {
		return into(&o.Budget.MaxToolCalls, want)(value)
	}
	var budget struct {
		Soft, Hard uint16
		Block      json.RawMessage
	}
	var block []string
	if err := into(&budget, want)(value); err != nil {
		return err
	} else if budget.Block != nil && names(&block)(budget.Block) != nil {
		return fmt.Errorf(`must have a list of tools or "*" as its block, not %.80s`, budget.Block)
	}
	if budget.Block != nil && budget.Hard == 0 {
		return errors.New("has a block but no hard limit, from which it would hold")
	}
	o.ToolBudget = artifacts.ToolBudget{Soft: int(budget.Soft), Hard: int(budget.Hard)}
	if !slices.Contains(block, "*") {
		for _, name := range block {
			o.ToolBudget.Block = append(o.ToolBudget.Block, config.ToolName(name))
		}
	}
	return nil
}

func (o *options) turnBudget(value json.RawMessage) error {
	const want = "a count or {maxTurns, graceTurns}"
	if value[0] != '{' {
		return into(&o.Budget.MaxTurns, want)(value)
	}
	var budget struct{ MaxTurns, GraceTurns uint16 }
	err := into(&budget, want)(value)
	o.Budget.MaxTurns = int(budget.MaxTurns) + int(budget.GraceTurns)
	return err
}
