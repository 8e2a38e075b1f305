// Package help is the dialog that lists the keys, and runs the one that is picked. The help of
// Bubbles only prints them: it cannot filter, scroll or choose.
package help

import (
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// roomy is the height from which the dialog spends lines on more than its list.
const roomy = 12

// Model is the dialog.
type Model struct {
	kit  ui.Kit
	menu *menu.Model
	run  func(keys.Action) tea.Cmd
}

// New returns the dialog. refusal says why an action cannot act now, and run does it.
func New(kit ui.Kit, refusal func(keys.Action) error, run func(keys.Action) tea.Cmd) *Model {
	var items []menu.Item
	for _, scope := range []keys.Scope{keys.Browsing, keys.Anywhere} {
		for _, binding := range kit.Keys.Bindings(scope) {
			item := menu.Item{
				Value: string(binding.Action), Name: binding.Label(), About: binding.Help().Desc,
				Aliases: append([]string{string(binding.Action)}, binding.Keys()...),
			}
			if strings.Contains(item.Name, " ") {
				item.Short = binding.Keys()[0]
			}
			if err := refusal(binding.Action); err != nil {
				item.Unavailable = err.Error()
			}
			items = append(items, item)
		}
	}
	m := &Model{kit, menu.New(kit, "Type to filter"), run}
	m.menu.SetItems(items)
	return m
}

// Field returns the field that typing goes to.
func (m *Model) Field() *field.Model { return m.menu.Field() }

// Dock puts the help over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

// Key filters, moves or runs.
func (m *Model) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch m.kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		return nil, true
	case keys.Submit:
		return m.pick()
	default:
		if m.menu.Typed() == "" && m.kit.Keys.Action(keys.Browsing, key) == keys.Help {
			return nil, true
		}
		m.menu.Key(key)
		return nil, false
	}
}

// Click runs the action on a line.
func (m *Model) Click(line int, _ time.Time) (tea.Cmd, bool) {
	if m.menu.Click(line - 1) {
		return m.pick()
	}
	return nil, false
}

func (m *Model) pick() (tea.Cmd, bool) {
	if item, ok := m.menu.Current(); ok {
		return m.run(keys.Action(item.Value)), true
	}
	return nil, false
}

// Layout draws the list, with the reason below it if the action under the cursor cannot act.
// If descriptions are cut and there is room, the selected action's is shown whole below the list.
func (m *Model) Layout(space ui.Space) []string {
	height := min(space.Height, m.menu.Len()+2+theme.BoxHeight)
	box := m.kit.Pane("Keys", true)
	item, _ := m.menu.Current()
	box.Tight, box.Foot = true, m.kit.Attention.Of(cells.Line(item.Unavailable))
	width := space.Width - 2
	var whole []string
	if height >= roomy && m.menu.Cuts(width) {
		about := cells.Indent(cells.Wrap(item.About, width-2), " ", " ")
		whole = append([]string{m.kit.Border.Of(cells.Repeat("─", width))}, cells.Block(about, width, 2)...)
	}
	return box.Around(append(m.menu.Lines(width, height-theme.BoxHeight-len(whole)), whole...), space.Width, height)
}

// Hints lists the dialog's keys.
func (m *Model) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "run"}, {Action: keys.Below, Label: "move"}, {Action: keys.Cancel, Label: "close"}}
}
