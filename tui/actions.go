package tui

import (
	"io"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/costs"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/help"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/transcript"
	"github.com/agent-muster/muster/tui/internal/tries"
	"github.com/agent-muster/muster/tui/internal/ui"
)

func (m *model) act(action keys.Action) tea.Cmd {
	subject := m.roster.Subject()
	if m.roster.OnFoldedGroup() && (action == keys.Open || action == keys.Unfold) {
		action = keys.FoldGroup
	}
	if action == keys.Answer && m.situation().endedWithQuestion(subject) {
		action = keys.Steer
	}
	if err := m.situation().refusal(action, subject); err != nil {
		m.notices.Add(ui.NoticeMsg{Text: err.Error()}, m.now)
		return nil
	}
	if plan := m.roster.Plan(); plan != nil {
		if cmd, taken := m.actOnPlan(action, plan); taken {
			return cmd
		}
	}
	if m.situation().forReview(action, subject) {
		return m.actOnReview(action, subject)
	}
	if verb := orders.VerbOf(action); verb != "" {
		return m.order(verb)
	}
	switch action {
	case keys.Quit:
		// A second press does not wait for the orders that are still on their way.
		if m.quitting {
			return tea.Quit
		}
		m.quitting = true
		m.notices.Add(ui.NoticeMsg{Text: "Quitting once your last command is through; press again to quit now"}, m.now)
	case keys.Suspend:
		return m.terminal.Suspend()
	case keys.Help:
		m.dialog = help.New(m.kit, func(action keys.Action) error { return m.situation().refusal(action, subject) }, m.act)
	case keys.New:
		m.dialog = m.picker
		return m.picker.Open()
	case keys.Answer, keys.Option, keys.Inbox:
		m.answer(action == keys.Inbox)
	case keys.Talk:
		m.talk(subject.Run)
	case keys.Attach:
		return m.attach(subject.Run)
	case keys.Unread:
		runs := m.situation().targets(orders.Archive, subject)
		m.roster.Unmark()
		return m.presence.Toggle(runs)
	case keys.Filter:
		m.dialog = m.query()
	case keys.Find:
		m.dialog = m.finder
		return m.finder.Open()
	case keys.Cost:
		m.dialog = costs.New(m.kit, func() (*runtime.CostReport, error) { return m.rounds.Report, m.rounds.ReportErr })
	case keys.Land, keys.Queue:
		return m.land(action, subject)
	case keys.Compare:
		dialog, cmd := tries.New(m.kit, m.fleet, subject.Run.ID, m.roster.Run)
		m.dialog = dialog
		return cmd
	case keys.Preview:
		m.dialog = m.preview
		return m.preview.Open(subject.Run)
	case keys.Diff:
		m.opened = true
		m.pane.Show(m.diff)
		m.diff.CompareWith(artifacts.Run{})
		m.diff.Refresh()
	case keys.Comment:
		m.dialog = m.diff.Comment()
	case keys.Again, keys.Copy, keys.CopyID, keys.Editor, keys.Pager, keys.Shell:
		return m.actOnRun(action, subject.Run)
	default:
		return m.navigate(action)
	}
	return nil
}

// actOnPlan reports whether an action is one for the task or the mission that is selected.
func (m *model) actOnPlan(action keys.Action, plan *ui.Plan) (cmd tea.Cmd, taken bool) {
	switch {
	case m.situation().forPlan(action):
		m.dialog, cmd = m.plans.Act(action, plan)
		return cmd, true
	case action == keys.Filter, action == keys.Back && m.opened:
		m.opened = false
		return nil, action == keys.Back
	default:
		return nil, m.opened && m.plans.Scroll(action)
	}
}

// jump opens a run at a match of a search.
func (m *model) jump(match runtime.Match, text string) {
	m.roster.Select(match.Run)
	m.pane.Show(m.transcript)
	m.transcript.Jump(match, text)
	m.opened = true
}

