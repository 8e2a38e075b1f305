package artifacts

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestACommitMessageIsDrawnFromTheAnswer(t *testing.T) {
	long := strings.Repeat("word ", 20) + "end"
	for answer, want := range map[string]string{
		"":                           "Fix the login",
		"Done.":                      "Fix the login",
		`{"fixed": true}`:            "Fix the login",
		"Which file do you mean?":    "Fix the login",
		"I've added a `cache`.":      "Added a cache",
		"Done! Added it. It passes.": "Added it\n\nIt passes.",
		"## Summary\n\n**Retry** on a timeout.\n\n## Why\nIt flaked.\n```\n# code\n```\n\nShall I go on?": "Retry on a timeout\n\nWhy\nIt flaked.\n    # code",
		"Add it\n\n- " + long:       "Add it\n\n- " + strings.Repeat("word ", 13) + "word\n  " + strings.Repeat("word ", 6) + "end",
		long:                        strings.Repeat("word ", 13) + "word…\n\n" + strings.Repeat("word ", 13) + "word\n" + strings.Repeat("word ", 6) + "end",
		"Add \x1b[31mcolour\x1b[0m": "Add colour",
	} {
		if got := (Run{Task: "Please fix the login. It is broken.", Output: answer}).CommitMessage(); got != want {
			t.Errorf("the message for %q is %q, want %q", answer, got, want)
		}
	}
}

func FuzzCommitMessage(f *testing.F) {
	f.Add("Done. I have added it.\n\n- one\n- two\n\nMore?")
	f.Fuzz(func(t *testing.T, answer string) {
		message := Run{ID: "run", Output: answer}.CommitMessage()
		subject, _, _ := strings.Cut(message, "\n")
		if subject == "" || utf8.RuneCountInString(subject) > messageWidth || strings.ContainsAny(message, "\x00\x1b") {
			t.Fatalf("the message for %q is %q", answer, message)
		}
	})
}
