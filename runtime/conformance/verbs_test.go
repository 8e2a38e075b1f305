package conformance

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

const (
	queued    = artifacts.ReceiptQueued
	delivered = artifacts.ReceiptDelivered
)

func worksAndAnswers(w *world) {
	settings := func() string {
		pi := must(os.ReadFile(filepath.Join(w.home, ".pi/agent/settings.json")))(w)
		return string(pi) + string(must(os.ReadFile(filepath.Join(w.home, ".codex/config.toml")))(w))
	}
	before := settings()
	w.launch()
	w.next().has(task).reply(w.Read(w.path("prices.txt")))
	w.next().reply(w.Edit(w.path("prices.txt"), "two", "2"))
	w.next().reply(w.Write(w.path("new.txt"), "fresh"))
	w.next().reply(w.Bash(`pwd >where; echo "it's" $((6*7)); exit 3`))
	last := w.next().has(task, "it's 42")
	last.reply(scripted.Reply{Thinking: "Looks right.", Text: "All done.", Usage: &scripted.Usage{Input: 700, CacheRead: 300, Output: 50}})
	run := w.rest(artifacts.Done)

	if got := run.Output + w.read("prices.txt") + w.read("new.txt") + w.read("where"); got != "All done.one\n2\nfresh\n"+w.folder()+"\n" {
		w.Errorf("the answer and the files are %q", got)
	}
	var got []string
	for _, result := range w.results()[1:] {
		got = append(got, strings.Join([]string{result.Name, strings.TrimPrefix(result.Subject, w.folder()+"/"), result.Note}, "|"))
	}
	if want := []string{"edit|prices.txt|+1 −1", "write|new.txt|+1 −0", `bash|pwd >where; echo "it's" $((6*7)); exit 3|exit 3`}; !slices.Equal(got, want) {
		w.Errorf("the results are %q, want %q", got, want)
	}
	if diff := w.results()[1].Diff; !strings.HasPrefix(diff, "@@") || !strings.Contains(diff, "\n-two\n+2") {
		w.Errorf("the diff is %q", diff)
	}
	if run.Turns != 5 || run.ToolCalls != 4 || run.FailedTools != 1 {
		w.Errorf("got %d turns, %d calls and %d failed, want 5, 4 and 1", run.Turns, run.ToolCalls, run.FailedTools)
	}
	usage := run.Usage
	if usage.Input != 4700 || usage.CacheRead != 300 || usage.Output != 250 || usage.Window != 1000 || usage.CostUSD == nil || usage.Estimate {
		w.Fatalf("the usage is %+v", usage)
	}
	// Claude Code has its own prices, and the drivers differ in that of the 300 cached tokens.
	if cost := *usage.CostUSD; cost < 0.01 || w.driver != drivers.Claude && math.Abs(cost-0.0183) > 0.0005 {
		w.Errorf("the cost is %v", cost)
	}
	if !strings.Contains(run.Model, last.Model) {
		w.Errorf("the run's model is %q, but %q answered", run.Model, last.Model)
	}
	if after := settings(); after != before {
		w.Errorf("the CLI's settings were changed to:\n%s", after)
	}
}

func takesPrompts(w *world) {
	w.agent("poet", "", "ROLE-speak-in-verse")
	w.write(w.path("AGENTS.md"), "PROJECT-use-tabs")
	w.write(w.path("CLAUDE.md"), "PROJECT-use-tabs")
	w.launchAs(runtime.LaunchSpec{Agent: "poet"})
	for _, stage := range []string{"launch", "resume"} {
		c := w.next()
		if !strings.Contains(c.System, "ROLE-speak-in-verse") || !strings.Contains(c.conversation(), "PROJECT-use-tabs") {
			w.Fatalf("after the %s, a prompt is missing from:\n%s\n%s", stage, c.System, c.Text())
		}
		c.finish()
		if stage == "launch" {
			w.resume("Again.")
		}
	}
}

