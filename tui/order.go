package tui

import (
	"cmp"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/pulls"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// order sends a verb to the marked runs, or to the selected one, unless a dialog has to ask first.
func (m *model) order(verb artifacts.Verb) tea.Cmd {
	runs := m.situation().targets(verb, m.roster.Subject())
	order, err := orders.Prepare(verb, runs)
	if err != nil {
		return ui.Say(ui.Info, err.Error())
	}
	send := m.send
	if len(m.situation().markedFor(verb)) > 0 {
		send = func(order ui.Order) tea.Cmd {
			m.roster.Unmark()
			return m.send(order)
		}
	}
	if dialog, cmd := m.orderDialogs.open(order, runs, typing{m}.folder(), send); dialog != nil {
		m.dialog = dialog
		return cmd
	}
	switch order.Verb {
	case orders.Archive:
		m.opened = false
		m.roster.Leave(order.Targets)
	case orders.Review:
		order = m.diff.Take(order)
	}
	return send(order)
}

// orderDialogs knows what each verb asks before it is sent: a text, a choice or a confirmation.
type orderDialogs struct {
	kit    ui.Kit
	fleet  fleet
	drafts ui.Drafts
	pulls  *pulls.Model
}

// open returns the dialog for an order that was prepared from runs, or nil if there is nothing to ask.
// A message names the files of the folder dir.
func (d orderDialogs) open(order ui.Order, runs []artifacts.Run, dir string, send ui.Dispatch) (ui.Dialog, tea.Cmd) {
	confirm := func(consequence string) ui.Dialog {
		return &prompt.Confirm{Kit: d.kit, Order: order, Dispatch: send, Consequence: consequence}
	}
	switch order.Verb {
	case artifacts.Steer:
		return prompt.NewComposer(d.kit, order, orders.Modes(runs), dir, d.drafts, send), nil
	case artifacts.Retarget, artifacts.Fork:
		return prompt.NewComposer(d.kit, order, nil, dir, d.drafts, send), nil
	case artifacts.Stop:
		return confirm("A stopped run cannot be resumed. Its transcript and its work stay, and it can be forked."), nil
	case orders.Discard:
		return confirm(d.lostByDiscard(order, runs)), nil
	case orders.Keep:
		return confirm("The other tries are stopped, and their work is discarded. " + d.kit.Keys.Key(keys.TakeBack) + " on one brings its work back."), nil
	case orders.Rename:
		return d.askName(order, runs[0].Name, send), nil
	case orders.Push:
		return d.pulls.Ask(order, runs[0], send), nil
	case artifacts.Move:
		return prompt.NewMove(d.kit, order, runs[0], d.fleet.Models, send)
	case artifacts.Resume:
		if limit, atLimit := advice.AtLimit(&runs[0]); atLimit && len(runs) == 1 {
			return prompt.NewRaise(d.kit, order, runs[0], limit, send), nil
		}
	}
	return nil, nil
}

func (d orderDialogs) askName(order ui.Order, name string, send ui.Dispatch) ui.Dialog {
	line := field.Line(d.kit, "A name to use in place of the id")
	line.Set(name)
	return &prompt.Query{
		Kit: d.kit, Title: "Rename " + cells.Line(order.Targets[0].Label), Where: ui.UnderList, Line: line,
		Entered: func(text string) tea.Cmd {
			order.Text = strings.TrimSpace(text)
			return send(order)
		},
	}
}

// lostByDiscard says what a discard removes. The order may have skipped some of the runs.
func (d orderDialogs) lostByDiscard(order ui.Order, runs []artifacts.Run) string {
	works := make(map[string]artifacts.Work, len(runs))
	for i := range runs {
		works[runs[i].ID] = runs[i].SeenWork()
	}
	var all artifacts.Work
	for _, target := range order.Targets {
		work := works[target.ID]
		all.Files += work.Files
		all.Added += work.Added
		all.Removed += work.Removed
	}
	undo := d.kit.Keys.Key(keys.TakeBack) + " brings it back."
	if len(order.Targets) > 1 {
		return "Their worktrees are removed, with " + cmp.Or(proof.Size(all), "whatever they hold") + ". Each patch stays with its run, and " + undo
	}
	return "Its worktree is removed, with " + cmp.Or(proof.Size(all), "whatever it holds") + ". The patch stays with the run, and " + undo
}
