package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// land asks before the marked runs, or the selected one, land. With none that is yet to be queued, it shows the queue.
func (m *model) land(action keys.Action, subject *ui.Subject) tea.Cmd {
	m.dialog = m.queue
	runs := m.situation().targets(orders.Land, subject)
	order, err := orders.Prepare(orders.Land, runs)
	if action == keys.Queue || err != nil {
		var selected string
		if subject != nil {
			selected = subject.Run.ID
		}
		return m.queue.Open(selected)
	}
	branchOf := func(run artifacts.Run) string { return run.SeenWork().Place.LaunchedOn }
	branch := branchOf(runs[0])
	if slices.ContainsFunc(runs, func(run artifacts.Run) bool { return branchOf(run) != branch }) {
		branch = ""
	}
	return m.queue.Ask(order, branch)
}

// landRefusal lets the key through for a run that is in the queue or has been, since it then shows that.
func (s situation) landRefusal(subject *ui.Subject) error {
	inQueue := func(run artifacts.Run) bool {
		return run.Landing.State.Open() || run.SeenWork().Landed == artifacts.LandedByQueue
	}
	if slices.ContainsFunc(s.targets(orders.Land, subject), inQueue) {
		return nil
	}
	return s.orderRefusal(orders.Land, subject)
}
