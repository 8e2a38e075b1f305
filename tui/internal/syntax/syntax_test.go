package syntax

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// sketch writes a letter under each byte of the code.
func sketch(name, source string) string {
	var state State
	var letters strings.Builder
	for line := range strings.SplitSeq(source, "\n") {
		kinds := make([]Kind, len(line))
		state = For(name).Scan(line, state, kinds)
		for _, kind := range kinds {
			letters.WriteByte(".cs1kf"[kind])
		}
		letters.WriteByte('\n')
	}
	return strings.TrimSuffix(letters.String(), "\n")
}

func TestKinds(t *testing.T) {
	for _, c := range [][3]string{
		{"a/b.go", `if f("\"//") // 1`, `kk.f.ssssss..cccc`},
		{"go", "x = `a\\`+`\nif` + 12", "....ssss.s\nsss...11"},
		{"x.c", "a /* b\n\nc */ int", "..cccc\n\ncccc.kkk"},
		{"x.py", "'open\nif a.if", "sssss\nkk....."},
		{"x.rs", `&'a T, 'b'`, `.......sss`},
		{"Makefile", `echo $# # no`, `........cccc`},
		{"x.YML", `max-n: it's 3`, `fff.f.......1`},
		{"json", `{"a": "b"}`, `.fff..sss.`},
		{"sql", `Select 'a\'`, `kkkkkk.ssss`},
		{"notes.txt", `if "a"`, `......`},
		{"", `if "a"`, `......`},
	} {
		if got := sketch(c[0], c[1]); got != c[2] {
			t.Errorf("%s:\n%s\ngives\n%s\nwant\n%s", c[0], c[1], got, c[2])
		}
	}
}

func TestTheStateIsTheSameWithoutKinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		language := &languages[rapid.IntRange(0, len(languages)-1).Draw(t, "language")]
		state := State(rapid.IntRange(0, len(language.regions)).Draw(t, "state"))
		line := rapid.StringOf(rapid.RuneFrom([]rune("a1 \\\"'`/*#-[]{}<!>:価"))).Draw(t, "line")
		if with, without := language.Scan(line, state, make([]Kind, len(line))), language.Scan(line, state, nil); with != without {
			t.Fatalf("%d with kinds, and %d without", with, without)
		}
	})
}

func FuzzScan(f *testing.F) {
	f.Add("a = \"b\\\n/* c */ `d\n<!-- e --> '価': #[1]", uint8(0))
	f.Fuzz(func(t *testing.T, text string, which uint8) {
		language := &languages[int(which)%len(languages)]
		var state State
		for line := range strings.SplitSeq(text, "\n") {
			state = language.Scan(line, state, make([]Kind, len(line)))
			if int(state) > len(language.regions) {
				t.Fatalf("the state is %d", state)
			}
		}
	})
}
