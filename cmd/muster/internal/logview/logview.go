// Package logview writes a run's events as a transcript, in plain text or in Markdown.
package logview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// Options chooses the form of a transcript.
type Options struct {
	Markdown bool
	// Verbose adds thinking, diffs and the whole output of every tool.
	Verbose bool
	// Live shows a command as it starts and a reply as it streams, for a reader who follows the run.
	Live bool
	// Prefix goes before each line, to tell runs apart that share a writer.
	Prefix string
}

// Printer writes the transcript of one run. It writes whole lines, and leaves errors to its writer.
type Printer struct {
	w       io.Writer
	options Options
	style   style

	// streamed is the text of the reply under way, of which shown bytes have been written.
	streamed strings.Builder
	shown    int
	// lastReply is the text of the latest reply that had any.
	lastReply string
	// replied is the id of the latest request that was answered.
	replied string
	// queued holds the messages that have no final receipt yet, oldest first.
	queued []artifacts.Receipt
	// running holds the calls that have started and have not been shown.
	running []artifacts.ToolCall
	nesting nesting
	todos   *artifacts.Todos
	// stages holds the state that was last shown for each stage of a workflow, and ended how many children had.
	stages map[[2]string]artifacts.StageState
	ended  int
	fork   bool
	rested bool
	// unrouted is set until a host has chosen the driver and the model of a run in a grid.
	unrouted bool
	// started is whether anything was written, and tight whether that was a one-line entry.
	started, tight bool
}

// errorLines is how much of a failed tool's output is shown unless all is asked for.
const errorLines = 8

// New returns a printer that writes to w.
func New(w io.Writer, options Options) *Printer {
	p := &Printer{w: w, options: options, style: textStyle{}, stages: map[[2]string]artifacts.StageState{}, nesting: nesting{calls: map[string]nestedCall{}}}
	if options.Markdown {
		p.style = markdownStyle{}
	}
	return p
}

// Print adds the run's next event to the transcript.
func (p *Printer) Print(event artifacts.Event) {
	switch {
	case event.Launch != nil:
		p.launch(*event.Launch)
	case event.Placed != nil:
		p.placed(*event.Placed)
	case event.State != nil:
		p.state(*event.State)
	case event.Receipt != nil:
		p.receipt(*event.Receipt, event.Inherited)
	case event.Delta != nil:
		p.delta(*event.Delta)
	case event.Assistant != nil:
		p.assistant(*event.Assistant)
	case event.ToolStart != nil:
		p.toolStart(*event.ToolStart)
	case event.ToolEnd != nil:
		p.toolEnd(*event.ToolEnd)
	case event.Request != nil:
		p.request(*event.Request)
	case event.Answer != nil:
		p.answer(*event.Answer)
	case event.Notice != nil:
		p.note(string(event.Notice.Kind) + ": " + event.Notice.Text)
	case event.Compaction != nil:
		p.note("the earlier conversation was replaced with a summary")
	case event.Model != nil:
		p.note(joinWith(": ", "the model is now "+cmp.Or(event.Model.Model, "the CLI's default"), event.Model.Reason))
	case event.Budget != nil:
		p.note("the budget is now " + describeBudget(*event.Budget))
	case event.Progress != nil:
		p.progress(*event.Progress)
	case event.Todos != nil && event.Todos.Total > 0:
		p.todoList(event.Todos)
	case event.Stall != nil:
		p.note("stalled: " + event.Stall.Reason)
	}
}

// Flush ends the transcript with what is unfinished: a reply or calls under way, and queued messages.
func (p *Printer) Flush() {
	p.endReply(p.streamed.String())
	for _, call := range p.running {
		p.showStart(call)
	}
	for _, receipt := range p.queued {
		p.block(p.style.message("queued", receipt.Message.Text))
	}
	p.running, p.queued = nil, nil
}

// route names the driver and the model of a launch.
func route(launch artifacts.Launch) string {
	if grid := launch.Grid; grid != nil && !grid.Routed { // Its host has yet to choose.
		return joinWith(" · ", grid.Driver, grid.Model)
	}
	model := joinWith(":", launch.Model, launch.Thinking)
	if launch.Model != "" && launch.ModelReason != "" {
		model += " (" + launch.ModelReason + ")"
	}
	return joinWith(" · ", launch.Driver, model)
}

