package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/testdata/vterm"
)

// TestHandOver puts a person at each real CLI's own screen.
func TestHandOver(t *testing.T) {
	table := map[string]func(*world){
		"attaches, takes a turn and goes on": attachesAndGoesOn,
		"keeps the turns through a kill":     keepsTurnsThroughKill,
		"keeps the turns through a hang-up":  keepsTurnsThroughHangUp,
		"follows the to-do list":             followsTodosInScreen,
		"adopts a copy":                      adoptsCopy,
	}
	for _, driver := range []string{drivers.Pi, drivers.Claude, drivers.Codex} {
		t.Run(driver, func(t *testing.T) {
			needCLI(t, driver)
			for name, run := range table {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					w := newWorld(t, driver)
					w.passFirstQuestions()
					run(w)
				})
			}
		})
	}
}

// toPerson is what the model tells a person.
const toPerson = "ANSWER-for-you"

// person is someone at a CLI's screen.
type person struct {
	*vterm.Terminal
	w *world
}

// passFirstQuestions saves the answers that a person gives once: to trust the folder, and to use the key.
func (w *world) passFirstQuestions() {
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["placeholder"]},
		"projects": {%q: {"hasTrustDialogAccepted": true}}}`, w.dir))
	codexSettings := filepath.Join(w.home, ".codex", "config.toml")
	w.write(codexSettings, fmt.Sprintf("%s\n[projects.%q]\ntrust_level = \"trusted\"\n", must(os.ReadFile(codexSettings))(w), w.dir))
}

// sitDown runs a program that opens the CLI, and waits for its prompt.
func (w *world) sitDown(program string, args ...string) person {
	w.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = w.dir, w.env.With("TERM", "xterm-256color")
	p := person{vterm.Start(w, command), w}
	p.See(map[string]string{drivers.Pi: "/200k", drivers.Claude: "shift+tab to cycle", drivers.Codex: "big default"}[w.driver])
	return p
}

func (w *world) attach(flags ...string) person {
	w.Helper()
	return w.sitDown(os.Getenv("MUSTER_TEST_BINARY"), append([]string{"attach", w.id}, flags...)...)
}

// enter pastes a line, since a CLI takes an Enter that comes with fast typing for a part of a paste.
func (p person) enter(text string) {
	p.w.Helper()
	p.Press("\x1b[200~" + text + "\x1b[201~")
	p.See(text)
	p.Press("\r")
}

// call returns the next model call that has tools. A screen makes others, as for a title.
func (p person) call() *call {
	p.w.Helper()
	for {
		p.Until("a model call", func() bool { return len(p.w.calls) > 0 })
		c := <-p.w.calls
		if len(c.Tools) > 0 {
			return c
		}
		c.say("A title")
	}
}

// turn has the model write a file and answer, and returns once the CLI has saved that.
func (p person) turn(text string) {
	p.w.Helper()
	p.enter(text)
	p.call().has(text).reply(p.w.Write("mine.txt", "by hand"))
	p.call().say(toPerson)
	p.See(toPerson)
	saved := toPerson
	if p.w.driver == drivers.Codex {
		saved = `"last_agent_message":"` + toPerson // It saves an answer for its screen first, and then for the model.
	}
	p.Until("the saved answer", func() bool {
		return exec.CommandContext(p.w.ctx, "grep", "-rqF", "--include=*.jsonl", saved, p.w.home).Run() == nil
	})
}

func (p person) quit() {
	p.w.Helper()
	p.enter(map[string]string{drivers.Pi: "/quit", drivers.Claude: "/exit", drivers.Codex: "/quit"}[p.w.driver])
}

// toldOnce checks that the log has a person's message, the write that followed and its answer, once each.
func (w *world) toldOnce(text string) {
	w.Helper()
	var got []string
	for _, event := range w.events() {
		switch {
		case event.Receipt != nil && event.Receipt.Message != nil && event.Receipt.Message.Origin == artifacts.FromPerson:
			got = append(got, event.Receipt.Message.Text)
		case event.ToolEnd != nil && strings.Contains(event.ToolEnd.Diff, "+by hand"):
			got = append(got, event.ToolEnd.Name)
		case event.Assistant != nil && event.Assistant.Text() == toPerson:
			got = append(got, toPerson)
		}
	}
	got = slices.DeleteFunc(got, func(text string) bool { return text == "/exit" })
	if want := []string{text, "write", toPerson}; !slices.Equal(got, want) {
		w.Fatalf("the log has %q, want %q", got, want)
	}
}

