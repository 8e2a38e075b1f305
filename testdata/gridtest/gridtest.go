// Package gridtest gives a test a real grid on loopback: a hub, hosts and desks, each with a home of its own,
// and one scripted model. It finds their processes through /proc, so its tests are for Linux.
package gridtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// Options say how a grid differs from the usual one, which is a hub named box with four slots, and a desk named laptop.
type Options struct {
	// OnlyHub gives the hub no slots. Empty makes neither the hub nor the desk.
	OnlyHub, Empty bool
	// Lease is the hub's. Zero is the real one, which takes 25 seconds to pass.
	Lease time.Duration
	// Settings are added to those of every machine, at the top level, or under limits if indented.
	Settings string
	// Env is added to that of every machine.
	Env []string
	// CLIs points the agent CLIs at the model, and Strict has the model refuse what the real APIs refuse.
	CLIs, Strict bool
}

// Grid is a test's grid.
type Grid struct {
	testing.TB
	Model     *scripted.Server
	Hub, Desk *Machine
	// Repo is a repository on the desk, with one commit that holds prices.txt.
	Repo string

	options  Options
	root     string
	machines []*Machine
}

// Machine is one home, with the processes that were started from it.
type Machine struct {
	Name string
	// Home is HOME, and State is MUSTER_HOME.
	Home, State string
	Env         config.Env
	// Fleet is opened in the test's own process, whose TestMain must call runtime.ServeHelper.
	Fleet *runtime.Fleet
	grid  *Grid
}

// New starts a grid. When the test ends, it kills all that the grid has started.
func New(tb testing.TB, script func(scripted.Request) scripted.Reply, options Options) *Grid {
	tb.Helper()
	if goruntime.GOOS != "linux" {
		tb.Skip("the processes of a grid are found through /proc")
	}
	g := &Grid{TB: tb, options: options}
	root, err := filepath.EvalSymlinks(tb.TempDir())
	g.OK(err)
	g.root = filepath.Join(root, "My Work", "it's ü")
	if options.Strict {
		g.Model, err = scripted.StartStrict(scripted.Strict{}, script)
	} else {
		g.Model, err = scripted.Start(script)
	}
	g.OK(err)
	tb.Cleanup(g.Model.Close)
	tb.Cleanup(g.close)
	g.Hub, g.Desk = g.NewMachine("box"), g.NewMachine("laptop")
	g.Repo = g.Desk.NewRepo("shop")
	if options.Empty {
		return g
	}
	spec := runtime.ServeSpec{Name: "box", Listen: "127.0.0.1:0", Slots: new(4)}
	if options.OnlyHub {
		spec.Slots = new(0)
	}
	_, err = g.Desk.Fleet.Grid().Join(tb.Context(), runtime.JoinSpec{Invitation: g.Hub.Serve(spec).Invitation, Name: "laptop"})
	g.OK(err)
	return g
}

