package prompt

import (
	"cmp"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Raise asks for the higher limits with which a run that parked at its budget goes on.
type Raise struct {
	kit      ui.Kit
	order    ui.Order
	why      string
	fields   []*field.Model
	focus    int
	refusal  error
	dispatch ui.Dispatch
}

// NewRaise returns the dialog, on the limit that the run has reached.
func NewRaise(kit ui.Kit, order ui.Order, run artifacts.Run, reached limits.Limit, dispatch ui.Dispatch) *Raise {
	// The dialog takes the place of the advice, so it shows only the cause.
	r := &Raise{kit: kit, order: order, why: cmp.Or(run.Error.Cause, run.Error.Message), dispatch: dispatch}
	for at, limit := range limits.All() {
		r.fields = append(r.fields, field.Line(kit, cmp.Or(limit.Get(run.Budget), "as in the settings")))
		r.fields[at].Kind = limit.Label()
		if limit == reached {
			r.focus = at
		}
	}
	return r
}

// Field returns the field that typing goes to.
func (r *Raise) Field() *field.Model { return r.fields[r.focus] }

// Dock keeps the transcript in view.
func (r *Raise) Dock() ui.Dock { return ui.UnderRun }

// Key types, moves or resumes. A limit that is left empty stays as it is.
func (r *Raise) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	r.refusal = nil
	switch n := len(r.fields); r.kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		return nil, true
	case keys.Submit:
		order := r.order
		for at, limit := range limits.All() {
			if r.fields[at].Empty() {
				continue
			}
			if r.refusal = limit.Set(&order.Budget, strings.TrimSpace(r.fields[at].Value())); r.refusal != nil {
				r.focus = at
				return nil, false
			}
		}
		return r.dispatch(order), true
	case keys.NextField, keys.Below:
		r.focus = (r.focus + 1) % n
	case keys.PriorField, keys.Above:
		r.focus = (r.focus + n - 1) % n
	default:
		r.fields[r.focus].Key(key)
	}
	return nil, false
}

// Layout draws why the run parked, above the limits.
func (r *Raise) Layout(space ui.Space) []string {
	const labelWidth = 16
	kit, width, room := r.kit, space.Width-2, space.Height-theme.BoxHeight
	text, style := r.why, kit.Parked
	if r.refusal != nil {
		text, style = r.refusal.Error(), kit.Failed
	}
	lines := cells.Indent(style.Each(cells.Wrap(cells.Line(text), width-2)), " ", " ")
	lines = lines[:min(len(lines), max(1, room-len(r.fields)))]
	shown := max(1, min(len(r.fields), room-len(lines)))
	first := cells.Window(0, r.focus, shown, len(r.fields))
	for at := first; at < first+shown; at++ {
		label := kit.Muted
		if at == r.focus {
			label = kit.Accent
		}
		line := label.Of(cells.Fit(limits.All()[at].Label(), labelWidth)) + r.fields[at].Lines(width-labelWidth-2, 1, at == r.focus)[0]
		lines = append(lines, kit.Choice(line, width, at == r.focus))
	}
	box := kit.Pane("Resume "+names(r.order.Targets)+" with a higher limit", true)
	box.Tight = true
	return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
}

// Hints lists the dialog's keys.
func (r *Raise) Hints() []keys.Hint {
	return []keys.Hint{{Action: keys.Submit, Label: "resume"}, {Action: keys.NextField, Label: "next"}, {Action: keys.Cancel, Label: "cancel"}}
}
