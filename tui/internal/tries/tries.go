// Package tries is the view that puts the tries of one task side by side.
package tries

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/markdown"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Fleet reads the tries of a task, with their whole answers.
type Fleet interface {
	Tries(ref string) ([]artifacts.Run, error)
}

// ChosenMsg asks for an action on one try: to open it, to keep it, or to show its diff.
type ChosenMsg struct {
	Action keys.Action
	Run    string
	// Against is the try that a diff starts from, if it is one between two.
	Against artifacts.Run
}

type loadedMsg struct {
	view  *Model
	tries []artifacts.Run
	err   error
}

// Model is the dialog.
type Model struct {
	kit   ui.Kit
	fleet Fleet
	// current returns a run as the list has it now.
	current func(id string) (artifacts.Run, bool)

	tries []artifacts.Run
	err   error
	busy  bool
	// selected and marked are ids. first is the leftmost column in view.
	selected, marked string
	first            int
	scroller         ui.Scroller

	markdown *markdown.Renderer
	answers  map[string]drawnAnswer
}

// New returns the dialog on one try, and the command that reads them all.
func New(kit ui.Kit, fleet Fleet, id string, current func(id string) (artifacts.Run, bool)) (*Model, tea.Cmd) {
	m := &Model{kit: kit, fleet: fleet, current: current, selected: id, markdown: markdown.New(kit.Theme), answers: map[string]drawnAnswer{}}
	return m, m.load()
}

func (m *Model) load() tea.Cmd {
	m.busy = true
	fleet, id := m.fleet, m.selected
	return func() tea.Msg {
		tries, err := fleet.Tries(id)
		return loadedMsg{m, tries, err}
	}
}

// Update takes in the tries, and reads them again once one has moved on.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	if loaded, ok := msg.(loadedMsg); ok && loaded.view == m {
		m.tries, m.err, m.busy = loaded.tries, loaded.err, false
		return nil
	}
	hasMovedOn := func(run artifacts.Run) bool {
		now, _ := m.current(run.ID)
		return now.Seq > run.Seq
	}
	if !m.busy && slices.ContainsFunc(m.tries, hasMovedOn) {
		return m.load()
	}
	return nil
}

// Dock puts the view over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

func (m *Model) indexOf(id string) int {
	return slices.IndexFunc(m.tries, func(run artifacts.Run) bool { return run.ID == id })
}

// Key moves between the tries, scrolls their answers, or closes the view to act on one.
func (m *Model) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	action := m.kit.Keys.Action(keys.Browsing, key)
	if arrow := m.kit.Keys.Action(keys.Editing, key); arrow == keys.Left || arrow == keys.Right {
		action = arrow
	}
	switch action {
	case keys.Back, keys.Quit, keys.Compare:
		return nil, true
	case keys.Right, keys.NextTab:
		m.move(+1)
	case keys.Left, keys.PreviousTab:
		m.move(-1)
	case keys.Mark:
		if m.marked == m.selected {
			m.marked = ""
			break
		}
		m.marked = m.selected
		m.move(+1)
	case keys.Open, keys.Diff, keys.Keep:
		chosen := ChosenMsg{Action: action, Run: m.selected, Against: m.rival()}
		return func() tea.Msg { return chosen }, true
	default:
		m.scroller.Act(action)
	}
	return nil, false
}

func (m *Model) move(by int) {
	if n := len(m.tries); n > 0 {
		m.selected = m.tries[(m.indexOf(m.selected)+by+n)%n].ID
	}
}

// rival is the try to compare the selected one with: the marked one, or the other of two. It may be zero.
func (m *Model) rival() artifacts.Run {
	for _, run := range m.tries {
		if run.ID != m.selected && (run.ID == m.marked || len(m.tries) == 2) {
			return run
		}
	}
	return artifacts.Run{}
}

// Click does nothing. It lets the wheel scroll the view.
func (m *Model) Click(int, time.Time) (tea.Cmd, bool) { return nil, false }

// Hints lists the dialog's keys.
func (m *Model) Hints() []keys.Hint {
	hints := []keys.Hint{{Action: keys.NextTab, Label: "next try"}, {Action: keys.Keep, Label: "keep only this"}}
	if m.rival().ID != "" {
		hints = append(hints, keys.Hint{Action: keys.Diff, Label: "diff of the two"})
	} else {
		hints = append(hints, keys.Hint{Action: keys.Diff, Label: "diff"}, keys.Hint{Action: keys.Mark, Label: "mark, to diff with another"})
	}
	return append(hints, keys.Hint{Action: keys.Open, Label: "open"}, keys.Hint{Action: keys.Down, Label: "scroll"}, keys.Hint{Action: keys.Back, Label: "close"})
}
