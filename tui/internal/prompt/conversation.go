package prompt

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Conversation is a composer that stays open under the transcript. Each message steers the run if it is at
// work, and resumes it if it is at rest.
type Conversation struct {
	*Composer
	// Run returns a run as it is now.
	Run func(id string) (artifacts.Run, bool)
	// Scroll moves the transcript.
	Scroll func(keys.Action) (tea.Cmd, bool)
}

// Key scrolls the transcript, types or sends.
func (c *Conversation) Key(key tea.KeyMsg, now time.Time) (tea.Cmd, bool) {
	switch c.kit.Keys.Action(keys.Dialog, key) {
	case keys.PageAbove:
		return c.scroll(keys.PageUp), false
	case keys.PageBelow:
		return c.scroll(keys.PageDown), false
	case keys.Submit:
		if c.field.Empty() {
			return nil, false
		}
		sent, _ := c.Composer.Key(key, now)
		c.field.Set("")
		c.order.Mode = artifacts.ModeSteer
		return tea.Batch(sent, c.scroll(keys.Bottom)), false
	default:
		return c.Composer.Key(key, now)
	}
}

func (c *Conversation) scroll(action keys.Action) tea.Cmd {
	cmd, _ := c.Scroll(action)
	return cmd
}

// Layout follows the run's state, so that the box says what the next message will do.
func (c *Conversation) Layout(space ui.Space) []string {
	run, _ := c.Run(c.order.Targets[0].ID)
	runs := []artifacts.Run{run}
	order, refusal := orders.Prepare(artifacts.Steer, runs)
	if refusal == nil && run.ID != "" {
		c.order.Targets, c.modes = order.Targets, orders.Modes(runs)
	}
	if !slices.Contains(c.modes, c.order.Mode) {
		c.order.Mode = artifacts.ModeSteer
	}
	box := c.box("Talk to", space.Width)
	switch bindings := c.kit.Keys; {
	case refusal != nil:
		box.Foot = c.kit.Attention.Of(cells.Line("it is " + string(run.State) + ", and takes no message"))
	case len(run.Requests) > 0:
		box.Foot = c.kit.Attention.Of("◆ it waits for an answer: " + bindings.Key(keys.Cancel) + ", then " + bindings.Key(keys.Answer))
	case c.resumes():
		box.Foot = c.kit.Muted.Of("resumes the run")
	}
	return c.draw(box, space)
}

// Hints adds the key that scrolls.
func (c *Conversation) Hints() []keys.Hint {
	hints := c.Composer.Hints()
	return append(hints[:len(hints)-1], keys.Hint{Action: keys.PageAbove, Label: "scroll"}, keys.Hint{Action: keys.Cancel, Label: "close"})
}
