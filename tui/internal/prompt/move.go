package prompt

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Move asks which model a run should go on with.
type Move struct {
	kit      ui.Kit
	order    ui.Order
	current  string
	menu     *menu.Model
	dispatch ui.Dispatch
}

type modelsMsg struct {
	dialog *Move
	models []string
}

// NewMove returns the dialog, and the command that lists the models. A CLI has names of its own, which are typed.
func NewMove(kit ui.Kit, order ui.Order, run artifacts.Run, models func(dir string) ([]string, error), dispatch ui.Dispatch) (*Move, tea.Cmd) {
	m := &Move{kit: kit, order: order, current: run.Model, dispatch: dispatch}
	if !config.DriverNamed(run.Driver).UsesCatalogue {
		m.menu = menu.New(kit, "The model, as "+cells.Line(run.Driver)+" names it")
		return m, nil
	}
	m.menu = menu.New(kit, "Type to find a model, or provider/id:thinking")
	m.menu.Loose = true
	return m, func() tea.Msg {
		names, _ := models(run.Cwd) // Settings that do not load refuse the move too, and say why.
		return modelsMsg{m, names}
	}
}

// Update takes in the models.
func (m *Move) Update(msg tea.Msg) tea.Cmd {
	if listed, ok := msg.(modelsMsg); ok && listed.dialog == m {
		var items []menu.Item
		for _, name := range listed.models {
			if name != m.current {
				items = append(items, menu.Item{Value: name, Name: name})
			}
		}
		m.menu.SetItems(items)
	}
	return nil
}

// Field returns the field that typing goes to.
func (m *Move) Field() *field.Model { return m.menu.Field() }

// Dock keeps the transcript in view.
func (m *Move) Dock() ui.Dock { return ui.UnderRun }

// Key filters, moves or sends. A name that is not listed is sent as it was typed.
func (m *Move) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch m.kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		return nil, true
	case keys.Submit:
		if m.order.Text = m.menu.Typed(); m.order.Text == "" && m.menu.Len() == 0 {
			return ui.Say(ui.Info, "Type a model's name first"), false
		} else if item, ok := m.menu.Current(); ok {
			m.order.Text = item.Value
		}
		return m.dispatch(m.order), true
	default:
		m.menu.Key(key)
		return nil, false
	}
}

// Layout draws the filter, above the models if there are any.
func (m *Move) Layout(space ui.Space) []string {
	height := 1
	if n := m.menu.Len(); n > 0 {
		height = min(n+2, 10, space.Height-theme.BoxHeight)
	}
	box := m.kit.Pane("Move "+names(m.order.Targets)+" to another model", true)
	box.Tight = true
	if m.current != "" {
		box.Foot = m.kit.Muted.Of("now on " + cells.Line(m.current))
	}
	return box.Around(m.menu.Lines(space.Width-2, height), space.Width, height+theme.BoxHeight)
}

// Hints lists the dialog's keys.
func (m *Move) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "move it"}, {Action: keys.Below, Label: "next"}, {Action: keys.Cancel, Label: "cancel"}}
}
