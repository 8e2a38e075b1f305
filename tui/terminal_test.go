package tui

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/tui/internal/drafts"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/theme"
)

var binary = flag.String("binary", "", "a built muster to drive, in place of the test binary's own dashboard")

// roleVariable makes the test binary a program for a terminal.
const roleVariable = "DASHBOARD_TEST_ROLE"

const patience = 60 * time.Second

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	var err error
	switch os.Getenv(roleVariable) {
	case "dashboard":
		var fleet *runtime.Fleet
		if fleet, err = runtime.Open(os.Environ()); err == nil {
			// As in the real program, an interrupt ends the context.
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
			err = Run(ctx, fleet, Options{Run: strings.Join(os.Args[1:], "")})
			stop()
		}
	case "blank":
		_, err = tea.NewProgram(blank{}, tea.WithAltScreen(), tea.WithFPS(config.Defaults().UI.FPS)).Run()
	case "broken":
		m := newModel(context.Background(), setup{
			fleet: brokenFleet{&recorder{workshop: workshop{asked: map[string]int{}}}},
			kit:   testKit(theme.Options{}, nil), terminal: &outside.Terminal{Out: os.Stdout}, settings: config.Defaults(), clock: time.Now, after: tea.Tick,
			drafts: drafts.InMemory(),
		})
		err = show(context.Background(), m, nil)
	case "nothing":
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// brokenFleet panics as the picker is opened.
type brokenFleet struct{ *recorder }

func (brokenFleet) LastLaunch(string) (runtime.LaunchSpec, bool) { panic("broken") }

// blank is an empty Bubble Tea program.
type blank struct{}

func (blank) Init() tea.Cmd                         { return nil }
func (b blank) Update(tea.Msg) (tea.Model, tea.Cmd) { return b, nil }
func (blank) View() string                          { return "blank" }

// site is a home, a project and a scripted model, with the real runtime.
type site struct {
	t     testing.TB
	env   config.Env
	dir   string
	fleet *runtime.Fleet
	model *scripted.Server
}

func newSite(tb testing.TB, script func(scripted.Request) scripted.Reply) *site {
	home := fleettest.AwkwardFolder(tb)
	f := fleettest.New(tb, script, fleettest.Options{Home: home, Env: []string{"TMPDIR=" + home, "PATH=/usr/bin:/bin", "TERM=xterm-256color"}})
	s := &site{t: tb, dir: filepath.Join(home, "shop"), fleet: f.Fleet, model: f.Model, env: f.Env}
	must(tb, os.MkdirAll(s.dir, 0o700))
	settings := fmt.Sprintf("driver: builtin\nproviders:\n  local:\n    api: openai-chat\n    base_url: %s\n    models:\n"+
		"      big: {context: 200000, price: {input: 3, output: 15}}\nmodels: {default: local/big}\n", f.Model.BaseURL(config.OpenAIChat))
	must(tb, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600))
	return s
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// terminal is a program on a pty, read through a virtual terminal.
type terminal struct {
	t        testing.TB
	cmd      *exec.Cmd
	pty, tty *os.File
	mu       sync.Mutex
	screen   *vt.Emulator
	raw      strings.Builder
	changed  chan struct{}
	exited   chan struct{}
	status   error
}

type terminalOptions struct {
	// silent answers no query.
	silent bool
	role   string
	before func(*terminal)
}

func (s *site) open(options terminalOptions) *terminal {
	t := s.t
	program, err := os.Executable()
	must(t, err)
	if options.role == "" {
		options.role = "dashboard"
		if *binary != "" {
			program = *binary
		}
	}
	term := &terminal{t: t, cmd: exec.Command(program), screen: vt.NewEmulator(120, 36), changed: make(chan struct{}, 1), exited: make(chan struct{})}
	term.pty, term.tty, err = pty.Open()
	must(t, err)
	must(t, pty.Setsize(term.pty, &pty.Winsize{Cols: 120, Rows: 36}))
	term.cmd.Env, term.cmd.Dir = s.env.With(roleVariable, options.role), s.dir
	term.cmd.Stdin, term.cmd.Stdout, term.cmd.Stderr = term.tty, term.tty, term.tty
	term.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if options.before != nil {
		options.before(term)
	}
	must(t, term.cmd.Start())

	var answers io.Writer = term.pty
	if options.silent {
		answers = io.Discard
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(term, term.pty) }) // A pty ends with an error.
	go func() { _, _ = io.Copy(answers, term.screen) }()
	go func() { term.status = term.cmd.Wait(); close(term.exited) }()
	t.Cleanup(func() {
		_ = term.cmd.Process.Kill() // It has usually ended.
		<-term.exited
		err := term.tty.Close()
		copying.Wait()
		must(t, errors.Join(err, term.screen.InputPipe().(io.Closer).Close(), term.pty.Close()))
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw.Write(p)
	select {
	case term.changed <- struct{}{}:
	default:
	}
	return term.screen.Write(p)
}

func (term *terminal) look() (screen, raw string) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String(), term.raw.String()
}

func (term *terminal) until(what string, holds func(screen, raw string) bool) {
	term.t.Helper()
	for deadline := time.After(patience); !holds(term.look()); {
		select {
		case <-term.changed:
		case <-deadline:
			screen, _ := term.look()
			term.t.Fatalf("waited in vain for %s:\n%s", what, screen)
		}
	}
}

func (term *terminal) see(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		term.until(fmt.Sprintf("%q", text), func(screen, _ string) bool { return strings.Contains(screen, text) })
	}
}

func (term *terminal) seeNo(text string) {
	term.t.Helper()
	term.until(fmt.Sprintf("%q to go", text), func(screen, _ string) bool { return !strings.Contains(screen, text) })
}

func (term *terminal) written(sequence string) {
	term.t.Helper()
	term.until(fmt.Sprintf("the sequence %q", sequence), func(_, raw string) bool { return strings.Contains(raw, sequence) })
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	_, err := term.pty.WriteString(keys)
	must(term.t, err)
}

func (term *terminal) wait() {
	term.t.Helper()
	select {
	case <-term.exited:
		must(term.t, term.status)
	case <-time.After(patience):
		screen, _ := term.look()
		term.t.Fatalf("the program did not end:\n%s", screen)
	}
}