func keepsTaskAsText(w *world) {
	w.write(w.path("secret.txt"), "SECRET-contents")
	text := "/etc/hosts @secret.txt --help $(touch made) \"quoted\" 你好\u2028end"
	w.launchAs(runtime.LaunchSpec{Task: text})
	w.next().has(text).lacks("SECRET-contents").finish()
}

func passesImagesAndThinking(w *world) {
	var picture bytes.Buffer
	w.ok(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
	w.write(w.path("shot.png"), picture.String())
	w.agent("thinker", "thinking: high", "Think.")
	w.launchAs(runtime.LaunchSpec{Agent: "thinker", Images: []string{w.path("shot.png")}})
	c := w.next().has(task)
	if !slices.ContainsFunc(c.Messages, func(message scripted.Message) bool { return message.Images == 1 }) {
		w.Error("the model was sent no image")
	}
	if !bytes.Contains(c.Body, []byte(`effort":"high"`)) {
		w.Error("the model was not asked for high effort")
	}
	c.finish()
}

func (c *call) pictures() (count int) {
	for _, message := range c.Messages {
		count += message.Images
	}
	return count
}

func steersWithAPicture(w *world) {
	spec := runtime.SteerSpec{Text: "STEER-look", Images: []string{w.picture()}}
	w.launch()
	w.next().block()
	must(w.fleet.SteerWith(w.ctx, w.id, spec))(w)
	w.write(w.path("go"), "")
	steered := w.next().has("STEER-look")
	steered.finish()

	spec.Text, spec.Resume = "RESUME-look", true
	must(w.fleet.SteerWith(w.ctx, w.id, spec))(w)
	resumed := w.next().has("RESUME-look")
	resumed.finish()
	if first, second := steered.pictures(), resumed.pictures(); first != 1 || second != 2 {
		w.Errorf("the model was sent %d and then %d pictures, want 1 and 2", first, second)
	}
}

func steersBeforeNextCall(w *world) {
	w.launch()
	w.next().block()
	w.steer("STEER-one", artifacts.ModeSteer)
	w.steer("STEER-two", artifacts.ModeSteer)
	w.receipts(queued, queued)
	w.awaitTaken("STEER-one", "STEER-two")
	w.write(w.path("go"), "")
	w.next().has(task, "UNBLOCKED", "STEER-one", "STEER-two").finish()
	w.receipts(delivered, delivered)
}

func steersAfterLastReply(w *world) {
	w.launch()
	release := w.next().stall("FIRST-answer")
	w.steer("STEER-late", artifacts.ModeSteer)
	w.receipts(queued)
	release()
	w.next().has(task, "FIRST-answer", "STEER-late").finish()
	w.receipts(delivered)
}

func holdsFollowUp(w *world) {
	w.launch()
	c := w.next()
	w.steer("FOLLOW-up", artifacts.ModeFollowUp)
	c.reply(w.Bash("true"))
	w.next().lacks("FOLLOW-up").say("FIRST-answer")
	w.next().has(task, "FIRST-answer", "FOLLOW-up").finish()
	w.receipts(delivered)
}

func nowCutsReply(w *world) {
	w.launch()
	c := w.next()
	c.stall("HALF-a-reply")
	w.steer("STEER-waiting", artifacts.ModeSteer)
	w.steer("NOW-turn-left", artifacts.ModeNow)
	w.next().has(task, "STEER-waiting", "NOW-turn-left").finish()
	w.receipts(delivered, delivered)
	select {
	case <-c.HungUp():
	case <-time.After(patience):
		w.Error("the reply that was cut still streams")
	}
}

func nowCutsTool(w *world) {
	w.launch()
	gone := w.next().block()
	w.steer("NOW-turn-left", artifacts.ModeNow)
	c := w.next().has(task, "NOW-turn-left").lacks("UNBLOCKED")
	gone()
	if run := c.finish(); run.FailedTools != 0 || len(w.results()) != 1 || !w.results()[0].Cut {
		w.Errorf("got %d failed calls and the results %+v, want one that is cut", run.FailedTools, w.results())
	}
}

// deliversStorm sends steers in all modes at seeded moments, while the model keeps the run at work.
func deliversStorm(w *world) {
	w.launch()
	random := rand.New(rand.NewPCG(1, 2))
	modes := []artifacts.Mode{artifacts.ModeSteer, artifacts.ModeNow, artifacts.ModeFollowUp}
	const count = 12
	for sent := 0; sent < count; {
		w.next().reply(w.Bash("true"))
		for range 2 {
			<-time.After(time.Duration(random.IntN(40)) * time.Millisecond)
			// Two of them have the same text.
			w.steer(fmt.Sprintf("STORM-%d.", max(sent, 1)), modes[random.IntN(len(modes))])
			sent++
		}
	}
	w.answerAll(scripted.Reply{Text: "All done."})
	w.rest(artifacts.Done)
	w.receipts(slices.Repeat([]artifacts.ReceiptState{delivered}, count)...)
	conversation := w.lastCall().conversation()
	for i := 1; i < count; i++ {
		if got, want := strings.Count(conversation, fmt.Sprintf("STORM-%d.", i)), max(1, 3-i); got != want {
			w.Errorf("steer %d is in the conversation %d times, want %d:\n%s", i, got, want, conversation)
		}
	}
}

// answerAll gives every model call the same reply, until the run is at rest.
func (w *world) answerAll(reply scripted.Reply) {
	w.Helper()
	poll.Until(w, "the run to come to rest", func() bool {
		for len(w.calls) > 0 {
			(<-w.calls).reply(reply)
		}
		return !w.run().State.Live()
	})
}

func retargets(w *world) {
	w.launch()
	w.next().stall("HALF-a-reply")
	must(w.fleet.Retarget(w.ctx, w.id, "NEW-objective"))(w)
	w.next().has(task, "objective has changed", "NEW-objective").finish()
}

func parksAndResumes(w *world) {
	w.launch()
	w.next().reply(w.Bash("echo line >>log; echo FIRST-$((1+1))"))
	gone := w.next().block()
	w.steer("STEER-waiting", artifacts.ModeSteer)
	w.park()
	gone()
	w.receipts(queued)
	w.resume("RESUME-text")
	c := w.next().has(task, "FIRST-2", "STEER-waiting", "RESUME-text")
	if run := c.finish(); w.read("log") != "line\n" || len(c.Results()) != 2 || run.FailedTools != 0 {
		w.Errorf("got the file %q, the results %q and %d failed calls", w.read("log"), c.Results(), run.FailedTools)
	}
	w.receipts(delivered, delivered)
}

func parksAtStart(w *world) {
	w.launch()
	w.park()
	w.resume("")
	w.answerAll(scripted.Reply{Text: "All done."})
	w.rest(artifacts.Done)
	w.lastCall().has(task)
}

func resumesAfterKill(w *world) {
	w.launch()
	c := w.next()
	w.steer("STEER-early", artifacts.ModeSteer)
	c.reply(w.Bash("echo line >>log; echo FIRST-$((1+1))"))
	gone := w.next().block()
	w.killRunner()
	gone()
	w.resume("")
	c = w.next().has(task, "FIRST-2", "STEER-early")
	c.finish()
	if w.read("log") != "line\n" || len(c.Results()) != 2 {
		w.Errorf("got the file %q and the results %q", w.read("log"), c.Results())
	}
}

// resumesAfterKillInCall kills the runner as soon as a message is out, when a CLI may not have saved it.
func resumesAfterKillInCall(w *world) {
	w.launch()
	w.next()
	w.killRunner()
	w.resume("RESUME-text")
	w.next().has(task, "RESUME-text")
	w.killRunner()
	w.resume("")
	c := w.next().has(task, "RESUME-text")
	w.steer("STEER-text", artifacts.ModeSteer)
	c.reply(w.Bash("true"))
	w.next()
	w.killRunner()
	w.resume("")
	w.next().has(task, "RESUME-text", "STEER-text").finish()
}

func resumesOnAnotherModel(w *world) {
	w.launch()
	w.next().finish()
	name, sent := w.otherModel()
	must(w.fleet.Resume(w.ctx, w.id, runtime.ResumeSpec{Text: "RESUME-text", Model: name}))(w)
	c := w.next().has(task, "All done.", "RESUME-text")
	if run := c.finish(); !strings.Contains(c.Model, sent) || !strings.Contains(run.Model, sent) || run.Usage.Input != 2000 {
		w.Errorf("called %q; the run has the model %q and the usage %+v", c.Model, run.Model, run.Usage)
	}
	w.id = must(w.fleet.Fork(w.ctx, w.id, runtime.ForkSpec{Text: "FORK-text"}))(w).ID
	if c = w.next(); !strings.Contains(c.Model, sent) {
		w.Errorf("the fork called %q", c.Model)
	}
	c.finish()
}

func startsAgain(w *world) {
	w.launch()
	w.next().finish()
	for _, pattern := range []string{".claude/projects", ".codex/sessions", ".codex/*.sqlite*", "muster/runs/*/*/*.jsonl", "muster/serve/seats/*/runs/*/*/*.jsonl"} {
		for _, path := range must(filepath.Glob(filepath.Join(w.home, pattern)))(w) {
			w.ok(os.RemoveAll(path))
		}
	}
	w.resume("RESUME-text")
	w.next().has(task, "RESUME-text").lacks("All done.").finish()
	if !w.noticed("starts again from its task") {
		w.Error("the transcript does not say so")
	}
}

func forksRunAtWork(w *world) {
	w.launch()
	w.next().reply(w.Bash("echo FIRST-$((1+1))"))
	release := w.next().stall("SOURCE-answer")
	source := w.id
	w.id = must(w.fleet.Fork(w.ctx, source, runtime.ForkSpec{Text: "FORK-text"}))(w).ID
	if fork := w.next().has(task, "FIRST-2", "FORK-text").finish(); fork.Usage.Input != 1000 {
		w.Errorf("the fork's usage is %+v, want that of one call", fork.Usage)
	}
	w.resume("FORK-again")
	w.next().has(task, "FORK-text", "FORK-again").finish()

	w.id = source
	release()
	w.rest(artifacts.Done)
	w.resume("SOURCE-again")
	w.next().has(task, "SOURCE-answer", "SOURCE-again").lacks("FORK-text").finish()
}

// forksFromWhereItStood has the source go on while its fork waits for the only slot.
func forksFromWhereItStood(w *world) {
	w.haveOneSlot()
	w.launch()
	w.next().say("FIRST-answer")
	w.rest(artifacts.Done)
	source := w.id
	w.launchAs(runtime.LaunchSpec{Task: "Hold the slot."})
	holder, holderID := w.next(), w.id
	w.id = must(w.fleet.Fork(w.ctx, source, runtime.ForkSpec{Text: "FORK-text"}))(w).ID
	fork := w.id
	w.park()
	w.id = holderID
	holder.finish()

	w.id = source
	w.resume("SOURCE-later")
	w.next().finish()
	w.id = fork
	w.resume("")
	w.next().has(task, "FIRST-answer", "FORK-text").lacks("SOURCE-later").finish()
}

func stops(w *world) {
	w.launch()
	gone := w.next().block()
	w.steer("STEER-waiting", artifacts.ModeSteer)
	must(w.fleet.Stop(w.ctx, w.id))(w)
	w.rest(artifacts.Stopped)
	gone()
	w.receipts(artifacts.ReceiptFailed)
	if calls := len(w.model.Requests()); calls != 1 {
		w.Errorf("the model was called %d times, want once", calls)
	}
}
