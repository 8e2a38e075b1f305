package checklist_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/agent-muster/muster/runtime/internal/checklist"
)

func TestAChecklistReadsTheSameHoweverItIsWritten(t *testing.T) {
	const clean = "# Today\n\n- [ ] Add a cache\n- [x] Old news\n- [ ] Fix the café\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean":          clean,
		"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":         string(wide),
		"stars":          "* [ ] Add a cache\n* [X] Old news\n+ [ ] Fix the café",
		"numbers":        "1. [ ] Add a cache\n2) [✓] Old news\n10. [ ] Fix the café  \n",
		"no spaces":      "-[] Add a cache\n-[x]Old news\n- []Fix the café\n",
		"no bullets":     "[ ] Add a cache\n[ x ] Old news\n[  ] Fix the café\n",
		"tabs":           "-\t[ ]\tAdd a cache\n\t-\t[-]\tOld news\n\t-\t[ ]\tFix the café\n",
		"hard spaces":    "-\u00a0[\u00a0]\u00a0Add a cache\n– [x] Old news\n• [ ] Fix the café\n",
		"word processor": "☐ Add a cache\n☑ Old news\n- ☐ Fix the café\n",
		"escaped":        "\\- \\[ \\] Add a cache\n- \\[x\\] Old news\n- \\[ \\] Fix the café\n",
		"quoted":         "> - [ ] Add a cache\n> - [x] Old news\n>\n> - [ ] Fix the café\n",
		"coloured":       "\x1b[32m- [ ] Add a cache\x1b[0m\n- [x] Old news\n- [ ] Fix the café\n",
		"nested":         "- [x] Old news\n  - [ ] Add a cache\n- Plans\n    - [ ] Fix the café\n",
		"code and notes": "- [ ] Add a cache\n```\n- [ ] An example\n```\n<!--\n- [ ] Not now\n-->\n- [ ]\n- [ ] Fix the café\n\nSee [1].\n[a]: b\n",
	} {
		got, err := checklist.Read("TODO.md", []byte(text))
		if want := []string{"Add a cache", "Fix the café"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAnItemTakesInTheLinesUnderIt(t *testing.T) {
	const text = "- [ ] Add a cache\n  in front of prices:\n  - one minute\n  - [ ] Test it\n\n  ```go\n  - [ ] x\n    y\n  ```\n\nThe end.\n"
	got, err := checklist.Read("TODO.md", []byte(text))
	if want := []string{"Add a cache\nin front of prices:\n- one minute\n```go\n- [ ] x\n  y\n```", "Test it"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFileWithNothingToDoIsRefused(t *testing.T) {
	for text, want := range map[string]string{"": "no line", "- Add a cache\n": "no line", "- [x] Done\n": "none of its items is open", "\x00": "not UTF-8"} {
		if _, err := checklist.Read("TODO.md", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("- [ ] a\n  b\n```\n- [x] c\n<!-- d"))
	f.Fuzz(func(t *testing.T, data []byte) {
		items, err := checklist.Read("TODO.md", data)
		if (err == nil) == (len(items) == 0) || slices.Contains(items, "") {
			t.Errorf("got %q, %v", items, err)
		}
	})
}
