package logview

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// style gives each piece of a transcript its form, cleaned for a terminal. An empty piece is left out.
type style interface {
	heading(title, facts string) string
	// message is text that is not the agent's answer, under a label that says whose it is.
	message(label, text string) string
	prose(text string) string
	toolStart(call artifacts.ToolCall) string
	// toolEnd and note are given text that is clean already.
	toolEnd(result artifacts.ToolResult, detail string) string
	note(text string) string
}

func mark(result artifacts.ToolResult) string {
	switch {
	case result.Cut:
		return "‖"
	case result.Failed:
		return "✗"
	default:
		return "✓"
	}
}

type textStyle struct{}

func (textStyle) heading(title, facts string) string { return plain.Line(title + " · " + facts) }
func (textStyle) prose(text string) string           { return plain.Text(text) }
func (textStyle) note(text string) string            { return "· " + text }

func (textStyle) message(label, text string) string {
	return "› " + plain.Line(label) + ": " + strings.ReplaceAll(strings.TrimSpace(plain.Text(text)), "\n", "\n  ")
}

func (textStyle) toolStart(call artifacts.ToolCall) string {
	return joinWith("  ", "● "+plain.Line(call.Name), plain.Line(call.Subject))
}

func (textStyle) toolEnd(result artifacts.ToolResult, detail string) string {
	line := joinWith("  ", mark(result)+" "+plain.Line(result.Name), plain.Line(result.Subject), plain.Line(result.Note))
	if detail == "" {
		return line
	}
	return line + "\n" + prefixLines("    ", detail)
}

type markdownStyle struct{}

func (markdownStyle) note(text string) string { return "- " + codeSpan(text) }

func (markdownStyle) heading(title, facts string) string {
	return "# Run " + plain.Line(title) + "\n\n" + plain.Line(facts)
}

func (markdownStyle) message(label, text string) string {
	return prefixLines("> ", "**"+plain.Line(label)+"**\n\n"+strings.TrimSpace(plain.Text(text)))
}

// prose closes a code block that a cut reply left open, lest it swallow the rest of the transcript.
func (markdownStyle) prose(text string) string {
	text = plain.Text(text)
	var open string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		fence := line[:len(line)-len(strings.TrimLeft(line, "`"))]
		switch {
		case open == "" && len(fence) >= 3 && !strings.Contains(line[len(fence):], "`"):
			open = fence
		case open != "" && fence == line && len(fence) >= len(open):
			open = ""
		}
	}
	return joinWith("\n", strings.TrimRight(text, "\n"), open)
}

func (markdownStyle) toolStart(call artifacts.ToolCall) string {
	return joinWith(" ", "- ● **"+plain.Line(call.Name)+"**", codeSpan(plain.Line(call.Subject)))
}

func (markdownStyle) toolEnd(result artifacts.ToolResult, detail string) string {
	line := joinWith(" ", "-", mark(result), "**"+plain.Line(result.Name)+"**", codeSpan(plain.Line(result.Subject)), plain.Line(result.Note))
	if detail == "" {
		return line
	}
	fence := fenceFor(detail, "```")
	return line + "\n" + prefixLines("  ", fence+"\n"+detail+"\n"+fence)
}

func codeSpan(text string) string {
	if text == "" {
		return ""
	}
	fence := fenceFor(text, "`")
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// fenceFor lengthens a fence until no run of backquotes in the text can close it.
func fenceFor(text, fence string) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", max(len(fence), longest+1))
}
