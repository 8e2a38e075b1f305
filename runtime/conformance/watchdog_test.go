package conformance

import (
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// report gives a watchdog's findings by its tool, or as its answer on a CLI, which has no such tool.
func (c *call) report(findings string) {
	report := `{"findings": [` + findings + `]}`
	if slices.Contains(c.Tools, "report") {
		c.reply(scripted.Reply{Calls: []scripted.Call{{Name: "report", Args: report}}})
		return
	}
	c.say(report)
}

// hasAWatchdog leaves watchdog.model out, so the run's own driver makes the reviews too.
func hasAWatchdog(w *world) {
	w.write(filepath.Join(w.fleet.Paths().Config, "WATCHDOG.md"), "GUIDE-of-the-user")
	w.write(w.path("WATCHDOG.md"), "GUIDE-of-the-project")
	w.launchAs(runtime.LaunchSpec{Permissions: "all", Watchdog: new(true)})
	w.next().say("CLAIM-the-tests-pass")
	w.next().has("You are the watchdog", "GUIDE-of-the-user", "GUIDE-of-the-project").
		has(task, "CLAIM-the-tests-pass").report(`{"importance": "high", "summary": "FINDING-no-test-ran", "evidence": "none"}`)
	w.next().has(task, "FINDING-no-test-ran").lacks("You are the watchdog").say("I ran none.")
	w.next().has("You are the watchdog").has("I ran none.").report("")
	if run := w.rest(artifacts.Done); run.Watchdog.Verdict != artifacts.VerdictClean || len(run.Findings) != 1 || run.Output != "I ran none." {
		w.Fatalf("the verdict is %v, the findings %v, and the answer %q", run.Watchdog, run.Findings, run.Output)
	}
}