// OK fails the test for an error.
func (g *Grid) OK(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// Write makes a file, with its folders.
func (g *Grid) Write(path, content string) {
	g.Helper()
	g.OK(os.MkdirAll(filepath.Dir(path), 0o700))
	g.OK(os.WriteFile(path, []byte(content), 0o600))
}

// NewMachine makes a home that is in no grid yet.
func (g *Grid) NewMachine(name string) *Machine {
	g.Helper()
	home := filepath.Join(g.root, name)
	m := &Machine{Name: name, Home: home, State: filepath.Join(home, "muster"), grid: g}
	m.Env = config.Env{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1"}
	var err error
	if g.options.CLIs {
		m.Env, err = drivertest.Home(home, g.Model.URL())
		g.OK(err)
	}
	m.Env = m.Env.With("MUSTER_HOME", m.State).With("PATH", Binaries(g)+":"+m.Env.Get("PATH"))
	if g.options.Lease > 0 {
		m.Env = m.Env.With("MUSTER_GRID_LEASE", g.options.Lease.String())
	}
	for _, variable := range g.options.Env {
		name, value, _ := strings.Cut(variable, "=")
		m.Env = m.Env.With(name, value)
	}
	m.Configure("")
	m.Reopen()
	g.machines = append(g.machines, m)
	return m
}

// Reopen opens the machine's Fleet anew, as each command does, and with its Env as it is now.
func (m *Machine) Reopen() {
	var err error
	m.Fleet, err = runtime.Open(m.Env)
	m.grid.OK(err)
}

// Configure writes the machine's settings, with more keys at the top level, or under limits if indented.
func (m *Machine) Configure(more string) {
	m.grid.Write(filepath.Join(m.State, "config.yaml"), fmt.Sprintf(`providers:
  mock:
    api: openai-chat
    base_url: %s
    models:
      big: {context: 200000, vision: true, price: {input: 3, output: 15}}
      small: {context: 200000, price: {input: 3, output: 15}}
models:
  default: mock/big
limits:
  retry_delay: 10ms
%s
`, m.grid.Model.BaseURL(config.OpenAIChat), cmp.Or(more, m.grid.options.Settings)))
}

// NewRepo makes a repository in the machine's home.
func (m *Machine) NewRepo(name string) string {
	dir := filepath.Join(m.Home, name)
	m.grid.Write(filepath.Join(m.Home, ".gitconfig"), "[user]\n\tname = Test\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n")
	m.grid.Write(filepath.Join(dir, "prices.txt"), "one\ntwo\n")
	m.Git(dir, "init", "-q")
	m.Git(dir, "add", ".")
	m.Git(dir, "commit", "-qm", "Begin")
	return dir
}

// Git runs git in a folder, and returns what it has printed.
func (m *Machine) Git(dir string, args ...string) string {
	m.grid.Helper()
	command := exec.CommandContext(m.grid.Context(), "git", args...)
	command.Dir, command.Env = dir, m.Env
	output, err := command.CombinedOutput()
	if err != nil {
		m.grid.Fatalf("git %q: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Command prepares a call of the real muster, in the machine's home.
func (m *Machine) Command(args ...string) *exec.Cmd {
	command := exec.CommandContext(m.grid.Context(), filepath.Join(Binaries(m.grid), "muster"), args...)
	command.Dir, command.Env = m.Home, m.Env
	return command
}

// TryServe starts the machine's serving, in a process of its own.
func (m *Machine) TryServe(spec runtime.ServeSpec) (served runtime.Served, err error) {
	err = m.Fleet.Grid().Serve(m.grid.Context(), spec, io.Discard, func(ready runtime.Served) { served = ready })
	return served, err
}

// Serve is TryServe that must succeed.
func (m *Machine) Serve(spec runtime.ServeSpec) runtime.Served {
	m.grid.Helper()
	served, err := m.TryServe(spec)
	m.grid.OK(err)
	return served
}

// Invite returns an invitation.
func (g *Grid) Invite(name string, desk bool) string {
	g.Helper()
	invitation, err := g.Desk.Fleet.Grid().Invite(g.Context(), name, desk)
	g.OK(err)
	return invitation
}

// AddHost makes a host with so many slots.
func (g *Grid) AddHost(name string, slots int, labels ...string) *Machine {
	g.Helper()
	m := g.NewMachine(name)
	m.Serve(runtime.ServeSpec{Invitation: g.Invite(name, false), Slots: &slots, Labels: labels})
	return m
}

// AddDesk makes another desk.
func (g *Grid) AddDesk(name string) *Machine {
	g.Helper()
	m := g.NewMachine(name)
	_, err := m.Fleet.Grid().Join(g.Context(), runtime.JoinSpec{Invitation: g.Invite(name, true)})
	g.OK(err)
	return m
}

// Machine returns the one with a name.
func (g *Grid) Machine(name string) *Machine {
	g.Helper()
	at := slices.IndexFunc(g.machines, func(m *Machine) bool { return m.Name == name })
	if at < 0 {
		g.Fatalf("the test has no machine %q", name)
	}
	return g.machines[at]
}

// Seat is the state folder in which a host has a run.
func (m *Machine) Seat(id string) string { return filepath.Join(m.State, "serve", "seats", id) }

func (g *Grid) close() {
	for _, m := range g.machines {
		if g.Failed() {
			m.logProcesses()
		}
		m.Kill()
	}
	for _, m := range g.machines {
		runners, _ := filepath.Glob(filepath.Join(m.State, "serve", "seats", "*", "runs", "*", "runner.log")) // The pattern is well formed.
		for _, path := range append(runners, filepath.Join(m.State, "serve", "serve.log"), filepath.Join(m.State, "grid", "link.log")) {
			text, _ := os.ReadFile(path) // Most machines lack most of them.
			if strings.Contains(string(text), "DATA RACE") || strings.Contains(string(text), "panic:") {
				g.Errorf("%s has:\n%.6000s", path, text)
			} else if g.Failed() && len(text) > 0 {
				g.Logf("%s has:\n%.3000s", path, text)
			}
		}
	}
	poll.Holds(context.Background(), func() bool {
		for _, m := range g.machines {
			m.Kill() // A watch that the test has left open may have started a link.
		}
		return os.RemoveAll(g.root) == nil
	})
}
