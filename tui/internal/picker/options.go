package picker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/limits"
)

// option is a flag of "muster run" as a line of the form. A new flag needs only an entry in newOptions.
type option struct {
	label string
	// get and set move the option's text out of a launch and into one.
	get func(request) string
	set func(*request, string) error
	// unset says what happens if the option is left empty.
	unset func() string
	// choices are what the left and right keys go through. An option without them is typed.
	choices func() []string
	// suggestions are offered while the option is typed.
	suggestions func() []string
	// when, unless nil, says whether the option is in the form.
	when func() bool
	// once marks an option that belongs to one run, and cannot be a default.
	once bool
	// folded marks one that shows only once the focus has gone past the common ones. These come last.
	folded bool
	field  *field.Model
}

func text(label string, of func(*request) *string, unset func() string) *option {
	return &option{
		label: label, unset: unset,
		get: func(spec request) string { return *of(&spec) },
		set: func(spec *request, value string) error { *of(spec) = value; return nil },
	}
}

// yesOrNo is an option that may also be left to the settings.
func yesOrNo(label string, of func(*request) **bool, unset func() string) *option {
	get := func(spec request) string {
		switch chosen := *of(&spec); {
		case chosen == nil:
			return ""
		case *chosen:
			return "yes"
		default:
			return "no"
		}
	}
	return &option{
		label: label, unset: unset, get: get,
		set:     func(spec *request, value string) error { *of(spec) = new(value == "yes"); return nil },
		choices: func() []string { return []string{"yes", "no"} },
	}
}

func fixed(text string) func() string { return func() string { return text } }

func (f *form) newOptions() []*option {
	f.machine = f.machineOption()
	f.driver = text("Driver", func(s *request) *string { return &s.Driver }, func() string {
		if f.leaves() && !f.catalog.agent(f.agent).OwnDriver {
			return "the host's choice"
		}
		return cmp.Or(f.catalog.agent(f.agent).Driver, "default")
	})
	f.driver.choices = func() []string {
		if f.leaves() {
			return f.catalog.grid.drivers
		}
		return f.catalog.availableDrivers()
	}

	f.model = text("Model", func(s *request) *string { return &s.Model }, func() string {
		if f.isWorkflow() {
			return "each agent's own"
		} else if f.leaves() {
			return "the host's choice"
		}
		if agent := f.catalog.agent(f.agent); f.chosenDriver() == agent.Driver && agent.Model != "" {
			return agent.Model
		}
		return "the driver's default"
	})
	f.model.suggestions = func() []string {
		if !config.DriverNamed(cmp.Or(f.chosenDriver(), config.BuiltinDriver)).UsesCatalogue {
			return nil
		}
		return f.catalog.models
	}

	permissions := text("Permissions", func(s *request) *string { return &s.Permissions }, fixed("as in the settings"))
	permissions.choices = func() []string { return []string{"ask", "edits", "all"} }

	f.folder = text("Folder", func(s *request) *string { return &s.Cwd }, func() string { return f.folders.shorten(f.folders.dir) })

	// A conversation has its own driver and folder.
	f.driver.when = func() bool { return !f.adoption.isChosen() }
	f.folder.when = f.driver.when

	name := text("Name", func(s *request) *string { return &s.Name }, fixed("none"))
	name.once = true

	common := append(f.workflowOptions(), f.machine, f.driver, f.model,
		yesOrNo("Worktree", func(s *request) **bool { return &s.Worktree }, f.usualWorktree),
		&option{label: "Gate", unset: fixed("none, or a command that must pass"), get: getGate, set: setGate},
		yesOrNo("Sandbox", func(s *request) **bool { return &s.Sandbox }, f.usualSandbox))
	options := slices.Concat(common, []*option{
		f.folder, name, permissions,
		text("Base", func(s *request) *string { return &s.Base }, fixed("the checkout as it stands")),
		{label: "Timeout", unset: fixed("none"), get: getTimeout, set: setTimeout},
	})
	for _, limit := range limits.All() {
		options = append(options, &option{
			label: limit.Label(), unset: fixed("as in the settings"),
			get: func(spec request) string { return limit.Get(spec.Budget) },
			set: func(spec *request, value string) error { return limit.Set(&spec.Budget, value) },
		})
	}
	isAgent := func() bool { return !f.isWorkflow() && !f.adoption.isChosen() }
	options = append(options,
		&option{label: "Images", unset: fixed("none"), once: true, get: getImages, set: f.folders.setImages},
		&option{label: "Schema", unset: fixed("none, or a file of JSON Schema"), get: f.folders.getSchema, set: f.folders.setSchema},
		yesOrNo("Watchdog", func(s *request) **bool { return &s.Watchdog }, fixed("as in the settings")),
		&option{label: "Tries", unset: fixed("one"), once: true, get: getTries, set: setTries, when: isAgent})
	options = append(options, backlogOptions(isAgent)...)
	for at, o := range options {
		o.folded = at >= len(common)
		o.field = field.Line(f.kit, "")
		o.field.Kind = o.label
	}
	return options
}

func (f *form) usualWorktree() string {
	switch {
	case f.leaves():
		return "yes, on that machine"
	case f.isWorkflow():
		return "for agents that write side by side"
	case f.adoption.isChosen():
		return "no: the conversation's own folder"
	case f.catalog.worktrees == "shared":
		return "if another writer is at work"
	default:
		return "yes, for a writer in a git repository"
	}
}

func (f *form) usualSandbox() string {
	if f.catalog.sandboxed {
		return "yes, as in the settings"
	}
	return "no"
}

func (f *form) chosenDriver() string {
	return cmp.Or(f.adoption.chosen.Driver, f.driver.field.Value(), f.catalog.agent(f.agent).Driver)
}

func getTimeout(spec request) string {
	if spec.Timeout == 0 {
		return ""
	}
	return spec.Timeout.String()
}

func setTimeout(spec *request, value string) error {
	timeout, ok := document.Duration(value)
	if !ok {
		return fmt.Errorf("the timeout %q is not a length of time; write it as 90s, 30m or 2h", value)
	}
	spec.Timeout = timeout
	return nil
}

func getTries(spec request) string {
	if spec.tries == 0 {
		return ""
	}
	return strconv.Itoa(spec.tries)
}

func setTries(spec *request, value string) (err error) {
	if spec.tries, err = strconv.Atoi(value); err != nil || spec.tries < 1 {
		return fmt.Errorf("the tries %q are not a number; write one such as 3", value)
	}
	return nil
}

// getGate writes several gates as the one command that passes if they all do.
func getGate(spec request) string {
	if len(spec.Gates) > 1 {
		return "(" + strings.Join(spec.Gates, ") && (") + ")"
	}
	return strings.Join(spec.Gates, "")
}

func setGate(spec *request, value string) error {
	spec.Gates = []string{value}
	return nil
}

func getImages(spec request) string { return strings.Join(spec.Images, ", ") }

// nextChoice goes to the next choice, through the empty one.
func (o *option) nextChoice(step int) {
	choices := append([]string{""}, o.choices()...)
	at := max(0, slices.Index(choices, o.field.Value()))
	o.field.Set(choices[(at+step+len(choices))%len(choices)])
}

// offers returns the suggestions that contain the text. It returns none if the text is a suggestion already.
func (o *option) offers() []string {
	typed := strings.ToLower(strings.TrimSpace(o.field.Value()))
	if o.suggestions == nil || slices.Contains(o.suggestions(), o.field.Value()) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.suggestions()), func(name string) bool { return !strings.Contains(strings.ToLower(name), typed) })
}
