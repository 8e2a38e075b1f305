package cells

import (
	"slices"
	"strings"
	"testing"
)

func TestFitIsExactForAwkwardText(t *testing.T) {
	for _, text := range []string{"価格を調べる", "1️⃣2️⃣3️⃣4️⃣", "👩‍👩‍👧‍👦👩‍👩‍👧‍👦 x", "e\u0301e\u0301e\u0301", "\ufe0fmark", "\x1b[1m\ufe0fstyled" + Reset} {
		for width := range 14 {
			if got := Strip("|" + Fit(text, width) + "|"); Width(got) != width+2 {
				t.Errorf("Fit(%q, %d) is %q, of %d cells", text, width, got, Width(got)-2)
			}
		}
	}
}

func TestWrapLosesNothingWhereAHyphenFollowsAFullLine(t *testing.T) {
	const text = "abcde-fghij klmno -pq 価格価格"
	for width := 2; width < 12; width++ {
		lines := Wrap(text, width)
		if slices.ContainsFunc(lines, func(line string) bool { return Width(line) > width }) ||
			strings.ReplaceAll(strings.Join(lines, ""), " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Errorf("at %d: %q", width, lines)
		}
	}
}

func TestWrapCarriesAStyleToTheNextLine(t *testing.T) {
	got := Wrap("a \x1b[1mbold words"+Reset+" b", 7)
	if want := []string{"a \x1b[1mbold" + Reset, "\x1b[1mwords" + Reset + " b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRestyleKeepsTheStyleAround(t *testing.T) {
	got := Restyle("\x1b[1mam b"+Reset, func(text string) string { return strings.ReplaceAll(text, "m", "\x1b[7mm"+Reset) })
	if want := "\x1b[1ma\x1b[7mm" + Reset + "\x1b[1m b" + Reset; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOverlayKeepsTheWidthOverWideCharacters(t *testing.T) {
	for x := range 7 {
		base := []string{"価格価格価"}
		Overlay(base, []string{"abc"}, x, 0, func(s string) string { return s })
		if before, _, _ := strings.Cut(base[0], "abc"); Width(base[0]) != 10 || Width(before) != x {
			t.Errorf("at %d: %q", x, base[0])
		}
	}
}
