package cards

import (
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Card is the request under the transcript, which one key answers.
type Card struct {
	painter  *painter
	dispatch ui.Dispatch

	request artifacts.Request
	label   string
	since   time.Time
	// whole says that all of the request is on screen, so that it is not answered unread.
	whole bool
	// drawn holds the option on each line, or -1.
	drawn []int
}

// NewCard returns a card that shows nothing yet.
func NewCard(kit ui.Kit, dispatch ui.Dispatch) *Card {
	return &Card{painter: newPainter(kit), dispatch: dispatch}
}

// Hide notes that the card is not on screen.
func (c *Card) Hide() { c.request, c.drawn = artifacts.Request{}, nil }

// Layout draws the subject's oldest request in at most the space's height.
func (c *Card) Layout(subject *ui.Subject, space ui.Space) []string {
	p, request := c.painter, subject.Requests[0]
	if request.ID != c.request.ID {
		c.since = space.Now
	}
	c.request, c.label = request, words.Label(&subject.Run)
	var from string
	for i := range subject.Children {
		if child := &subject.Children[i]; child.ID == request.Run {
			from, c.label = words.Label(child), words.Label(child)
		}
	}
	width, room := space.Width-theme.BoxWidth, space.Height-theme.BoxHeight
	if room < 1 {
		c.Hide()
		return nil
	}
	lines := append([]string(nil), p.body(&request, width)...)
	for i, question := range questionsOf(&request) {
		if len(request.Options) > 0 {
			lines = append(lines, cells.Wrap(fmt.Sprintf("%d. %s", i+1, cells.Line(question)), width)...)
		}
	}
	c.drawn = nil
	options := optionsOf(&request)
	if len(options) > 0 && len(lines)+2*len(options) < room {
		lines = append(lines, "")
	}
	for at, o := range options {
		for _, line := range p.option(o, at, width) {
			for len(c.drawn) <= len(lines) {
				c.drawn = append(c.drawn, -1)
			}
			lines, c.drawn = append(lines, line), append(c.drawn, at)
		}
	}
	box := p.box(&request, from, space.Now)
	box.Foot = p.Hint(keys.Answer, ownAnswer(&request))
	if c.whole = len(lines) <= room; !c.whole {
		box.Foot = p.Muted.Of(words.Count(len(lines)-room, "more line")+" · ") + p.Hint(keys.Answer, "shows all")
		lines, c.drawn = lines[:room], nil
	}
	return box.Around(lines, space.Width, len(lines)+theme.BoxHeight)
}

func ownAnswer(request *artifacts.Request) string {
	switch {
	case request.Kind == artifacts.Approval:
		return "deny with a reason"
	case len(optionsOf(request)) > 0:
		return "own answer"
	default:
		return "answer"
	}
}

// Pick replies with an option of the card, or says why it cannot.
func (c *Card) Pick(at int, now time.Time) tea.Cmd {
	options, answerKey := optionsOf(&c.request), c.painter.Keys.Key(keys.Answer)
	switch {
	case c.request.ID == "":
		return ui.Say(ui.Info, "No card is on screen; "+answerKey+" goes to a request")
	case now.Sub(c.since) < minShown:
		return ui.Say(ui.Info, "That card has only just appeared; press the key again")
	case !c.whole:
		return ui.Say(ui.Info, "The card does not show all of the request; press "+answerKey+" to read and answer it")
	case at < 0 || at >= len(options):
		return ui.Say(ui.Info, "The card has no such option; press "+answerKey+" to type an answer")
	}
	// A key that bounces must not send the reply twice.
	c.since = now
	return c.dispatch(replyOrder(&c.request, c.label, options[at].reply))
}

// Click picks the option on a line of the card.
func (c *Card) Click(line int, now time.Time) tea.Cmd {
	if line < len(c.drawn) && c.drawn[line] >= 0 {
		return c.Pick(c.drawn[line], now)
	}
	return nil
}
