package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/agent-muster/muster/testdata/poll"
)

// dashboard is muster's screen on a pty, read through a virtual terminal.
type dashboard struct {
	site   *site
	cmd    *exec.Cmd
	pty    *os.File
	raw    output
	mu     sync.Mutex
	screen *vt.Emulator
}

func (s *site) openDashboard(args ...string) *dashboard {
	s.Helper()
	const columns, rows = 140, 36
	d := &dashboard{site: s, cmd: s.command(args...), screen: vt.NewEmulator(columns, rows)}
	var err error
	d.pty, err = pty.StartWithSize(d.cmd, &pty.Winsize{Cols: columns, Rows: rows})
	s.must(err)
	var drawing sync.WaitGroup
	drawing.Go(func() { _, _ = io.Copy(io.MultiWriter(d, &d.raw), d.pty) }) // A pty ends with an error on Linux.
	go func() {
		_, _ = io.Copy(d.pty, d.screen) // The answers to its queries.
		_, _ = io.Copy(io.Discard, d.screen)
	}()
	s.Cleanup(func() {
		_, _ = d.cmd.Process.Kill(), d.cmd.Wait() // Other tests show that it quits well.
		drawing.Wait()
		s.must(errors.Join(d.screen.InputPipe().(io.Closer).Close(), d.pty.Close()))
	})
	return d
}

func (d *dashboard) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screen.Write(p)
}

func (d *dashboard) look() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screen.String()
}

// see waits for each text in turn to be on the screen.
func (d *dashboard) see(texts ...string) {
	d.site.Helper()
	for _, text := range texts {
		if !poll.Holds(context.Background(), func() bool { return strings.Contains(d.look(), text) }) {
			d.site.Fatalf("%q never came on the screen:\n%s", text, d.look())
		}
	}
}

// hasShown waits for a text that may since have left the screen, as a notice does.
func (d *dashboard) hasShown(text string) {
	d.site.Helper()
	poll.Until(d.site, "the dashboard shows "+text, func() bool { return strings.Contains(ansi.Strip(d.raw.written()), text) })
}

func (d *dashboard) press(keys string) {
	d.site.Helper()
	_, err := d.pty.WriteString(keys)
	d.site.must(err)
}
