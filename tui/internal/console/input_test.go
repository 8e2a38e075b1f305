package console

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestKeysAsTerminalsSendThem(t *testing.T) {
	for sent, want := range map[string]string{
		"\x1b[13;2u":              "\x1b\r", // Shift+Enter in kitty's protocol
		"\x1b[13;130u":            "\x1b\r", // with Num Lock
		"\x1b[27;2;13~":           "\x1b\r", // in xterm and tmux
		"\x1b[27u":                "\x1b",
		"\x1b[99;5u":              "\x03",
		"\x1b[1089::99;5u":        "\x03",
		"\x1b[98;3u":              "\x1bb",
		"\x1b[45:95;6u":           "\x1f",
		"\x1b[27;5;47~":           "\x1f",
		"\x1b[9;2u":               "\x1b[Z",
		"\x1b[127;3u":             "\x1b\x7f",
		"\x1b[57414u":             "\r",
		"\x1b[57419u":             "\x1b[A",
		"\x1b[1;129A":             "\x1b[A",
		"\x1b[1;133D":             "\x1b[1;5D",
		"\x1b[3;65~":              "\x1b[3~",
		"\x1b[113;9u":             "", // Super+Q is not q.
		"\x1b[49;5u":              "", // Nor is Ctrl+1 a digit.
		"\x1b[<0;130;130M":        "\x1b[<0;130;130M",
		"\x1b\x1b[200~q\x1b[201~": "\x1b[200~\x1b[201~",
		"\x1b[1;5C":               "\x1b[1;5C",
		"\x1b":                    "\x1b",
	} {
		if got := string(new(Input).take([]byte(sent), false)); got != want {
			t.Errorf("%q became %q, want %q", sent, got, want)
		}
	}
}

func TestInputIsTheSameWhereverItIsCut(t *testing.T) {
	const pasted = "価\r\x1b[13;2u\x1b[\x1b\uFFFD"
	const sent = "a価👍\x1b[A\x1b[200~" + pasted + "\x1b[201~\x1b[13;2uж"
	const want = "a価👍\x1b[A\x1b[200~\x1b[201~\x1b\rж"
	for size := 1; size <= len(sent); size++ {
		var in Input
		var got strings.Builder
		for piece := range slices.Chunk([]byte(sent), size) {
			whole := in.take(piece, true)
			if !utf8.Valid(whole) || strings.HasSuffix(string(whole), "\x1b[") {
				t.Fatalf("in pieces of %d, %q is not whole", size, whole)
			}
			got.Write(whole)
		}
		if got.String() != want || !slices.Equal(in.pastes, []string{pasted}) {
			t.Errorf("in pieces of %d, got %q and the pastes %q", size, got.String(), in.pastes)
		}
	}
}

// Read has room only for as much as came in.
func FuzzInputNeverGrows(f *testing.F) {
	f.Add([]byte("a価\x1b[13;2u\x1b[200~q\x1b[201~\x1b[1;133D\x1b[27;5;47~\x1b[1089::99;5u\x1bOA\x1b[9;2u"), uint8(2), true)
	f.Fuzz(func(t *testing.T, sent []byte, size uint8, cut bool) {
		var in Input
		for piece := range slices.Chunk(sent, 1+int(size)) {
			room := len(in.held) + len(piece)
			if whole := in.take(piece, cut); len(whole) > room || len(in.held) > longestSequence {
				t.Fatalf("%d bytes became %q, and %q waits", room, whole, in.held)
			}
		}
	})
}

func TestAPasteIsCutAtTheLimit(t *testing.T) {
	in := Input{pasting: true, paste: make([]byte, maxPaste-2)}
	whole := in.take([]byte("ab価c\x1b[201~q"), false)
	if string(whole) != "\x1b[201~q" || len(in.pastes[0]) != maxPaste {
		t.Errorf("got %q, and a paste of %d bytes", whole, len(in.pastes[0]))
	}
}
