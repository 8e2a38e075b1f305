package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/code"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/markdown"
	"github.com/agent-muster/muster/tui/internal/paths"
	"github.com/agent-muster/muster/tui/internal/syntax"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// How much of a block is drawn. The pager has the rest.
const (
	maxBytes      = 128 << 10
	foldedBytes   = 4 << 10
	foldedMessage = 12
	foldedDiff    = 8
	foldedFailure = 3
)

// drawOptions is what a block's drawing depends on, apart from the block.
type drawOptions struct {
	width    int
	unfolded bool
	// live marks a tool call that may still be running, or a request that is still open.
	live bool
}

// drawing is a block's lines as they were last drawn.
type drawing struct {
	drawOptions drawOptions
	lines       []string
	// settled holds the lines of the first settledBytes of a streaming reply, which will not change.
	settled      []string
	settledBytes int
}

type painter struct {
	ui.Kit
	markdown *markdown.Renderer
	// run is the id of the run that is drawn, and folder is where it works.
	run, folder string
}

func (p painter) lines(b *block, l drawOptions) []string {
	if b.cache.drawOptions != l {
		b.cache = drawing{drawOptions: l}
	}
	if b.cache.lines == nil {
		if b.cache.lines = p.draw(b, l); len(b.cache.lines) == 0 {
			b.cache.lines = []string{""}
		}
	}
	return b.cache.lines
}

func (p painter) draw(b *block, l drawOptions) []string {
	switch b.kind {
	case message:
		return p.message(b, l)
	case reply:
		return p.reply(b, l.width)
	case thinking:
		return p.aside("Thinking", b, l)
	case summary:
		return p.aside("Compacted", b, l)
	case tool:
		return p.nested(b, l)
	case exchange:
		return p.exchange(b, l.width, l.live)
	case outcome:
		return p.outcome(b, l.width)
	default:
		return p.notice(b, l.width)
	}
}

func clean(text string) string {
	return strings.Trim(plain.Text(cells.Head(text, maxBytes)), "\n")
}

// prose wraps untrusted text, and says so if some of it is left out.
func (p painter) prose(text string, style theme.Style, width int) []string {
	return append(style.Each(cells.Wrap(clean(text), width)), p.overflow(text)...)
}

func (p painter) overflow(text string) []string {
	if len(text) <= maxBytes {
		return nil
	}
	return []string{p.Muted.Of("… too long to draw · ") + p.Hint(keys.Pager, "shows all")}
}

func (p painter) more(lines int) string { return p.Muted.Of("… " + words.Count(lines, "more line")) }

// withNote puts a note at the right of the last line, or under it if there is no room.
func withNote(lines []string, note string, style theme.Style, width int) []string {
	note, last := cells.Line(note), len(lines)-1
	switch {
	case note == "":
	case last >= 0 && cells.Width(lines[last])+cells.Width(note)+2 <= width:
		lines[last] += cells.Blank(width-cells.Width(lines[last])-cells.Width(note)) + style.Of(note)
	default:
		for _, line := range cells.Wrap(note, width) {
			lines = append(lines, cells.Blank(width-cells.Width(line))+style.Of(line))
		}
	}
	return lines
}

func (p painter) message(b *block, l drawOptions) []string {
	lines := p.prose(b.text, p.Bold, l.width-2)
	if !l.unfolded && len(lines) > foldedMessage+1 {
		lines = append(lines[:foldedMessage], p.more(len(lines)-foldedMessage))
	}
	style := p.Muted
	if b.failed {
		style = p.Failed
	}
	return withNote(cells.Indent(lines, p.Accent.And(p.Bold).Of("› "), "  "), b.note, style, l.width)
}

func (p painter) reply(b *block, width int) []string {
	text, cache := cells.Head(b.text, maxBytes), &b.cache
	if b.streaming {
		if more := markdown.Settled(text[cache.settledBytes:]); more > 0 {
			piece := text[cache.settledBytes : cache.settledBytes+more]
			cache.settled = append(append(cache.settled, p.markdown.Lines(piece, width)...), "")
			cache.settledBytes += more
		}
	}
	lines := append(append([]string(nil), cache.settled...), p.markdown.Lines(text[cache.settledBytes:], width)...)
	return withNote(append(lines, p.overflow(b.text)...), b.note, p.Attention, width)
}

