// Package queue is the merge queue on screen: the question before runs land, and the view of the queue with
// the output of its gates.
package queue

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/tail"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// readEvery is how often the queue and the output are read while a gate runs.
const readEvery = 250 * time.Millisecond

// Queue is the runtime's merge queue.
type Queue interface {
	Add(ctx context.Context, refs []string, spec runtime.LandSpec) ([]runtime.LandItem, error)
	List() ([]runtime.LandItem, error)
	Output(ref string) (string, error)
	Cancel(ref string) (runtime.LandItem, error)
	Move(ref, before string) (runtime.LandItem, error)
	Message(ref string) (string, error)
	SetMessage(ref, message string) (runtime.LandItem, error)
}

// Setup is what the dialog is made from.
type Setup struct {
	Kit   ui.Kit
	Queue Queue
	After func(time.Duration, func(time.Time) tea.Msg) tea.Cmd
	// Show selects a run in the fleet, and Queued is told once runs have joined the queue.
	Show   func(id string)
	Queued func()
}

// Model is the dialog. It lasts as long as the dashboard, so that an edited message outlives Esc.
type Model struct {
	Setup
	ctx context.Context //nolint:containedctx // Commands outlive the key that starts them.

	items    []runtime.LandItem
	read     bool
	selected string
	// top is the first run in view, and rows how many were drawn.
	top, rows int
	output    tail.View
	// fault is what the latest read or order has met.
	fault error
	// serial names the latest read, so that a late one and its timer are dropped.
	serial int

	// form, if set, is shown in the place of the queue.
	form *form
	// typed has the messages that were edited and not used, by run.
	typed map[string]string
}

// New returns the dialog.
func New(ctx context.Context, setup Setup) *Model {
	return &Model{Setup: setup, ctx: ctx, typed: map[string]string{}}
}

type readMsg struct {
	serial int
	items  []runtime.LandItem
	// output is that of run.
	run, output string
	err         error
}

type tickMsg struct{ serial int }

// orderedMsg tells what became of a move or a cancel.
type orderedMsg struct{ err error }

// Open shows the queue, with a run selected if it is there.
func (m *Model) Open(id string) tea.Cmd {
	m.form, m.fault, m.selected, m.output = nil, nil, id, tail.View{}
	return m.load()
}

func (m *Model) load() tea.Cmd {
	m.serial++
	queue, msg := m.Queue, readMsg{serial: m.serial, run: m.selected}
	return func() tea.Msg {
		msg.items, msg.err = queue.List()
		if msg.run = choose(msg.items, msg.run); msg.run != "" {
			msg.output, _ = queue.Output(msg.run) // The run may just have been pruned.
		}
		return msg
	}
}

// choose returns the run to select: the one that is, or else the first that has not landed, or else the last.
func choose(items []runtime.LandItem, selected string) string {
	if len(items) == 0 {
		return ""
	} else if slices.ContainsFunc(items, func(item runtime.LandItem) bool { return item.Run == selected }) {
		return selected
	} else if at := slices.IndexFunc(items, func(item runtime.LandItem) bool { return item.State != artifacts.LandingLanded }); at >= 0 {
		return items[at].Run
	}
	return items[len(items)-1].Run
}

// Update takes the results of the dialog's commands. Each change in the queue also changes a run of the fleet.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case runtime.Update:
		if slices.ContainsFunc(msg.Runs, m.concerns) {
			return m.load()
		}
	case tickMsg:
		if msg.serial == m.serial {
			return m.load()
		}
	case readMsg:
		return m.take(msg)
	case orderedMsg:
		m.fault = msg.err
		return m.load()
	case messageMsg:
		msg.form.take(msg, m.typed)
	case submittedMsg:
		return m.submitted(msg)
	}
	return nil
}

func (m *Model) concerns(run artifacts.Run) bool {
	return run.Landing.State != "" || slices.ContainsFunc(m.items, func(item runtime.LandItem) bool { return item.Run == run.ID })
}

func (m *Model) take(msg readMsg) tea.Cmd {
	if msg.serial != m.serial {
		return nil
	} else if msg.err != nil {
		m.fault = msg.err
	}
	m.items, m.read, m.selected = msg.items, true, msg.run
	m.output.Show(msg.run, msg.output)
	if !slices.ContainsFunc(m.items, func(item runtime.LandItem) bool { return item.State.Open() && !item.Blocked }) {
		return nil
	}
	return m.After(readEvery, func(time.Time) tea.Msg { return tickMsg{msg.serial} })
}

