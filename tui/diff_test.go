package tui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/theme"
)

func (d *desk) seeLine(pattern string) {
	d.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(d.screen()) {
		d.t.Fatalf("no line matches %q:\n%s", pattern, d.screen())
	}
}

func TestTheWholeWidthPutsALineBesideItsNewForm(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.send(tea.WindowSizeMsg{Width: 160, Height: 45})
	const beside = `13 - +return sum\(items\) +│13 \+ +total := sum\(items\)`
	d.press("d", "w")
	d.seeNo("TO REVIEW")
	d.seeLine(beside)
	d.press("enter", "jjj", "c")
	d.see("Comment on internal/cart/total.go:13")
	d.press("Name it", "enter", `\`)
	d.seeLine(`13 \+ +total := sum\(items\) +│\n.*┃ Name it`)
	d.press(`\`, "esc")
	d.see("TO REVIEW")
	d.press("enter")
	d.seeNo("TO REVIEW")
	d.press("w")
	d.see("TO REVIEW")
}

func TestASearchOfTheDiffUnfoldsAndGoesRound(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.press("d", "o")
	d.seeNo("sum(items)")
	d.press("/", "SUM(", "enter")
	d.see("total := sum(items)", "/SUM( 1 of 2")
	d.press("n")
	d.see("2 of 2")
	d.press("n")
	d.see("1 of 2")
	d.press("N", "c")
	d.see("Comment on internal/cart/total.go:13")
	d.press("esc", "esc")
	d.seeNo("/SUM(")
	d.see("c comment")
	d.press("/", "nowhere", "enter")
	d.see("No line of the diff has that")
}

func TestPagingShowsEveryLineOfADiffUnderItsFilesName(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	var lines []string
	for i := range 90 {
		lines = append(lines, fmt.Sprintf("+line%d. %s", i, strings.Repeat("long ", i%4*12)))
	}
	d.fleet.diffs["w4rk"] = runtime.Diff{Files: []runtime.FileDiff{{Path: "long.txt", Hunks: []runtime.Hunk{hunkOf(1, lines...)}}}}
	d.press("d")
	for _, key := range []string{"pgdown", "pgup"} {
		var seen strings.Builder
		for range 12 {
			d.see("M long.txt")
			seen.WriteString(d.screen())
			d.press(key)
		}
		for i := range lines {
			if !strings.Contains(seen.String(), fmt.Sprintf("line%d.", i)) {
				t.Fatalf("%s passes over line %d", key, i)
			}
		}
	}
}

func TestACommentStaysOffALineThatOnlyReadsTheSame(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	show := func(version string, hunks ...runtime.Hunk) {
		d.fleet.diffs["w4rk"] = runtime.Diff{Version: version, Files: []runtime.FileDiff{{Path: "a.go", Version: "1", Hunks: hunks}}}
		d.press("d")
	}
	show("more context", hunkOf(1, "+a", " }", " b", " }"))
	d.press("G", "c", "This one", "enter")
	show("less context", hunkOf(1, "+a", " }"))
	d.see("line 4: This one")
	d.press("C")
	d.sent(`review w4rk [a.go:4 "}" This one]`)
}

func TestTheReviewsKeysSayWhyTheyCannotAct(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	d.press("+")
	d.see("acts on the diff, which d shows")
	d.press("S")
	d.see("has not been sent any comments", "sum(items)")
	d.press("e")
	d.see("not on disk")
	d.press("-")
	d.see("is the least")
}

func TestCodeInATranscriptHasColoursAndPathsStartAtTheRunsFolder(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 80, 24, deskOptions{theme: theme.Options{Depth: theme.TrueColor}})
	d.update(sample("c0de", "code", artifacts.Running, 9, "Task", 0))
	deep := shop + strings.Repeat("/folder", 20) + "/deep.go"
	d.log("c0de", said("```go\nreturn x\n```"))
	d.log("c0de", called("c1", "edit", shop+"/cart/total.go", artifacts.ToolResult{Diff: "@@ -1 +1 @@\n-rate := low\n+rate := high"})...)
	d.log("c0de", called("c2", "read", deep, artifacts.ToolResult{})...)
	d.press("enter")
	d.see("edit  cart/total.go", "read  …/folder/", "/deep.go")
	for _, want := range []string{d.m.kit.Syntax.Keyword.Of("return"), d.m.kit.Plus.Word.Of("high"), d.m.kit.Minus.Word.Of("low")} {
		if !strings.Contains(d.m.View(), want) {
			t.Errorf("the screen lacks %q:\n%q", want, d.m.View())
		}
	}
}
