package tui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/transcript"
)

// longDesk is open on a run whose log is several times the transcript's window.
func longDesk(t *testing.T) *desk {
	d := newDesk(t, 80, 24, deskOptions{})
	for i := range 700 {
		event := said(fmt.Sprintf("reply %d.", i))
		event.Seq = int64(i + 1)
		d.fleet.logs["r"] = append(d.fleet.logs["r"], event)
	}
	d.update(sample("r", "", artifacts.Running, 9, "", 0))
	d.press("enter")
	return d
}

func TestALongTranscriptOpensAtItsEndAndPagesBothWays(t *testing.T) {
	t.Parallel()
	d := longDesk(t)
	d.see("reply 699.")
	if d.fleet.reads != 1 {
		t.Fatalf("read %d pages to open, want 1", d.fleet.reads)
	}
	for _, key := range []string{"pgup", "pgdown"} {
		var seen strings.Builder
		for range 110 {
			seen.WriteString(d.screen())
			d.press(key)
		}
		for i := range 700 {
			if !strings.Contains(seen.String(), fmt.Sprintf("reply %d.", i)) {
				t.Fatalf("%s passed over reply %d", key, i)
			}
		}
	}
	reads := d.fleet.reads
	d.press("g")
	d.see("reply 0.")
	d.press("G")
	d.see("reply 699.")
	if d.fleet.reads-reads > 6 {
		t.Fatalf("read %d pages to reach the two ends", d.fleet.reads-reads)
	}
}

func TestTranscriptFollowsUntilScrolledAndCountsWhatIsNew(t *testing.T) {
	t.Parallel()
	d := longDesk(t)
	d.log("r", artifacts.Event{Delta: &artifacts.Delta{Text: "First part\n\n"}}, artifacts.Event{Delta: &artifacts.Delta{Text: "then a draft"}})
	d.see("First part", "then a draft")
	d.log("r", said("The whole reply"))
	d.seeNo("First part", "then a draft")
	d.press("k", "k", "k")
	d.log("r", said("later"), said("latest"))
	d.seeNo("latest")
	d.see("2 new")
	d.press("G")
	d.see("latest")
}

func TestSearchGoesThroughTheWholeLog(t *testing.T) {
	t.Parallel()
	d := longDesk(t)
	d.fleet.logs["r"][3].Assistant.Parts[0].Text = "an early Needle"
	d.log("r", called("c", "bash", "make", artifacts.ToolResult{Output: "folded needle"})...)
	d.press("/", "NEEDLE", "enter")
	d.see("folded needle")
	d.press("n")
	d.see("an early Needle")
	d.press("n")
	d.see("No match further up")
	d.press("N")
	d.see("folded needle")
	d.press("esc", "n")
	d.see("Launch an agent")
}

func TestABlockIsSelectedUnfoldedAndCopied(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 50)
	d.seeNo("package price")
	d.press("[", "[", "[", "[", "[", "enter")
	d.see("package price")
	if got := d.m.pane.Tab().Text(); !strings.HasPrefix(got, "read internal/price/lookup.go\npackage price") {
		t.Errorf("would copy %q", got)
	}
	d.press("enter")
	d.seeNo("package price")
}

func TestTheTaskShowsOnceAndAForkShowsItsSources(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 40)
	d.press("enter")
	if strings.Count(d.screen(), "Add a cache") != 1 {
		t.Fatalf("want the task once:\n%s", d.screen())
	}
	d.update(sample("f", "fork", artifacts.Running, 1, "Launch text", 0))
	d.log("f",
		artifacts.Event{Launch: &artifacts.Launch{Task: "Launch text", ForkOf: "k3f9"}},
		artifacts.Event{Inherited: true, Receipt: &artifacts.Receipt{ID: artifacts.TaskID, State: artifacts.ReceiptDelivered, Message: &artifacts.Message{Text: "Source text"}}},
		artifacts.Event{Receipt: &artifacts.Receipt{ID: "s", State: artifacts.ReceiptFailed, Reason: "it ended", Message: &artifacts.Message{Text: "Too late"}}})
	d.goTo("f")
	d.see("Forked from k3f9", "Source text", "Too late", "failed: it ended")
	d.seeNo("Launch text")
}

func TestExportHoldsEveryPageAndNoControls(t *testing.T) {
	t.Parallel()
	d := longDesk(t)
	d.log("r", called("c", "bash", "make", artifacts.ToolResult{Output: "\x1b[2Jbuilt"})...)
	var out strings.Builder
	if err := transcript.Export(&out, d.fleet, "r"); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "## Reply") != 700 || !strings.HasSuffix(got, "```\nbash make\nbuilt\n```\n\n") {
		t.Errorf("got %d replies, ending in %q", strings.Count(got, "## Reply"), got[len(got)-60:])
	}
}

func TestASubagentsCallsStandUnderItAndTheRowCountsTheTodos(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 160, 45)
	start := func(id, name, subject, parent string) artifacts.Event {
		return artifacts.Event{ToolStart: &artifacts.ToolCall{ID: id, Name: name, Subject: subject, Parent: parent}}
	}
	list := artifacts.NewTodos([]artifacts.Todo{{Text: "Sweep", State: artifacts.TodoCompleted}, {Text: "Dust"}})
	d.log("k3f9", artifacts.Event{Todos: list}, start("a", "subagent", "Count", ""), start("b", "subagent", "Weigh", ""),
		start("b1", "bash", "weigh tea", "b"), start("a1", "bash", "count cups", "a"), start("a2", "bash", "count pots", "a"))
	d.change("k3f9", func(run *artifacts.Run) { run.Todos = list })
	d.see("1/2  ", "[x] Sweep", "┊ ● bash  weigh tea", "┊ in subagent Count", "┊ ● bash  count cups")
	d.seeNo("in subagent Weigh")
	d.checkFrame()
}