// answer opens the selected run's request. If it has none, it only goes to the run that has waited longest.
func (m *model) answer(walking bool) {
	oldest, subject := m.roster.Requests()[0], m.roster.Subject()
	asks := subject != nil && len(subject.Requests) > 0
	switch {
	case walking:
		m.dialog = m.inbox
		m.inbox.Open(oldest, true, asks && subject.Requests[0].ID == oldest.ID, m.now)
	case asks:
		m.dialog = m.inbox
		m.inbox.Open(subject.Requests[0], false, true, m.now)
	default:
		m.roster.Select(oldest.Run)
		m.opened = m.opened || m.width < twoPanes
	}
}

func (m *model) query() ui.Dialog {
	if m.opened {
		m.pane.Show(m.transcript)
		line := field.Line(m.kit, "Text to find")
		line.ArrowsRecall = true
		return &prompt.Query{
			Kit: m.kit, Title: "Search the transcript", Where: ui.UnderRun, Line: line,
			Entered: func(text string) tea.Cmd { return m.transcript.Search(strings.TrimSpace(text)) },
		}
	}
	fields := "words state: agent: driver: model: project:"
	if m.roster.Totals().Remote > 0 {
		fields = "words state: machine: agent: driver: model: project:"
	}
	line := field.Line(m.kit, fields)
	line.Set(m.roster.Filter())
	return &prompt.Query{Kit: m.kit, Title: "Filter", Where: ui.UnderList, Line: line, Changed: m.roster.SetFilter, Move: m.roster.Move}
}

func (m *model) actOnRun(action keys.Action, run artifacts.Run) tea.Cmd {
	log := m.fleet
	export := func(out io.Writer) error { return transcript.Export(out, log, run.ID) }
	switch action {
	case keys.Again:
		if run.Brief {
			return fetchWhole(m.fleet, run.ID, m.again)
		}
		return m.again(run)
	case keys.Copy:
		if m.screen.run.height == 0 {
			return m.terminal.Copy(run.Output)
		}
		return m.terminal.Copy(m.pane.Tab().Text())
	case keys.CopyID:
		return m.terminal.Copy(run.ID)
	case keys.Editor:
		return m.terminal.Edit(export)
	case keys.Pager:
		return m.terminal.Page(export)
	default:
		return m.terminal.Shell(folderOf(run), run.Sandbox)
	}
}

func (m *model) again(run artifacts.Run) tea.Cmd {
	if m.dialog != nil {
		if _, fromHelp := m.dialog.(*help.Model); !fromHelp {
			return nil
		}
	}
	m.dialog = m.picker
	displaced, cmd := m.picker.Again(run)
	if displaced != "" {
		text := "Your unsent task is put aside; " + m.kit.Keys.Key(keys.PutBack) + " brings it back"
		m.notices.Add(ui.NoticeMsg{Tone: ui.Note, Text: text}, m.now)
	}
	return cmd
}

// navigate gives an action to the pane that it belongs to, and moves the focus between them.
func (m *model) navigate(action keys.Action) tea.Cmd {
	switch action {
	case keys.ScrollUp:
		return m.scrollRun(keys.Up)
	case keys.ScrollDown:
		return m.scrollRun(keys.Down)
	case keys.NextTab, keys.PreviousTab, keys.UnfoldAll:
		m.opened = m.opened || m.width < twoPanes
		cmd, _ := m.pane.Act(action)
		return cmd
	case keys.PriorBlock, keys.NextBlock:
		m.opened = true
	}
	if !m.opened {
		if action == keys.Back {
			m.presence.Digest = nil
		}
		m.opened = !m.roster.Act(action) && action == keys.Open
		return nil
	}
	cmd, taken := m.pane.Act(action)
	if !taken && action != keys.Open && action != keys.None {
		// Any other action belongs to the list of runs, so the list is brought into view.
		m.opened = false
		if action != keys.Back {
			m.roster.Act(action)
		}
	}
	return cmd
}

// scrollStep is how many lines the wheel, or a key that scrolls from outside the pane, moves.
const scrollStep = 3

func (m *model) scrollRun(direction keys.Action) tea.Cmd {
	for range scrollStep {
		if m.roster.Plan() != nil {
			m.plans.Scroll(direction)
		} else {
			m.pane.Act(direction)
		}
	}
	return nil
}
