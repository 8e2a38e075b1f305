package drivers_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestMain(m *testing.M) {
	// A fuzzing process keeps a goroutine for signals.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
}

func clis() []string { return []string{drivers.Pi, drivers.Claude, drivers.Codex} }

// host stands in for the runtime: it holds a queue and a log, and starts programs.
type host struct {
	t    *testing.T
	ctx  context.Context
	root string
	spec agents.Spec
	// start runs a program. onEvent and onAsk, if set, see each event and each question.
	start    func(agents.Program) (agents.Process, error)
	onEvent  func(artifacts.Event)
	onAsk    func(context.Context, agents.Question) (string, error)
	steered  chan struct{}
	progress atomic.Int64

	mu      sync.Mutex
	pending []artifacts.Message
	events  []artifacts.Event
}

func newHost(t *testing.T, driver string) *host {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &host{t: t, ctx: ctx, root: root, start: startProcess, steered: make(chan struct{}, 1)}
	h.spec = agents.Spec{
		Launch: artifacts.Launch{ID: "k3f9", Task: "Tidy the shop.", Cwd: h.path("shop"), Driver: driver, Agent: artifacts.Role{Name: "worker"}},
		Dir:    h.path("run"), Settings: config.Defaults(), Env: config.Env{"PATH=" + h.path("bin") + ":/usr/bin:/bin"},
	}
	h.write("shop/prices.txt", "one\ntwo\n")
	h.send(artifacts.TaskID, h.spec.Launch.Task)
	return h
}

func (h *host) path(name string) string { return filepath.Join(h.root, name) }

func (h *host) write(name, content string) {
	h.t.Helper()
	h.ok(os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	// A fork at this moment would hold the file open, and it could then not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	h.ok(os.WriteFile(h.path(name), []byte(content), 0o700))
}

// install puts a shell script on PATH in place of the driver's CLI.
func (h *host) install(script string) { h.write("bin/"+h.spec.Launch.Driver, "#!/bin/sh\n"+script) }

func (h *host) ok(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) driver() agents.Driver {
	driver, err := drivers.New(h.spec.Launch.Driver)
	h.ok(err)
	return driver
}

// open opens the conversation, from the last handle if there is one.
func (h *host) open() agents.Conversation {
	h.t.Helper()
	for _, event := range h.log() {
		if event.Handle != nil {
			h.spec.Handle = event.Handle.ID
		}
	}
	conversation, err := h.driver().Open(h.ctx, h.spec, h)
	h.ok(err)
	return conversation
}

// once opens the conversation, takes one turn and closes it.
func (h *host) once() (string, error) {
	conversation, err := h.driver().Open(h.ctx, h.spec, h)
	if err != nil {
		return "", err
	}
	defer conversation.Close()
	return conversation.Turn(h.ctx)
}

func (h *host) send(id, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending = append(h.pending, artifacts.Message{ID: id, Text: text})
	select {
	case h.steered <- struct{}{}:
	default:
	}
}

// transcript gives the log in short, without deltas, usage and handles.
func (h *host) transcript() []string {
	var lines []string
	for _, event := range h.log() {
		switch {
		case event.Receipt != nil:
			lines = append(lines, "delivered "+event.Receipt.ID)
		case event.Assistant != nil && event.Assistant.Text() != "":
			lines = append(lines, "said "+event.Assistant.Text())
		case event.ToolStart != nil:
			lines = append(lines, "start "+event.ToolStart.Name+" "+strings.TrimPrefix(event.ToolStart.Subject, h.path("shop")+"/"))
		case event.ToolEnd != nil:
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("end %s failed=%v %s", event.ToolEnd.Name, event.ToolEnd.Failed, event.ToolEnd.Note)))
		case event.Notice != nil:
			lines = append(lines, "notice "+event.Notice.Text)
		}
	}
	return lines
}