// aside draws what is folded to one line unless the user asks for it.
func (p painter) aside(title string, b *block, l drawOptions) []string {
	quiet := p.Muted.And(p.Italic)
	if !l.unfolded {
		return []string{cells.Clip(p.Muted.Of("▸ "+title+"  ")+quiet.Of(cells.Line(b.text)), l.width)}
	}
	return append([]string{p.Muted.Of("▾ " + title)}, cells.Indent(p.prose(b.text, quiet, l.width-2), "  ", "  ")...)
}

// nested draws a call, which stands further in if a subagent has made it.
func (p painter) nested(b *block, l drawOptions) []string {
	indent := 2 * min(b.depth, 3, l.width/20)
	if indent == 0 {
		return p.tool(b, l)
	}
	l.width -= indent
	var lines []string
	if b.within != "" {
		lines = append(lines, p.Muted.Of(cells.Clip("in "+cells.Line(b.within), l.width)))
	}
	rail := p.Border.Of(strings.Repeat("┊ ", indent/2))
	return cells.Indent(append(lines, p.tool(b, l)...), rail, rail)
}

func (p painter) tool(b *block, l drawOptions) []string {
	glyph, style, note := "●", p.Working, "running"
	noteStyle, result := p.Muted, b.result
	switch {
	case result == nil && l.live:
	case result == nil || result.Cut:
		glyph, style, note = "■", p.Muted, "cut"
	case result.Failed:
		glyph, style, note, noteStyle = "✗", p.Failed, cmp.Or(cells.Line(result.Note), "failed"), p.Failed
	default:
		glyph, style, note = "✓", p.Done, cmp.Or(cells.Line(result.Note), words.Brief(b.took))
	}
	name := cells.Clip(cells.Line(b.call.Name), 24)
	subject := cmp.Or(b.call.Subject, b.call.Args)
	head := style.Of(glyph) + " " + p.Accent.Of(name) + cells.Blank(max(5-cells.Width(name), 0)+1)
	room := l.width - cells.Width(head) - cells.Width(note) - 2
	if paths.IsSubject(b.call) {
		subject = paths.Within(p.folder, subject)
		head += paths.Clip(cells.Line(subject), room)
	} else {
		head += cells.Line(subject)
	}
	lines := []string{cells.Spread(head, noteStyle.Of(note), l.width)}

	width := l.width - 4
	var body []string
	if l.unfolded && (cells.Width(cells.Line(subject)) > room || strings.Contains(subject, "\n")) {
		body = p.Code.Each(cells.Chop(clean(subject), width))
	}
	if result != nil {
		body = append(body, p.output(b.call.Subject, result, width, l.unfolded)...)
	}
	bar := p.Border.Of("  │ ")
	return append(lines, cells.Indent(body, bar, bar)...)
}

func (p painter) output(path string, result *artifacts.ToolResult, width int, unfolded bool) []string {
	switch {
	case result.Diff != "":
		return p.diff(path, result.Diff, width, unfolded)
	case strings.TrimSpace(result.Output) == "":
		return nil
	case unfolded:
		return append(p.Muted.Each(cells.Chop(clean(result.Output), width)), p.overflow(result.Output)...)
	case result.Failed:
		// The reason for a failure is usually at the end of the output.
		tail := result.Output[len(cells.Head(result.Output, max(0, len(result.Output)-foldedBytes))):]
		lines := cells.Wrap(strings.TrimSpace(plain.Text(tail)), width)
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
		return p.Muted.Each(lines[max(0, len(lines)-foldedFailure):])
	default:
		return nil
	}
}