func followsTodosInScreen(w *world) {
	codexSettings := filepath.Join(w.home, ".codex", "config.toml")
	w.write(codexSettings, string(must(os.ReadFile(codexSettings))(w))+"[tools.update_plan]\nenabled = true\n")
	first, second := w.todoCalls()
	w.launch()
	for _, reply := range first {
		w.next().reply(reply)
	}
	w.next().finish()
	p := w.attach()
	p.enter("PERSON-sweep")
	p.call().reply(second[0])
	p.call().say(toPerson)
	p.See(toPerson)
	p.quit()
	p.See("Go on in the background?")
	if list := w.run().Todos.Lines(); !slices.Equal(list, []string{"[x] Sweep", "[ ] Dust"}) {
		w.Errorf("after the person's turn, the list is %q", list)
	}
}

// TestClaudeCodeCannotCarryOffAnAttachedRun quits in the middle of a command, where Claude Code would offer its daemon.
func TestClaudeCodeCannotCarryOffAnAttachedRun(t *testing.T) {
	needCLI(t, drivers.Claude)
	w := newWorld(t, drivers.Claude)
	w.passFirstQuestions()
	w.launch()
	w.next().finish()
	p := w.attach()
	p.enter("PERSON-wait")
	p.call().reply(w.Bash("echo started; sleep 60"))
	p.See("to run in background")
	p.quit()
	p.See("Stay")
	if screen := p.Screen(); strings.Contains(screen, "Move to background") {
		t.Errorf("the conversation can be moved out of the run:\n%s", screen)
	}
	p.Press("\r")
	p.See("Go on in the background?")
}

func attachesAndGoesOn(w *world) {
	w.launch()
	w.next().stall("Working on it")
	p := w.attach()
	before := w.run()
	if _, err := w.fleet.Resume(w.ctx, w.id, runtime.ResumeSpec{}); !before.Attached || err == nil || !strings.Contains(err.Error(), "a person has it") {
		w.Fatalf("attached is %v, and a resume gave %v", before.Attached, err)
	}
	w.steer("STEER-meanwhile", artifacts.ModeSteer)
	p.turn("PERSON-do-this")
	p.quit()
	p.See("Go on in the background?")
	w.toldOnce("PERSON-do-this")
	after := w.run()
	if after.Attached || after.Usage.Output <= before.Usage.Output || after.SeenWork().Files != 1 {
		w.Fatalf("after the person left, the run is %+v with the work %+v", after, after.Work)
	}
	if after.Usage.CostUSD == nil || before.Usage.CostUSD != nil && *after.Usage.CostUSD <= *before.Usage.CostUSD {
		w.Errorf("the person's turn cost nothing: %s", must(json.Marshal(after.Usage))(w))
	}

	source := w.id
	w.id = must(w.fleet.Fork(w.ctx, source, runtime.ForkSpec{Text: "FORK-try-this"}))(w).ID
	p.call().has(task, "PERSON-do-this", toPerson, "FORK-try-this").finish()
	w.toldOnce("PERSON-do-this")

	w.id = source
	p.Press("y\r")
	c := p.call().has(task, "PERSON-do-this", toPerson, "STEER-meanwhile").lacks("FORK-try-this")
	// The agent has its own tools again.
	c.reply(w.Contact("need_decision", "SQLite or files?"))
	w.answer(w.request(artifacts.Decision, "SQLite or files?"), "REPLY-files")
	w.next().has("REPLY-files").finish()
	w.toldOnce("PERSON-do-this")
	if status := p.Wait(); status != 0 {
		w.Errorf("attach exited with %d", status)
	}
}

func keepsTurnsThroughKill(w *world) {
	keepsTurns(w, func(p person) { w.ok(p.Process.Signal(syscall.SIGKILL)) })
}

func keepsTurnsThroughHangUp(w *world) { keepsTurns(w, person.HangUp) }

