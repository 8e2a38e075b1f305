// Package picker is the dialog that launches a run. What is typed in it stays until a launch succeeds.
package picker

import (
	"cmp"
	"context"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/ui"
)

type step int

const (
	choosingAgent step = iota
	writingTask
	choosingDriver
	choosingConversation
	// awaitingCatalog holds a launch that was typed faster than the catalog loaded.
	awaitingCatalog
	launching
)

// usualAgent is offered first where the project has no default.
const usualAgent = "worker"

// Model is the dialog. It leads through the lists to the form, and launches what that asks for.
type Model struct {
	*form
	fleet  Fleet
	drafts ui.Drafts
	start  func(r request) tea.Cmd

	step            step
	agents, drivers *menu.Model
	// loaded says that the catalog has been read.
	loaded bool
	// again is the run being repeated, while its launch is read.
	again string
	// askedDriver answers the question which driver to use. It becomes the default once a launch succeeds on it.
	askedDriver string
}

// New returns the picker for launches from the folder dir.
func New(ctx context.Context, kit ui.Kit, fleet Fleet, drafts ui.Drafts, dir, home string) *Model {
	m := &Model{
		form: newForm(kit, drafts, folders{dir, home}), fleet: fleet, drafts: drafts,
		start:   func(r request) tea.Cmd { return launch(ctx, fleet, dir, r) },
		agents:  menu.New(kit, "Type to find an agent, a workflow or a team"),
		drivers: menu.New(kit, "Type to find a driver"),
	}
	m.agents.Loose, m.drivers.Loose = true, true
	return m
}

// Busy reports whether a launch is under way.
func (m *Model) Busy() bool { return m.step >= awaitingCatalog }

// Open starts at the list of agents, and reads it again.
func (m *Model) Open() tea.Cmd {
	if m.Busy() {
		return nil
	}
	m.step, m.focus = choosingAgent, onTask
	m.agents.Reset(cmp.Or(m.agent, usualAgent))
	m.again = ""
	return tea.Batch(loadCatalog(m.fleet, m.folders.dir, repeated{}), loadConversations(m.fleet, m.folders.dir))
}

// Update takes in the catalog, and the result of a launch.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case catalogMsg:
		if msg.of.id != m.again {
			return nil
		}
		m.accept(msg.catalog)
		if msg.again != nil {
			recall{m}.launch(msg.again)
		} else if msg.of.isRemote {
			m.step, m.refusal = writingTask, errLaunchedElsewhere
		}
		m.setAgent(m.agent)
		if m.step == awaitingCatalog {
			return m.submit()
		}
	case conversationsMsg:
		m.adoption.conversationsMsg = msg
		if m.loaded {
			m.listAgents()
		}
	case LaunchedMsg:
		m.step, m.refusal = writingTask, msg.Err
		if msg.Err == nil {
			m.task.Set("")
			m.askedDriver = ""
			if msg.defaults != nil {
				m.catalog.defaults = *msg.defaults
			}
			// What was chosen for this run is not the next one's default.
			m.fill(m.catalog.defaults)
		}
	case keptMsg:
		if msg.err != nil {
			return ui.Say(ui.Failure, msg.err.Error())
		}
		m.catalog.defaults = msg.defaults
		return ui.Say(ui.Info, "These are now the project's defaults")
	}
	return nil
}

func (m *Model) listAgents() {
	c := m.catalog
	var agents []menu.Item
	for _, agent := range c.agents {
		item := menu.Item{Value: agent.Name, Name: agent.Name, About: agent.Description, Aliases: agent.Aliases, Note: agent.Driver}
		if !agent.Available {
			item.Unavailable = cmp.Or(agent.Problem, "This agent cannot run here")
		}
		agents = append(agents, item)
	}
	for _, flow := range c.workflows {
		agents = append(agents, menu.Item{Value: flow.Kind + ":" + flow.Name, Name: flow.Name, About: flow.Description, Note: flow.Kind})
	}
	m.agents.SetItems(append(agents, m.adoption.entries()...))
}

func (m *Model) accept(c catalog) {
	m.catalog, m.loaded = c, true
	c.grid.offerIn(m.machine)
	m.listAgents()
	var drivers []menu.Item
	for _, driver := range c.drivers {
		item := menu.Item{Value: driver.Name, Name: driver.Name, About: "Ready"}
		if !driver.Available {
			item.About, item.Unavailable = driver.Hint, cmp.Or(driver.Hint, "This driver is not installed")
		}
		drivers = append(drivers, item)
	}
	m.drivers.SetItems(drivers)
	if m.recalled {
		return
	}
	m.recalled = true
	m.fillEmpty(request{LaunchSpec: c.defaults})
	chosen := m.agent
	m.agent = c.defaults.Agent
	if chosen != "" {
		m.choose(chosen)
	} else if m.agents.Typed() == "" {
		m.agents.Point(cmp.Or(m.agent, usualAgent))
		if item, listed := m.agents.Current(); listed && m.agent == "" && m.step != choosingAgent {
			// Enter came before the list was there.
			m.agent = item.Value
		}
	}
}

