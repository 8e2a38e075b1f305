package runtime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func watched(spec *runtime.LaunchSpec) { spec.Watchdog = new(true) }

func isReview(request scripted.Request) bool { return slices.Contains(request.Tools, "report") }

// guarded is a checkout whose agent follows one script, and whose watchdog, on local/small, another.
func guarded(t *testing.T, agent, dog func(scripted.Request) scripted.Reply, settings ...string) checkout {
	t.Helper()
	script := func(request scripted.Request) scripted.Reply {
		if isReview(request) {
			return dog(request)
		}
		return agent(request)
	}
	settings = append([]string{"models: {default: local/big}", "watchdog:", "  model: local/small"}, settings...)
	return checkoutOf(newWorld(t, script, settings...))
}

func (w *world) reviews() []scripted.Request {
	return slices.DeleteFunc(w.model.Requests(), func(request scripted.Request) bool { return !isReview(request) })
}

// reports takes an importance and a summary for each finding.
func reports(pairs ...string) scripted.Reply {
	findings := []artifacts.Finding{}
	for pair := range slices.Chunk(pairs, 2) {
		findings = append(findings, artifacts.Finding{Importance: artifacts.Importance(pair[0]), Summary: pair[1], Evidence: "see the diff"})
	}
	return scripted.Tool("report", map[string][]artifacts.Finding{"findings": findings})
}

func (w *world) resumeWith(id, text string) {
	w.t.Helper()
	_, err := w.Resume(w.ctx, id, runtime.ResumeSpec{Text: text})
	w.must(err)
}

func TestAHighFindingGoesToTheAgentAndTheOthersOnlyShow(t *testing.T) {
	agent := func(request scripted.Request) scripted.Reply {
		warned, calls := strings.Contains(request.Text(), "never ran"), len(request.Results())
		switch {
		case calls == 0:
			return bash("echo made > new.txt")
		case warned && calls == 1:
			return bash("echo suite is green")
		}
		return says("The tests pass.")
	}
	dog := func(request scripted.Request) scripted.Reply {
		if strings.Contains(request.Text(), "> suite is green") {
			return reports("low", "A name is vague")
		}
		return reports("low", "A name is vague", "high", "The tests never ran")
	}
	c := guarded(t, agent, dog)
	c.write("WATCHDOG.md", "\uFEFFMind the\r\nlicence.")
	c.write(filepath.Join(c.home, "WATCHDOG.md"), "Mind the style.")
	run := c.rests(c.start("Make a file, and keep the API", watched, ownWorktree), artifacts.Done)

	first := c.reviews()[0]
	equal(t, "the reviews", len(c.reviews()), 2)
	equal(t, "the model", first.Model, "small")
	contains(t, first.Text(), "> Make a file, and keep the API", "echo made > new.txt", "> +made", "> The tests pass.")
	contains(t, first.System, "Mind the\nlicence.", "Mind the style.")
	for _, tool := range []string{"bash", "edit", "write", "contact_supervisor"} {
		equal(t, "whether the watchdog has "+tool, slices.Contains(first.Tools, tool), false)
	}
	for _, request := range c.model.Requests() {
		if !isReview(request) {
			lacks(t, request.Text(), "vague")
		}
	}
	equal(t, "the findings", fmt.Sprint(run.Findings), "[{high The tests never ran see the diff false 1} {low A name is vague see the diff true 0}]")
	equal(t, "the verdict", run.Watchdog.Verdict, artifacts.VerdictFindings)
	contains(t, c.notices(run.ID), "watchdog, high: The tests never ran", "watchdog, low: A name is vague")
	equal(t, "the turns", run.Turns, 4)
	equal(t, "the cost", fmt.Sprintf("%.4f", *run.Usage.CostUSD), "0.0420")
}

