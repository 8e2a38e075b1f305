package tui

import (
	"context"
	"errors"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/assist"
	"github.com/agent-muster/muster/tui/internal/bars"
	"github.com/agent-muster/muster/tui/internal/cards"
	"github.com/agent-muster/muster/tui/internal/costs"
	"github.com/agent-muster/muster/tui/internal/details"
	"github.com/agent-muster/muster/tui/internal/diff"
	"github.com/agent-muster/muster/tui/internal/drafts"
	"github.com/agent-muster/muster/tui/internal/finder"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/pane"
	"github.com/agent-muster/muster/tui/internal/picker"
	"github.com/agent-muster/muster/tui/internal/plans"
	"github.com/agent-muster/muster/tui/internal/presence"
	"github.com/agent-muster/muster/tui/internal/preview"
	"github.com/agent-muster/muster/tui/internal/pulls"
	"github.com/agent-muster/muster/tui/internal/queue"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/rounds"
	"github.com/agent-muster/muster/tui/internal/timeline"
	"github.com/agent-muster/muster/tui/internal/transcript"
	"github.com/agent-muster/muster/tui/internal/tries"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// setup is what the model is made from.
type setup struct {
	Options
	kit        ui.Kit
	fleet      fleet
	mergeQueue queue.Queue
	backlog    plans.Backlog
	missions   plans.Missions
	// listenPlans waits for a change to the tasks or the missions.
	listenPlans tea.Cmd
	// listen waits for the fleet's next update, and listenSchedules for a change to the schedules.
	listen, listenSchedules tea.Cmd
	terminal                *outside.Terminal
	settings                *config.Settings
	drafts                  ui.Drafts
	home                    string
	clock                   func() time.Time
	after                   func(time.Duration, func(time.Time) tea.Msg) tea.Cmd
}

// model is the root. It knows the size, the focus and the open dialog, and routes all else.
type model struct {
	setup
	width, height int
	now           time.Time
	// opened says that the run's pane has the focus, rather than the fleet's.
	opened bool
	// wide gives an opened run the whole width.
	wide   bool
	dialog ui.Dialog

	roster     *roster.Model
	pane       *pane.Model
	plans      *plans.Model
	transcript *transcript.Model
	diff       *diff.Model
	finder     *finder.Model
	rounds     *rounds.Model
	pulls      *pulls.Model
	picker     *picker.Model
	queue      *queue.Model
	preview    *preview.Model
	inbox      *cards.Inbox
	assist     *assist.Model
	// slashCommands asks an agent's CLI for its commands.
	slashCommands func(runtime.LaunchSpec) ([]agents.SlashCommand, error)
	notices       bars.Notices
	presence      *presence.Model
	intake        *intake
	orderDialogs  orderDialogs
	decoder       keys.Decoder
	send          ui.Dispatch

	// inFlight counts the orders and launches that have not reported, which quitting waits for.
	inFlight   int
	quitting   bool
	pending    tea.Cmd
	typedAhead []tea.KeyMsg

	screen screen
}

func newModel(ctx context.Context, s setup) *model {
	m := &model{setup: s, now: s.clock()}
	m.preview = preview.New(ctx, preview.Setup{
		Kit: s.kit, Fleet: s.fleet, After: s.after, Copy: s.terminal.Copy,
		Current: func(id string) (artifacts.Run, bool) { return m.roster.Run(id) },
	})
	sender := orders.NewSender(s.fleet, s.kit.Keys)
	m.send = func(order ui.Order) tea.Cmd {
		m.inFlight++
		return sender.Send(ctx, order)
	}
	m.presence = presence.New(ctx, s.fleet, m.now)
	m.roster = roster.New(s.kit, s.settings.UI.OneLine)
	m.transcript = transcript.New(s.kit, s.fleet)
	m.diff = diff.New(ctx, s.kit, s.fleet, m.drafts)
	m.finder = finder.New(ctx, s.kit, s.fleet, m.roster.Run, m.jump)
	m.rounds = rounds.New(ctx, s.fleet, m.roster, s.Dir, s.after)
	m.pane = pane.New(s.kit, cards.NewCard(s.kit, m.send), m.transcript, m.diff, timeline.New(s.kit, s.fleet), details.New(s.kit))
	m.plans = plans.New(ctx, plans.Setup{
		Kit: s.kit, Backlog: s.backlog, Missions: s.missions, Drafts: m.drafts, Neighbour: m.roster.NeighbourTask, Sending: func() { m.inFlight++ },
	})
	m.picker = picker.New(ctx, s.kit, s.fleet, m.drafts, s.Dir, s.home)
	m.pulls = pulls.New(ctx, s.kit, s.fleet, m.roster.SetFollowed)
	m.queue = queue.New(ctx, queue.Setup{Kit: s.kit, Queue: s.mergeQueue, After: s.after, Show: m.roster.Select, Queued: m.roster.Unmark})
	m.assist = assist.New(s.kit, m.drafts, s.terminal)
	m.slashCommands = func(spec runtime.LaunchSpec) ([]agents.SlashCommand, error) { return s.fleet.SlashCommands(ctx, spec) }
	m.inbox = cards.NewInbox(s.kit, m.roster, m.drafts, m.send)
	m.intake = &intake{
		fleet: s.fleet, roster: m.roster, presence: m.presence, notices: &m.notices, terminal: s.terminal,
		successes: s.settings.Notify.Success, started: m.now, completing: map[string]bool{},
	}
	m.orderDialogs = orderDialogs{kit: s.kit, fleet: s.fleet, drafts: m.drafts, pulls: m.pulls}
	return m
}

// Init starts to listen to the fleet.
func (m *model) Init() tea.Cmd {
	cmds := []tea.Cmd{m.pending, m.listen, m.listenSchedules, m.listenPlans, findProjects(m.Dir, nil), m.checkTrust()}
	for _, key := range m.typedAhead {
		cmds = append(cmds, m.key(key))
	}
	return tea.Batch(cmds...)
}

// Update routes a message, and then lays out the screen, so that View has nothing left to change.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m.now = m.clock()
	cmd := tea.Batch(m.notePresence(msg), m.route(msg))
	if m.inFlight == 0 {
		m.drafts.Settle()
	}
	cmd = tea.Batch(cmd, m.drafts.Save())
	if m.quitting && m.inFlight == 0 && !m.picker.Busy() && !m.rounds.Launching() {
		return m, tea.Quit
	}
	days := 1
	if _, open := m.dialog.(*costs.Model); open {
		days = costs.Days
	}
	if m.quitting {
		return m, tea.Batch(cmd, m.layout())
	}
	return m, tea.Batch(cmd, m.layout(), m.rounds.Step(m.now, days))
}

