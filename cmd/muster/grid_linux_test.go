package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/testdata/vterm"
)

// shellOn is a user's shell on one machine of a grid, with the real binaries.
type shellOn struct {
	*gridtest.Grid
	machine *gridtest.Machine
	dir     string
}

func (s shellOn) command(script string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), "sh", "-ec", script)
	command.Dir, command.Env = s.dir, s.machine.Env
	return command
}

// exits runs a script that must end with a status, and print all the parts on one stream or the other. It returns the standard output.
func (s shellOn) exits(status int, script string, parts ...string) string {
	s.Helper()
	var stdout, stderr strings.Builder
	command := s.command(script)
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	said := stdout.String() + stderr.String()
	if command.ProcessState.ExitCode() != status {
		s.Fatalf("%s ended with %v, want status %d:\n%s", script, err, status, said)
	}
	for _, part := range parts {
		if !strings.Contains(said, part) {
			s.Fatalf("%s did not print %q:\n%s", script, part, said)
		}
	}
	return strings.TrimSpace(stdout.String())
}

func (s shellOn) run(script string, parts ...string) string {
	s.Helper()
	return s.exits(0, script, parts...)
}

// until runs a script again and again, until it prints a text.
func (s shellOn) until(script, text string) {
	s.Helper()
	poll.Until(s, script+" prints "+text, func() bool {
		said, _ := s.command(script).Output() // It may fail until then.
		return strings.Contains(string(said), text)
	})
}

func TestTheGuidesBox(t *testing.T) {
	t.Parallel()
	g := gridtest.New(t, shopAgents(nil), gridtest.Options{Empty: true})
	box, laptop := shellOn{g, g.Hub, g.Hub.Home}, shellOn{g, g.Desk, g.Repo}
	g.Write(filepath.Join(g.Repo, "Makefile"), "test:\n\ttest -s rates.txt\n") // It is not committed.
	g.Write(filepath.Join(g.Desk.State, "config.yaml"), "")                    // Only the box has a model.
	laptop.exits(1, "muster run Work --on box", "in no grid")

	blocks := guideBlocks(t, "A box", "sh", 3)
	joinLine := box.run(strings.TrimSpace(blocks[0])+" --listen 127.0.0.1:0 --label linux", "box serves as the hub")
	laptop.run(joinLine+" --name laptop", "joined as laptop")
	id := laptop.run(blocks[1], "linux")
	id = id[strings.LastIndexByte(id, '\n')+1:]
	laptop.run("muster wait rates && muster list", id[:4]+"  rates", "MACHINE")
	laptop.run("muster status rates && muster log rates && muster path rates", "Machine  box", "placed on box: builtin", "\nbox:"+g.Hub.Seat(id))
	laptop.run("muster digest", "on box")
	poll.Until(t, "the digest has what the box has spent", func() bool {
		return !strings.Contains(laptop.run("muster digest --since 1h", " spent"), "$0.00 spent")
	})
	laptop.exits(1, "muster preview rates", "on another machine")
	laptop.exits(1, "muster port rates 80", "on another machine")
	tablet := g.AddDesk("tablet")
	shellOn{g, tablet, tablet.Home}.run("muster search shipping && muster search shipping --run rates", "skipped, since their logs are on other machines: "+id, "table of shipping")
	laptop.run(blocks[2]+"cat rates.txt", "+rates")
	laptop.run("muster __complete -- run Work --on ''", "box\t", "linux\t", "any\t")

	// Neither needs a model on the laptop, and an older muster must start neither there.
	laptop.run("muster schedule add scout Look --every 6h --on box && muster add Later --on box --hold && muster mission new gifts Gifts --on box")
	stored, err := filepath.Glob(filepath.Join(g.Desk.State, "schedules", "*.json"))
	g.OK(err)
	for _, path := range []string{stored[0], filepath.Join(g.Desk.State, "backlog", "tasks.json"), filepath.Join(g.Desk.State, "missions", "gifts", "mission.json")} {
		var file struct{ Format int }
		data, err := os.ReadFile(path)
		g.OK(err)
		if err := json.Unmarshal(data, &file); err != nil || file.Format != artifacts.SandboxFormat {
			t.Errorf("%s has the format %d (%v), want %d", path, file.Format, err, artifacts.SandboxFormat)
		}
	}
}

func TestHostsAreInvitedDrainedAndRemoved(t *testing.T) {
	t.Parallel()
	g := gridtest.New(t, shopAgents(nil), gridtest.Options{OnlyHub: true})
	second := g.NewMachine("gpu")
	hub, laptop, gpu := shellOn{g, g.Hub, g.Hub.Home}, shellOn{g, g.Desk, g.Repo}, shellOn{g, second, second.Home}
	serveLine := laptop.run("muster hosts invite gpu")
	gpu.exits(2, "muster serve - </dev/null", "INVITATION is empty")
	gpu.run("echo "+serveLine+" | muster serve - --slots 1 --label cuda,linux", "gpu serves as a host with 1 slot")

	laptop.until("muster doctor", "is online, with 0 of 1 slots")
	var machines []runtime.Machine
	g.OK(json.Unmarshal([]byte(laptop.run("muster hosts --json")), &machines))
	if len(machines) != 2 || machines[0].Name != "gpu" || machines[0].Slots != 1 || len(machines[0].Labels) != 2 || !machines[1].Desk {
		t.Fatalf("the machines are %+v", machines)
	}
	laptop.run("muster hosts drain gpu")
	laptop.until("muster hosts", "draining  0/1")
	laptop.exits(2, "muster hosts remove gpu", "you vouch that it is off", "add --yes")
	laptop.run("muster hosts remove gpu --yes --json", `"removed": "gpu"`)
	laptop.exits(1, "muster hosts remove gpu", "no machine called")

	hub.run("muster serve --stop && muster serve --stop", "has stopped serving", "was not serving")
}

func TestTheDashboardDirectsARunOnAnotherMachine(t *testing.T) {
	t.Parallel()
	g := gridtest.New(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) > 0 {
			return scripted.Reply{Text: "Building it.", Hold: make(chan struct{})}
		}
		return scripted.Tool("contact_supervisor", map[string]string{"reason": "need_decision", "message": "Which store?"})
	}, gridtest.Options{Env: []string{"TERM=xterm-256color"}})
	term := vterm.StartSized(t, shellOn{g, g.Desk, g.Repo}.command("exec muster"), 140, 36)
	term.See("No runs yet")
	term.Press("nwork\rAdd a cache")
	term.See("this one")
	term.Press("\t \r")
	for _, text := range []string{"@box", "Placed on box", "a answer"} {
		term.See(text)
	}
	term.Press("aFlat files\r")
	term.See("Building it.")

	// The hub is gone, and the screen goes on.
	g.Hub.Kill()
	term.See("m old")
	term.Press("!")
	term.See("the run is on box")
	term.Press("/machine:here")
	term.See("No run matches")
}
