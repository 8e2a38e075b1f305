package artifacts

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestATitleIsTheStartOfTheTask(t *testing.T) {
	for task, want := range map[string]string{
		"Fix the cart. Then run the tests.":                     "Fix the cart",
		"Could you please add a cache, e.g. in `price.go`?":     "Add a cache, e.g. in price.go?",
		"\ufeff# Task\r\n\r\nSplit the\r\n**orders** table\r\n": "Split the orders table",
		"# Move billing to Postgres\nIt is slow.":               "Move billing to Postgres",
		"Task: run go test ./...":                               "run go test ./...",
		"```go\nx := 1\n```\nExplain this":                      "Explain this",
		"価格を調べる。それから直す。":                                        "価格を調べる",
		"Red\x1b[31m \x1b]0;x\atext":                            "Red text",
		strings.Repeat("many words ", 40):                       strings.Repeat("many words ", 5) + "…",
		" \n":                                                   "worker",
	} {
		run := Run{Agent: "worker", Task: task}
		want = strings.Replace(want, " …", "…", 1)
		if got := run.Title(); got != want || run.briefly().Title() != want {
			t.Errorf("the title of %q is %q, and in brief %q; want %q", task, got, run.briefly().Title(), want)
		}
	}
	if title := (Run{Task: strings.Repeat("価", 5000)}).Title(); utf8.RuneCountInString(title) != maxTitle {
		t.Errorf("a long word makes the title %q", title)
	}
}

func TestTheGistAndTheQuestionOfAnAnswerSurviveTheIndex(t *testing.T) {
	filler := "\n\n" + strings.Repeat("It goes on. ", 500) + "\n\n"
	for _, c := range []struct{ answer, gist, question string }{
		{"## Summary\n\nThe total is **rounded** once.\n\n## Details", "The total is rounded once.", ""},
		{"**Summary of changes**\n- Added `Cache`\n- Added tests", "Added Cache", ""},
		{"**Summary:** all green", "all green", ""},
		{"## What changed\n---\nThe cache." + filler + "It works. **Shall I push it?**\n", "The cache.", "Shall I push it?"},
		{"Two ways." + filler + "Which do you want?\n\n1. SQLite\n2. Files", "Two ways.", "Which do you want?"},
		{"Why was it slow? A lock." + filler + "That is fixed.", "Why was it slow? A lock.", ""},
		{"Done.\n\n## What changed?\n- The cache", "Done.", ""},
		{"Use this:\n```\nx?\n```", "Use this:", ""},
		{"直しました。続けますか？", "直しました。続けますか？", "続けますか？"},
		{`{"ask": "why?"}`, `{"ask": "why?"}`, ""},
		{"", "", ""},
	} {
		whole := Run{State: Done, Output: c.answer}
		for _, run := range []Run{whole, whole.briefly()} {
			if run.Gist() != c.gist || run.ClosingQuestion() != c.question {
				t.Errorf("%.40q (brief: %v) has the gist %q and the question %q", c.answer, run.Brief, run.Gist(), run.ClosingQuestion())
			}
		}
	}
}

func TestWhatARunNeeds(t *testing.T) {
	own := &Error{Code: CodeBudget, Advice: Advice{Run: "c", Limit: "cost"}}
	applied := &Work{State: WorkApplied, Files: 1}
	for want, runs := range map[Need][]Run{
		NeedRequest:  {{State: Running, Attention: AttentionRequest}, {State: Parked, Parent: "p", Attention: AttentionRequest}},
		NeedStalled:  {{State: Running, Attention: AttentionStalled}},
		NeedFailed:   {{State: Failed}},
		NeedLost:     {{State: Lost, Seen: true}},
		NeedBudget:   {{State: Parked, Error: &Error{Code: CodeBudget}, Seen: true}, {ID: "c", Parent: "p", State: Parked, Error: own}},
		NeedParked:   {{State: Parked, Error: &Error{Code: CodeUsageLimit}}},
		NeedConflict: {{State: Done, Conflicts: true, Seen: true}},
		NeedQuestion: {{State: Done, Output: "Go on?", Seen: true}},
		"": {
			{State: Running},
			{State: Parked},
			{State: Stopped, Output: "Go on?"},
			{State: Failed, Seen: true},
			{State: Lost, Archived: true},
			{State: Failed, Parent: "p"},
			{ID: "d", Parent: "c", State: Parked, Error: own},
			{State: Done, Output: "Go on?", Work: applied},
			{State: Parked, Error: &Error{Code: CodeUsageLimit}, ResumeAt: time.Now()},
		},
	} {
		for _, run := range runs {
			if got := run.Needs(); got != want {
				t.Errorf("%+v needs %q, want %q", run, got, want)
			}
		}
	}
}

func FuzzWhatIsShownOfARunIsOneShortLine(f *testing.F) {
	f.Add("# Summary\n\nPlease fix \x1b[31m**the** cart. Then test。\n```\ncode\n```\nWhich one?\n1. This\n- That\xff")
	f.Fuzz(func(t *testing.T, text string) {
		run := Run{ID: "a1", Task: text, Output: text}
		for _, line := range []string{run.Title(), run.Gist(), run.ClosingQuestion()} {
			if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("%q is not safe to show", line)
			}
		}
		if title := run.Title(); title == "" || utf8.RuneCountInString(title) > maxTitle {
			t.Errorf("the title is %q", title)
		}
	})
}
