package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

// site is a home, a project and a scripted model, for what a story cannot tell: several processes at
// once, screens, and the state of the machine.
type site struct {
	*testing.T
	ctx context.Context
	// bin comes first in PATH.
	home, project, bin string
	env                config.Env
	model              *scripted.Server
	// fleet only looks at the runs, and stops them at the end. Tests act through the binary.
	fleet *runtime.Fleet
}

// newSite adds the settings, a line each, to those of the model local/big.
func newSite(t *testing.T, script func(scripted.Request) scripted.Reply, settings ...string) *site {
	return newSiteAt(t, t.TempDir(), script, settings...)
}

// newSiteAt makes the home in the folder disk.
func newSiteAt(t *testing.T, disk string, script func(scripted.Request) scripted.Reply, settings ...string) *site {
	home := filepath.Join(disk, "home")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*patience)
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx, home: home, project: t.TempDir(), bin: t.TempDir()}
	f := fleettest.New(t, script, fleettest.Options{
		Home: home, RunnersMayFail: true, // Some tests fill the disk.
		Env: []string{"TMPDIR=" + t.TempDir(), "PATH=" + s.bin + ":" + os.Getenv("PATH"), "TERM=xterm-256color"},
	})
	s.fleet, s.model, s.env = f.Fleet, f.Model, f.Env
	s.write(filepath.Join(home, "config.yaml"), fmt.Sprintf(`driver: builtin
models: {default: local/big}
providers:
  local: {base_url: %q, models: {big: {context: 200000, price: {input: 10, output: 0}}}}
%s
`, s.model.BaseURL(config.OpenAIChat), strings.Join(settings, "\n")))
	return s
}

// callCost is what a scripted reply costs, in dollars.
const callCost = 0.01

func bash(command string) scripted.Reply {
	return scripted.Tool("bash", map[string]string{"command": command})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

// write makes a file that can also be run.
func (s *site) write(path, text string) {
	s.Helper()
	// A child that another test forked meanwhile would hold it open, and make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.must(os.WriteFile(path, []byte(text), 0o700))
}

// inProject is the path of a file in the folder where the commands run.
func (s *site) inProject(name string) string { return filepath.Join(s.project, name) }

// read returns a file of the project, or "" if there is none.
func (s *site) read(name string) string {
	s.Helper()
	text, err := readIfPresent(s.inProject(name))
	s.must(err)
	return text
}

func (s *site) runDir(id string) string { return artifacts.NewStore(s.home).Dir(id) }

// events is the text of a run's log.
func (s *site) events(id string) string {
	s.Helper()
	log, err := os.ReadFile(filepath.Join(s.runDir(id), "events.jsonl"))
	s.must(err)
	return string(log)
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, "muster", args...)
	cmd.Env, cmd.Dir = s.env, s.project
	return cmd
}

// process is a muster command that has been started.
type process struct {
	site           *site
	cmd            *exec.Cmd
	stdout, stderr output
}

func (s *site) start(args ...string) *process {
	s.Helper()
	p := &process{site: s, cmd: s.command(args...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	s.must(p.cmd.Start())
	s.Cleanup(func() { _, _ = p.cmd.Process.Kill(), p.cmd.Wait() }) // It has ended, unless the test failed.
	return p
}

// exits waits for the command to end with that status.
func (p *process) exits(status int) (stdout, stderr string) {
	p.site.Helper()
	err := p.cmd.Wait()
	if p.cmd.ProcessState.ExitCode() != status {
		p.site.Fatalf("%.100q ended with %v, want status %d:\n%.2000s%.2000s", p.cmd.Args, err, status, p.stdout.written(), p.stderr.written())
	}
	return p.stdout.written(), p.stderr.written()
}

func (p *process) prints(text string) {
	p.site.Helper()
	poll.Until(p.site, p.cmd.Args[1]+" prints "+text, func() bool { return strings.Contains(p.stdout.written(), text) })
}

// muster runs a command that must succeed, and returns its output.
func (s *site) muster(args ...string) string {
	s.Helper()
	stdout, _ := s.start(args...).exits(0)
	return strings.TrimSpace(stdout)
}

// refuses runs a command that must exit with 1, and returns what it said.
func (s *site) refuses(args ...string) string {
	s.Helper()
	stdout, stderr := s.start(args...).exits(1)
	return stdout + stderr
}

func (s *site) cost() (report runtime.CostReport) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.muster("cost", "--json")), &report))
	return report
}

func (s *site) get(ref string) artifacts.Run {
	s.Helper()
	run, err := s.fleet.Get(ref)
	s.must(err)
	return run
}

func (s *site) is(ref string, state artifacts.State) artifacts.Run {
	s.Helper()
	run := s.get(ref)
	if run.State != state {
		s.Fatalf("%s is %s (%v), want %s", ref, run.State, run.Error, state)
	}
	return run
}

// runner is the pid of a running run's runner.
func (s *site) runner(ref string) int {
	s.Helper()
	pid := s.is(ref, artifacts.Running).PID
	if pid <= 0 {
		s.Fatalf("%s has the pid %d", ref, pid)
	}
	return pid
}

// awaitRelease waits until every runner has written the last of its run's files.
func (s *site) awaitRelease() {
	s.Helper()
	poll.Until(s, "no run is live", func() bool {
		live, err := artifacts.NewStore(s.home).LiveIDs()
		s.must(err)
		return len(live) == 0
	})
}

// sent waits for a request to the model whose latest message holds the text.
func (s *site) sent(text string) scripted.Request {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	request, err := s.model.Await(ctx, func(request scripted.Request) bool { return strings.Contains(request.Last().Text, text) })
	if err != nil {
		s.Fatalf("waiting for %q: %v", text, err)
	}
	return request
}