func TestTheSameFindingThreeTimesFailsTheRunAndKeepsItsWork(t *testing.T) {
	var asked atomic.Int32
	dog := func(scripted.Request) scripted.Reply {
		wordings := []string{"A test was removed", "a test was removed."}
		return reports("high", wordings[asked.Add(1)%2], "high", "A TEST was removed")
	}
	for name, test := range map[string]struct {
		agent   func(scripted.Request) scripted.Reply
		reviews int
	}{
		"an agent that changes nothing": {steps(bash("echo x > new.txt"), says("Done.")), 1},
		"an agent that tries": {func(request scripted.Request) scripted.Reply {
			if request.Last().Role == scripted.RoleTool {
				return says("Done.")
			}
			return bash("echo x >> new.txt")
		}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			c := guarded(t, test.agent, dog)
			run := c.rests(c.start("Mend it", watched, ownWorktree), artifacts.Failed)
			equal(t, "the code", run.Error.Code, artifacts.CodeWatchdog)
			contains(t, strings.ToLower(run.Error.Message), "3 times: a test was removed")
			equal(t, "the reviews", len(c.reviews()), test.reviews)
			equal(t, "whether its work is kept", run.HasUnappliedWork(), true)

			c.resumeWith(run.ID, "Try again")
			equal(t, "the times after a resume", c.rests(run.ID, artifacts.Failed).Findings[0].Times, 3)
			equal(t, "the steers", strings.Count(c.notices(run.ID), "watchdog, high")+strings.Count(c.notices(run.ID), "review stands"), 6)
		})
	}
}

func TestFindingsInEverNewWordsEndToo(t *testing.T) {
	var count atomic.Int32
	c := guarded(t,
		func(scripted.Request) scripted.Reply { return says(fmt.Sprint("Answer ", count.Add(1))) },
		func(scripted.Request) scripted.Reply { return reports("high", fmt.Sprint("Fault ", count.Add(1))) })
	contains(t, c.rests(c.start("Mend it", watched), artifacts.Failed).Error.Message, "10 answers")
	equal(t, "the reviews", len(c.reviews()), 10)
}

func TestWorkThatHasNotChangedIsNotReviewedAgain(t *testing.T) {
	c := guarded(t, runsOrders, steps(reports()))
	id := c.start("$ echo x > new.txt", watched, ownWorktree)
	equal(t, "the verdict", c.rests(id, artifacts.Done).Watchdog.Verdict, artifacts.VerdictClean)
	c.resumeWith(id, "$ cat new.txt")
	equal(t, "the verdict", c.rests(id, artifacts.Done).Watchdog.Verdict, artifacts.VerdictClean)
	equal(t, "the reviews of the same work", len(c.reviews()), 1)
	c.resumeWith(id, "$ echo y > new.txt")
	c.rests(id, artifacts.Done)
	equal(t, "the reviews after a change", len(c.reviews()), 2)
	contains(t, c.reviews()[1].Text(), "A steer:\n> $ echo y > new.txt")
}

func TestWorkUnderWayIsReviewedEverySoManyCalls(t *testing.T) {
	agent := steps(bash("echo 1 > f"), bash("echo 2 > f"), bash("true"), bash("true"), bash("echo 3 > f"), bash("true"), says("Done."))
	dog := func(request scripted.Request) scripted.Reply {
		if strings.Contains(request.Text(), "> +2") {
			return reports("high", "It drifts")
		}
		return reports()
	}
	c := guarded(t, agent, dog, "  every: 2", "  enabled: true")
	run := c.rests(c.start("Count", ownWorktree), artifacts.Done)
	equal(t, "the calls before the steer", len(c.sent("It drifts\n").Results()), 2)
	equal(t, "the reviews: after calls 2 and 6, and of the answer", len(c.reviews()), 3)
	contains(t, c.reviews()[0].Text(), "still at work")
	equal(t, "the verdict", run.Watchdog.Verdict, artifacts.VerdictClean)
}

func TestAReviewThatCouldNotBeMadeIsNeverClean(t *testing.T) {
	for name, test := range map[string]struct {
		reply scripted.Reply
		says  string
	}{
		"a refused key":       {scripted.Reply{Status: 401, Text: "bad key"}, "bad key"},
		"an outage":           {scripted.Reply{Status: 500, Text: "it is down"}, "it is down"},
		"prose":               {says("Looks fine to me."), "no report"},
		"a report of nothing": {scripted.Tool("report", struct{}{}), "no report in 20 model calls"},
		"a wrong importance":  {reports("grave", "Bad"), "no report in 20 model calls"},
		"a write":             {bash("touch by-dog"), "no report in 20 model calls"},
	} {
		t.Run(name, func(t *testing.T) {
			c := guarded(t, runsOrders, steps(test.reply))
			run := c.rests(c.start("$ echo x > new.txt", watched), artifacts.Done)
			equal(t, "the verdict", run.Watchdog.Verdict, artifacts.VerdictUnreviewed)
			contains(t, run.Watchdog.Reason, test.says)
			contains(t, c.notices(run.ID), "could not review")
			equal(t, "what it changed", c.sh("git status --porcelain"), "?? new.txt")
		})
	}
}