// choose drops a driver and a model that were kept for another agent, where either names its own driver.
func (m *Model) choose(agent string) {
	if m.loaded && m.catalog.agent(agent).Name == "" {
		// The name was typed before the list was there.
		if item, ok := m.agents.Current(); ok && m.agents.Typed() == agent {
			agent = item.Value
		}
	}
	if agent != m.agent && (m.catalog.agent(agent).OwnDriver || m.catalog.agent(m.agent).OwnDriver) {
		m.driver.field.Set("")
		m.model.field.Set("")
	}
	m.setAgent(agent)
}

// openMenu returns the list that the step shows, or nil for the form.
func (m *Model) openMenu() *menu.Model {
	switch m.step {
	case choosingAgent:
		return m.agents
	case choosingDriver:
		return m.drivers
	case choosingConversation:
		return m.adoption.menu
	default:
		return nil
	}
}

// Field returns the field that typing goes to, or nil.
func (m *Model) Field() *field.Model {
	switch {
	case m.Busy():
		return nil
	case m.openMenu() != nil:
		return m.openMenu().Field()
	case m.focus == onTask:
		return m.task
	case m.options[m.focus].choices != nil:
		return nil
	default:
		return m.options[m.focus].field
	}
}

// Recipient describes the agent that will get the task, while that has the focus. A workflow is none, nor is an agent on another machine.
func (m *Model) Recipient() (runtime.LaunchSpec, bool) {
	spec := runtime.LaunchSpec{Agent: m.agent, Driver: strings.TrimSpace(m.driver.field.Value()), Cwd: m.Folder()}
	return spec, m.Field() == m.task && !m.isWorkflow() && !m.leaves()
}

// Dock puts the picker over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

// Key acts on the step that is shown.
func (m *Model) Key(key tea.KeyMsg, now time.Time) (tea.Cmd, bool) {
	action := m.kit.Keys.Action(keys.Dialog, key)
	switch {
	case action == keys.Cancel && m.step == choosingDriver:
		m.step = writingTask
	case action == keys.Cancel && m.step == choosingConversation:
		m.step = choosingAgent
	case action == keys.Cancel:
		return nil, true
	case m.Busy():
	case action == keys.Submit:
		return m.enter(now), false
	case m.openMenu() != nil:
		m.openMenu().Key(key)
	case action == keys.KeepOptions:
		return m.keepOptions(), false
	default:
		m.edit(action, key)
	}
	return nil, false
}

// Click picks from a list, or moves to a line of the form.
func (m *Model) Click(line int, now time.Time) (tea.Cmd, bool) {
	line--
	switch {
	case m.openMenu() != nil && m.openMenu().Click(line):
		return m.enter(now), false
	case m.step == writingTask && line >= 0 && line < len(m.drawn):
		m.focus = m.drawn[line]
	}
	return nil, false
}

func (m *Model) enter(now time.Time) tea.Cmd {
	switch m.step {
	case choosingConversation:
		m.adopt()
		return nil
	case choosingAgent:
		m.adoption.chosen = runtime.Conversation{}
		switch item, ok := m.agents.Current(); {
		case item.Value == adoptEntry:
			m.adoption.open(now)
			m.step = choosingConversation
			return nil
		case ok:
			m.choose(item.Value)
		case m.loaded:
			return nil
		default:
			m.agent = m.agents.Typed()
		}
		m.step, m.focus = writingTask, onTask
		return nil
	case choosingDriver:
		item, ok := m.drivers.Current()
		if !ok || item.Unavailable != "" {
			return nil
		}
		m.driver.field.Set(item.Value)
		m.askedDriver = item.Value
	}
	return m.submit()
}

func (m *Model) edit(action keys.Action, key tea.KeyMsg) {
	switch action {
	case keys.NextField:
		if m.focus != onTask {
			if o := m.options[m.focus]; !o.field.Empty() && len(o.offers()) > 0 {
				o.field.Set(o.offers()[0])
				return
			}
		}
		if m.focus++; m.focus == len(m.options) {
			m.focus = onTask
		}
	case keys.PriorField:
		if m.focus == onTask {
			m.step = choosingAgent
			m.agents.Reset(m.agent)
		}
		m.focus = max(m.focus-1, onTask)
	case keys.Above:
		m.climb(-1)
	case keys.Below:
		m.climb(1)
	default:
		m.write(key)
	}
}