// notePresence is told of every message before it is routed, so that a key counts for the screen that it was pressed on.
func (m *model) notePresence(msg tea.Msg) tea.Cmd {
	switch msg.(type) {
	case tea.KeyMsg, tea.MouseMsg:
		return m.presence.Acted(m.now)
	default:
		return m.presence.Update(msg)
	}
}

// View returns the frame that Update laid out.
func (m *model) View() string {
	if m.screen.place != nil {
		m.screen.place(m.screen.caret)
	}
	return m.screen.frame
}

func (m *model) route(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyMsg:
		var cmds []tea.Cmd
		for i, key := range m.decoder.Split(msg) {
			if i > 0 && m.dialog == nil {
				// What a key does may depend on what the one before it brought on screen.
				cmds = append(cmds, m.layout())
			}
			cmds = append(cmds, m.key(key))
		}
		return tea.Batch(cmds...)
	case tea.MouseMsg:
		return mouse{m}.press(msg)
	case tickMsg:
		m.screen.ticking = false
	case tea.ResumeMsg:
		return m.restoreTerminal()
	case outside.BackMsg:
		m.fail(msg.Err)
		return tea.Batch(m.restoreTerminal(), m.rounds.RefreshSelected())
	case detachedMsg:
		return m.detached(msg)
	case outside.ComposedMsg:
		return tea.Batch(m.assist.Composed(typing{m}.field(), msg.Text, m.dialogKey), m.restoreTerminal())
	case ui.NoticeMsg:
		m.notices.Add(msg, m.now)
	case drafts.SavedMsg:
		m.fail(m.drafts.Saved(msg))
	case orders.DoneMsg:
		m.orderDone(msg)
	case tries.ChosenMsg:
		return m.tryChosen(msg)
	case picker.LaunchedMsg:
		m.launched(msg)
	default:
		m.assist.Update(msg)
		cmds := []tea.Cmd{m.routeData(msg), m.pane.Update(msg), m.picker.Update(msg), m.rounds.Update(msg, m.now)}
		cmds = append(cmds, m.pulls.Update(msg))
		if listener, ok := m.dialog.(ui.Listener); ok && m.dialog != m.picker {
			cmds = append(cmds, listener.Update(msg))
		}
		return tea.Batch(cmds...)
	}
	return nil
}