func (p *Printer) placed(placed artifacts.Placed) {
	text := "placed on " + placed.Machine
	if p.unrouted && placed.Launch.Workflow == nil {
		text = joinWith(": ", text, route(placed.Launch))
	}
	p.unrouted = false
	p.note(text)
}

func (p *Printer) launch(launch artifacts.Launch) {
	p.unrouted = launch.Grid != nil && !launch.Grid.Routed
	facts := joinWith(" · ", launch.Agent.Name, route(launch))
	if launch.Workflow != nil {
		facts = "workflow " + launch.Workflow.Name
	}
	if parent := launch.Parent(); parent != "" {
		facts += " · child of " + parent
	}
	if p.fork = launch.ForkOf != ""; p.fork {
		facts += " · fork of " + launch.ForkOf
	}
	p.fork = p.fork || launch.AdoptedFrom != ""
	p.block(p.style.heading(joinWith(" ", launch.ID, launch.Name), facts))
	if !p.fork {
		p.block(p.style.message("task", launch.Task))
	}
}

func (p *Printer) state(change artifacts.StateChange) {
	if change.To.Live() {
		if p.rested {
			p.note("resumed")
		}
		p.rested = false
		return
	}
	p.rested = true
	p.endReply(p.streamed.String())
	// A workflow's result is not a model's reply.
	if answer := strings.TrimSpace(change.Output); change.To == artifacts.Done && !p.hasSaid(answer) {
		p.block(p.style.prose(answer))
	}
	text := string(change.To)
	if change.Attached {
		text = "attached"
	}
	if !change.ResumeAt.IsZero() {
		text += " until " + change.ResumeAt.Local().Format("2 Jan 15:04")
	}
	if change.Error != nil {
		text += ": " + change.Error.Message
	}
	p.note(text)
}

// hasSaid reports whether the latest reply holds the answer, or is the end of it.
func (p *Printer) hasSaid(answer string) bool {
	return p.lastReply != "" && (strings.Contains(p.lastReply, answer) || strings.HasSuffix(answer, p.lastReply))
}

// progress tells of the stages that have moved on, or where there are no lanes, of the children that have ended.
func (p *Printer) progress(progress artifacts.Progress) {
	for _, lane := range progress.Lanes {
		for i, stage := range lane.Stages {
			key := [2]string{lane.Key, strconv.Itoa(i)}
			if stage.State != artifacts.StageWaiting && stage.State != p.stages[key] {
				p.note(joinWith(", run ", fmt.Sprintf("%s: %s %s", lane.Key, stage.Label, stage.State), stage.Run))
			}
			p.stages[key] = stage.State
		}
	}
	if len(progress.Lanes) == 0 && progress.Done != p.ended {
		text := fmt.Sprintf("%d of %d children have ended", progress.Done-progress.Skipped, progress.Total)
		if progress.Skipped > 0 {
			text += fmt.Sprintf(", and %d skipped", progress.Skipped)
		}
		p.note(text)
	}
	p.ended = progress.Done
}

// todoList tells what has changed in the list.
func (p *Printer) todoList(list *artifacts.Todos) {
	for _, line := range list.LinesSince(p.todos) {
		p.note("to do " + list.String() + ": " + line)
	}
	p.todos = list
}

func describeBudget(budget artifacts.Budget) string {
	var limits []string
	if budget.MaxCost > 0 {
		limits = append(limits, "$"+strconv.FormatFloat(budget.MaxCost, 'f', -1, 64))
	}
	for i, limit := range []int64{budget.MaxTokens, int64(budget.MaxTurns), int64(budget.MaxToolCalls)} {
		if limit > 0 {
			limits = append(limits, fmt.Sprintf("%d %s", limit, []string{"tokens", "turns", "tool calls"}[i]))
		}
	}
	return strings.Join(limits, ", ")
}

