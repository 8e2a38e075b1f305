package steps

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/suggest"
)

// Plan is a team's workflow, or a chain.
type Plan struct {
	Name, Description string
	// Steps come after those that they depend on, and otherwise in the order in which they were written.
	Steps []Step
	// Concurrency, unless 0, is how many steps work at once.
	Concurrency int
	Warnings    []string
	// isChain is set if each step depends on the steps from the first up to some other.
	isChain bool
	// isChainFile is set if each step has a Link, and depends on the one before it.
	isChainFile bool
}

// Step is a task for one role. Its JSON is what steps.js reads.
type Step struct {
	ID   string `json:"id"`
	Line int    `json:"-"`
	Role string `json:"role,omitempty"`
	// Team, in place of Role, has a team do the step.
	Team string `json:"team,omitempty"`
	Task string `json:"task"`
	// DependsOn names the steps whose results it is given.
	DependsOn []string `json:"dependsOn"`
	Group     string   `json:"-"`
	Verify    bool     `json:"-"`
	// Output is a name for its result, which a later step's Reads may give. Any other of Reads is a file.
	Output   string   `json:"output,omitempty"`
	Reads    []string `json:"reads,omitempty"`
	Model    string   `json:"model,omitempty"`
	Skills   []string `json:"skills"`
	Worktree *bool    `json:"worktree,omitempty"`
	// Writes is set by whoever knows the role's agent.
	Writes bool `json:"writes,omitempty"`
	// Before is set by Compile for a chain: it is how many steps come before the step's arrow.
	Before int   `json:"before,omitempty"`
	Link   *Link `json:"link,omitempty"`
}

func stepKeys() []string {
	return []string{"role", "dependsOn", "parallelGroup", "output", "reads", "model", "skills", "worktree", "verify"}
}

// ParseWorkflow reads the text of a team's workflow file.
func ParseWorkflow(path, text string) (Plan, error) {
	f, err := split(path, text)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Name: NameOf(path)}
	known := []string{"name", "description", "maxConcurrency"}
	for _, at := range f.front {
		switch at.among(known) {
		case "name":
			plan.Name = cmp.Or(at.word(), plan.Name)
		case "description":
			plan.Description = at.value
		case "maxConcurrency":
			if plan.Concurrency, err = f.count(at); err != nil {
				return Plan{}, err
			}
		default:
			f.unknown(at, known)
		}
	}
	starts := stepStarts(f)
	if len(starts) == 0 {
		return Plan{}, document.At(path, 0, "there is no step; write one as a `## id` line, a `role: NAME` line, a blank line and the task")
	} else if len(starts) > maxSteps {
		return Plan{}, document.At(path, 0, "there are more steps than the limit of %d", maxSteps)
	}
	for i, start := range starts {
		end := len(f.body)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		step, err := parseStep(f, f.body[start:end])
		if err != nil {
			return Plan{}, err
		}
		plan.Steps = append(plan.Steps, step)
	}
	plan.Steps, err = order(path, plan.Steps)
	plan.Warnings = f.warnings
	return plan, err
}

func heading(l line) (string, bool) {
	title, ok := strings.CutPrefix(tidy(l.text), "##")
	return strings.TrimSpace(strings.TrimRight(title, "#")), ok && !strings.HasPrefix(title, "#")
}

// stepStarts finds the headings that a step's key follows. Any other is part of a task.
func stepStarts(f *file) []int {
	var starts []int
	var code fence
	for i, l := range f.body {
		title, ok := heading(l)
		if code.covers(l.text) || !ok || title == "" {
			continue
		}
		fields, _ := leadingFields(f.body[i+1:])
		if slices.ContainsFunc(fields, func(at field) bool {
			// Under a heading of a task, "Output: a table" is prose.
			key := at.among(stepKeys())
			return key == "role" || key == "dependsOn" || key != "" && key == at.key
		}) {
			starts = append(starts, i)
		} else if len(starts) == 0 {
			f.warn(l.number, "the heading %q has no role line under it, so it is no step, and is ignored", title)
		}
	}
	if code != "" {
		f.warn(len(f.body), "a block of code is never closed, so no heading after its start is a step")
	}
	return starts
}