func keepsTurns(w *world, cut func(person)) {
	w.launch()
	w.next().reply(w.Contact("need_decision", "SQLite or files?"))
	w.request(artifacts.Decision, "SQLite or files?")
	p := w.attach("--resume")
	p.turn("PERSON-use-files")
	cut(p)
	p.Wait()
	poll.Until(w, "the run to be taken back", func() bool {
		_, err := os.Stat(artifacts.NewStore(w.fleet.Paths().State).AttachFile(w.id))
		return err != nil
	})
	if run := w.rest(artifacts.Parked); run.Attached || len(run.Requests) > 0 {
		w.Fatalf("attached is %v, and the requests are %+v", run.Attached, run.Requests)
	}
	w.toldOnce("PERSON-use-files")
	w.resume("RESUME-go-on")
	p.call().has(task, "PERSON-use-files", toPerson, "RESUME-go-on").finish()
	w.toldOnce("PERSON-use-files")
}

func adoptsCopy(w *world) {
	w.agent("worker", "", "ROLE-of-the-run")
	args := map[string][]string{drivers.Claude: {"--permission-mode=acceptEdits"}, drivers.Codex: {"--no-daemon", "--sandbox=danger-full-access"}}[w.driver]
	p := w.sitDown(must(w.env.LookPath(w.driver))(w), args...)
	p.turn("PERSON-began-this")
	only := func() runtime.Conversation {
		w.Helper()
		found, warnings := w.fleet.Conversations(w.dir, false)
		if len(found) != 1 || len(warnings) > 0 || found[0].Driver != w.driver || found[0].Cwd != w.dir {
			w.Fatalf("the conversations are %+v, with the warnings %q", found, warnings)
		}
		return found[0]
	}
	if live := only().Live; live != (w.driver != drivers.Pi) {
		w.Errorf("with the screen open, live is %v", live)
	}
	parked := must(w.fleet.Adopt(w.ctx, only().Session, runtime.LaunchSpec{Permissions: "all"}))(w)
	if notes := strings.Join(parked.Notes, "\n"); parked.Run.State != artifacts.Parked || strings.Contains(notes, "only when the run starts") {
		w.Fatalf("the run is %s, with the notes %s", parked.Run.State, notes)
	}
	p.enter("LATER-in-the-original")
	p.call().say("LATER-answer")
	p.See("LATER-answer")
	p.quit()
	p.Wait()
	original := must(os.ReadFile(only().File))(w)

	w.id = parked.Run.ID
	w.resume("RESUME-go-on")
	c := p.call().has("PERSON-began-this", toPerson, "RESUME-go-on").has("ROLE-of-the-run").lacks("LATER-")
	c.finish()
	w.toldOnce("PERSON-began-this")

	w.id = must(w.fleet.Fork(w.ctx, w.id, runtime.ForkSpec{Text: "FORK-try-this"}))(w).ID
	p.call().has("PERSON-began-this", "FORK-try-this").finish()

	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Start"}} {
		w.ok(exec.CommandContext(w.ctx, "git", append([]string{"-C", w.dir}, args...)...).Run())
	}
	// Without bubblewrap, that is the reason given.
	_, err := w.fleet.Adopt(w.ctx, only().Session, runtime.LaunchSpec{Sandbox: new(true)})
	if said := fmt.Sprint(err); !strings.Contains(said, "begun by hand") && !strings.Contains(said, "bubblewrap") {
		w.Errorf("adopting it into a sandbox gave %v", err)
	}
	spec := runtime.LaunchSpec{Task: "TEXT-apart", Permissions: "all", WorkSpec: runtime.WorkSpec{Worktree: new(true)}}
	w.id = must(w.fleet.Adopt(w.ctx, only().Session, spec))(w).Run.ID
	p.call().has("PERSON-began-this", "LATER-answer", "You now work in", "TEXT-apart").reply(w.Bash("echo apart > apart.txt"))
	p.call().say("All done.")
	if run := w.rest(artifacts.Done); run.SeenWork().Files != 1 || w.read("apart.txt") != "" {
		w.Errorf("the run in a worktree has the work %+v, and the checkout has %q", run.Work, w.read("apart.txt"))
	}
	if after := only(); after.Live || !slices.Equal(must(os.ReadFile(after.File))(w), original) {
		w.Errorf("the original is live, or has changed: %+v", after)
	}
}
