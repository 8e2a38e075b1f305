package picker

import (
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

func (m *Model) submit() tea.Cmd {
	m.step = writingTask
	if m.adoption.isChosen() {
		return m.submitAdoption()
	}
	if m.task.Empty() && !m.isWorkflow() {
		m.refusal, m.focus = errors.New("the task is empty; say what the agent should do"), onTask
		return nil
	}
	m.refusal = nil
	if !m.loaded {
		m.step = awaitingCatalog
		return nil
	}
	if !m.catalog.settled() && !m.leaves() && m.driver.field.Empty() && len(m.catalog.availableDrivers()) > 1 && !m.catalog.agent(m.agent).OwnDriver {
		m.step = choosingDriver
		m.drivers.Reset(m.chosenDriver())
		return nil
	}
	if m.agent == "" {
		item, _ := m.agents.Current()
		m.setAgent(item.Value)
	}
	spec, ok := m.read(m.options)
	if !ok {
		return nil
	}
	spec.Task, spec.Cwd = m.task.Value(), m.Folder()
	if m.isWorkflow() {
		m.asWorkflow(&spec)
	} else {
		spec.PreferWorktree = true
	}
	if m.askedDriver != "" && m.askedDriver == spec.Driver {
		defaults := m.catalog.defaults
		defaults.Driver = spec.Driver
		spec.defaults = &defaults
	}
	m.drafts.Remember(m.task.Kind, m.task.Value())
	for _, o := range m.options {
		m.drafts.Remember(o.field.Kind, o.field.Value())
	}
	m.step = launching
	return m.start(spec)
}

// read makes a request of the agent and these options. If one is refused, it gets the focus.
func (m *Model) read(options []*option) (request, bool) {
	spec := request{LaunchSpec: runtime.LaunchSpec{Agent: m.agent}}
	for _, o := range options {
		if o.field.Empty() {
			continue
		}
		if m.refusal = o.set(&spec, strings.TrimSpace(o.field.Value())); m.refusal != nil {
			m.focus = slices.Index(m.options, o)
			return spec, false
		}
	}
	return spec, true
}

// keepOptions makes the agent and the options that are not one run's own the project's defaults.
func (m *Model) keepOptions() tea.Cmd {
	spec, ok := m.read(slices.DeleteFunc(slices.Clone(m.options), func(o *option) bool { return o.once }))
	if !ok {
		return nil
	}
	if spec.Cwd != "" {
		spec.Cwd = m.Folder()
	}
	return keep(m.fleet, m.folders.dir, spec.LaunchSpec)
}

// Notice is what to tell the user of a launch that succeeded.
func (msg LaunchedMsg) Notice(bindings *keys.Map) ui.NoticeMsg {
	did := "Launched " + msg.Run.Label()
	if msg.Task != nil {
		did = "Added " + msg.Task.Name + " to the backlog"
	}
	notice := ui.NoticeMsg{Text: words.Dots(did, advice.InOptions(bindings, words.Dots(msg.Notes...)))}
	if len(msg.Notes) > 0 {
		notice.Tone = ui.Note
	}
	return notice
}
