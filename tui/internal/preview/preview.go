// Package preview is the dialog that starts the project's server in a run's worktree, and shows its URL and its output.
package preview

import (
	"context"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/tail"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// readEvery is how often the output is read, and tallest the most lines that the dialog takes.
	readEvery = 250 * time.Millisecond
	tallest   = 24
)

// Fleet is the runtime's previews.
type Fleet interface {
	Preview(ctx context.Context, ref string) (url string, err error)
	StopPreview(ctx context.Context, ref string) (bool, error)
	PreviewOutput(ref string) (string, error)
}

// Setup is what the dialog is made from.
type Setup struct {
	Kit   ui.Kit
	Fleet Fleet
	After func(time.Duration, func(time.Time) tea.Msg) tea.Cmd
	Copy  func(text string) tea.Cmd
	// Current returns a run as the list has it now.
	Current func(id string) (artifacts.Run, bool)
}

// Model is the dialog. The server goes on when it closes.
type Model struct {
	Setup
	ctx       context.Context //nolint:containedctx // Commands outlive the key that starts them.
	id, label string
	serial    int

	starting bool
	fault    error
	output   tail.View
}

// Each message has the serial of the opening that caused it, so that a late one is dropped.
type (
	startedMsg struct {
		serial int
		err    error
	}
	readMsg struct {
		serial int
		output string
	}
	tickMsg struct{ serial int }
)

// New returns the dialog.
func New(ctx context.Context, setup Setup) *Model { return &Model{Setup: setup, ctx: ctx} }

// Open shows a run's server, and starts that unless it is running.
func (m *Model) Open(run artifacts.Run) tea.Cmd {
	*m = Model{Setup: m.Setup, ctx: m.ctx, serial: m.serial + 1, id: run.ID, label: words.Label(&run)}
	return tea.Batch(m.start(), m.read())
}

func (m *Model) url() string {
	run, _ := m.Current(m.id)
	return run.Preview
}

func (m *Model) start() tea.Cmd {
	if m.starting || m.url() != "" {
		return nil
	}
	m.starting, m.fault = true, nil
	id, serial, ctx, fleet := m.id, m.serial, m.ctx, m.Fleet
	return func() tea.Msg {
		_, err := fleet.Preview(ctx, id)
		return startedMsg{serial, err}
	}
}

func (m *Model) read() tea.Cmd {
	id, serial, fleet := m.id, m.serial, m.Fleet
	return func() tea.Msg {
		output, _ := fleet.PreviewOutput(id) // There is none before the first start.
		return readMsg{serial, output}
	}
}

func (m *Model) stop() tea.Cmd {
	id, label, ctx, fleet := m.id, m.label, m.ctx, m.Fleet
	return func() tea.Msg {
		if _, err := fleet.StopPreview(ctx, id); err != nil {
			return ui.NoticeMsg{Tone: ui.Failure, Text: err.Error()}
		}
		return ui.NoticeMsg{Text: "The preview of " + label + " has ended"}
	}
}

// Update takes the results of the dialog's commands.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case startedMsg:
		if msg.serial == m.serial {
			m.starting, m.fault = false, msg.err
		}
	case tickMsg:
		if msg.serial == m.serial {
			return m.read()
		}
	case readMsg:
		if msg.serial == m.serial {
			m.output.Show(m.id, msg.output)
			return m.After(readEvery, func(time.Time) tea.Msg { return tickMsg{msg.serial} })
		}
	}
	return nil
}

// Key stops the server, starts it again, copies its URL or scrolls its output.
func (m *Model) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch m.Kit.Keys.Action(keys.Browsing, key) {
	case keys.Back, keys.Quit:
		return nil, true
	case keys.Stop:
		return m.stop(), true
	case keys.Preview:
		return m.start(), false
	case keys.Copy:
		return m.Copy(m.url()), false
	case keys.PageUp, keys.Up:
		m.output.Scroll(1)
	case keys.PageDown, keys.Down:
		m.output.Scroll(-1)
	}
	return nil, false
}

// Dock puts the dialog over the screen.
func (m *Model) Dock() ui.Dock { return ui.Centered }

// Hints lists the keys that can act now.
func (m *Model) Hints() []keys.Hint {
	stop := keys.Hint{Action: keys.Stop, Label: "stop it"}
	switch {
	case m.url() != "":
		return []keys.Hint{{Action: keys.Copy, Label: "copy the URL"}, stop, {Action: keys.Back, Label: "leave it running"}}
	case m.starting:
		return []keys.Hint{stop, {Action: keys.Back, Label: "close"}}
	default:
		return []keys.Hint{{Action: keys.Preview, Label: "start it again"}, {Action: keys.Back, Label: "close"}}
	}
}

// Layout draws how the server stands, above the end of its output.
func (m *Model) Layout(space ui.Space) []string {
	width, room := space.Width-theme.BoxWidth, min(space.Height-theme.BoxHeight, tallest)
	lines := m.standing(width)
	lines = append(lines[:min(len(lines), max(1, room/3))], m.Kit.Border.Of(cells.Repeat("─", width)))
	lines = append(lines, m.output.Layout(m.Kit, width, max(0, room-len(lines)))...)
	box := m.Kit.Pane("Preview of "+cells.Line(m.label), true)
	if m.output.IsScrolled() {
		box.Foot = m.Kit.Muted.Of("↓ more")
	}
	return box.Around(lines, space.Width, room+theme.BoxHeight)
}

func (m *Model) standing(width int) []string {
	switch kit := m.Kit; {
	case m.url() != "":
		return []string{kit.Accent.Of(cells.Line(m.url()))}
	case m.starting:
		return []string{kit.Muted.Of("Waiting for the server to listen…")}
	case m.fault != nil:
		cause, _, _ := strings.Cut(m.fault.Error(), "\n") // The rest is the output, which is below.
		return kit.Failed.Each(cells.Wrap(cells.Line(cause), width))
	default:
		return []string{kit.Muted.Of("The server is not running.")}
	}
}
