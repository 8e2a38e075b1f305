// Package console stands between Bubble Tea and the terminal, to do what Bubble Tea's first version does
// not: read text in any script whole, tell Shift+Enter from Enter, and show the terminal's own cursor.
package console

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

const (
	escape = '\x1b'
	// longestSequence is more than any key or mouse report takes.
	longestSequence = 64
	// maxPaste is how many bytes of a paste are kept. That is far more than a message may have, so one that was cut is never sent.
	maxPaste = 32 << 20
)

// Input is the terminal's input, in pieces that end between keys.
//
// Bubble Tea reads 256 bytes at a time, and drops a character whose bytes lie on both sides of that edge, or
// of a network packet's. So the start of a character or a sequence waits here for its end. Nothing whole may
// wait, since Bubble Tea reads again only when the terminal has more.
type Input struct {
	file *os.File
	held []byte
	// pasting says that a paste is arriving into paste. Bubble Tea is given only the marks around it,
	// because it would copy and search all of the text again for each piece.
	pasting bool
	paste   []byte

	mu sync.Mutex
	// pastes holds the whole ones whose messages have not yet come to Filter.
	pastes []string
}

// NewInput reads from a terminal.
func NewInput(file *os.File) *Input { return &Input{file: file} }

// File is the terminal itself, for another program to read.
func (in *Input) File() *os.File { return in.file }

// Fd lets Bubble Tea set the terminal's modes, and wait for input.
func (in *Input) Fd() uintptr { return in.file.Fd() }

// Name is that of the terminal's file.
func (in *Input) Name() string { return in.file.Name() }

// Write writes to the terminal.
func (in *Input) Write(p []byte) (int, error) { return in.file.Write(p) }

// Close leaves the terminal open for its owner.
func (in *Input) Close() error { return nil }

// Read never fills p, which Bubble Tea would take as a promise of more, and wait for.
func (in *Input) Read(p []byte) (int, error) {
	piece := make([]byte, len(p)-1-len(in.held))
	n, err := in.file.Read(piece)
	if err != nil {
		return 0, err
	}
	cut := n == len(piece) && in.waiting()
	return copy(p, in.take(piece[:n], cut)), nil
}

// waiting reports whether the terminal has more input. On macOS, poll does not work on a terminal.
func (in *Input) waiting() bool {
	var readable unix.FdSet
	fd := int(in.file.Fd())
	readable.Set(fd)
	ready, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{})
	return err == nil && ready > 0
}

// take returns what is whole once the piece is added, which is never more than went in. cut says that more follows at once.
func (in *Input) take(piece []byte, cut bool) (whole []byte) {
	in.held = append(in.held, piece...)
	for {
		n := firstLength(in.held, cut || in.pasting)
		if n == 0 {
			return whole
		}
		if string(in.held[:n]) == ansi.BracketedPasteStart {
			// Bubble Tea would join an Esc to the mark's own escape, and read the rest of the mark as keys.
			whole = bytes.TrimRight(whole, "\x1b")
		}
		whole = append(whole, in.pass(in.held[:n])...)
		in.held = in.held[n:]
	}
}

// firstLength is the length of the first character or sequence, or 0 if its end is still to come.
// An escape alone is the Esc key, unless more is known to follow.
func firstLength(data []byte, more bool) int {
	switch {
	case len(data) == 0, !utf8.FullRune(data):
		return 0
	case data[0] != escape:
		_, n := utf8.DecodeRune(data)
		return n
	case len(data) == 1 && more, len(data) == 2 && data[1] == 'O' && more:
		return 0
	case len(data) == 1, data[1] != '[':
		return 1
	}
	parameters := data[2:min(len(data), longestSequence)]
	end := bytes.IndexFunc(parameters, func(r rune) bool { return r < ' ' || r > '?' })
	switch {
	case end < 0 && len(data) < longestSequence:
		return 0
	case end < 0, parameters[end] < '@', parameters[end] > '~':
		return 1
	default:
		return 2 + end + 1
	}
}

// pass returns what Bubble Tea gets for one character or sequence.
func (in *Input) pass(unit []byte) []byte {
	switch {
	case in.pasting && string(unit) == ansi.BracketedPasteEnd:
		in.mu.Lock()
		defer in.mu.Unlock()
		in.pastes = append(in.pastes, strings.ToValidUTF8(string(in.paste), ""))
		in.pasting, in.paste = false, nil
	case in.pasting:
		if len(in.paste) < maxPaste {
			in.paste = append(in.paste, unit...)
		}
		return nil
	case string(unit) == ansi.BracketedPasteStart:
		in.pasting = true
	case len(unit) > 2 && unit[0] == escape:
		return []byte(legacy(string(unit)))
	}
	return unit
}

// Filter gives each paste's message its text. It is for tea.WithFilter.
func (in *Input) Filter(_ tea.Model, msg tea.Msg) tea.Msg {
	key, isKey := msg.(tea.KeyMsg)
	if !isKey || !key.Paste {
		return msg
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.pastes) > 0 {
		key.Runes, in.pastes = []rune(in.pastes[0]), in.pastes[1:]
	}
	return key
}
