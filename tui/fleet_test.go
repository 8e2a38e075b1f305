package tui

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/theme"
)

func TestSelectionStaysOnItsRunWhenRowsMove(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.goTo("a2mp")
	d.update(asking(sample("z9zz", "new", artifacts.Running, 1, "x", 0), 999, artifacts.Request{Message: "?"}))
	d.send(runtime.Update{Gone: []string{"p4sh", "i7vw"}})
	d.press("p")
	d.sent("park a2mp")
}

func TestEveryVerbReachesTheSelectedRun(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.goTo("a2mp")
	d.press("s", "one", "ctrl+j", "two", "tab", "tab", "enter", "t", "new goal", "enter", "x", "n", "x", "y", "f", "enter")
	d.sent("steer a2mp now one\ntwo", "retarget a2mp new goal", "stop a2mp", "fork a2mp")
	d.goTo("f5ky")
	d.press("r", "s", "go on", "enter")
	d.sent("resume f5ky", "resume f5ky go on")
}

func TestADialogKeepsItsTargetWhenTheRunIsGone(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.goTo("a2mp")
	d.press("x")
	d.see(`Stop "Map where sessions are checked"?`)
	d.send(runtime.Update{Gone: []string{"a2mp"}})
	d.press("y")
	d.sent("stop a2mp")
}

func TestVerbsThatADriverLacksAreHiddenAndSayWhy(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.goTo("a2mp")
	d.see("p park")
	d.change("a2mp", func(run *artifacts.Run) { run.Unsupported = []string{"park", "now"} })
	d.seeNo("p park")
	d.press("p")
	d.see("cannot park")
	d.press("s", "hi", "tab", "tab", "enter")
	d.sent("steer a2mp steer hi")

	d.change("a2mp", func(run *artifacts.Run) { run.State, run.Unsupported = artifacts.Parked, []string{"steer"} })
	d.press("j", "k")
	d.see("r resume")
	d.seeNo("resume with text")
}

func TestFastKeysActAndAPasteDoesNot(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.paste("xy")
	d.paste("p")
	d.sent()
	d.press("jjp")
	d.sent("park i7vw")
}