func (p *Printer) receipt(receipt artifacts.Receipt, inherited bool) {
	if receipt.ID == artifacts.TaskID && !p.fork && !inherited {
		return
	}
	if receipt.State == artifacts.ReceiptQueued {
		if receipt.Message != nil {
			p.queued = append(p.queued, receipt)
		}
		return
	}
	for i, queued := range p.queued {
		if queued.ID == receipt.ID {
			receipt.Message = cmp.Or(receipt.Message, queued.Message)
			p.queued = slices.Delete(p.queued, i, i+1)
			break
		}
	}
	failed := receipt.State == artifacts.ReceiptFailed
	switch {
	case receipt.Message != nil && failed:
		p.block(p.style.message("not delivered: "+receipt.Reason, receipt.Message.Text))
	case receipt.Message != nil:
		p.block(p.style.message(string(receipt.Message.Origin), receipt.Message.Text))
	case failed:
		p.note(fmt.Sprintf("%s failed: %s", receipt.Verb, receipt.Reason))
	}
}

// delta writes a reply paragraph by paragraph. A smaller piece could split a control sequence or a
// credential, and so get it past the cleaning. Markdown and thinking need the whole reply first.
func (p *Printer) delta(delta artifacts.Delta) {
	if delta.Thinking {
		return
	}
	p.streamed.WriteString(delta.Text)
	if !p.options.Live || p.options.Markdown || p.options.Verbose || !strings.Contains(delta.Text, "\n") {
		return
	}
	rest := p.streamed.String()[p.shown:]
	if end := strings.LastIndex(rest, "\n\n"); end >= 0 && !strings.Contains(rest, "-----BEGIN") {
		p.block(plain.Text(rest[:end]))
		p.shown += end + len("\n\n")
	}
}

func (p *Printer) assistant(reply artifacts.Assistant) {
	for _, part := range reply.Parts {
		if part.Thinking && p.options.Verbose && part.Text != "" {
			p.block(p.style.message("thinking", part.Text))
		}
	}
	p.endReply(reply.Text())
	if reply.Cut {
		p.note("the reply was cut")
	}
}

// endReply writes as much of a reply's whole text as its deltas have not shown.
func (p *Printer) endReply(text string) {
	p.block(p.style.prose(strings.TrimPrefix(text, p.streamed.String()[:p.shown])))
	p.streamed.Reset()
	p.shown, p.lastReply = 0, cmp.Or(strings.TrimSpace(text), p.lastReply)
}

func (p *Printer) toolEnd(result artifacts.ToolResult) {
	p.running = slices.DeleteFunc(p.running, func(call artifacts.ToolCall) bool { return call.ID == result.Call })
	var detail string
	switch {
	case p.options.Verbose:
		detail = cmp.Or(result.Diff, result.Output)
	case result.Failed:
		detail = lastLines(plain.Text(result.Output), errorLines)
	}
	p.callEntry(result.Parent, p.style.toolEnd(result, strings.TrimRight(plain.Text(detail), "\n")))
	p.nesting.ended(result)
}

func (p *Printer) request(request artifacts.Request) {
	text := request.Message
	if request.Kind == artifacts.Approval {
		text = plain.Reveal(text)
	} else if len(request.Options) > 0 {
		text += "\n- " + strings.Join(request.Options, "\n- ")
	}
	p.block(p.style.message(fmt.Sprintf("%s %s", request.Kind, request.ID), text))
}

// answer passes over the withdrawal of a reply, which says only that the runner is through with it.
func (p *Printer) answer(answer artifacts.Answer) {
	switch {
	case !answer.Withdrawn:
		p.replied = answer.Request
		p.block(p.style.message("reply", answer.Text))
	case answer.Request != p.replied:
		p.note("the request was withdrawn")
	}
}

func (p *Printer) note(text string) { p.entry(p.style.note(plain.Line(text))) }

// block writes text with an empty line around it, and entry with none between it and other entries.
func (p *Printer) block(text string) { p.write(text, false) }
func (p *Printer) entry(text string) { p.write(text, true) }

func (p *Printer) write(text string, tight bool) {
	if text = strings.Trim(text, "\n"); strings.TrimSpace(text) == "" {
		return
	}
	if p.started && (!tight || !p.tight) && p.options.Prefix == "" {
		text = "\n" + text
	}
	p.started, p.tight = true, tight
	p.nesting.under, p.nesting.shown = "", ""
	fmt.Fprintln(p.w, prefixLines(p.options.Prefix, text))
}

func prefixLines(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if len(lines) <= n {
		return text
	}
	return fmt.Sprintf("… %d lines before these\n%s", len(lines)-n, strings.Join(lines[len(lines)-n:], "\n"))
}

// joinWith joins the parts that are not empty.
func joinWith(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
