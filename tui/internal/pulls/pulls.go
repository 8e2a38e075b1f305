// Package pulls is the dashboard's part in pull requests: the dialog that opens or updates one, and those
// that are followed while the dashboard is open.
package pulls

import (
	"context"
	"errors"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Fleet is what following asks of the runtime.
type Fleet interface {
	FollowPullRequest(ctx context.Context, ref string, tell func(line string)) (runtime.PullRequestReport, error)
}

// Model is the pull requests that the dashboard follows.
type Model struct {
	ctx   context.Context
	kit   ui.Kit
	fleet Fleet
	// show has a run's row say whether it is followed.
	show func(id string, followed bool)
	// stops ends the following, by the run's id.
	stops map[string]context.CancelFunc
}

// New returns the model. All following ends with ctx.
func New(ctx context.Context, kit ui.Kit, fleet Fleet, show func(id string, followed bool)) *Model {
	return &Model{ctx: ctx, kit: kit, fleet: fleet, show: show, stops: map[string]context.CancelFunc{}}
}

type (
	pushedMsg struct{ target ui.Target }
	// stepMsg is a line from a follower, whose next is to be read from lines.
	stepMsg struct {
		target ui.Target
		line   string
		lines  <-chan string
	}
	endedMsg struct {
		target ui.Target
		report runtime.PullRequestReport
		err    error
	}
)

// thenFollow is push, after which the pull request is followed unless that failed.
func thenFollow(push tea.Cmd, target ui.Target) tea.Cmd {
	return func() tea.Msg {
		msg := push()
		if done, ok := msg.(orders.DoneMsg); !ok || done.Notice.Tone == ui.Failure {
			return msg
		}
		return tea.BatchMsg{func() tea.Msg { return msg }, func() tea.Msg { return pushedMsg{target} }}
	}
}

// Update starts a follower, and tells what it does.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case pushedMsg:
		return m.follow(msg.target)
	case stepMsg:
		return tea.Batch(ui.Say(ui.Info, msg.target.Label+": "+msg.line), nextStep(msg.target, msg.lines))
	case endedMsg:
		m.stops[msg.target.ID]()
		delete(m.stops, msg.target.ID)
		m.show(msg.target.ID, false)
		return m.tellOfEnd(msg)
	}
	return nil
}

func (m *Model) follow(target ui.Target) tea.Cmd {
	if m.stops[target.ID] != nil {
		return nil
	}
	ctx, stop := context.WithCancel(m.ctx)
	m.stops[target.ID] = stop
	m.show(target.ID, true)
	fleet, lines := m.fleet, make(chan string, 8)
	return tea.Batch(func() tea.Msg {
		defer close(lines)
		report, err := fleet.FollowPullRequest(ctx, target.ID, func(line string) {
			select {
			case lines <- line:
			case <-ctx.Done():
			}
		})
		return endedMsg{target, report, err}
	}, nextStep(target, lines))
}

func nextStep(target ui.Target, lines <-chan string) tea.Cmd {
	return func() tea.Msg {
		if line, open := <-lines; open {
			return stepMsg{target, line, lines}
		}
		return nil
	}
}

func (m *Model) tellOfEnd(end endedMsg) tea.Cmd {
	switch {
	case errors.Is(end.err, context.Canceled):
		return ui.Say(ui.Info, "No longer following "+end.target.Label)
	case end.err != nil:
		return ui.Say(ui.Failure, "No longer following "+end.target.Label+": "+advice.Reword(m.kit.Keys, end.target.ID, end.err))
	default:
		return ui.Say(ui.Note, end.target.Label+": "+end.report.Summary)
	}
}
