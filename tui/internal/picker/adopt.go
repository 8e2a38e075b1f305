package picker

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/menu"
	"github.com/agent-muster/muster/tui/internal/words"
)

// adoptEntry stands among the agents, and leads to the conversations.
const adoptEntry = "adopt:"

// conversationsMsg brings those that were started by hand. They are read apart from the catalog, which a launch waits for.
type conversationsMsg struct {
	found    []runtime.Conversation
	warnings []string
}

func loadConversations(fleet Fleet, dir string) tea.Cmd {
	return func() tea.Msg {
		found, warnings := fleet.Conversations(dir, false)
		return conversationsMsg{found, warnings}
	}
}

// adoption is the picker's state for making a run from a conversation.
type adoption struct {
	conversationsMsg
	menu *menu.Model
	// chosen is the conversation that the form is for. Its session is empty for any other launch.
	chosen runtime.Conversation
}

func (a *adoption) isChosen() bool { return a.chosen.Session != "" }

// entries returns the entry for the list of agents, if there is anything to adopt.
func (a *adoption) entries() []menu.Item {
	if len(a.found) == 0 {
		return nil
	}
	return []menu.Item{{Value: adoptEntry, Name: "adopt", About: "Go on from a conversation that you began yourself", Note: words.Count(len(a.found), "conversation")}}
}

// open fills the list, whose times depend on the day.
func (a *adoption) open(now time.Time) {
	items := make([]menu.Item, len(a.found))
	for i, c := range a.found {
		items[i] = menu.Item{Value: c.Session, Name: c.Driver, About: c.Title, Note: words.When(c.Updated, now)}
		if c.Live {
			items[i].Note = "open now"
		}
	}
	a.menu.SetItems(items)
	a.menu.Reset("")
}

// choose takes the conversation under the cursor, and reports whether there is one.
func (a *adoption) choose() bool {
	item, _ := a.menu.Current()
	at := slices.IndexFunc(a.found, func(c runtime.Conversation) bool { return c.Session == item.Value })
	if at >= 0 {
		a.chosen = a.found[at]
	}
	return at >= 0
}

func (m *Model) conversationLines(width, room int) []string {
	about := wrap(m.kit.Muted, "The run gets a copy, and the original stays as it is.", width)
	if warnings := m.adoption.warnings; len(warnings) > 0 {
		about = append(about, wrap(m.kit.Attention, "▲ "+warnings[0], width)...)
		if rest := len(warnings) - 1; rest > 0 {
			about = append(about, wrap(m.kit.Muted, "muster adopt names "+words.Count(rest, "more skipped file"), width)...)
		}
	}
	return m.list(m.adoption.menu, about, width, room)
}

// adopt opens the form for the conversation under the cursor.
func (m *Model) adopt() {
	driver := m.chosenDriver()
	if !m.adoption.choose() {
		return
	}
	if m.chosenDriver() != driver {
		m.model.field.Set("") // Each driver has its own names for models.
	}
	m.step, m.focus, m.refusal = writingTask, onTask, nil
	m.setAgent(usualAgent)
}

func (m *Model) submitAdoption() tea.Cmd {
	spec, ok := m.read(m.options)
	if !ok {
		return nil
	}
	spec.session, spec.Task = m.adoption.chosen.Session, m.task.Value()
	if m.task.Empty() {
		spec.Task = ""
	}
	m.drafts.Remember(m.task.Kind, spec.Task)
	m.step, m.refusal = launching, nil
	return m.start(spec)
}