func TestLateAndTornSequencesAreNotTakenForKeys(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.wait(time.Second)
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("]"), Alt: true})
	d.press("11;rgb:1a1a/", "2f2f/1e1e")
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(`\`), Alt: true})
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("["), Alt: true})
	d.press("<65;1", "2;21M", "p")
	d.sent("park k3f9")
}

func TestMarkedRunsAreOrderedTogether(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press(" ", " ", "G", " ", "p")
	d.sent("park k3f9", "park p4sh")
	d.see("Parked 2 runs; skipped 1")
	d.seeNo("marked")
	d.press("g", "*", "x")
	d.see("Stop 3 runs?", "cache, publish, billing")
	d.press("esc", "/", "billing", "enter", "x", "y")
	d.sent("stop i7vw")
}

func TestADraftOutlivesEscUpdatesRefusalsAndQuitting(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("s", "half a tho", "esc", "j", "s")
	d.seeNo("half a tho")
	d.press("esc", "k", "s")
	d.update(sampleRuns()...)
	d.fleet.refusal = errors.New("the disk is full")
	d.press("ught", "enter")
	d.sent("steer k3f9 steer half a thought")
	d.see("the disk is full")
	d.press("s")
	d.see("half a thought")
	var printed strings.Builder
	printDrafts(&printed, d.m)
	if printed.String() != "Not sent (steer k3f9):\nhalf a thought\n" {
		t.Errorf("printed %q", printed.String())
	}
}

func TestQuittingWaitsForAnOrderOnItsWay(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	_, order := d.m.Update(keyOf("p"))
	d.press("q")
	if d.quit {
		t.Fatal("quit with the order unsent")
	}
	d.run(order)
	if !d.quit {
		t.Fatal("did not quit once the order was through")
	}
	d.sent("park k3f9")
}

func TestFilterGroupAndThisProject(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 50)
	for filter, want := range map[string]string{
		"ORDERS table": "m8gr", "state:parked": "f5ky", "agent:scout": "a2mp", "driver:pi": "m8gr",
		"model:sonnet": "p4sh", "project:site": "a2mp", "state:done,failed cart": "d6cs",
	} {
		d.press("/", filter)
		if d.selected() != want {
			t.Errorf("%q selects %q, want %s", filter, d.selected(), want)
		}
		d.see("1 of 1")
		d.press("esc")
	}
	d.press("/", "ui.fix", "enter")
	d.see("release", "ui.fix", "of 2")
	d.press("esc", ".")
	d.seeNo("Map where")
	d.press(".", "b")
	d.see("shop 7", "site 1")
	d.press("b")
	d.see("SINGLE RUNS 7", "api.review")
}

func TestAChildsQuestionShowsOnTheFoldedRow(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	root, child, grandchild := sample("r", "top", artifacts.Running, 9, "", 1), sample("c", "", artifacts.Running, 8, "", 1), sample("g", "deep", artifacts.Running, 7, "", 1)
	child.Parent, grandchild.Parent = "r", "c"
	d.update(root, child, asking(grandchild, 1, artifacts.Request{Kind: artifacts.Decision, Message: "Go on?", Options: []string{"Yes"}}))
	d.see("NEEDS YOU", "deep: Go on?", "$3.00", "Decision · deep")
	d.wait(time.Second)
	d.press("1")
	d.sent("reply g-1 Yes")
}

func TestAWorkflowsProgressShowsTheStagesToCome(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.change("r9ls", func(run *artifacts.Run) {
		run.Progress = &artifacts.Progress{Total: 9, Done: 1, MoreLanes: 2, Lanes: []artifacts.Lane{{Key: "api", Stages: []artifacts.Stage{
			{Label: "write", State: artifacts.StageDone}, {Label: "review", State: artifacts.StageLaunched, Run: "c3ld"}, {Label: "fix", State: artifacts.StageWaiting},
		}}}}
	})
	d.see("release  ▸ 1/9", "api  ✓ write → ● review → · fix", "2 more lanes")
}

func TestRunsThatAreTheirOwnAncestorsAreStillListed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 80, 24, deskOptions{})
	a, b := sample("a", "first", artifacts.Done, 9, "", 1), sample("b", "second", artifacts.Done, 8, "", 1)
	a.Parent, b.Parent = "b", "a"
	d.update(a, b)
	d.see("first", "second")
}

func TestABriefRunIsReadInWholeWhenSelected(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	whole := sample("b2rf", "old", artifacts.Done, 99, "Tidy up", 1)
	brief := whole
	whole.FailedTools, whole.ToolErrors, brief.Brief = 1, []artifacts.ToolError{{Tool: "bash", Error: "no such target"}}, true
	d.fleet.whole[whole.ID] = whole
	d.update(brief)
	d.see("1 tool call failed", "no such target")
}

func TestAnUnreadableRunSaysWhy(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(artifacts.Run{ID: "u2rd", State: artifacts.Unreadable, Error: &artifacts.Error{Message: "a newer muster wrote it"}})
	d.see("unreadable", "a newer muster wrote it")
	d.press("r", "p", "x", "y")
	d.sent()
}

func TestHelpFiltersAndRunsTheAction(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("?", "park")
	d.seeNo("Launch an agent")
	d.press("enter", "?", "retarget", "enter", "other", "enter")
	d.sent("park k3f9", "retarget k3f9 other")
}

func TestReboundKeysActAndShow(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{keys: map[string][]string{"park": {"ctrl+p"}}})
	d.fill()
	d.see("ctrl+p park")
	d.press("p")
	d.sent()
	d.press("ctrl+p")
	d.sent("park k3f9")
}

func TestMouseSelectsPicksAndChangesTabs(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.wait(time.Second)
	d.click("2 Flat files")
	d.sent("reply k3f9-1 Flat files")
	d.click("✓ read")
	d.see("func Lookup() {}", "package price")
	d.click("publish")
	d.click("Details")
	d.see("an estimate")
	d.click("Timeline")
	d.see("launched")
}

func TestCopyGoesThroughTheTerminal(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.goTo("d6cs")
	d.press("y")
	if want := "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte("I wrote **docs/cart.md**.")) + "\a"; d.written.String() != want {
		t.Errorf("wrote %q, want %q", d.written.String(), want)
	}
}

func TestOnlyNewsNotifies(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.change("c3ld", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.change("r9ls", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.change("i7vw", func(run *artifacts.Run) { run.State = artifacts.Parked })
	if d.written.Len() > 0 {
		t.Fatalf("the opening, a success or a park by the user notified: %q", d.written.String())
	}
	for range 2 {
		d.change("a2mp", func(run *artifacts.Run) {
			run.State, run.Error = artifacts.Failed, &artifacts.Error{Message: "no\a\x1b[2J luck"}
		})
	}
	if got, want := d.written.String(), "\x1b]9;muster: a2mp (Map where sessions are checked) failed: no luck\x1b\\\a"; got != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
	if got, want := d.m.screen.title, "muster: 3 waiting for you, 2 in trouble"; got != want {
		t.Errorf("the title is %q, want %q", got, want)
	}
}

func TestNoTimerRunsWhileNothingMoves(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(sample("d", "", artifacts.Done, 9, "", 1), sample("p", "", artifacts.Parked, 9, "", 1))
	// The cost is read once more, a second after the last usage.
	d.wait(time.Second)
	d.timers = 0
	d.press("j", "tab", "k")
	if d.timers != 0 {
		t.Fatalf("%d timers for a fleet at rest", d.timers)
	}
	d.update(sample("r", "", artifacts.Running, 9, "", 1))
	d.press("j", "k", "g", "tab", "tab", "tab")
	reads := d.fleet.reads
	// However long the pause, one tick follows it, and reads nothing.
	d.wait(time.Hour)
	if d.timers != 2 || d.fleet.reads != reads {
		t.Fatalf("%d timers and %d reads, want 2 and %d", d.timers, d.fleet.reads, reads)
	}
	d.change("r", func(run *artifacts.Run) { run.State, run.WorkingSince = artifacts.Done, time.Time{} })
	d.wait(time.Second)
	if d.timers != 2 {
		t.Fatalf("%d timers, want none after the run's end", d.timers)
	}
}

func TestEachDepthUsesOnlyItsOwnColours(t *testing.T) {
	t.Parallel()
	for depth, banned := range map[theme.Depth][]string{
		theme.NoColor: {"[31", "[32", "[33", "[34", "[38", "[48"}, theme.Colors16: {"38;", "48;"}, theme.Colors256: {"38;2;", "48;2;"},
	} {
		d := newDesk(t, 120, 36, deskOptions{theme: theme.Options{Depth: depth, ASCII: true}})
		d.fill()
		for _, keys := range []string{"", "o", "tab", "tab", "s", "esc", "n", "enter", "tab", "esc", "?"} {
			d.press(keys)
			for _, code := range banned {
				if strings.Contains(d.m.View(), code) {
					t.Fatalf("depth %d uses %q", depth, code)
				}
			}
			if strings.ContainsFunc(d.screen(), func(r rune) bool { return r > '~' }) {
				t.Fatalf("not ASCII:\n%s", d.screen())
			}
		}
	}
}

func TestTheSmallestScreenKeepsItsCountsAndPointsAtTheOpenTab(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 40, 10)
	d.m.Banner = "demo · scripted model"
	d.press("tab")
	d.see("Transcript  ▸Diff  Timeline  Details", "demo · scr")
	d.seeNo("●…")
}

func TestARowShowsItsDriverWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 132, 36, deskOptions{})
	d.update(sample("r0w1", "short", artifacts.Done, 900, "Task", 0.5))
	d.see("short  Task  worker · builtin")
	d.change("r0w1", func(run *artifacts.Run) { run.Name = "a-rather-longer-name" })
	d.see("a-rather-longer-name  Task  ")
	d.seeNo("Task  work")
}

func TestALateRefusalJoinsTheTextThatIsBeingTyped(t *testing.T) {
	t.Parallel()
	for key, command := range map[string]string{"s": "steer k3f9 steer ", "a": "reply k3f9-1 "} {
		d := busyDesk(t, 120, 36)
		d.press(key, "first")
		_, slow := d.m.Update(keyOf("enter"))
		d.press(key, "secnd", "left", "left")
		d.fleet.refusal = errors.New("the disk is full")
		d.run(slow)
		d.sent(command + "first")
		d.fleet.refusal = nil
		d.press("o", "enter")
		d.sent(command + "first\nsecond")
	}
}

func TestTheHelpCutsNoKeyInANarrowWindow(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 40, 24)
	d.press("?", "page")
	d.see("pgdown     Move a page down")
	d.press("ctrl+u", "previous tab")
	d.see("shift+tab  Show the previous tab")
	d.press("ctrl+u", "mark")
	d.see("│ Mark a run to act on many, or a file", "│ of the diff as viewed")
	d.send(tea.WindowSizeMsg{Width: 120, Height: 36})
	d.press("ctrl+u", "page")
	d.see("pgdown ctrl+d  Move a page down")
}

func TestTheHelpRunsTheKeyThatIsTypedInItsOwnCase(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.press("?", "D", "enter")
	d.see("Discard rounding?")
	d.press("esc", "?", "ctrl+u", "c", "t", "r", "l", "+", "f", "enter")
	d.see("Search all transcripts", "Text to find")
}