// leadingFields reads the keys under a heading, and returns the lines after them. Formatters put a blank
// line before the keys, and YAML has taught people to write a list on the lines under its key.
func leadingFields(lines []line) (fields []field, rest []line) {
	for len(lines) > 0 && tidy(lines[0].text) == "" {
		lines = lines[1:]
	}
	for inList := false; len(lines) > 0; lines = lines[1:] {
		if item, ok := strings.CutPrefix(tidy(lines[0].text), "- "); ok && inList {
			fields[len(fields)-1].value += "," + item
		} else if at, ok := cutField(lines[0]); ok {
			fields, inList = append(fields, at), at.value == ""
		} else if tidy(lines[0].text) != "" || len(lines) == 1 || !isStepKey(lines[1]) { // Some files have a blank line after each.
			break
		}
	}
	return fields, lines
}

func isStepKey(l line) bool {
	at, ok := cutField(l)
	return ok && slices.Contains(stepKeys(), at.key)
}

func parseStep(f *file, lines []line) (step Step, err error) {
	step.ID, _ = heading(lines[0])
	step.Line, step.Role, step.DependsOn = lines[0].number, step.ID, []string{}
	if utf8.RuneCountInString(step.ID) > maxID {
		return step, document.At(f.path, step.Line, "the step's id is longer than %d characters; choose a shorter one", maxID)
	}
	fields, rest := leadingFields(lines[1:])
	for _, at := range fields {
		switch at.among(stepKeys()) {
		case "role":
			step.Role = cmp.Or(at.word(), step.Role)
		case "dependsOn":
			step.DependsOn = append(step.DependsOn, at.list()...)
		case "parallelGroup":
			step.Group = at.word()
		case "output":
			step.Output = strings.Join(at.listOrNone(), ",")
		case "reads":
			step.Reads = at.listOrNone()
		case "model":
			step.Model = at.word()
		case "skills":
			step.Skills = at.listOrNone()
		case "worktree":
			step.Worktree = new(bool)
			*step.Worktree, err = f.flag(at)
		case "verify":
			step.Verify, err = f.flag(at)
		default:
			f.unknown(at, stepKeys())
		}
		if err != nil {
			return step, err
		} else if max(len(step.DependsOn), len(step.Reads), len(step.Skills)) > maxSteps {
			return step, document.At(f.path, at.line, "%s has more items than the limit of %d", at.key, maxSteps)
		}
	}
	step.Task = cmp.Or(taskOf(rest), "{goal}")
	return step, nil
}

// order sorts steps so that each follows those that it depends on, or on whose output it draws.
func order(path string, steps []Step) ([]Step, error) {
	var ids []string
	byID, byOutput := map[string]*Step{}, map[string]string{}
	for i := range steps {
		step := &steps[i]
		if byID[step.ID] != nil {
			return nil, document.At(path, step.Line, "the step %q is there twice; rename one", step.ID)
		}
		var files []string
		for _, name := range step.Reads {
			if source := byOutput[name]; source == "" {
				files = append(files, name)
			} else if !slices.Contains(step.DependsOn, source) {
				step.DependsOn = append(step.DependsOn, source)
			}
		}
		step.Reads, ids, byID[step.ID], byOutput[step.Output] = files, append(ids, step.ID), step, step.ID
	}

	var sorted []Step
	placed := map[string]bool{}
	var place func(step *Step, trail []string) error
	place = func(step *Step, trail []string) error {
		if placed[step.ID] {
			return nil
		} else if at := slices.Index(trail, step.ID); at >= 0 {
			return document.At(path, step.Line, "these steps depend on one another in a cycle: %s → %s; remove one of the links", strings.Join(trail[at:], " → "), step.ID)
		}
		for _, id := range step.DependsOn {
			if byID[id] == nil {
				return document.At(path, step.Line, "step %q depends on the unknown step %q%s", step.ID, id, suggest.Hint(id, ids))
			} else if err := place(byID[id], append(trail, step.ID)); err != nil {
				return err
			}
		}
		placed[step.ID], sorted = true, append(sorted, *step)
		return nil
	}
	for i := range steps {
		if err := place(&steps[i], nil); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}
