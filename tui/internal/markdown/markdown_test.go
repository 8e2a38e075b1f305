package markdown

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/theme"
)

func TestLines(t *testing.T) {
	renderer := New(theme.New(theme.Options{Depth: theme.TrueColor}))
	for source, want := range map[string]string{
		"# Title\nSome **bold** `a\\*b` \\*":         "Title\n\nSome bold a\\*b *",
		"3. one two three four five\n4. x\n   - y":   "3. one two three\n   four five\n4. x\n   • y",
		"```go\n\tif a {\n```":                       "│     if a {",
		"> quoted":                                   "▌ quoted",
		"[docs](http://x) <b>":                       "docs (http://x) <b>",
		"| a | 価 |\n|-|-|\n| one | 2 |":              "a   │ 価\n────┼───\none │ 2 ",
		"|a|b|c|\n|-|-|-|\n|1111111|2222222|333333|": "a: 1111111\nb: 2222222\nc: 333333",
		"&#27;[2J \x1b[2Jx":                          "&#27;[2J x",
	} {
		if got := cells.Strip(strings.Join(renderer.Lines(source, 20), "\n")); got != want {
			t.Errorf("%q: got\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestSettledNeverSplitsAFenceOrAnItem(t *testing.T) {
	for source, want := range map[string]string{
		"one\n\ntwo":             "one\n\n",
		"one\n\n```\na\n\nb":     "one\n\n",
		"````\n```\n\nb":         "",
		"```\na\n```\n\nb":       "```\na\n```\n\n",
		"- item\n\n  more of it": "",
	} {
		if got := source[:Settled(source)]; got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}
