package console

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-muster/muster/tui/internal/cells"
)

const (
	// extendKeys asks for the keys that plain terminals cannot tell apart, first in xterm's way and then in
	// kitty's, with each key's place on a Latin keyboard. A terminal ignores the one that it does not know.
	extendKeys = "\x1b[>4;1m\x1b[>5u"
	plainKeys  = "\x1b[<u\x1b[>4m"
)

// Output is the terminal's output. After each frame it puts the cursor at the caret, where an input method draws.
//
// Keys are extended only while there is a caret. A dashboard that is killed cannot undo that, and it would leave
// the shell without Ctrl+C.
type Output struct {
	file  *os.File
	caret atomic.Pointer[cells.Point]

	// Bubble Tea writes the window's title without the lock of its frames.
	mu sync.Mutex
	// typing says that the last frame had a caret.
	typing bool
}

// NewOutput writes to a terminal.
func NewOutput(file *os.File) *Output { return &Output{file: file} }

// File is the terminal itself, for another program to write to.
func (out *Output) File() *os.File { return out.file }

// Fd lets Bubble Tea ask for the terminal's size.
func (out *Output) Fd() uintptr { return out.file.Fd() }

// Read reads from the terminal.
func (out *Output) Read(p []byte) (int, error) { return out.file.Read(p) }

// Close leaves the terminal open for its owner.
func (out *Output) Close() error { return nil }

// Place says where the caret of the next frame is. Nil hides the cursor.
func (out *Output) Place(caret *cells.Point) { out.caret.Store(caret) }

// Write takes a frame or one control sequence, as Bubble Tea writes them.
func (out *Output) Write(p []byte) (int, error) {
	out.mu.Lock()
	defer out.mu.Unlock()
	data := p
	switch {
	case len(p) > len(ansi.CursorHomePosition) && bytes.HasPrefix(p, []byte(ansi.CursorHomePosition)):
		data = []byte(out.frame(string(p)))
	case out.typing && string(p) == ansi.ResetModeAltScreenSaveCursor:
		// The shell, or another program, is about to have the terminal.
		data, out.typing = append([]byte(plainKeys), p...), false
	}
	if _, err := out.file.Write(data); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (out *Output) frame(frame string) string {
	caret, wasTyping := out.caret.Load(), out.typing
	out.typing = caret != nil
	frame = strings.ReplaceAll(frame, cells.Caret, "")
	if wasTyping {
		frame = ansi.HideCursor + frame
	}
	switch {
	case out.typing && !wasTyping:
		frame = extendKeys + frame
	case wasTyping && !out.typing:
		frame = plainKeys + frame
	}
	if out.typing {
		frame += ansi.CursorPosition(caret.X+1, caret.Y+1) + ansi.ShowCursor
	}
	return frame
}
