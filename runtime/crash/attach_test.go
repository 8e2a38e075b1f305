package crash

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/testdata/vterm"
)

// killsPerVisit is what a visit to each CLI's screen counts for in -kills, since that takes seconds.
const killsPerVisit = 20

// typed matches what a person types in a screen.
var typed = regexp.MustCompile(`<text (0\.\d+)>`)

// answersPerson names the latest text that was typed, so that each answer can be found in the CLI's file.
func answersPerson(request scripted.Request) scripted.Reply {
	all := typed.FindAllStringSubmatch(strings.Join(request.UserTexts(), "\n"), -1)
	if len(all) == 0 || len(request.Tools) == 0 { // A screen also asks for a title.
		return scripted.Reply{Text: "It is all done."}
	}
	return scripted.Reply{Text: answerTo(all[len(all)-1][1]), Pace: 50 * time.Millisecond}
}

func answerTo(number string) string { return "I heard " + number + " well." }

func TestAttachedRunsSurviveKills(t *testing.T) {
	if !withCLIs() {
		t.Skip("only an agent CLI has a screen; make soak-agents runs this")
	}
	for _, driver := range []string{drivers.Pi, drivers.Claude, drivers.Codex} {
		t.Run(driver, func(t *testing.T) {
			w := newWorld(t, answersPerson)
			w.passFirstQuestions()
			launched, err := w.fleet.Launch(t.Context(), runtime.LaunchSpec{Agent: "worker", Task: "task", Driver: driver, Cwd: w.dir, Permissions: "all"})
			w.ok(err)
			v := &visitor{world: w, id: launched.Run.ID, driver: driver}
			func() {
				defer w.stopAll()
				for number := range max(*kills/killsPerVisit, 1) {
					v.visit(number)
				}
				v.resumeToTheEnd()
			}()
			v.auditVisits()
			w.audit(driver)
		})
	}
}

