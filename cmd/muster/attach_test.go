package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/testdata/vterm"
)

// standInPi is as much of pi as a hand-over needs: a screen that saves each line as a turn, which costs $0.25
// and writes a file. It cannot run in the background. make test-agents has the real ones.
const standInPi = `#!/bin/sh
[ "$1" = --version ] && exec echo 1.10.0
[ "$1" = --session ] || { echo "only a screen" >&2; exit 1; }
echo $$ >"$HOME/pi.pid"
echo "screen with EDITOR=$EDITOR"
while read -r line && [ "$line" != /quit ]; do
	echo "$line" >>mine.txt
	printf '{"type":"message","id":"u-%s","message":{"role":"user","content":"%s"}}\n' "$line" "$line" >>"$2"
	printf '{"type":"message","id":"a-%s","message":{"role":"assistant","content":[{"type":"text","text":"ANSWER"}],"provider":"p","model":"m","usage":{"input":9,"output":1,"cost":{"total":0.25}}}}\n' "$line" >>"$2"
	echo "saved $line"
done
`

// handOverSite has the stand-in, and a conversation with the id "began" that a person had in the project.
type handOverSite struct {
	*site
	original string
}

func newHandOverSite(t *testing.T) handOverSite {
	s := handOverSite{site: newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "All done."} })}
	s.env = s.env.With("EDITOR", "ed")
	s.write(filepath.Join(s.bin, "pi"), standInPi)
	s.original = s.conversation("began", s.project)
	return s
}

func (s handOverSite) conversation(id, folder string) string {
	path := filepath.Join(s.home, ".pi", "agent", "sessions", "any", id+".jsonl")
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.write(path, fmt.Sprintf(`{"type":"session","id":%q,"cwd":%q}
{"type":"message","id":"e1","message":{"role":"user","content":"EARLIER turn"}}
{"type":"message","id":"e2","message":{"role":"assistant","content":[{"type":"text","text":"Yes."}],"usage":{"input":9,"cost":{"total":7}}}}
`, id, folder))
	return path
}

func (s handOverSite) onTerminal(args ...string) *vterm.Terminal {
	command := exec.Command("muster", args...)
	command.Dir, command.Env = s.project, s.env
	return vterm.Start(s, command)
}

func (s handOverSite) takeTurn(term *vterm.Terminal) {
	s.Helper()
	term.See("screen with EDITOR=ed")
	term.Press("MINE\r")
	term.See("saved MINE")
}

func (s handOverSite) hasTheTurnOnce(ref string) {
	s.Helper()
	log, run := s.muster("log", ref), s.is(ref, artifacts.Parked)
	if strings.Count(log, "MINE") != 1 || strings.Count(log, "EARLIER turn") != 1 || run.Attached {
		s.Fatalf("attached is %v, and the log is:\n%s", run.Attached, log)
	}
	if cost := run.Usage.CostUSD; cost == nil || *cost != 0.25 || s.cost().Total.CostUSD != 0.25 {
		s.Errorf("the run has used %+v, and the fleet $%v; want $0.25", run.Usage, s.cost().Total.CostUSD)
	}
}

func (s handOverSite) pid(file string) int {
	data, err := os.ReadFile(file)
	s.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	s.must(err)
	return pid
}

func TestAdoptListsAndCopies(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	s.conversation("beside", t.TempDir())
	s.write(filepath.Join(filepath.Dir(s.original), "torn.jsonl"), "{\n")

	stdout, stderr := s.start("adopt", "--json").exits(0)
	var listed []runtime.Conversation
	s.must(json.Unmarshal([]byte(stdout), &listed))
	if len(listed) != 1 || listed[0].Session != "began" || listed[0].Title != "EARLIER turn" {
		t.Errorf("listed %+v", listed)
	}
	s.contains(stdout, `"session"`, `"driver": "pi"`, `"cwd"`, `"title"`, `"updated"`, `"live": false`)
	s.contains(stderr, "torn.jsonl is skipped")
	s.contains(s.muster("adopt", "--all"), "began", "beside")
	s.contains(s.muster("__complete", "--", "adopt", "be"), "began")

	s.contains(s.refuses("adopt", "be"), "2 conversations begin with")
	s.contains(s.refuses("adopt", "torn"), "torn.jsonl is skipped")
	s.contains(s.refuses("adopt", "none"), "muster adopt --all")
	s.contains(s.refuses("adopt", "began", "--driver", "codex"), "cannot go on on codex")

	run := s.is(strings.TrimSpace(s.muster("adopt", "beg")), artifacts.Parked)
	if run.Driver != "pi" || run.Task != "EARLIER turn" || run.Usage.CostUSD != nil {
		t.Errorf("got %+v", run)
	}
	// The run has its own copy, and remembers where its CLI is.
	s.env = s.env.With("PATH", "/usr/bin:/bin")
	s.must(os.Remove(s.original))
	term := s.onTerminal("attach", run.ID)
	s.takeTurn(term)
}

