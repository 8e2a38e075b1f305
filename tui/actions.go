package tui

import (
	"errors"
	"io"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/costs"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/help"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/transcript"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// refusal says why an action cannot act now. The key bar hides such an action, and its key says why.
func (m *model) refusal(action keys.Action, subject *ui.Subject) error {
	if m.forReview(action, subject) {
		return m.reviewRefusal(action, subject)
	}
	if verb := orders.VerbOf(action); verb != "" {
		return m.orderRefusal(verb, subject)
	}
	switch action {
	case keys.Answer, keys.Inbox, keys.Option:
		return m.answerRefusal(action, subject)
	case keys.Talk:
		if subject == nil {
			return errors.New("no run is selected")
		}
		if _, err := orders.Prepare(artifacts.Steer, []artifacts.Run{subject.Run}); err != nil {
			return errors.New(advice.Reword(m.kit.Keys, subject.Run.ID, err))
		}
	case keys.Unfold:
		if subject == nil || len(subject.Children) == 0 && subject.Run.Parent == "" {
			return errors.New("only a run with children unfolds")
		}
	case keys.Unread:
		if !slices.ContainsFunc(m.targets(orders.Archive, subject), func(run artifacts.Run) bool { return run.Unread() || run.Seen }) {
			return errors.New("only a run that is done or has failed can be unread")
		}
	case keys.FoldGroup:
		if m.roster.Filter() != "" {
			return errors.New("a filter looks into every group; " + m.kit.Keys.Key(keys.Back) + " clears it")
		}
	case keys.PriorBlock, keys.NextBlock, keys.UnfoldAll:
		return m.blockRefusal(action, subject)
	case keys.Comment:
		if subject == nil || !m.reviewing() || !m.diff.Shows(subject.Run.ID) {
			return errors.New("a comment goes on a line of the diff, which " + m.kit.Keys.Key(keys.Diff) + " shows")
		}
	case keys.Diff, keys.Again, keys.Open, keys.Mark, keys.Copy, keys.CopyID, keys.Editor, keys.Pager, keys.Shell:
		if subject == nil {
			return errors.New("no run is selected")
		}
		if work := subject.Run.SeenWork(); action == keys.Shell && work.State == artifacts.WorkOpen && !work.Place.Filled {
			return errors.New("the run's worktree has no folder yet; it gets one when the run starts")
		}
	}
	return nil
}

func (m *model) orderRefusal(verb artifacts.Verb, subject *ui.Subject) error {
	_, err := orders.Prepare(verb, m.targets(verb, subject))
	if err == nil && verb == orders.Review && m.diff.Unsent(subject.Run.ID) == 0 {
		return errors.New("there are no comments to send; " + m.kit.Keys.Key(keys.Comment) + " puts one on a line of the diff")
	}
	if err != nil && subject != nil {
		return errors.New(advice.Reword(m.kit.Keys, subject.Run.ID, err))
	}
	return err
}

func (m *model) answerRefusal(action keys.Action, subject *ui.Subject) error {
	switch {
	case action == keys.Answer && m.endedWithQuestion(subject):
		return m.orderRefusal(artifacts.Steer, subject)
	case len(m.roster.Requests()) == 0:
		return errors.New("no run is waiting for an answer")
	case action == keys.Answer && subject != nil && len(subject.Requests) > 0:
		asking, _ := m.roster.Run(subject.Requests[0].Run)
		return runtime.Refusal(asking, artifacts.Reply)
	default:
		return nil
	}
}

func (m *model) blockRefusal(action keys.Action, subject *ui.Subject) error {
	switch tab := m.pane.Tab(); {
	case subject == nil:
		return errors.New("no run is selected")
	case tab == ui.Tab(m.transcript):
		return nil
	case tab != ui.Tab(m.diff) || action == keys.UnfoldAll:
		return errors.New("only the transcript has blocks")
	case m.reviewing() && !m.diff.Shows(subject.Run.ID):
		return errors.New("the diff has no file to go to")
	default:
		return nil
	}
}

// endedWithQuestion reports whether a steer would go to the selected run alone, and answer its question.
func (m *model) endedWithQuestion(subject *ui.Subject) bool {
	return subject != nil && subject.Run.Needs() == artifacts.NeedQuestion && len(m.markedFor(artifacts.Steer)) == 0
}

// markedFor returns the marked runs if the verb takes many and the fleet has the focus.
func (m *model) markedFor(verb artifacts.Verb) []artifacts.Run {
	if m.opened || !orders.ForMany(verb) {
		return nil
	}
	return m.roster.Marked()
}

// targets is the marked runs, or else the selected one.
func (m *model) targets(verb artifacts.Verb, subject *ui.Subject) []artifacts.Run {
	if marked := m.markedFor(verb); len(marked) > 0 {
		return marked
	}
	if subject == nil {
		return nil
	}
	return []artifacts.Run{subject.Run}
}

func (m *model) act(action keys.Action) tea.Cmd {
	subject := m.roster.Subject()
	if m.roster.OnFoldedGroup() && (action == keys.Open || action == keys.Unfold) {
		action = keys.FoldGroup
	}
	if action == keys.Answer && m.endedWithQuestion(subject) {
		action = keys.Steer
	}
	if err := m.refusal(action, subject); err != nil {
		m.notices.Add(ui.NoticeMsg{Text: err.Error()}, m.now)
		return nil
	}
	if m.forReview(action, subject) {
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
		m.dialog = help.New(m.kit, func(action keys.Action) error { return m.refusal(action, subject) }, m.act)
	case keys.New:
		m.dialog = m.picker
		return m.picker.Open()
	case keys.Answer, keys.Option, keys.Inbox:
		m.answer(action == keys.Inbox)
	case keys.Talk:
		m.talk(subject.Run)
	case keys.Unread:
		runs := m.targets(orders.Archive, subject)
		m.roster.Unmark()
		return m.presence.Toggle(runs)
	case keys.Filter:
		m.dialog = m.query()
	case keys.Find:
		m.dialog = m.finder
		return m.finder.Open()
	case keys.Cost:
		m.dialog = costs.New(m.kit, func() (*runtime.CostReport, error) { return m.rounds.Report, m.rounds.ReportErr })
	case keys.Diff:
		m.opened = true
		m.pane.Show(m.diff)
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

func (m *model) order(verb artifacts.Verb) tea.Cmd {
	runs := m.targets(verb, m.roster.Subject())
	order, err := orders.Prepare(verb, runs)
	if err != nil {
		return ui.Say(ui.Info, err.Error())
	}
	send := m.send
	if len(m.markedFor(verb)) > 0 {
		send = func(order ui.Order) tea.Cmd {
			m.roster.Unmark()
			return m.send(order)
		}
	}
	switch verb {
	case artifacts.Steer:
		m.dialog = prompt.NewComposer(m.kit, order, orders.Modes(runs), m.dialogFolder(), m.drafts, send)
	case artifacts.Retarget, artifacts.Fork:
		m.dialog = prompt.NewComposer(m.kit, order, nil, m.dialogFolder(), m.drafts, send)
	case artifacts.Stop:
		m.dialog = &prompt.Confirm{
			Kit: m.kit, Order: order, Dispatch: send,
			Consequence: "A stopped run cannot be resumed. Its transcript and its work stay, and it can be forked.",
		}
	case orders.Discard:
		m.dialog = &prompt.Confirm{Kit: m.kit, Order: order, Dispatch: send, Consequence: m.lostByDiscard(order)}
	case orders.Archive:
		if order.Verb == orders.Archive {
			m.opened = false
			m.roster.Leave(order.Targets)
		}
		return send(order)
	case orders.Rename:
		m.dialog = m.askName(order, runs[0].Name)
	case orders.Review:
		return send(m.diff.Take(order))
	case artifacts.Move:
		dialog, cmd := prompt.NewMove(m.kit, order, runs[0], m.fleet.Models, send)
		m.dialog = dialog
		return cmd
	default:
		limit, atLimit := advice.AtLimit(&runs[0])
		if verb != artifacts.Resume || len(runs) > 1 || !atLimit {
			return send(order)
		}
		m.dialog = prompt.NewRaise(m.kit, order, runs[0], limit, send)
	}
	return nil
}

func (m *model) askName(order ui.Order, name string) ui.Dialog {
	line := field.Line(m.kit, "A name to use in place of the id")
	line.Set(name)
	return &prompt.Query{
		Kit: m.kit, Title: "Rename " + cells.Line(order.Targets[0].Label), Where: ui.UnderList, Line: line,
		Entered: func(text string) tea.Cmd {
			order.Text = strings.TrimSpace(text)
			return m.send(order)
		},
	}
}

// reviewing reports whether the diff is on screen.
func (m *model) reviewing() bool {
	return m.pane.Tab() == ui.Tab(m.diff) && (m.opened || m.width >= twoPanes)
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
	line := field.Line(m.kit, "words state: agent: driver: model: project:")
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
		return m.terminal.Shell(folderOf(run))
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
		text := "Your unsent task is put aside; " + m.kit.Keys.Key(keys.Undo) + " brings it back"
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
		m.pane.Act(direction)
	}
	return nil
}
