// Package cards shows requests: as a card under the transcript, and as a dialog that answers them.
package cards

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/markdown"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	// minShown is how long a request must have been on screen before a key can answer it. A key that
	// comes sooner was meant for something else.
	minShown = 500 * time.Millisecond
	// maxBytes is how much of a request is drawn.
	maxBytes = 256 << 10
	// maxOptions is how many options are offered. The user can still type any other.
	maxOptions = 30
)

type option struct{ label, about, reply string }

func optionsOf(request *artifacts.Request) []option {
	switch {
	case request.IsForPlan():
		return []option{{"Allow", "this plan", artifacts.Allow}, {"Deny", "", artifacts.Deny}}
	case request.Kind == artifacts.Approval:
		return verdictsOf(request)
	case len(questionsOf(request)) > 0:
		return nil
	}
	var options []option
	for _, text := range request.Options[:min(len(request.Options), maxOptions)] {
		options = append(options, option{label: cells.Line(text), reply: text})
	}
	return options
}

// saveReply stands for the option that is an order of its own, and no reply.
const saveReply = "save"

// verdictsOf puts saving last, so that the other three have the numbers that the command line gives them.
func verdictsOf(request *artifacts.Request) []option {
	covers := cmp.Or(strings.ReplaceAll(plain.Reveal(cells.Head(request.Covers, maxBytes)), "\n", `\n`), "such calls")
	options := []option{
		{"Allow", "this call", artifacts.Allow},
		{"Always", covers + ", for this run", artifacts.Always},
		{"Deny", "", artifacts.Deny},
	}
	saved := "the same, for every run in "
	if request.IsForHost() {
		options[0].about, options[1].about, options[2].about = "for this run", "for this run, as Allow does", "for this run"
		saved = "allow it for every run in "
	}
	if request.Project != "" {
		options = append(options, option{"Save", saved + cells.Line(filepath.Base(request.Project)), saveReply})
	} else if request.Covers != "" && !request.IsForPlan() {
		// It keeps its place, or its key would be typed as the reason for a denial.
		options = append(options, option{"Save", "is not possible for a run on another machine", saveReply})
	}
	return options
}

// questionsOf splits an interview into the questions of a form: its options, if they are questions,
// or else the items of its message's list. It returns none unless there are several.
func questionsOf(request *artifacts.Request) []string {
	if request.Kind != artifacts.Interview {
		return nil
	}
	var questions []string
	for _, text := range request.Options {
		if !strings.Contains(text, "?") {
			return nil
		}
		questions = append(questions, text)
	}
	if len(questions) == 0 {
		for line := range strings.Lines(cells.Head(request.Message, maxBytes)) {
			if question, ok := questionIn(line); ok {
				questions = append(questions, question)
			}
		}
	}
	if len(questions) < 2 || len(questions) > maxOptions {
		return nil
	}
	return questions
}

func questionIn(line string) (string, bool) {
	line = strings.TrimSpace(line)
	marker, rest, _ := strings.Cut(line, " ")
	switch number := strings.TrimLeft(marker, "0123456789"); {
	case number != marker && (number == "." || number == ")"):
		return rest, rest != ""
	case marker == "-" || marker == "*":
		return rest, strings.Contains(rest, "?")
	default:
		return line, strings.HasSuffix(line, "?")
	}
}

// painter draws requests, and keeps the last one's lines.
type painter struct {
	ui.Kit
	markdown *markdown.Renderer
	id       string
	width    int
	lines    []string
}

func newPainter(kit ui.Kit) *painter { return &painter{Kit: kit, markdown: markdown.New(kit.Theme)} }

func (p *painter) box(request *artifacts.Request, from string, now time.Time) theme.Box {
	title := words.Dots(words.Title(cells.Line(string(request.Kind))), cells.Line(from))
	return theme.Box{
		Title: p.Attention.And(p.Bold).Of(title),
		Note:  p.Muted.Of("waiting " + words.Duration(now.Sub(request.Asked))),
		Edge:  p.Attention,
	}
}

