package picker

import (
	"errors"
	"slices"

	tea "github.com/charmbracelet/bubbletea"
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
