package code

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/syntax"
	"github.com/agent-muster/muster/tui/internal/theme"
)

func TestOnlyTheChangedWordsOfLinesThatAreAlikeAreMarked(t *testing.T) {
	look := theme.New(theme.Options{})
	on, _, _ := strings.Cut(look.Plus.Word.Of("x"), "x")
	hunk := Compare("keep\ntotal := sum(items, 1)\nwholly other", "keep\n// Rounds it.\ntotal := round(items, half up)\nnothing alike")
	var got []string
	for _, row := range (Painter{Theme: look}).Hunk(hunk, 60) {
		got = append(got, strings.TrimRight(strings.NewReplacer(on, "«", cells.Reset, "»").Replace(row), " "))
	}
	const want = `  keep
- total := «sum»(items, «1»)
- wholly other
+ // Rounds it.
+ total := «round»(items, «half up»)
+ nothing alike`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func TestACommentThatIsRemovedDoesNotColourWhatIsAdded(t *testing.T) {
	look := theme.New(theme.Options{Depth: theme.TrueColor})
	rows := Painter{Theme: look, Language: syntax.For("a.go")}.Hunk(Compare("/*\nold", "return"), 40)
	if !strings.Contains(rows[1], look.Syntax.Comment.Of("old")) || !strings.Contains(rows[2], look.Syntax.Keyword.Of("return")) {
		t.Errorf("got %q", rows)
	}
}

func TestAComparisonHoldsBothTexts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([abc]?\n){0,12}`)
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		var old, now string
		for _, line := range Compare(before, after) {
			if line.Op != "+" {
				old += line.Text + "\n"
			}
			if line.Op != "-" {
				now += line.Text + "\n"
			}
		}
		if old != before || now != after {
			t.Fatalf("got %q and %q", old, now)
		}
	})
}

func TestColoursChangeNoText(t *testing.T) {
	painter := Painter{Theme: theme.New(theme.Options{Depth: theme.TrueColor}), Language: syntax.For("go")}
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + rapid.StringOf(rapid.RuneFrom([]rune("if1 (\"/*価\u0301"))).Draw(t, "text")
		for _, row := range painter.Hunk(Compare(text+"1", text), 2*len(text)+9)[1:] {
			if got := strings.TrimRight(cells.Strip(row), " "); got != strings.TrimRight("+ "+text, " ") {
				t.Fatalf("got %q", got)
			}
		}
	})
}