// body is what is asked. The caller must not change the lines.
func (p *painter) body(request *artifacts.Request, width int) []string {
	if p.id == request.ID && p.width == width {
		return p.lines
	}
	p.id, p.width = request.ID, width
	size := len(request.Message)
	if request.Kind == artifacts.Approval && request.Call != nil && !request.IsForPlan() {
		p.lines, size = p.call(request, width), len(request.Call.Args)
	} else {
		p.lines = p.markdown.Lines(cells.Head(request.Message, maxBytes), width)
	}
	if size > maxBytes {
		p.lines = append(p.lines, p.Failed.Each(cells.Wrap("… too long to draw; muster requests --json has all of it", width))...)
	}
	return p.lines
}

// call draws every argument of the call, with any hidden character spelt out.
func (p *painter) call(request *artifacts.Request, width int) []string {
	call := request.Call
	if e, ok := editOf(call); ok {
		return p.edit(request, e, width)
	}
	args := argumentsOf(call)
	for i, arg := range args {
		if paths.IsSubject(call) && arg.value == call.Subject {
			args[i].value = paths.Within(request.Folder, arg.value)
		}
	}
	question := "Allow this " + p.Accent.And(p.Bold).Of(cells.Line(call.Name)) + " call?"
	if request.IsForHost() {
		question = "Let its sandbox " + p.Accent.And(p.Bold).Of("connect") + " to this host?"
	}
	return append([]string{cells.Clip(question, width)}, p.arguments(args, width)...)
}

func (p *painter) arguments(args []argument, width int) (lines []string) {
	nameWidth := 0
	for _, arg := range args {
		nameWidth = max(nameWidth, min(cells.Width(cells.Line(arg.name))+1, width/3))
	}
	budget := maxBytes
	for _, arg := range args {
		if budget <= 0 {
			break
		}
		value := cells.Chop(plain.Reveal(cells.Head(arg.value, budget)), width-nameWidth)
		name := p.Muted.Of(cells.Fit(cells.Line(arg.name), nameWidth))
		lines = append(lines, cells.Indent(p.Code.Each(value), name, cells.Blank(nameWidth))...)
		budget -= len(arg.name) + len(arg.value)
	}
	return lines
}

type argument struct{ name, value string }

// argumentsOf keeps the order and the repeats of the model's JSON, which a map would lose.
func argumentsOf(call *artifacts.ToolCall) []argument {
	raw := []argument{{"", words.Join("\n", call.Subject, call.Args)}}
	decoder := json.NewDecoder(strings.NewReader(call.Args))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') || !json.Valid([]byte(call.Args)) {
		return raw
	}
	var args []argument
	subjectShown := call.Subject == ""
	for decoder.More() {
		token, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			return raw
		}
		name, _ := token.(string)
		arg := argument{name, string(value)}
		if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &arg.value) != nil {
			return raw
		}
		args, subjectShown = append(args, arg), subjectShown || arg.value == call.Subject
	}
	if !subjectShown {
		args = append([]argument{{"on", call.Subject}}, args...)
	}
	return args
}

// option draws one option, whole, after the key that picks it.
func (p *painter) option(o option, at, width int) []string {
	key := " "
	if optionKeys := p.Keys.Keys(keys.Option); at < len(optionKeys) {
		key = optionKeys[at]
	}
	indent := cells.Width(key) + 1
	lines := cells.Wrap(words.Join(" ", o.label, p.Muted.Of(o.about)), width-indent)
	return cells.Indent(lines, p.Attention.And(p.Bold).Of(key)+" ", cells.Blank(indent))
}

func replyOrder(request *artifacts.Request, label, text string) ui.Order {
	order := ui.Order{Verb: artifacts.Reply, Request: request.ID, Text: text, Targets: []ui.Target{{ID: request.Run, Label: label}}}
	if request.Kind == artifacts.Approval && text == saveReply {
		order.Verb, order.Text = orders.Save, request.Covers
	}
	return order
}