func (p painter) diff(path, diff string, width int, unfolded bool) []string {
	source := code.Parse(clean(diff))
	if !unfolded {
		source = fromFirstChange(source)
	}
	shown := len(source)
	if !unfolded && shown > foldedDiff+1 {
		shown = foldedDiff
	}
	painter := code.Painter{Theme: p.Theme, Language: syntax.For(path)}
	var lines []string
	// A line that is shown may have its partner among those that are folded away.
	for _, line := range code.Prepare(painter.Language, source[:min(len(source), 4*shown)])[:shown] {
		if unfolded {
			lines = append(lines, painter.Line(line, width)...)
		} else {
			lines = append(lines, painter.Clipped(line, width))
		}
	}
	if shown < len(source) {
		lines = append(lines, p.more(len(source)-shown))
	}
	return append(lines, p.overflow(diff)...)
}

// fromFirstChange skips the context that would fill a folded diff before any change shows.
func fromFirstChange(lines []runtime.DiffLine) []runtime.DiffLine {
	for at, line := range lines {
		if line.Op == "+" || line.Op == "-" {
			return lines[at:]
		}
	}
	return lines
}

func (p painter) exchange(b *block, width int, open bool) []string {
	if b.answer == nil && open {
		// The card holds an open request.
		return []string{cells.Clip(p.Attention.Of("◆ Waiting for your reply"), width)}
	}
	text := b.text
	if call := b.request.Call; b.request.Kind == artifacts.Approval && call != nil && paths.IsSubject(call) {
		text = "Allow " + call.Name + " " + paths.Within(p.folder, call.Subject)
	}
	lines := cells.Indent(p.prose(text, p.Plain, width-2), p.Attention.Of("◆ "), "  ")
	if b.answer == nil || b.answer.Withdrawn {
		return withNote(lines, "withdrawn", p.Muted, width)
	}
	answer := cells.Indent(p.prose(b.answer.Text, p.Bold, width-2), p.Accent.And(p.Bold).Of("› "), "  ")
	return append(lines, withNote(answer, "replied", p.Muted, width)...)
}

func (p painter) notice(b *block, width int) []string {
	glyph, style := "·", p.Muted
	switch artifacts.NoticeKind(b.note) {
	case artifacts.NoticeWarning:
		glyph, style = "▲", p.Attention
	case artifacts.NoticeRetry:
		glyph, style = "↻", p.Attention
	case artifacts.NoticeProgress:
		glyph, style = "→", p.Working
	case noteModel:
		glyph, style = "↻", p.Parked
	case notePassed:
		glyph, style = "✓", p.Done
	}
	return cells.Indent(p.prose(b.text, style, width-2), style.Of(glyph+" "), "  ")
}

func (p painter) outcome(b *block, width int) []string {
	glyph, style := p.State(b.change.To)
	label := style.Of(glyph+" "+words.Title(cells.Line(b.note))) + " "
	lines := []string{label + p.Border.Of(cells.Repeat("─", width-cells.Width(label)))}
	if b.text != "" {
		lines = append(lines, cells.Indent(p.prose(advice.Reword(p.Keys, p.run, b.change.Error), style, width-2), "  ", "  ")...)
	}
	return lines
}

// epilogue draws what the log does not hold in its place: the steers still queued, and the failed
// tool calls beside the answer.
func (p painter) epilogue(run *artifacts.Run, width int) []string {
	var lines []string
	for _, steer := range run.Steers {
		if steer.State == artifacts.ReceiptQueued {
			note := "queued"
			if steer.Mode != artifacts.ModeSteer {
				note = words.Dots(cells.Line(string(steer.Mode)), note)
			}
			lines = append(lines, cells.Spread(p.Accent.Of("› ")+cells.Line(steer.Text), p.Attention.Of(note), width))
		}
	}
	if run.State.Ended() && run.FailedTools > 0 {
		lines = append(lines, p.Failed.Of("✗ "+words.Count(run.FailedTools, "tool call")+" failed"))
		for _, failure := range run.ToolErrors {
			lines = append(lines,
				cells.Clip("  "+p.Accent.Of(cells.Line(failure.Tool))+" "+cells.Line(failure.Subject), width),
				cells.Clip("    "+p.Muted.Of(cells.Line(failure.Error)), width))
		}
	}
	if run.State == artifacts.Unreadable && run.Error != nil {
		lines = append(lines, p.prose(run.Error.Message, p.Attention, width)...)
	}
	return lines
}