// at is the place of the selected run, or -1.
func (m *Model) at() int {
	return slices.IndexFunc(m.items, func(item runtime.LandItem) bool { return item.Run == m.selected })
}

// Dock puts the dialog over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

// Field returns the field that typing goes to, or nil.
func (m *Model) Field() *field.Model {
	if m.form == nil {
		return nil
	}
	return m.form.message
}

// Key acts on the form, or else on the selected run.
func (m *Model) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	if m.form != nil {
		return m.formKey(key)
	}
	m.fault = nil
	action := m.Kit.Keys.Action(keys.Queueing, key)
	if action == keys.None {
		action = m.Kit.Keys.Action(keys.Browsing, key)
	}
	switch {
	case action == keys.Back || action == keys.Quit || action == keys.Queue:
		return nil, true
	case m.at() < 0:
		return nil, false
	case action == keys.Open:
		m.Show(m.selected)
		return nil, true
	default:
		return m.act(action, m.items[m.at()]), false
	}
}

func (m *Model) act(action keys.Action, item runtime.LandItem) tea.Cmd {
	queue := m.Queue
	switch action {
	case keys.Up:
		return m.selectAt(m.at() - 1)
	case keys.Down:
		return m.selectAt(m.at() + 1)
	case keys.Top:
		return m.selectAt(0)
	case keys.Bottom:
		return m.selectAt(len(m.items) - 1)
	case keys.PageUp:
		m.output.Scroll(1)
	case keys.PageDown:
		m.output.Scroll(-1)
	case keys.Sooner:
		if other, ok := m.neighbour(-1); ok {
			return order(func() (runtime.LandItem, error) { return queue.Move(item.Run, other) })
		}
	case keys.Afterwards:
		if other, ok := m.neighbour(1); ok {
			return order(func() (runtime.LandItem, error) { return queue.Move(other, item.Run) })
		}
	case keys.Dequeue:
		return order(func() (runtime.LandItem, error) { return queue.Cancel(item.Run) })
	case keys.Reword, keys.Land:
		if item.State != artifacts.LandingLanded {
			target := ui.Target{ID: item.Run, Label: labelOf(item)}
			rewords := item.State.Open() && (action == keys.Reword || !item.Blocked)
			return m.ask(&form{targets: []ui.Target{target}, branch: item.Branch, rewords: rewords, overQueue: true})
		}
	}
	return nil
}

func order(do func() (runtime.LandItem, error)) tea.Cmd {
	return func() tea.Msg {
		_, err := do()
		return orderedMsg{err}
	}
}

func (m *Model) selectAt(at int) tea.Cmd {
	m.selected = m.items[max(0, min(at, len(m.items)-1))].Run
	return m.load()
}

// neighbour returns the nearest run, one way, that waits in the same queue as the selected one.
func (m *Model) neighbour(step int) (id string, ok bool) {
	item := m.items[m.at()]
	for at := m.at() + step; item.State.Open() && at >= 0 && at < len(m.items); at += step {
		if other := m.items[at]; other.State.Open() && other.Checkout == item.Checkout {
			return other.Run, true
		}
	}
	return "", false
}

// Click selects a run. It also lets the wheel scroll the output.
func (m *Model) Click(line int, _ time.Time) (tea.Cmd, bool) {
	if at := m.top + line - 1; m.form == nil && line >= 1 && line <= m.rows && at < len(m.items) {
		return m.selectAt(at), false
	}
	return nil, false
}

// Hints lists the keys that can act now.
func (m *Model) Hints() []keys.Hint {
	if m.form != nil {
		return m.form.hints()
	}
	var hints []keys.Hint
	offer := func(wanted bool, action keys.Action, label string) {
		if wanted {
			hints = append(hints, keys.Hint{Action: action, Label: label})
		}
	}
	if at := m.at(); at >= 0 {
		state := m.items[at].State
		_, sooner := m.neighbour(-1)
		_, later := m.neighbour(1)
		offer(state == artifacts.LandingFailed || m.items[at].Blocked, keys.Land, "land again")
		offer(sooner, keys.Sooner, "sooner")
		offer(later, keys.Afterwards, "later")
		offer(state.Open(), keys.Reword, "message")
		offer(state != artifacts.LandingLanded, keys.Dequeue, "cancel")
		offer(true, keys.Open, "go to the run")
	}
	return append(hints, keys.Hint{Action: keys.Back, Label: "close"})
}
