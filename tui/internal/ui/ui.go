// Package ui holds what the components of the dashboard share: their tools, the shapes of a dialog
// and a tab, and the messages that any of them may send.
package ui

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Kit is what every component draws and reads keys with.
type Kit struct {
	*theme.Theme
	Keys *keys.Map
}

// Hint draws a key beside what it does, or nothing if the action has no key.
func (k Kit) Hint(action keys.Action, label string) string {
	key := k.Keys.Key(action)
	if key == "" {
		return ""
	}
	return k.Accent.Of(key) + " " + k.Muted.Of(label)
}

// Space is the room that a component has, and the time at which it is drawn.
type Space struct {
	Width, Height int
	Now           time.Time
}

// Dock is where a dialog is drawn.
type Dock int

// Where a dialog can be drawn.
const (
	Centered  Dock = iota // over the middle of the screen
	UnderRun              // below the run, which stays in view
	UnderList             // below the fleet
)

// Dialog takes every key while it is open.
type Dialog interface {
	// Key handles a key or a paste. Closing is a result, not a message, so the next key cannot overtake it.
	Key(key tea.KeyMsg, now time.Time) (cmd tea.Cmd, closed bool)
	// Layout draws the dialog, as wide as the space and at most as high.
	Layout(space Space) []string
	Dock() Dock
	Hints() []keys.Hint
}

// Wide is a centered dialog that can use more than the usual width.
type Wide interface {
	// Widest is how many cells it has a use for.
	Widest() int
}

// Listener is a dialog that takes the results of its commands while it is open.
type Listener interface {
	Update(msg tea.Msg) tea.Cmd
}

// Clickable is a dialog that takes clicks, by the line of its own drawing.
type Clickable interface {
	Click(line int, now time.Time) (cmd tea.Cmd, closed bool)
}

// Subject is the selected run, with what the fleet knows of its family.
type Subject struct {
	Run artifacts.Run
	// ShortID is as much of its id as a command needs.
	ShortID string
	// Children holds its descendants, oldest first.
	Children []artifacts.Run
	// Requests holds its own open requests and those of its descendants, oldest first.
	Requests []artifacts.Request
	// Cost is that of the whole tree.
	Cost words.Cost
	// Overlaps are the run's own, conflicts first.
	Overlaps []Overlap
	// OutsideLimit marks a run that the daily limit does not hold, since its price is unknown.
	OutsideLimit bool
}

// Plan is a task that has not started, or a mission. One of its fields is set.
type Plan struct {
	Task    *runtime.Task
	Mission *runtime.Mission
}

// Task returns the glyph and the style of a task in a state.
func (k Kit) Task(state runtime.TaskState) (string, theme.Style) {
	switch state {
	case runtime.TaskBlocked:
		return "▲", k.Attention
	case runtime.TaskHeld:
		return "‖", k.Parked
	case runtime.TaskDropped:
		return k.State(artifacts.Stopped)
	default:
		return k.State(artifacts.Queued)
	}
}

// Overlap has the other run's name in the place of its id.
type Overlap = runtime.Overlap

// Tab is one view of the selected run.
type Tab interface {
	Title() string
	// Layout is called after every message while the tab is in view. It returns the lines to show,
	// and the command that fetches what they lack.
	Layout(subject *Subject, space Space) ([]string, tea.Cmd)
	// Update takes the results of the tab's commands, also while it is out of view.
	Update(msg tea.Msg) tea.Cmd
	// Act does the action, and reports whether it is one of the tab's.
	Act(action keys.Action) (tea.Cmd, bool)
	Click(line int)
	// Status is a few words for the pane's bottom border.
	Status() string
	// Text is what the copy key takes.
	Text() string
}

// Tone says how a notice is shown.
type Tone int

// The tones. Only Info goes away by itself.
const (
	Info Tone = iota
	Note
	Warning
	Failure
)

// NoticeMsg asks for a line to be shown to the user. Its text is untrusted.
type NoticeMsg struct {
	Tone Tone
	Text string
	// Items are listed under it.
	Items []Item
}

// Item is what became of one of many runs. Its tone is Note if all went well, and Warning if it was skipped.
type Item struct {
	Tone        Tone
	Label, Text string
}

// Say returns a command that shows a notice.
func Say(tone Tone, text string) tea.Cmd {
	return func() tea.Msg { return NoticeMsg{Tone: tone, Text: text} }
}

// Target is a run that a command is for. It is fixed when the user asks, whatever moves afterwards.
type Target struct {
	ID, Label string
	// AtRest says that the user was told that a message will resume the run.
	AtRest bool
	// AtLimit says that the resume key asks for a higher limit.
	AtLimit bool
}

// Order is a verb for some runs.
type Order struct {
	Verb    artifacts.Verb
	Targets []Target
	// Skipped holds the marked runs that the verb cannot act on, and why.
	Skipped []Item
	// Text is the message, or for a move the model.
	Text string
	Mode artifacts.Mode
	// Images are the paths of the pictures that go with a steer.
	Images []string
	// Budget has the limits that a resume changes.
	Budget   artifacts.Budget
	Comments []runtime.Comment
	// Pull is how a push differs from the usual one.
	Pull runtime.PullRequestSpec
	// Request is the id of the request that a reply answers.
	Request string
	// Drafts is what was typed for the order, by draft key, to be put back if the order is refused.
	Drafts map[string]string
}

// Dispatch returns the command that carries out an order.
type Dispatch func(Order) tea.Cmd
