package notify

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/tui/internal/outside"
)

// tmuxTimeout is how long tmux may take to list its clients.
const tmuxTimeout = 2 * time.Second

// Send returns the command that sends one desktop notification (OSC 9) for all the announcements, and rings the
// bell for terminals that show none.
func Send(terminal *outside.Terminal, announcements []string) tea.Cmd {
	// The fixed first word keeps a run's name from being read as one of OSC 9's commands.
	text := "muster: " + announcements[0]
	if rest := len(announcements) - 1; rest > 0 {
		text += fmt.Sprintf(" (and %d more)", rest)
	}
	notification := "\x1b]9;" + text + "\x1b\\"
	return func() tea.Msg {
		switch {
		case terminal.Env.Get("TMUX") == "":
			return terminal.Write(notification + "\a")()
		case tellClients(terminal.Env, notification):
			return terminal.Write("\a")()
		default:
			return terminal.Write(ansi.TmuxPassthrough(notification) + "\a")()
		}
	}
}

// tellClients writes to the terminals that show this tmux session, and reports whether any took it. Going through
// tmux needs allow-passthrough, which is off by default, and when on serves only a pane that is in view.
func tellClients(env config.Env, sequence string) (told bool) {
	for _, path := range clientTerminals(env) {
		tty, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		_ = tty.SetWriteDeadline(time.Now().Add(tmuxTimeout)) // Where that is not supported, the write does not block.
		_, err = io.WriteString(tty, sequence)
		_ = tty.Close() // Nothing is buffered.
		told = told || err == nil
	}
	return told
}

// clientTerminals leaves out a client in control mode, whose terminal carries a protocol.
func clientTerminals(env config.Env) []string {
	tmux, err := env.LookPath("tmux")
	if err != nil || env.Get("TMUX_PANE") == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), tmuxTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, tmux, "list-clients", "-t", env.Get("TMUX_PANE"), "-F", "#{?client_control_mode,,#{client_tty}}")
	command.Env = env
	out, err := command.Output()
	if err != nil {
		return nil
	}
	return strings.Fields(string(out))
}
