package pulls

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// choice is one thing that the dialog can do.
type choice struct {
	name, about             string
	draft, follow, unfollow bool
}

// dialog asks before a push, since that shows the work to others and cannot be taken back.
type dialog struct {
	kit ui.Kit
	// unfollow is nil unless the pull request is followed.
	unfollow context.CancelFunc
	order    ui.Order
	dispatch ui.Dispatch
	heading  string
	size     string
	title    *field.Model
	choices  []choice
	cursor   int
}

// Ask returns the dialog for an order that pushes this run's work.
func (m *Model) Ask(order ui.Order, run artifacts.Run, dispatch ui.Dispatch) ui.Dialog {
	const following = "has the agent fix failed checks and comments, and pushes that"
	label := cells.Line(order.Targets[0].Label)
	d := &dialog{kit: m.kit, unfollow: m.stops[run.ID], order: order, dispatch: dispatch, size: proof.Size(run.SeenWork())}
	if pull := run.PullRequest; pull != nil && pull.State == artifacts.PullOpen {
		d.heading, d.title = fmt.Sprintf("Update #%d with the work of %s", pull.Number, label), field.Line(m.kit, "Type to give it another title")
		d.choices = []choice{{name: "Update", about: "pushes what is new"}, {name: "Follow", about: following, follow: true}}
	} else {
		d.heading, d.title = "Push "+label+", and open a pull request", field.Line(m.kit, cells.Line(run.Title()))
		d.choices = []choice{
			{name: "Open", about: "ready for review"},
			{name: "Draft", about: "not yet for review", draft: true},
			{name: "Follow", about: following, follow: true},
		}
	}
	if d.unfollow != nil {
		d.choices[len(d.choices)-1] = choice{name: "Unfollow", about: "leaves the fixes to you, and pushes nothing", unfollow: true}
	}
	return d
}

// Field returns the field that typing goes to.
func (d *dialog) Field() *field.Model { return d.title }

// Dock keeps the diff in view.
func (d *dialog) Dock() ui.Dock { return ui.UnderRun }

// Key types the title, moves or chooses.
func (d *dialog) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch d.kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		return nil, true
	case keys.Submit:
		return d.choose(d.choices[d.cursor]), true
	case keys.Below, keys.NextField:
		d.cursor = (d.cursor + 1) % len(d.choices)
	case keys.Above, keys.PriorField:
		d.cursor = (d.cursor + len(d.choices) - 1) % len(d.choices)
	default:
		d.title.Key(key)
	}
	return nil, false
}

func (d *dialog) choose(chosen choice) tea.Cmd {
	target := d.order.Targets[0]
	if chosen.unfollow {
		d.unfollow()
		return nil
	}
	d.order.Pull.Title, d.order.Pull.Draft = strings.TrimSpace(d.title.Value()), chosen.draft
	push := d.dispatch(d.order)
	if chosen.follow {
		push = thenFollow(push, target)
	}
	return tea.Batch(ui.Say(ui.Info, "Pushing "+target.Label+"…"), push)
}

// Layout draws the title above the choices.
func (d *dialog) Layout(space ui.Space) []string {
	const label, nameWidth = " Title  ", 8
	kit, width := d.kit, space.Width-2
	lines := []string{kit.Muted.Of(label) + d.title.Lines(width-len(label)-1, 1, true)[0], kit.Border.Of(cells.Repeat("─", width))}
	for at, choice := range d.choices {
		line := kit.Accent.And(kit.Bold).Of(cells.Fit(choice.name, nameWidth)) + "  " + choice.about
		lines = append(lines, kit.Choice(cells.Clip(line, width-2), width, at == d.cursor))
	}
	box := kit.Pane(d.heading, true)
	box.Tight, box.Foot = true, kit.Muted.Of(d.size)
	return box.Around(lines, space.Width, min(len(lines)+theme.BoxHeight, space.Height))
}

// Hints lists the dialog's keys.
func (d *dialog) Hints() []keys.Hint {
	return []keys.Hint{
		{Action: keys.Submit, Label: strings.ToLower(d.choices[d.cursor].name)},
		{Action: keys.Below, Label: "next"},
		{Action: keys.Cancel, Label: "cancel"},
	}
}
