package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/runtime"
)

func addCommand() command {
	return command{
		name:     "add",
		operands: []operand{{name: "TASK", optional: true, text: true}},
		summary:  "Add a task to the backlog, and print its name",
		about: "The task starts by itself, in order, once a slot is free and the tasks named in --after are done. " +
			"It starts from their work, in a worktree, and becomes a run of the same name. " +
			"With no --name, one is made from its first words.",
		examples: []string{
			`muster add "Add a table for cached prices" --name table --gate "make test"`,
			`muster add "Read prices through the cache" --after table`,
			"muster add --file TODO.md --hold",
			"muster add --issue 42 --land",
		},
		setup: func(flags *flagSet) action {
			task := declareTaskFlags(flags)
			var file string
			flags.word(&file, "file", "add each open item of this Markdown checklist `FILE`", completeFiles)
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				var spec runtime.TaskSpec
				if err := task.applyTo(&spec); err != nil {
					return err
				}
				texts, err := task.texts(ctx, a, fleet, operands, file, spec.Launch.Cwd)
				if err != nil {
					return err
				}
				specs := make([]runtime.TaskSpec, len(texts))
				for i, text := range texts {
					specs[i] = spec
					specs[i].Launch.Task = text
				}
				added, err := fleet.Backlog().Add(ctx, specs...)
				if err != nil {
					return err
				}
				return a.printAdded(added, file != "", *asJSON)
			})
		},
	}
}

func (a *app) printAdded(added runtime.ChangedTasks, isList, asJSON bool) error {
	a.warn(added.Notes)
	switch {
	case asJSON && isList:
		return a.printJSON(added.Tasks)
	case asJSON:
		return a.printJSON(added.Tasks[0])
	}
	for _, task := range added.Tasks {
		a.printf("%s", task.Name)
	}
	if len(added.Tasks) == 1 {
		a.warnOf(added.Tasks[0].Summary())
	}
	return nil
}

// taskFlags are the flags that describe a task.
type taskFlags struct {
	flags      *flagSet
	launch     *specFlags
	after      []string
	hold, land bool
	issue      int
}

func declareTaskFlags(flags *flagSet) *taskFlags {
	t := &taskFlags{flags: flags}
	flags.StringArrayVar(&t.after, "after", nil, "start after these tasks or runs, and from their work: `NAME,...`")
	flags.completers["after"] = func(a *app) []candidate {
		return append(completeTasks(runtime.Task.Pending)(a), completeRuns(anyRun)(a)...)
	}
	flags.BoolVar(&t.hold, "hold", false, "keep it from starting, until backlog start")
	flags.BoolVar(&t.land, "land", false, "put its work in the merge queue when it is done")
	flags.Var((*decimalValue)(&t.issue), "issue", "make its text from the GitHub issue of this `NUMBER`, after any TASK of yours")
	t.launch = declareSpecFlags(flags)
	flags.on(&t.launch.spec.On)
	flags.word(&t.launch.spec.Agent, "agent", "the `AGENT` that does it, if not worker", completeAgents)
	return t
}

// applyTo changes in a task what the flags name, and leaves the rest.
func (t *taskFlags) applyTo(spec *runtime.TaskSpec) error {
	given, err := t.launch.complete()
	if err != nil {
		return err
	}
	spec.Launch = given.Over(spec.Launch)
	// An empty value takes a choice back.
	launch := &spec.Launch
	for name, value := range map[string]*string{"driver": &launch.Driver, "model": &launch.Model, "mission": &launch.Mission} {
		if t.flags.Changed(name) && t.flags.Lookup(name).Value.String() == "" {
			*value = ""
		}
	}
	if slices.Equal(given.Gates, []string{""}) && spec.Launch.Task != "" {
		launch.Gates = nil
	}
	if t.flags.Changed("after") {
		spec.After = splitNames(t.after)
	}
	if t.flags.Changed("hold") {
		spec.Hold = t.hold
	}
	if t.flags.Changed("land") {
		spec.Land = &t.land
	}
	return nil
}

// withIssue adds the issue that the flags name, if they name one, to the user's own text. dir is the task's folder.
func (t *taskFlags) withIssue(ctx context.Context, a *app, fleet *runtime.Fleet, dir, text string) (string, error) {
	if !t.flags.Changed("issue") {
		return text, nil
	} else if t.issue < 1 {
		return "", usagef("--issue: %d is not the number of an issue", t.issue)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	task, err := fleet.ReadIssue(ctx, dir, t.issue, text)
	a.warn(task.Notes)
	return task.Text, err
}

func splitNames(lists []string) (names []string) {
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// texts returns the text of each task that add is asked for.
func (t *taskFlags) texts(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string, file, dir string) ([]string, error) {
	switch {
	case t.flags.Changed("after") && len(splitNames(t.after)) == 0:
		return nil, usagef("--after: its value is empty")
	case file != "" && (len(operands) > 0 || t.flags.Changed("issue")):
		return nil, usagef("--file gives the tasks; leave out the TASK and --issue")
	case file != "" && t.flags.Changed("name"):
		return nil, usagef("--name names one task, and --file adds many; leave it out")
	case file != "":
		return a.readChecklist(ctx, file)
	case len(operands) == 0 && !t.flags.Changed("issue"):
		return nil, usagef("TASK is missing")
	}
	text, err := a.text(ctx, operands, 0)
	if err == nil {
		text, err = t.withIssue(ctx, a, fleet, dir, text)
	}
	return []string{text}, err
}

func (a *app) readChecklist(ctx context.Context, path string) ([]string, error) {
	name := path
	text, err := a.readInput(ctx, func(source io.Reader) (string, error) {
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return "", err
			}
			defer file.Close()
			source = file
		}
		data, err := io.ReadAll(io.LimitReader(source, document.MaxSize+1))
		return string(data), err
	})
	if err != nil {
		return nil, fmt.Errorf("--file: %w", err)
	} else if path == "-" {
		name = "standard input"
	}
	return runtime.ReadChecklist(name, []byte(text))
}