func TestAttachHoldsTheRunAndTakesInThePersonsWork(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	for _, args := range [][]string{{"init", "-q"}, {"-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Start", "--allow-empty"}} {
		s.must(exec.CommandContext(s.ctx, "git", append([]string{"-C", s.project}, args...)...).Run())
	}
	original, err := os.ReadFile(s.original)
	s.must(err)
	s.muster("adopt", "began", "--name", "mine", "--worktree")
	s.contains(s.refuses("attach", "mine"), "needs a terminal")

	term := s.onTerminal("attach", "mine")
	s.takeTurn(term)
	s.contains(s.muster("list"), "attached")
	s.contains(s.muster("status", "mine", "--json"), `"attached": true`)
	for _, args := range [][]string{{"resume"}, {"retarget", "Other"}, {"stop"}, {"attach"}, {"apply"}, {"discard", "--yes"}} {
		s.contains(s.refuses(append([]string{args[0], "mine"}, args[1:]...)...), "a person has it open in pi")
	}
	s.muster("resume", "--all")
	s.contains(s.muster("steer", "mine", "Later"), "queued")

	term.Press("/quit\r")
	term.See("Go on in the background?")
	term.Press("n\r")
	if status := term.Wait(); status != 0 {
		t.Errorf("attach exited with %d", status)
	}
	s.hasTheTurnOnce("mine")
	s.contains(s.muster("diff", "mine"), "+MINE")
	if now, _ := os.ReadFile(s.original); string(now) != string(original) || s.read("mine.txt") != "" {
		t.Errorf("the original or the checkout has changed:\n%s", now)
	}

	// A look adds nothing.
	term = s.onTerminal("attach", "mine", "--resume")
	term.See("screen with")
	term.Press("/quit\r")
	term.See("(mine) is")
	term.Wait()
	s.start("wait", "mine").exits(1) // The stand-in has no background.
	s.is("mine", artifacts.Failed)
	term = s.onTerminal("attach", "mine")
	term.See("screen with")
	term.Press("/quit\r")
	term.See("only a screen")
	term.Wait()
	s.is("mine", artifacts.Failed)
	if log := s.muster("log", "mine"); strings.Count(log, "MINE") != 1 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestACutAttachLeavesTheRunParkedWithItsTurns(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(handOverSite, *vterm.Terminal){
		"muster is killed": func(s handOverSite, term *vterm.Terminal) { s.must(term.Process.Kill()) },
		"muster is told to end": func(s handOverSite, term *vterm.Terminal) {
			s.must(term.Process.Signal(syscall.SIGTERM))
		},
		"the CLI is killed": func(s handOverSite, term *vterm.Terminal) {
			s.must(syscall.Kill(s.pid(filepath.Join(s.home, "pi.pid")), syscall.SIGKILL))
			term.See("signal: killed")
		},
		"the link drops": func(_ handOverSite, term *vterm.Terminal) { term.HangUp() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newHandOverSite(t)
			id := strings.TrimSpace(s.muster("adopt", "began"))
			term := s.onTerminal("attach", id, "--resume")
			s.takeTurn(term)
			cut(s, term)
			term.Wait()
			poll.Until(t, "the run to be taken back", func() bool {
				_, err := os.Stat(artifacts.NewStore(s.home).AttachFile(id))
				return err != nil
			})
			s.hasTheTurnOnce(id)
		})
	}
}

// A copy of the state folder has no locks, as after a power cut.
func TestAnAttachThatNothingOutlivedIsTakenBackByTheNextCommand(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	id := strings.TrimSpace(s.muster("adopt", "began"))
	term := s.onTerminal("attach", id)
	s.takeTurn(term)
	copied := filepath.Join(t.TempDir(), "home")
	s.must(os.CopyFS(copied, os.DirFS(s.home)))

	s.env = s.env.With("MUSTER_HOME", copied)
	if list := s.muster("list"); strings.Contains(list, "attached") {
		t.Errorf("the list is:\n%s", list)
	}
	s.muster("steer", id, "Later")
	if log := s.muster("log", id); strings.Count(log, "MINE") != 1 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestTheDashboardAdoptsAndAttaches(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	term := s.onTerminal()
	term.See("quit")
	term.Press("n")
	term.See("1 conversation")
	term.Press("adopt\r")
	term.See("EARLIER turn")
	term.Press("\r")
	term.See("With no text")
	term.Press("\r")
	term.See("Adopted from pi")
	term.Press("T")
	s.takeTurn(term)
	term.Press("/quit\r")
	term.See("It goes on in the background")
	term.Press("n")
	term.See("typed in the CLI")
	term.See("MINE")
	term.Press("q")
	term.Wait()
	runs, err := s.fleet.List(runtime.Filter{})
	s.must(err)
	s.hasTheTurnOnce(runs[0].ID)
}

func TestADriverThatCannotAttachSaysSo(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	s.muster("run", "worker", "Tidy", "--name", "own", "--wait")
	s.contains(s.refuses("attach", "own"), "builtin driver, which cannot attach", "muster resume")
	s.is("own", artifacts.Done)
}
