package crash

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

var (
	kills = flag.Int("kills", 15, "how many processes the crash test kills")
	seed  = flag.Uint64("seed", 1, "the seed of the crash test's choices")
)

// patience bounds every wait of the test. It is no measure of speed.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	serveOwn(os.Args)
	m.Run()
}

func withCLIs() bool { return os.Getenv(drivertest.PathVar) != "" }

func agentDrivers() []string {
	if withCLIs() {
		return []string{drivers.Builtin, drivers.Pi, drivers.Claude, drivers.Codex}
	}
	return []string{drivers.Builtin}
}

// pause returns a time of up to longest. A CLI takes a second or two to start, so with them all goes slower.
func pause(random *rand.Rand, longest time.Duration) time.Duration {
	if withCLIs() {
		longest *= 10
	}
	return time.Duration(random.Int64N(int64(longest)))
}

func toolsOf(request scripted.Request) drivertest.Tools {
	return map[config.API]drivertest.Tools{config.Anthropic: drivers.Claude, config.OpenAIResponses: drivers.Codex}[request.API]
}

// script gives each command a mark of its own, and leaves a process behind it.
func script(request scripted.Request) scripted.Reply {
	tools := toolsOf(request)
	switch count := len(request.Results()); {
	case request.Refused != "" || count >= 12:
		return scripted.Reply{Text: "It is all done.", Pace: 5 * time.Millisecond}
	case count%5 == 3:
		return tools.Contact("need_decision", "Go on?")
	default:
		return tools.Bash(fmt.Sprintf("echo %d >>marks; setsid sleep 600 >/dev/null 2>&1 & sleep 0.03", rand.Uint64()))
	}
}

// world is the fleet under test, with the processes that act on it.
type world struct {
	*testing.T
	fleet  *runtime.Fleet
	store  *artifacts.Store
	model  *scripted.Server
	env    config.Env
	dir    string
	random *rand.Rand
	// accepted gets the ids that the meddlers print.
	accepted   *os.File
	meddlers   [3]*exec.Cmd
	dashboards [2]*exec.Cmd
	terminals  [2]*os.File
	killed     map[string]int
}

