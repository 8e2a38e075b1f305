package cards

import (
	"cmp"
	"fmt"
	"math"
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

// Fleet is the list of runs, as far as the inbox needs it.
type Fleet interface {
	Requests() []artifacts.Request
	Run(id string) (artifacts.Run, bool)
	Select(id string)
}

// Inbox is the dialog that answers one request, or walks through all of them.
type Inbox struct {
	painter  *painter
	fleet    Fleet
	drafts   ui.Drafts
	dispatch ui.Dispatch
	// walking goes on to the next request after a reply.
	walking bool
	// replied holds the requests answered here, which the fleet may still list for a moment.
	replied map[string]bool

	request artifacts.Request
	label   string
	// readyAt is when the request has been on screen for long enough to take an answer.
	readyAt time.Time
	// unread counts the lines of the request that have never been on screen. warned says that the user was told of them.
	unread int
	warned bool
	// gone marks a request that was closed elsewhere. The dialog stays, so that the keys still being
	// typed do not act on the fleet.
	gone bool

	options   []option
	questions []string
	// fields holds one for each question of a form, or else the one for the user's own answer.
	fields []*field.Model
	// cursor counts through the options, then the fields.
	cursor   int
	scroller ui.Scroller
	top      int
	drawn    []int
}

// NewInbox returns the dialog, closed.
func NewInbox(kit ui.Kit, fleet Fleet, drafts ui.Drafts, dispatch ui.Dispatch) *Inbox {
	return &Inbox{painter: newPainter(kit), fleet: fleet, drafts: drafts, dispatch: dispatch}
}

// Open starts on a request. If walking, each reply leads to the oldest one left. A request of the selected
// run takes an answer at once, and any other only when there has been time to see it.
func (in *Inbox) Open(request artifacts.Request, walking, selected bool, now time.Time) {
	in.walking, in.replied = walking, map[string]bool{}
	in.show(request, now)
	if selected {
		in.readyAt = now
	}
}

func (in *Inbox) show(request artifacts.Request, now time.Time) {
	run, _ := in.fleet.Run(request.Run)
	in.request, in.label, in.gone = request, cmp.Or(words.Label(&run), request.Run), false
	in.readyAt, in.unread, in.warned = now.Add(minShown), math.MaxInt, false
	in.options, in.questions = optionsOf(&request), questionsOf(&request)
	in.fields, in.scroller, in.top, in.drawn = nil, ui.Scroller{}, 0, nil
	for i := range max(1, len(in.questions)) {
		in.fields = append(in.fields, field.Draft(in.painter.Kit, words.Title(ownAnswer(&request))+"…", in.drafts, in.draftKey(i)))
	}
	in.deselect()
	if in.walking {
		in.fleet.Select(request.Run)
	}
}

// deselect leaves no option chosen, so that Enter alone answers nothing.
func (in *Inbox) deselect() {
	in.cursor = len(in.options)
	if in.typedOption() >= 0 || in.grants(verdict(in.typed())) {
		in.fields[0].Set("")
	}
}

// grants reports whether the reply lets a call run.
func (in *Inbox) grants(reply string) bool {
	return in.request.Kind == artifacts.Approval && !strings.HasPrefix(reply, artifacts.Deny)
}

func (in *Inbox) draftKey(at int) string {
	key := "reply to " + in.request.ID
	if len(in.questions) > 0 {
		key += fmt.Sprintf(", question %d", at+1)
	}
	return key
}

func (in *Inbox) open() []artifacts.Request {
	return slices.DeleteFunc(slices.Clone(in.fleet.Requests()), func(r artifacts.Request) bool { return in.replied[r.ID] })
}

func (in *Inbox) place(open []artifacts.Request) int {
	return slices.IndexFunc(open, func(r artifacts.Request) bool { return r.ID == in.request.ID })
}

// Request is the id of the request that is shown.
func (in *Inbox) Request() string { return in.request.ID }

// Field returns the field that typing goes to, or nil while the cursor is on an option.
func (in *Inbox) Field() *field.Model {
	if at := in.cursor - len(in.options); at >= 0 {
		return in.fields[at]
	}
	return nil
}

// Dock puts the dialog where the card was.
func (in *Inbox) Dock() ui.Dock { return ui.UnderRun }

// Key moves, types or sends.
func (in *Inbox) Key(key tea.KeyMsg, now time.Time) (tea.Cmd, bool) {
	bindings := in.painter.Keys
	action := bindings.Action(keys.Dialog, key)
	if in.gone && (action == keys.Cancel || action == keys.Submit) {
		return in.leaveGone(action, now)
	}
	switch action {
	case keys.Cancel:
		return nil, true
	case keys.Submit:
		return in.submit(now)
	case keys.Above:
		in.climb(-1)
	case keys.Below:
		in.climb(1)
	case keys.NextField:
		in.next(1, now)
	case keys.PriorField:
		in.next(-1, now)
	case keys.PageAbove, keys.PageBelow:
		in.scroller.Act(action)
	default:
		// A digit is typed like any other key, since it may begin a sentence.
		if field.Typed(key) {
			in.cursor = max(in.cursor, len(in.options))
		}
		if at := in.cursor - len(in.options); at >= 0 {
			in.fields[at].Key(key)
		}
	}
	return nil, false
}

// leaveGone keeps what was typed as the draft of a steer, since the request can no longer be answered.
func (in *Inbox) leaveGone(action keys.Action, now time.Time) (tea.Cmd, bool) {
	var cmd tea.Cmd
	if text := in.typed(); text != "" {
		in.takeDrafts()
		in.drafts.Restore(map[string]string{ui.DraftKey(artifacts.Steer, in.request.Run): text})
		cmd = ui.Say(ui.Info, "Your text is kept as the draft of a steer to "+in.label)
	}
	return cmd, action == keys.Cancel || in.advance(now)
}

func (in *Inbox) climb(step int) {
	if at := in.cursor - len(in.options); at < 0 || !in.fields[at].MoveByLine(step) {
		in.cursor = max(0, min(in.cursor+step, len(in.options)+len(in.fields)-1))
	}
}

// next goes to the next question of a form, and past its last to the next request.
func (in *Inbox) next(step int, now time.Time) {
	if to := in.cursor + step; len(in.questions) > 0 && to >= 0 && to < len(in.fields) {
		in.cursor = to
	} else if open := in.open(); len(open) > 1 && !in.gone {
		in.walking = true
		in.show(open[(in.place(open)+step+len(open))%len(open)], now)
	}
}

func (in *Inbox) submit(now time.Time) (tea.Cmd, bool) {
	switch {
	case in.cursor < len(in.options):
		return in.choose(in.cursor, now)
	case in.cursor < len(in.questions)-1:
		in.cursor++
		return nil, false
	case in.typedOption() >= 0:
		return in.choose(in.typedOption(), now)
	case in.typed() == "" && len(in.options) > 0:
		return ui.Say(ui.Info, "Type an answer, or the number of an option"), false
	case in.typed() == "":
		return ui.Say(ui.Info, "Type an answer first"), false
	case in.request.Kind == artifacts.Approval:
		return in.send(verdict(in.typed()), now)
	default:
		return in.send(in.typed(), now)
	}
}

// typedOption returns the option whose key is all that was typed, or -1. Where the options hold
// numbers themselves, a typed number is an answer of its own.
func (in *Inbox) typedOption() int {
	at := slices.Index(in.painter.Keys.Keys(keys.Option), in.typed())
	numeric := func(o option) bool { return strings.ContainsAny(cells.Head(o.label, 1), "0123456789") }
	if at >= len(in.options) || slices.ContainsFunc(in.options, numeric) {
		return -1
	}
	return at
}

// verdict takes typed text as the reason for a denial, unless it is itself a reply to an approval.
func verdict(text string) string {
	switch word := strings.ToLower(text); {
	case word == artifacts.Allow, word == artifacts.Always, word == artifacts.Deny:
		return word
	case strings.HasPrefix(word, artifacts.Deny+" "):
		return artifacts.Deny + text[len(artifacts.Deny):]
	default:
		return artifacts.Deny + " " + text
	}
}

func (in *Inbox) typed() string {
	if len(in.questions) == 0 {
		return strings.TrimSpace(in.fields[0].Value())
	}
	if !slices.ContainsFunc(in.fields, func(f *field.Model) bool { return !f.Empty() }) {
		return ""
	}
	answers := make([]string, len(in.questions))
	for i, question := range in.questions {
		answers[i] = fmt.Sprintf("%d. %s\n%s", i+1, question, cmp.Or(strings.TrimSpace(in.fields[i].Value()), "(no answer)"))
	}
	return strings.Join(answers, "\n\n")
}

func (in *Inbox) choose(at int, now time.Time) (tea.Cmd, bool) {
	reply := in.options[at].reply
	switch {
	case in.gone:
		return nil, false
	case in.request.Kind == artifacts.Approval && reply == artifacts.Deny && in.typedOption() < 0:
		reply = words.Join(" ", reply, in.typed())
	}
	return in.send(reply, now)
}

func (in *Inbox) send(text string, now time.Time) (tea.Cmd, bool) {
	switch {
	case now.Before(in.readyAt):
		if len(in.options) > 0 {
			in.deselect()
		}
		return ui.Say(ui.Info, "Nothing was sent, since that came too soon; read the request, then answer"), false
	case in.grants(text) && in.unread > 0 && !in.warned:
		in.warned, in.readyAt = true, now.Add(minShown)
		return ui.Say(ui.Note, "You have not seen all of this call: "+in.painter.Keys.Key(keys.PageBelow)+" scrolls, and "+
			in.painter.Keys.Key(keys.Submit)+" allows it all the same"), false
	}
	order := replyOrder(&in.request, in.label, text)
	order.Drafts = in.takeDrafts()
	in.replied[in.request.ID] = true
	return in.dispatch(order), in.advance(now)
}

func (in *Inbox) takeDrafts() map[string]string {
	var names []string
	for at := range in.fields {
		names = append(names, in.draftKey(at))
	}
	return in.drafts.Take(names...)
}

// advance goes to the oldest request left. It reports true if the dialog should close.
func (in *Inbox) advance(now time.Time) (closed bool) {
	open := in.open()
	if !in.walking || len(open) == 0 {
		return true
	}
	in.show(open[0], now)
	return false
}

// Click picks the option on a line, or moves to the field.
func (in *Inbox) Click(line int, now time.Time) (tea.Cmd, bool) {
	if line--; line < 0 || line >= len(in.drawn) || in.drawn[line] < 0 {
		return nil, false
	}
	if in.cursor = in.drawn[line]; in.cursor < len(in.options) {
		return in.choose(in.cursor, now)
	}
	return nil, false
}

// Layout draws what is asked, which scrolls, above the options and fields.
func (in *Inbox) Layout(space ui.Space) []string {
	p, open := in.painter, in.open()
	width, room := space.Width-theme.BoxWidth, max(space.Height-theme.BoxHeight, 1)
	box := p.box(&in.request, in.label, space.Now)
	body := p.body(&in.request, width)
	at := in.place(open)
	if in.gone = at < 0; in.gone {
		box.Edge, box.Note = p.Border, ""
		body = p.Attention.Each(cells.Wrap("This request was answered elsewhere, or withdrawn.", width))
	} else if len(open) > 1 {
		box.Foot = p.Muted.Of(fmt.Sprintf("%d of %d", at+1, len(open)))
	}
	if !in.gone && len(in.questions) > 0 && len(in.request.Options) == 0 {
		body = in.preamble(width)
	}

	form, owners := in.form(width + 1)
	formHeight := min(len(form), max(room-len(body), (room+1)/2))
	first := slices.Index(owners, in.cursor)
	last := first
	for last+1 < len(owners) && owners[last+1] == in.cursor {
		last++
	}
	in.top = cells.Window(cells.Window(in.top, first, formHeight, len(form)), last, formHeight, len(form))

	lines := cells.Indent(slices.Clone(in.scroller.Cut(body, room-formHeight)), " ", " ")
	in.unread = min(in.unread, in.scroller.Below())
	if below := in.scroller.Below(); below > 0 {
		box.Foot = p.Attention.Of(words.Count(below, "more line")+" · ") + p.Hint(keys.PageBelow, "scrolls")
	}
	if len(lines) > 0 && len(lines)+formHeight < room {
		lines = append(lines, "")
	}
	in.drawn = append(slices.Repeat([]int{-1}, len(lines)), owners[in.top:in.top+formHeight]...)
	lines = append(lines, form[in.top:in.top+formHeight]...)
	box.Tight = true
	return box.Around(lines, space.Width, len(lines)+theme.BoxHeight)
}

// preamble is the message without the questions, which the form shows.
func (in *Inbox) preamble(width int) []string {
	var rest strings.Builder
	for line := range strings.Lines(cells.Head(in.request.Message, maxBytes)) {
		if _, isQuestion := questionIn(line); !isQuestion {
			rest.WriteString(line)
		}
	}
	return in.painter.markdown.Lines(rest.String(), width)
}

// form returns the lines of the options and fields, and the place of the cursor that each belongs to.
func (in *Inbox) form(width int) (lines []string, owners []int) {
	p := in.painter
	add := func(owner int, more []string) {
		for _, line := range more {
			lines, owners = append(lines, line), append(owners, owner)
		}
	}
	pointed := in.cursor
	if pointed >= len(in.options) {
		pointed = in.typedOption()
	}
	for at, o := range in.options {
		for _, line := range p.option(o, at, width-1) {
			if !in.gone {
				add(at, []string{p.Choice(line, width+1, at == pointed)})
			}
		}
	}
	for at, f := range in.fields {
		owner := len(in.options) + at
		if len(in.questions) > 0 {
			add(owner, cells.Indent(p.Bold.Each(cells.Wrap(cells.Line(in.questions[at]), width-1)), " ", " "))
		}
		add(owner, cells.Indent(f.Lines(width-3, 5, owner == in.cursor), " "+p.Accent.Of("› "), "   "))
	}
	return lines, owners
}

// Hints lists the keys that act where the cursor is.
func (in *Inbox) Hints() []keys.Hint {
	if in.gone {
		return []keys.Hint{{Action: keys.Submit, Label: "go on"}, {Action: keys.Cancel, Label: "close"}}
	}
	hints := []keys.Hint{{Action: keys.Submit, Label: "send"}}
	if in.cursor < len(in.questions)-1 {
		hints[0].Label = "next question"
	} else if at := in.typedOption(); at >= 0 && in.cursor >= len(in.options) {
		hints[0].Label = "send " + cells.Clip(in.options[at].label, 24)
	}
	if in.cursor < len(in.options) {
		hints = append(hints, keys.Hint{Action: keys.Below, Label: "move"})
	} else if len(in.options) > 0 {
		hints = append(hints, keys.Hint{Action: keys.Above, Label: "options"})
	}
	if len(in.open()) > 1 && in.cursor >= len(in.questions)-1 {
		hints = append(hints, keys.Hint{Action: keys.NextField, Label: "next request"})
	}
	return append(hints, keys.Hint{Action: keys.Newline, Label: "new line"}, keys.Hint{Action: keys.Cancel, Label: "close"})
}