func TestASilentWatchdogIsCut(t *testing.T) {
	c := guarded(t, runsOrders, steps(holds("Hm")))
	c.configure("  idle_timeout: 1s", "models: {default: local/big}")
	contains(t, c.rests(c.start("$ touch f", watched), artifacts.Done).Watchdog.Reason, "silent")
}

func TestTheWatchdogReadsOnlyWhatTheUserAllows(t *testing.T) {
	read := func(path string) scripted.Reply { return scripted.Tool("read", map[string]string{"path": path}) }
	c := guarded(t, runsOrders, steps(read("sub dir/b.txt"), read("a.txt"), reports()), `permissions: {read: {"a.txt": ask}}`)
	c.rests(c.start("$ touch f", watched), artifacts.Done)
	results := c.reviews()[2].Results()
	contains(t, results[0], "two")
	contains(t, results[1], "may only read")
}

func TestAReviewParksWithItsRunAndGoesOnWithNoNewAnswer(t *testing.T) {
	var asked atomic.Int32
	c := guarded(t, runsOrders, func(scripted.Request) scripted.Reply {
		if asked.Add(1) == 1 {
			return holds("Hm")
		}
		return reports()
	})
	id := c.start("$ touch f", watched)
	review := c.sent("has finished")
	_, err := c.Park(c.ctx, id)
	c.must(err)
	<-review.HungUp()
	equal(t, "the verdict", c.rests(id, artifacts.Parked).Watchdog.Verdict, artifacts.VerdictPending)
	c.resumeWith(id, "")
	run := c.rests(id, artifacts.Done)
	equal(t, "the verdict", run.Watchdog.Verdict, artifacts.VerdictClean)
	equal(t, "the turns", run.Turns, 2)
}

func TestTheBudgetHoldsTheWatchdogButItsTurnsDoNot(t *testing.T) {
	c := guarded(t, steps(says("Done.")), steps(reports()))
	c.rests(c.start("Think", watched, func(spec *runtime.LaunchSpec) { spec.Budget.MaxTurns = 1 }), artifacts.Done)
	run := c.rests(c.start("Think", watched, func(spec *runtime.LaunchSpec) { spec.Budget.MaxCost = 0.01 }), artifacts.Parked)
	equal(t, "the code", run.Error.Code, artifacts.CodeBudget)
	equal(t, "the reviews", len(c.reviews()), 1)
}

func TestWhichRunsHaveAWatchdog(t *testing.T) {
	c := guarded(t, runsOrders, steps(reports()), "  enabled: true")
	c.agent("echo", "driver: command", "command: [echo, hello]")
	verdict := func(change func(*runtime.LaunchSpec)) artifacts.Verdict {
		return c.rests(c.start("Look", change), artifacts.Done).Watchdog.Verdict
	}
	equal(t, "a reader", verdict(func(spec *runtime.LaunchSpec) { spec.Agent = "reviewer" }), "")
	equal(t, "a writer that declines", verdict(func(spec *runtime.LaunchSpec) { spec.Watchdog = new(false) }), "")
	equal(t, "a command", verdict(func(spec *runtime.LaunchSpec) { spec.Agent = "echo" }), "")

	_, err := c.tryStart("Look", watched, func(spec *runtime.LaunchSpec) { spec.Agent = "echo" })
	c.refused(err, "cannot be steered")
	c.must(os.Symlink(filepath.Join(c.home, "config.yaml"), c.path("WATCHDOG.md")))
	_, err = c.tryStart("Look")
	c.refused(err, "WATCHDOG.md", "escapes")
	c.must(os.Remove(c.path("WATCHDOG.md")))
	c.configure("models: {default: local/big}", "watchdog: {model: local/smal}")
	_, err = c.tryStart("Look", watched)
	c.refused(err, "watchdog.model", "local/small")
}