func newWorld(t *testing.T, script func(scripted.Request) scripted.Reply) *world {
	root := t.TempDir()
	w := &world{T: t, dir: filepath.Join(root, "project"), random: rand.New(rand.NewPCG(*seed, 1)), killed: map[string]int{}}
	home := filepath.Join(root, "muster")
	f := fleettest.New(t, script, fleettest.Options{
		Home: root, State: home, CLIs: true, RunnersMayFail: true,
		Env: []string{"TERM=xterm-256color", drivertest.PathVar + "=" + os.Getenv(drivertest.PathVar)},
	})
	w.fleet, w.model, w.env = f.Fleet, f.Model, f.Env
	w.ok(os.MkdirAll(filepath.Join(home, "agents"), 0o700))
	w.ok(os.Mkdir(w.dir, 0o700))
	w.ok(os.WriteFile(filepath.Join(home, "config.yaml"), fmt.Appendf(nil, `driver: builtin
providers:
  mock: {api: openai-chat, base_url: %q, models: {big: {context: 200000}}}
models: {default: mock/big}
limits: {retry_delay: 5ms, concurrency: 3}
sandbox: {env: [MUSTER_HOME]} # The test knows its processes by that.
`, w.model.BaseURL(config.OpenAIChat)), 0o600))
	w.ok(os.WriteFile(filepath.Join(home, "agents", "script.md"), []byte(`---
description: For a test
driver: command
command: [sh, -c, "setsid sleep 600 >/dev/null 2>&1 & sleep 0.3; echo done"]
---
`), 0o600))
	var err error
	w.store = artifacts.NewStore(home)
	w.accepted, err = os.OpenFile(filepath.Join(root, "accepted"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	w.ok(err)
	t.Cleanup(func() { w.ok(w.accepted.Close()) })
	return w
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func TestAFleetSurvivesRandomVerbsAndKills(t *testing.T) {
	w := newWorld(t, script)
	git := exec.Command("sh", "-c", `git init -q "$0" && git -C "$0" -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m First`, repository)
	git.Dir, git.Env = w.dir, w.env
	w.ok(git.Run())
	func() {
		defer w.stopAll()
		defer func() {
			for _, own := range slices.Concat(w.meddlers[:], w.dashboards[:]) {
				w.end(own)
			}
		}()
		for i := range w.meddlers {
			w.restartMeddler(i)
		}
		for i := range w.dashboards {
			w.restartDashboard(i)
		}
		for count := 0; count < *kills; {
			<-time.After(pause(w.random, 300*time.Millisecond))
			w.pressKey()
			if kind := w.killSomething(); kind != "" {
				w.killed[kind]++
				count++
			}
		}
	}()
	wanted := agentDrivers()
	if _, err := w.env.LookPath("bwrap"); err == nil {
		wanted = append(wanted, "a sandbox")
	}
	w.audit(wanted...)
}

func (w *world) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	w.ok(err)
	return &exec.Cmd{Path: self, Args: args, Env: w.env, Dir: w.dir, Stderr: os.Stderr}
}

// end kills a meddler or a dashboard, which must not have ended by itself.
func (w *world) end(own *exec.Cmd) {
	if own == nil || own.Process == nil || own.ProcessState != nil {
		return
	}
	_, _ = own.Process.Kill(), own.Wait() // The state tells how it ended.
	if own.ProcessState.Exited() {
		w.Errorf("%s ended by itself: %v", own.Args[0], own.ProcessState)
	}
}

func (w *world) restartMeddler(i int) {
	w.end(w.meddlers[i])
	w.meddlers[i] = w.command(meddlerName, fmt.Sprint(w.random.Uint64()))
	w.meddlers[i].Stdout = w.accepted
	w.ok(w.meddlers[i].Start())
}

func (w *world) restartDashboard(i int) {
	w.end(w.dashboards[i])
	w.dashboards[i] = w.command(dashboardName)
	terminal, err := pty.StartWithSize(w.dashboards[i], &pty.Winsize{Cols: 120, Rows: 36})
	w.ok(err)
	w.terminals[i] = terminal
	go func() {
		defer terminal.Close()
		_, _ = io.Copy(io.Discard, terminal) // A pty ends with an error on Linux.
	}()
}

// pressKey moves about in a dashboard, parks, resumes, or picks an option of a request.
func (w *world) pressKey() {
	const keys = "jjkg\tpr1"
	_, _ = w.terminals[w.random.IntN(len(w.terminals))].Write([]byte{keys[w.random.IntN(len(keys))]}) // end tells of one that has gone.
}

// killSomething returns the kind of process that it killed, or "" if there was none of the kind that it chose.
func (w *world) killSomething() string {
	kind := []string{"meddler", "dashboard", "runner", "runner", "runner", "agent", "agent"}[w.random.IntN(7)]
	switch kind {
	case "meddler":
		w.restartMeddler(w.random.IntN(len(w.meddlers)))
		return kind
	case "dashboard":
		w.restartDashboard(w.random.IntN(len(w.dashboards)))
		return kind
	}
	all := w.processes()
	victims := slices.DeleteFunc(slices.Clone(all), func(p process) bool {
		if kind == "runner" {
			return p.name != "muster-runner"
		}
		// What a keeper has started is an agent CLI, a sandbox, a command or a workflow's script. It also adopts the sleeps.
		return p.name == "sleep" || !slices.ContainsFunc(all, func(parent process) bool { return parent.pid == p.parent && parent.name == "muster-keeper" })
	})
	if len(victims) == 0 {
		return ""
	}
	victim := victims[w.random.IntN(len(victims))]
	// A runner's child has the runner's name at first, and may since have become a keeper, whose death leaves processes behind.
	if nameOf(victim.pid) != victim.name && hasProc() || syscall.Kill(victim.pid, syscall.SIGKILL) != nil {
		return ""
	}
	return victim.name
}

type process struct {
	pid, parent int
	name        string
}

// processes lists those that this world has started, which all have its MUSTER_HOME. Without /proc,
// it knows only of the runners.
func (w *world) processes() []process {
	var found, others []process
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		var p process
		p.pid, _ = strconv.Atoi(filepath.Base(path))
		_, parent, _ := strings.Cut(read(path+"/status"), "PPid:")
		_, _ = fmt.Sscan(parent, &p.parent) // It may have gone.
		p.name = nameOf(p.pid)
		home := w.env.Get("MUSTER_HOME")
		// The sandbox of a call of git has an environment of its own, and names the worktree.
		if strings.Contains(read(path+"/environ"), "MUSTER_HOME="+home+"\x00") || p.name == "bwrap" && strings.Contains(read(path+"/cmdline"), home+"/") {
			found = append(found, p)
		} else if p.name == "bwrap" { // It has no environment.
			others = append(others, p)
		}
	}
	found = append(found, slices.DeleteFunc(others, func(p process) bool {
		return !slices.ContainsFunc(found, func(parent process) bool { return parent.pid == p.parent })
	})...)
	if len(paths) == 0 {
		runs, _ := w.fleet.List(runtime.Filter{States: []artifacts.State{artifacts.Running}})
		for _, run := range runs {
			found = append(found, process{pid: run.PID, name: "muster-runner"})
		}
	}
	return found
}

func nameOf(pid int) string {
	name, _, _ := strings.Cut(read(fmt.Sprintf("/proc/%d/cmdline", pid)), "\x00")
	return filepath.Base(name)
}

func hasProc() bool { return read("/proc/self/cmdline") != "" }

// read returns a file's text, or "" if it is missing.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// stopAll returns once no run is live and no process is left. A command that a dead sender left behind
// may wake a run once more.
func (w *world) stopAll() {
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	stopped := poll.Holds(ctx, func() bool {
		_, err := w.fleet.StopAll(ctx)
		w.ok(err)
		runs, err := w.store.Runs()
		w.ok(err)
		for _, run := range runs {
			if len(w.store.Inbox(run.ID)) > 0 {
				_, err := w.fleet.Stop(ctx, run.ID)
				w.ok(err)
			}
		}
		live, _ := w.store.LiveIDs()
		return len(live) == 0 && len(w.processes()) == 0
	})
	if stopped {
		return
	}
	live, _ := w.store.LiveIDs()
	w.Fatalf("the runs %v and the processes %v are left", live, w.processes())
}
