// Package prompt holds the small dialogs: a message for some runs, a confirmation and a line to search by.
package prompt

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// maxHeight is how many lines of a message are shown while it is typed.
const maxHeight = 8

// Composer takes the text of a steer, a retarget or a fork.
type Composer struct {
	kit      ui.Kit
	order    ui.Order
	modes    []artifacts.Mode
	field    *field.Model
	drafts   ui.Drafts
	draftKey string
	// dir is where the paths of pictures start from.
	dir      string
	dispatch ui.Dispatch
}

// NewComposer returns the dialog for an order that lacks only its text, and its mode if there are modes.
func NewComposer(kit ui.Kit, order ui.Order, modes []artifacts.Mode, dir string, drafts ui.Drafts, dispatch ui.Dispatch) *Composer {
	c := &Composer{kit: kit, order: order, modes: modes, dir: dir, drafts: drafts, dispatch: dispatch}
	c.draftKey = ui.DraftKey(order.Verb, order.Targets[0].ID)
	if len(order.Targets) > 1 {
		c.draftKey = ui.DraftKey(order.Verb, "the marked runs")
	}
	placeholder := "What should it know or do? @ names a file or a picture"
	switch order.Verb {
	case artifacts.Retarget:
		placeholder = "The new objective; what it is doing now is cut"
	case artifacts.Fork:
		placeholder = "What the new run should do, if anything else"
	}
	c.field = field.Draft(kit, placeholder, drafts, c.draftKey)
	c.field.ArrowsRecall = true
	c.order.Mode = artifacts.ModeSteer
	return c
}

// Field returns the field that typing goes to.
func (c *Composer) Field() *field.Model { return c.field }

// Dock keeps the transcript in view.
func (c *Composer) Dock() ui.Dock { return ui.UnderRun }

// Key types, changes the mode or sends.
func (c *Composer) Key(key tea.KeyMsg, _ time.Time) (tea.Cmd, bool) {
	switch c.kit.Keys.Action(keys.Dialog, key) {
	case keys.Cancel:
		return nil, true
	case keys.Submit:
		if c.field.Empty() && c.order.Verb != artifacts.Fork && !c.resumes() {
			return ui.Say(ui.Info, "Type a message first"), false
		}
		c.order.Images = c.pictures()
		c.order.Drafts = c.drafts.Take(c.draftKey)
		c.order.Text = strings.TrimSpace(c.order.Drafts[c.draftKey])
		return c.dispatch(c.order), true
	case keys.NextField:
		c.turn(1)
	case keys.PriorField:
		c.turn(-1)
	case keys.Above:
		c.field.MoveByLine(-1)
	case keys.Below:
		c.field.MoveByLine(1)
	default:
		if c.order.Verb == artifacts.Steer {
			key = mentionDropped(c.field, key)
		}
		c.field.Key(key)
	}
	return nil, false
}

// pictures returns those that go with the text. Only a steer carries any.
func (c *Composer) pictures() []string {
	if c.order.Verb != artifacts.Steer {
		return nil
	}
	return picturesIn(c.field, c.dir)
}

func (c *Composer) turn(step int) {
	if n := len(c.modes); n > 0 {
		c.order.Mode = c.modes[(slices.Index(c.modes, c.order.Mode)+step+n)%n]
	}
}

func (c *Composer) resumes() bool {
	return c.order.Verb == artifacts.Steer && !slices.ContainsFunc(c.order.Targets, func(t ui.Target) bool { return !t.AtRest })
}

// Layout draws the field, with the modes above it.
func (c *Composer) Layout(space ui.Space) []string {
	verb := c.order.Verb
	if c.resumes() {
		verb = artifacts.Resume
	}
	return c.draw(c.box(words.Title(string(verb)), space.Width), space)
}

func (c *Composer) box(title string, width int) theme.Box {
	box := c.kit.Pane(title+" "+names(c.order.Targets), true)
	var modes []string
	for _, mode := range c.modes {
		if mode == c.order.Mode {
			modes = append(modes, c.kit.Accent.And(c.kit.Bold).Of("● "+string(mode)))
		} else {
			modes = append(modes, c.kit.Muted.Of("○ "+string(mode)))
		}
	}
	if box.Note = strings.Join(modes, " "); cells.Width(box.Title)+cells.Width(box.Note)+9 > width && len(modes) > 0 {
		box.Note = c.kit.Accent.Of(string(c.order.Mode))
	}
	if len(modes) > 0 {
		box.Foot = c.kit.Muted.Of(meaning(c.order.Mode))
	}
	return box
}

func (c *Composer) draw(box theme.Box, space ui.Space) []string {
	var below []string
	if paths := c.pictures(); len(paths) > 0 {
		for at, path := range paths {
			paths[at] = filepath.Base(path)
		}
		below = []string{c.kit.Accent.Of("▪ " + words.Count(len(paths), "picture") + ": " + cells.Line(strings.Join(paths, ", ")))}
	}
	lines := c.field.Lines(space.Width-theme.BoxWidth, min(maxHeight, space.Height-theme.BoxHeight-len(below)), true)
	lines = append(lines, below...)
	return box.Around(lines, space.Width, len(lines)+theme.BoxHeight)
}

func meaning(mode artifacts.Mode) string {
	switch mode {
	case artifacts.ModeFollowUp:
		return "when it would finish"
	case artifacts.ModeNow:
		return "cuts the current reply or tool"
	default:
		return "before the next model call"
	}
}

func names(targets []ui.Target) string {
	if len(targets) > 1 {
		return words.Count(len(targets), "run")
	}
	return cells.Line(targets[0].Label)
}

// Hints lists the dialog's keys.
func (c *Composer) Hints() []keys.Hint {
	hints := []keys.Hint{{Action: keys.Submit, Label: "send"}}
	if len(c.modes) > 1 {
		hints = append(hints, keys.Hint{Action: keys.NextField, Label: "mode"})
	}
	return append(hints, keys.Hint{Action: keys.Newline, Label: "new line"}, keys.Hint{Action: keys.Cancel, Label: "keep as draft"})
}
