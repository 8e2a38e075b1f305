package logview

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-muster/muster/artifacts"
)

func render(options Options, events ...artifacts.Event) string {
	var out strings.Builder
	printer := New(&out, options)
	for _, event := range events {
		printer.Print(event)
	}
	printer.Flush()
	return out.String()
}

func delta(text string) artifacts.Event { return artifacts.Event{Delta: &artifacts.Delta{Text: text}} }

func said(text string) artifacts.Event {
	return artifacts.Event{Assistant: &artifacts.Assistant{Parts: []artifacts.Part{{Text: text}}}}
}

func TestAReplyReadsTheSameHoweverItStreamed(t *testing.T) {
	const reply = "One \x1b[31mred\x1b[0m.\n\nghp_abcdefghijklmnopqrstuvwxyz0123456789\n\n  Three\nand four.\n"
	want := render(Options{}, said(reply))
	rapid.Check(t, func(t *rapid.T) {
		var events []artifacts.Event
		for rest := reply; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			events, rest = append(events, delta(rest[:n])), rest[n:]
		}
		if got := render(Options{Live: true}, append(events, said(reply))...); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestALostRunKeepsWhatItStreamed(t *testing.T) {
	lost := artifacts.Event{State: &artifacts.StateChange{To: artifacts.Lost, Error: &artifacts.Error{Message: "the runner died"}}}
	if got, want := render(Options{}, delta("Half a"), lost), "Half a\n\n· lost: the runner died\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFailedSteerShowsItsTextAndReason(t *testing.T) {
	got := render(Options{},
		artifacts.Event{Receipt: &artifacts.Receipt{ID: "s1", State: artifacts.ReceiptQueued, Message: &artifacts.Message{Text: "Keep it"}}},
		artifacts.Event{Receipt: &artifacts.Receipt{ID: "s1", State: artifacts.ReceiptFailed, Reason: "stopped"}},
	)
	if want := "› not delivered: stopped: Keep it\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarkdownFencesHold(t *testing.T) {
	result := artifacts.ToolResult{Name: "bash", Subject: "echo `date`", Output: "```\n# out", Failed: true}
	got := render(Options{Markdown: true}, said("```go\nfunc"), artifacts.Event{ToolEnd: &result})
	if want := "```go\nfunc\n```\n\n- ✗ **bash** `` echo `date` ``\n  ````\n  ```\n  # out\n  ````\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheAnswerStandsInTheTranscriptOnce(t *testing.T) {
	done := artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done, Output: "All is well"}}
	for name, events := range map[string][]artifacts.Event{
		"a workflow": {done}, "a reply": {said("All is well\n"), done}, "only streamed": {delta("All is well"), done},
	} {
		if got, want := render(Options{}, events...), "All is well\n\n· done\n"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestASubagentsCallsStandUnderIt(t *testing.T) {
	start := func(id, name, parent string) artifacts.Event {
		return artifacts.Event{ToolStart: &artifacts.ToolCall{ID: id, Name: name, Subject: id, Parent: parent}}
	}
	end := func(id, name, parent string) artifacts.Event {
		return artifacts.Event{ToolEnd: &artifacts.ToolResult{Call: id, Name: name, Subject: id, Parent: parent}}
	}
	got := render(Options{}, start("count", "subagent", ""), start("weigh", "subagent", ""),
		end("cups", "read", "count"), end("pots", "read", "count"), end("tea", "read", "weigh"), end("count", "subagent", ""),
		start("sugar", "bash", "weigh"), artifacts.Event{Todos: artifacts.NewTodos([]artifacts.Todo{{Text: "Dust"}})},
		artifacts.Event{Todos: artifacts.NewTodos([]artifacts.Todo{{Text: "Dust"}, {Text: "Sweep"}})})
	want := `● subagent  count
  ✓ read  cups
  ✓ read  pots
● subagent  weigh
  ✓ read  tea
✓ subagent  count
· to do 0/1: [ ] Dust
· to do 0/2: [ ] Sweep
● subagent  weigh
  ● bash  sugar
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAReplyThatWasGivenIsNotShownAsWithdrawn(t *testing.T) {
	got := render(Options{},
		artifacts.Event{Answer: &artifacts.Answer{Request: "r-1", Text: artifacts.Allow}},
		artifacts.Event{Answer: &artifacts.Answer{Request: "r-1", Withdrawn: true}},
		artifacts.Event{Answer: &artifacts.Answer{Request: "r-2", Withdrawn: true}})
	if !strings.Contains(got, "allow") || strings.Count(got, "withdrawn") != 1 {
		t.Errorf("got %q", got)
	}
}
