package queue

import (
	"cmp"
	"errors"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// form asks before runs land. With one run it shows the message, to be edited.
type form struct {
	targets []ui.Target
	skipped []ui.Item
	// branch is empty if the runs have different ones.
	branch string
	// rewords is set if only the message of a queued run changes, and overQueue if closing the form leads back to the queue.
	rewords, overQueue bool

	// message is nil until the one that is offered has been read, and for several runs.
	message *field.Model
	offered string
	busy    bool
	fault   error
}

type messageMsg struct {
	form  *form
	field *field.Model
	text  string
	err   error
}

type submittedMsg struct {
	form *form
	err  error
}

// Ask opens the form for an order to land, whose runs go to a branch.
func (m *Model) Ask(order ui.Order, branch string) tea.Cmd {
	return m.ask(&form{targets: order.Targets, skipped: order.Skipped, branch: branch})
}

func (m *Model) ask(f *form) tea.Cmd {
	m.form = f
	if len(f.targets) > 1 {
		return nil
	}
	queue, id := m.Queue, f.targets[0].ID
	msg := messageMsg{form: f, field: field.Area(m.Kit, "The commit's message")}
	return func() tea.Msg {
		msg.text, msg.err = queue.Message(id)
		return msg
	}
}

func (f *form) take(msg messageMsg, typed map[string]string) {
	f.message, f.offered, f.fault = msg.field, msg.text, msg.err
	f.message.Set(cmp.Or(typed[f.targets[0].ID], msg.text))
	f.message.ToEndOfFirstLine()
}

// edited returns the message if the user has changed it, and else "".
func (f *form) edited() string {
	if f.message == nil || strings.TrimSpace(f.message.Value()) == strings.TrimSpace(f.offered) {
		return ""
	}
	return strings.TrimSpace(f.message.Value())
}

func (m *Model) formKey(key tea.KeyMsg) (tea.Cmd, bool) {
	f := m.form
	switch action := m.Kit.Keys.Action(keys.Dialog, key); {
	case f.busy:
	case action == keys.Cancel:
		if f.message != nil {
			m.typed[f.targets[0].ID] = f.edited()
		}
		if !f.overQueue {
			return nil, true
		}
		return m.Open(m.selected), false
	case action == keys.Submit && f.message != nil && f.message.Empty():
		f.fault = errors.New("a commit needs a message")
	case action == keys.Submit:
		return m.submit(f), false
	case f.message == nil:
	case action == keys.Above:
		f.message.MoveByLine(-1)
	case action == keys.Below:
		f.message.MoveByLine(1)
	default:
		f.message.Key(key)
	}
	return nil, false
}

func (m *Model) submit(f *form) tea.Cmd {
	f.busy, f.fault = true, nil
	ctx, queue, rewords := m.ctx, m.Queue, f.rewords
	spec := runtime.LandSpec{Onto: f.branch, Message: f.edited()}
	var ids []string
	for _, target := range f.targets {
		ids = append(ids, target.ID)
	}
	return func() tea.Msg {
		var err error
		if !rewords {
			_, err = queue.Add(ctx, ids, spec)
		} else if spec.Message != "" {
			_, err = queue.SetMessage(ids[0], spec.Message)
		}
		return submittedMsg{f, err}
	}
}

func (m *Model) submitted(msg submittedMsg) tea.Cmd {
	f := msg.form
	f.busy, f.fault = false, msg.err
	if msg.err != nil {
		return nil
	}
	delete(m.typed, f.targets[0].ID)
	if !f.overQueue {
		m.Queued()
	}
	return m.Open(f.targets[0].ID)
}

func (f *form) hints() []keys.Hint {
	hints := []keys.Hint{{Action: keys.Submit, Label: "land"}}
	if f.rewords {
		hints[0].Label = "keep"
	}
	if f.message != nil {
		hints = append(hints, keys.Hint{Action: keys.Newline, Label: "new line"})
	}
	return append(hints, keys.Hint{Action: keys.Cancel, Label: "cancel"})
}

func (f *form) layout(kit ui.Kit, space ui.Space) []string {
	width, room := space.Width-theme.BoxWidth, space.Height-theme.BoxHeight
	who := cells.Line(f.targets[0].Label)
	if len(f.targets) > 1 {
		who = words.Count(len(f.targets), "run")
	}
	box := kit.Pane(words.Join(" on ", "Land "+who, cells.Line(f.branch)), true)
	var below []string
	if f.fault != nil {
		below = kit.Failed.Each(cells.Wrap(cells.Line(f.fault.Error()), width))
	} else if len(f.skipped) > 0 {
		below = kit.Attention.Each(cells.Wrap(cells.Line("Left out: "+words.Count(len(f.skipped), "run")+", as "+f.skipped[0].Text), width))
	}
	below = below[:min(len(below), room/2)]
	var lines []string
	switch {
	case len(f.targets) > 1:
		var labels []string
		for _, target := range f.targets {
			labels = append(labels, cells.Clip(cells.Line(target.Label), 24))
		}
		lines = kit.Bold.Each(cells.Wrap(words.Some(labels, 12), width))
		lines = append(lines, cells.Wrap("Oldest first, each is tested on its branch and committed there.", width)...)
	case f.message == nil:
		lines = []string{kit.Muted.Of("Reading its answer…")}
	default:
		lines = f.message.Lines(width, max(1, min(room-len(below), 16)), !f.busy)
		box.Foot = kit.Muted.Of("commits that the agent made keep their own messages")
		if f.edited() != "" {
			box.Foot = kit.Muted.Of("as one commit")
		}
	}
	lines = append(lines, below...)
	return box.Around(lines, space.Width, min(len(lines), room)+theme.BoxHeight)
}