func (m *model) fail(err error) {
	if err != nil {
		m.notices.Add(ui.NoticeMsg{Tone: ui.Failure, Text: err.Error()}, m.now)
	}
}

// restoreTerminal turns on again what Bubble Tea leaves off after another program has had the terminal.
// That program may have edited a worktree or the checkout.
func (m *model) restoreTerminal() tea.Cmd {
	m.diff.Refresh()
	m.rounds.Recheck()
	m.screen.title = ""
	if m.settings.UI.Mouse {
		return tea.EnableMouseCellMotion
	}
	return nil
}

func (m *model) orderDone(msg orders.DoneMsg) {
	m.inFlight--
	m.notices.Add(msg.Notice, m.now)
	m.drafts.Restore(msg.Drafts)
	if msg.Notice.Tone == ui.Failure {
		m.quitting = false
		m.rounds.Recheck() // An apply may have met a conflict.
	}
	// The new run is selected only if the user has not moved the selection meanwhile.
	if subject := m.roster.Subject(); msg.Created != "" && m.dialog == nil && subject != nil && subject.Run.ID == msg.Source {
		m.roster.Select(msg.Created)
	}
}

func (m *model) launched(msg picker.LaunchedMsg) {
	m.picker.Update(msg)
	switch {
	case msg.Err == nil:
		m.notices.Add(msg.Notice(m.kit.Keys), m.now)
		if m.dialog != m.picker {
			return
		}
		m.dialog = nil
		if msg.Task != nil {
			m.roster.Select(msg.Task.ID)
		} else {
			m.roster.Introduce(msg.Run)
		}
	case m.dialog != m.picker:
		m.quitting = false
		m.fail(errors.New(advice.InOptions(m.kit.Keys, msg.Err.Error())))
	}
}

// key goes to the dialog, else to the focused pane, else to the keys that act everywhere.
func (m *model) key(key tea.KeyMsg) tea.Cmd {
	bindings := m.kit.Keys
	m.notices.Clear()
	if bindings.Action(keys.Anywhere, key) == keys.Suspend {
		return m.terminal.Suspend()
	}
	if m.dialog != nil {
		return m.assist.Key(typing{m}.field(), typing{m}.scope(), key, m.dialogKey)
	}
	if action := bindings.Action(keys.Searching, key); action != keys.None && m.situation().searching() {
		return m.act(action)
	}
	if option := bindings.OptionOf(key); option >= 0 {
		return m.pane.Card.Pick(option, m.now)
	}
	return m.act(bindings.Action(keys.Browsing, key))
}

// closing closes a dialog that is finished, unless it has opened another in its place.
func (m *model) closing(dialog ui.Dialog) func(tea.Cmd, bool) tea.Cmd {
	return func(cmd tea.Cmd, closed bool) tea.Cmd {
		if closed && m.dialog == dialog {
			m.dialog = nil
		}
		return cmd
	}
}