// passFirstQuestions saves the answers that a person gives once: to trust the folder, and to use the key.
func (w *world) passFirstQuestions() {
	home := w.env.Get("HOME")
	w.ok(os.WriteFile(filepath.Join(home, ".claude.json"), fmt.Appendf(nil, `{"hasCompletedOnboarding": true,
		"customApiKeyResponses": {"approved": ["placeholder"]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, w.dir), 0o600))
	codex := filepath.Join(home, ".codex", "config.toml")
	w.ok(os.WriteFile(codex, fmt.Appendf(nil, "%s\n[projects.%q]\ntrust_level = \"trusted\"\n", read(codex), w.dir), 0o600))
}

// visitor attaches to one run again and again, and never gets to quit.
type visitor struct {
	*world
	id, driver string
	// saved has the number of each text whose answer the CLI had saved before the cut.
	saved []string
}

func (v *visitor) run() artifacts.Run {
	run, err := v.fleet.Get(v.id)
	v.ok(err)
	return run
}

// visit is cut as the screen opens, during a turn, or after one.
func (v *visitor) visit(count int) {
	poll.Until(v, "the run is at rest", func() bool { return v.run().AtRest() })
	attach := exec.Command(os.Getenv("MUSTER_TEST_BINARY"), "attach", v.id)
	attach.Dir, attach.Env = v.dir, v.env
	terminal := vterm.Start(v, attach)
	if moment := v.random.IntN(4); moment == 0 {
		<-time.After(pause(v.random, 30*time.Millisecond))
	} else {
		terminal.See(map[string]string{drivers.Pi: "/200k", drivers.Claude: "shift+tab to cycle", drivers.Codex: "big default"}[v.driver])
		v.meddle(count)
		v.takeTurn(terminal, fmt.Sprint("0.", count), moment > 1)
	}
	v.cut(terminal)
	terminal.Wait()
	poll.Until(v, "the run is taken back, and its screen has ended", func() bool {
		// After a power cut, that falls to the next command.
		list := exec.CommandContext(v.Context(), attach.Path, "list")
		list.Dir, list.Env = v.dir, v.env
		v.ok(list.Run())
		return !v.run().Attached && len(v.processes()) == 0
	})
	terminal.HangUp() // A long test would otherwise run out of terminals.
	if v.random.IntN(3) == 0 {
		v.resumeToTheEnd()
	}
}

// meddle sends a steer, which must wait, and a resume, which must be refused.
func (v *visitor) meddle(count int) {
	receipt, err := v.fleet.Steer(v.Context(), v.id, fmt.Sprintf("<text 1.%d>", count), artifacts.ModeSteer)
	v.ok(err)
	_, err = fmt.Fprintln(v.accepted, receipt.ID)
	v.ok(err)
	if _, err := v.fleet.Resume(v.Context(), v.id, runtime.ResumeSpec{}); err == nil || !v.run().Attached {
		v.Fatalf("a run that a person has is %s after a resume (%v)", v.run().State, err)
	}
}

func (v *visitor) takeTurn(terminal *vterm.Terminal, number string, toTheEnd bool) {
	terminal.Press("\x1b[200~<text " + number + ">\x1b[201~") // A CLI takes an Enter that comes with fast typing for a part of a paste.
	terminal.See(number + ">")
	terminal.Press("\r")
	if !toTheEnd {
		<-time.After(pause(v.random, 60*time.Millisecond))
		return
	}
	saved := answerTo(number)
	if v.driver == drivers.Codex {
		saved = `"last_agent_message":"` + saved // It saves an answer for its screen first, and then for the model.
	}
	terminal.Until("the saved answer", func() bool {
		return exec.CommandContext(v.Context(), "grep", "-rqF", "--include=*.jsonl", saved, v.env.Get("HOME")).Run() == nil
	})
	v.saved = append(v.saved, number)
}

// cut ends a visit in one of the ways that the manual lists. The minder may then die as it takes the run back.
func (v *visitor) cut(terminal *vterm.Terminal) {
	kill := func(chosen func(process) bool) (found bool) {
		for _, victim := range v.processes() {
			found = chosen(victim) && syscall.Kill(victim.pid, syscall.SIGKILL) == nil || found
		}
		return found
	}
	isMinder := func(p process) bool { return p.name == "muster-minder" }
	isScreen := func(p process) bool { return p.parent == terminal.Process.Pid && !isMinder(p) }
	kind := []string{"muster", "screen", "link", "power"}[v.random.IntN(4)]
	switch kind {
	case "muster":
		v.ok(terminal.Process.Kill())
	case "screen":
		terminal.Until("a screen to kill", func() bool { return v.run().Attached && kill(isScreen) })
	case "link":
		terminal.HangUp()
	case "power":
		poll.Until(v, "every process is dead", func() bool { return !kill(func(process) bool { return true }) })
	}
	v.killed[kind]++
	if v.random.IntN(3) == 0 {
		<-time.After(pause(v.random, 10*time.Millisecond))
		if kill(isMinder) {
			v.killed["minder"]++
		}
	}
}

// resumeToTheEnd checks that the agent goes on from all that the person was told.
func (v *visitor) resumeToTheEnd() {
	text := fmt.Sprintf("<text 2.%d>", v.run().Seq)
	_, err := v.fleet.Resume(v.Context(), v.id, runtime.ResumeSpec{Text: text})
	v.ok(err)
	poll.Until(v, "the run is at rest", func() bool { return v.run().AtRest() })
	if run := v.run(); run.State != artifacts.Done {
		v.Fatalf("the run is %s after a resume: %v", run.State, run.Error)
	}
	requests := slices.DeleteFunc(v.model.Requests(), func(request scripted.Request) bool { return !strings.Contains(request.Text(), text) })
	if len(requests) == 0 {
		v.Fatalf("the model was never sent %s", text)
	}
	for _, number := range v.saved {
		if conversation := requests[len(requests)-1].Text(); !strings.Contains(conversation, answerTo(number)) {
			v.Fatalf("the conversation has lost the turn %s:\n%s", number, conversation)
		}
	}
}

// auditVisits checks that the log has each turn that was saved, and none twice.
func (v *visitor) auditVisits() {
	var told []string
	for event, err := range v.store.Events(v.id) {
		v.ok(err)
		if receipt := event.Receipt; receipt != nil && receipt.Message != nil && receipt.Message.Origin == artifacts.FromPerson {
			for _, found := range typed.FindAllStringSubmatch(receipt.Message.Text, -1) {
				told = append(told, found[1])
			}
		}
	}
	if number := repeated(told); number != "" {
		v.Errorf("the turn %s is in the log twice", number)
	}
	for _, number := range v.saved {
		if !slices.Contains(told, number) {
			v.Errorf("the turn %s is not in the log, which has %v", number, told)
		}
	}
}
