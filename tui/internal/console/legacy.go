package console

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
)

// The modifiers of a key, which a terminal sends as their sum plus one.
const (
	shift = 1 << iota
	alt
	ctrl
	// locks are Caps Lock and Num Lock.
	locks = 64 | 128
)

// The kitty protocol numbers the keys that have no character in Unicode's private area, from the keypad's 0 on.
const (
	keypadZero  = 57399
	keypadChars = "0123456789./*-+\r=,"
	keypadLeft  = keypadZero + len(keypadChars)
)

// legacy turns a key in kitty's protocol or in xterm's modifyOtherKeys, which tmux also sends, into the bytes
// that Bubble Tea knows. Any other control sequence stays as it is.
func legacy(sequence string) string {
	final := sequence[len(sequence)-1:]
	fields := strings.Split(sequence[2:len(sequence)-1], ";")
	number := func(field, part int) int {
		if field >= len(fields) {
			return 0
		}
		parts := append(strings.Split(fields[field], ":"), "", "")
		n, _ := strconv.ParseInt(parts[part], 10, 32) // One that is left out counts as 0.
		return int(n)
	}
	held := max(number(1, 0)-1, 0)
	switch {
	case final == "u" && number(0, 0) > 0:
		code, shifted, latin := number(0, 0), number(0, 1), number(0, 2)
		if code > unicode.MaxASCII && held&(ctrl|alt) != 0 && latin > 0 {
			// Ctrl+C is in the same place on a Russian keyboard.
			code = latin
		} else if held&shift != 0 {
			code = cmp.Or(shifted, code)
		}
		return legacyKey(rune(code), held&^locks)
	case final == "~" && len(fields) == 3 && fields[0] == "27":
		return legacyKey(rune(number(2, 0)), held)
	case len(fields) != 2 || held&locks == 0 || !strings.ContainsAny(final, "ABCDFHPQS~"):
		return sequence
	case held&^locks != 0:
		return "\x1b[" + fields[0] + ";" + strconv.Itoa(held&^locks+1) + final
	case final == "~":
		return "\x1b[" + fields[0] + final
	default:
		return "\x1b[" + final
	}
}

func legacyKey(code rune, held int) string {
	keypadMoves := []string{"D", "C", "A", "B", "5~", "6~", "H", "F", "2~", "3~"}
	if at := int(code) - keypadZero; at >= 0 && at < len(keypadChars) {
		code = rune(keypadChars[at])
	} else if at := int(code) - keypadLeft; at >= 0 && at < len(keypadMoves) {
		return "\x1b[" + keypadMoves[at]
	}
	key := string(code)
	switch {
	case held > shift|alt|ctrl, code <= 0, unicode.Is(unicode.Co, code):
		return ""
	case code == '\r' && held&shift != 0:
		// Bubble Tea has no name for Shift+Enter, so it is Alt+Enter, as terminals that cannot tell are often set to send.
		return "\x1b\r"
	case code == '\t' && held&shift != 0:
		return "\x1b[Z"
	case held&ctrl == 0:
	case code == '/', code == '-':
		key = "\x1f"
	case code == '\x7f':
		key = "\b"
	case code >= '@' && code <= 'z':
		key = string(code & 0x1f)
	case code > ' ':
		return ""
	}
	if held&alt != 0 {
		return "\x1b" + key
	}
	return key
}