func (h *host) wantTranscript(want ...string) {
	h.t.Helper()
	if got := h.transcript(); !slices.Equal(got, want) {
		h.t.Errorf("the transcript is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (h *host) Record(events ...artifacts.Event) error {
	h.mu.Lock()
	h.events = append(h.events, events...)
	h.mu.Unlock()
	for _, event := range events {
		if h.onEvent != nil {
			h.onEvent(event)
		}
	}
	return nil
}

func (h *host) log() []artifacts.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

func (h *host) History() iter.Seq2[artifacts.Event, error] {
	events := h.log()
	return func(yield func(artifacts.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
}

func (h *host) Pending() []artifacts.Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.pending)
}

func (h *host) Delivered(ids ...string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending = slices.DeleteFunc(h.pending, func(message artifacts.Message) bool {
		if !slices.Contains(ids, message.ID) {
			return false
		}
		h.events = append(h.events, artifacts.Event{Receipt: &artifacts.Receipt{ID: message.ID, State: artifacts.ReceiptDelivered, Message: &message}})
		return true
	})
	return nil
}

func (h *host) Ask(ctx context.Context, question agents.Question) (string, error) {
	if h.onAsk == nil {
		return "Go ahead.", nil
	}
	return h.onAsk(ctx, question)
}

// Permit denies what the rules deny, and has the supervisor allow the rest.
func (h *host) Permit(_ context.Context, call artifacts.ToolCall, _ config.Action) (agents.Verdict, error) {
	if permission.New(h.spec.Settings, h.spec.Launch).Decide(call) == config.Deny {
		return agents.Verdict{Reason: "The rules deny this."}, nil
	}
	return agents.Verdict{Allowed: true}, nil
}

func (h *host) Start(program agents.Program) (agents.Process, error) { return h.start(program) }
func (h *host) Steered() <-chan struct{}                             { return h.steered }
func (h *host) Progress()                                            { h.progress.Add(1) }
func (h *host) BeforeCall(context.Context) error                     { return nil }
func (h *host) Answered() []string                                   { return nil }

// process is a program in a group of its own.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func startProcess(program agents.Program) (agents.Process, error) {
	p := process{done: make(chan struct{}), cmd: &exec.Cmd{
		Path: program.Path, Args: program.Args, Dir: program.Dir, Env: program.Env,
		Stdin: program.Stdin, Stdout: program.Stdout, Stderr: program.Stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ExitCode tells
		close(p.done)
	}()
	return p, nil
}

func (p process) Done() <-chan struct{} { return p.done }
func (p process) ExitCode() int         { return p.cmd.ProcessState.ExitCode() }
func (p process) Terminate()            { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGTERM) } // it may be gone
func (p process) Kill()                 { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }

// puppet is a program that a goroutine plays. It exits when play returns or it is told to.
type puppet struct {
	done chan struct{}
	exit func()
}

func startPuppet(program agents.Program, play func(stdin, stdout *os.File)) (agents.Process, error) {
	var files []*os.File
	for _, file := range []*os.File{program.Stdin, program.Stdout} {
		syscall.ForkLock.RLock()
		fd, err := syscall.Dup(int(file.Fd()))
		syscall.CloseOnExec(fd)
		syscall.ForkLock.RUnlock()
		if err != nil {
			return nil, err
		}
		_ = syscall.SetNonblock(fd, true) // so that Close ends a Read; it works on any pipe
		files = append(files, os.NewFile(uintptr(fd), "pipe"))
	}
	p := puppet{done: make(chan struct{}), exit: sync.OnceFunc(func() { _, _ = files[0].Close(), files[1].Close() })}
	go func() {
		defer close(p.done)
		defer p.exit()
		play(files[0], files[1])
	}()
	return p, nil
}

func (p puppet) Done() <-chan struct{} { return p.done }
func (p puppet) ExitCode() int         { return 0 }
func (p puppet) Terminate()            { p.exit() }
func (p puppet) Kill()                 { p.exit() }
