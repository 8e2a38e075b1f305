// Package tui is the dashboard: one screen from which to watch and direct a fleet.
//
// The root model in this package only routes. Each part of the screen is a component under internal,
// which owns its state and draws exactly the cells that it is given. To add:
//
//   - a tab, implement ui.Tab and pass it to pane.New
//   - a view over the panes, implement ui.Dialog and open it from model.act
//   - a text field, use package field, and implement field.Holder for its history, files and editor
//   - a key, add it to the table in package keys, which feeds the help and the manual
//   - a group of the fleet, add a section in package roster
//   - a flag of a launch, add an option in package picker
//   - a verb, add it to package orders, and what it asks first to orderDialogs
//   - something to read or do again and again, add a round in package rounds
//
// Of Bubbles it uses key, viewport and textinput. Packages bars, field, help, menu and transcript
// say why they do not use its other components. There is no spinner, since each tick would draw a frame.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/term"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/console"
	"github.com/agent-muster/muster/tui/internal/drafts"
	_ "github.com/agent-muster/muster/tui/internal/guard" // Keeps every command from stalling on a silent terminal.
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/rounds"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// Options say where the dashboard starts.
type Options struct {
	// Run is the id, prefix or name of the run to open on.
	Run string
	// Dir is the folder that launches start from. Empty is this process's.
	Dir string
	// Banner is a label that stays at the top of the screen.
	Banner string
}

// The terminal keeps a stack of window titles, so the user's own comes back afterwards.
const (
	pushTitle = "\x1b[22;0t"
	popTitle  = "\x1b[23;0t"
)

// Run shows the dashboard on the process's terminal until the user quits, a signal comes or ctx ends.
// The runs go on afterwards. Whatever was typed and not sent is kept on disk, and printed to standard error.
func Run(ctx context.Context, fleet *runtime.Fleet, options Options) error {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return fmt.Errorf("find the current folder: %w", err)
	}
	var opening artifacts.Run
	options.Dir = dir
	if options.Run != "" {
		if opening, err = fleet.Get(options.Run); err != nil {
			return err
		}
	}
	// A broken settings file must not keep the user from the runs that are already at work.
	settings, settingsErr := fleet.Settings(dir)
	if settingsErr != nil {
		settings = config.Defaults()
	}

	// The watch ends only when the dashboard closes, so that the screen never shows a fleet that is not watched.
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	updates, err := fleet.Watch(watching)
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)

	terminal := &outside.Terminal{Env: os.Environ(), Out: os.Stdout}
	look, typedAhead := theme.Detect(settings.UI, terminal.Env, os.Stdin, os.Stdout)
	bindings, warnings := keys.NewMap(settings.UI.Keys)
	kept, draftsErr := drafts.Open(filepath.Join(fleet.Paths().State, "drafts"), time.Now())
	m := newModel(watching, setup{
		Options: options, kit: ui.Kit{Theme: theme.New(look), Keys: bindings}, fleet: newLiveFleet(fleet), mergeQueue: fleet.MergeQueue(),
		listen: listen(updates), listenSchedules: listenFor(fleet.WatchSchedules(watching), rounds.SchedulesChangedMsg{}),
		backlog: fleet.Backlog(), missions: fleet.Missions(), listenPlans: listenFor(fleet.Missions().Watch(watching), rounds.PlansChangedMsg{}),
		terminal: terminal, settings: settings, drafts: kept, home: fleet.Paths().Home, clock: time.Now, after: tea.Tick,
	})
	for _, warning := range slices.Concat(settings.Warnings, warnings) {
		m.notices.Add(ui.NoticeMsg{Tone: ui.Warning, Text: warning}, m.now)
	}
	m.fail(settingsErr)
	m.fail(draftsErr)
	// Waiting for the first runs keeps the first frame from showing an empty fleet.
	select {
	case first := <-updates:
		m.pending = m.takeFirst(first)
	case <-ctx.Done():
		return nil
	}
	if m.opened = opening.ID != ""; m.opened {
		m.roster.Introduce(opening)
	}
	m.typedAhead = keys.Parse(typedAhead)

	err = show(ctx, m, signals)
	_ = m.presence.Close() // At worst a run stays unread, and the next digest starts earlier.
	closeErr := kept.Close()
	printDrafts(os.Stderr, m)
	return errors.Join(err, closeErr)
}

func show(ctx context.Context, m *model, signals <-chan os.Signal) error {
	keyboard := os.Stdin
	if !term.IsTerminal(keyboard.Fd()) {
		tty, err := os.Open("/dev/tty")
		if err != nil {
			return fmt.Errorf("the dashboard needs a terminal: %w", err)
		}
		defer tty.Close()
		keyboard = tty
	}
	in, out := console.NewInput(keyboard), console.NewOutput(os.Stdout)
	m.screen.place = out.Place
	options := []tea.ProgramOption{
		tea.WithInput(in), tea.WithFilter(in.Filter), tea.WithOutput(out),
		tea.WithAltScreen(), tea.WithFPS(m.settings.UI.FPS), tea.WithoutSignalHandler(),
	}
	if m.settings.UI.Mouse {
		options = append(options, tea.WithMouseCellMotion())
	}
	program := tea.NewProgram(m, options...)

	var group sync.WaitGroup
	finished := make(chan struct{})
	defer group.Wait()
	defer close(finished)
	group.Go(func() {
		if toldToEnd(ctx, signals, m.terminal, finished) {
			program.Quit()
		}
	})

	m.terminal.Write(pushTitle)()
	defer m.terminal.Write(popTitle)()
	if _, err := program.Run(); err != nil && !errors.Is(err, syscall.EIO) {
		return fmt.Errorf("the dashboard ended: %w; the runs go on", err)
	}
	return nil
}

// toldToEnd waits for a signal or the end of ctx. Ctrl+C in a pager reaches this process too, and ends
// a ctx that listens for signals, but it is meant for the pager alone.
func toldToEnd(ctx context.Context, signals <-chan os.Signal, terminal *outside.Terminal, finished <-chan struct{}) bool {
	for done := ctx.Done(); ; {
		var fromKeyboard bool
		select {
		case <-finished:
			return false
		case <-done:
			done, fromKeyboard = nil, strings.HasPrefix(context.Cause(ctx).Error(), os.Interrupt.String())
		case received := <-signals:
			fromKeyboard = received == os.Interrupt || received == syscall.SIGQUIT
		}
		if !fromKeyboard || !terminal.Away() {
			return true
		}
	}
}

func printDrafts(out io.Writer, m *model) {
	for _, key := range m.drafts.Typed() {
		// There is nowhere left to report a failure to.
		_, _ = fmt.Fprintf(out, "Not sent (%s):\n%s\n", plain.Line(drafts.Label(key)), plain.Text(m.drafts.Text(key)))
	}
}
