package picker

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// onTask is the focus of the task, which comes before the options.
const onTask = -1

// form is the agent, the task and the options of a launch, as they stand. It knows nothing of the picker's steps.
type form struct {
	kit      ui.Kit
	folders  folders
	catalog  catalog
	adoption adoption

	agent string
	// script is that of the workflow being repeated, if it has no name to be chosen by.
	script string
	task   *field.Model
	// all holds every option, and options those that the form shows for this agent.
	all, options                   []*option
	driver, model, folder, machine *option
	focus                          int
	// recalled says that the options have been filled in from the project's defaults.
	recalled bool
	// refusal is why the last try did not launch.
	refusal error

	// drawn holds the focus that each line of the form leads to. cut says that options lie below the last.
	drawn []int
	cut   bool
}

func newForm(kit ui.Kit, drafts ui.Drafts, folders folders) *form {
	f := &form{kit: kit, folders: folders, task: field.Draft(kit, "What should it do?", drafts, "task\n"+folders.dir)}
	f.adoption.menu = menu.New(kit, "Type to find a conversation")
	f.task.Kind, f.task.ArrowsRecall = "task", true
	f.all = f.newOptions()
	f.setAgent("")
	return f
}

func (f *form) fill(spec runtime.LaunchSpec) {
	f.adoption.chosen = runtime.Conversation{}
	f.setAgent(spec.Agent)
	f.recalled = true
	for _, o := range f.all {
		o.field.Set(o.get(request{LaunchSpec: spec}))
	}
}

func (f *form) fillEmpty(r request) {
	for _, o := range f.all {
		if o.field.Empty() {
			o.field.Set(o.get(r))
		}
	}
}

// setAgent also chooses the options of the form, and keeps the focus on the same option.
func (f *form) setAgent(agent string) {
	f.agent = agent
	options := slices.DeleteFunc(slices.Clone(f.all), func(o *option) bool { return o.when != nil && !o.when() })
	if f.focus >= 0 && f.focus < len(f.options) {
		f.focus = slices.Index(options, f.options[f.focus])
	}
	f.options, f.task.Placeholder = options, "What should it do?"
	if f.isWorkflow() {
		f.task.Placeholder = "What is the goal?"
	}
	if f.adoption.isChosen() {
		f.task.Placeholder = "What should it do next? With no text, the run is parked"
	}
}

// Folder is where the run would work.
func (f *form) Folder() string { return f.folders.resolve(strings.TrimSpace(f.folder.field.Value())) }

func (f *form) climb(step int) {
	if f.focus != onTask || !f.task.MoveByLine(step) {
		f.focus = max(onTask, min(f.focus+step, len(f.options)-1))
	}
}

func (f *form) write(key tea.KeyMsg) {
	if f.focus == onTask {
		f.task.Key(key)
		return
	}
	o, driver := f.options[f.focus], f.chosenDriver()
	switch action := f.kit.Keys.Action(keys.Editing, key); {
	case o.choices == nil:
		o.field.Key(key)
	case action == keys.Left:
		o.nextChoice(-1)
	case action == keys.Right, key.Type == tea.KeySpace:
		o.nextChoice(1)
	}
	if f.chosenDriver() != driver {
		// Each driver has its own names for models.
		f.model.field.Replace("")
	}
}

// read makes a request of the agent and these options. If one is refused, it gets the focus.
func (f *form) read(options []*option) (request, bool) {
	spec := request{LaunchSpec: runtime.LaunchSpec{Agent: f.agent}}
	for _, o := range options {
		if o.field.Empty() {
			continue
		}
		if f.refusal = o.set(&spec, strings.TrimSpace(o.field.Value())); f.refusal != nil {
			f.focus = slices.Index(f.options, o)
			return spec, false
		}
	}
	return spec, true
}
