package conformance

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

const subtask = "SUBTASK-count-the-stock"

// installSubagents gives pi the extension that has them. The other CLIs have their own.
func (w *world) installSubagents() {
	settings := filepath.Join(w.home, ".pi", "agent")
	w.write(filepath.Join(settings, "settings.json"), fmt.Sprintf(`{"defaultProvider": "mock", "defaultModel": "big",
		"enableInstallTelemetry": false, "packages": [%q]}`, filepath.Join(os.Getenv("MUSTER_TEST_MODULES"), "pi-subagents")))
	w.write(filepath.Join(settings, "agents", "helper.md"), "---\nname: helper\ndescription: Helps\n---\nHelp.\n")
}

// spawn has the model start a subagent.
func (c *call) spawn() {
	switch c.w.driver {
	case drivers.Claude:
		c.reply(scripted.Tool("Agent", map[string]string{"description": "Count", "prompt": subtask, "subagent_type": "general-purpose"}))
	case drivers.Codex:
		c.reply(scripted.Tool("multi_agent_v1.spawn_agent", map[string]string{"message": subtask}))
	default:
		c.reply(scripted.Tool("subagent", map[string]string{"agent": "helper", "task": subtask}))
	}
}

// bothCalls returns the next call of a Codex and that of its subagent, which come in any order.
func (w *world) bothCalls() (own, subagent *call) {
	own, subagent = w.next(), w.next()
	if !strings.Contains(own.Text(), task) {
		return subagent, own
	}
	return own, subagent
}

// delegate launches a run whose model starts a subagent and waits for it. It returns the subagent's first call.
func (w *world) delegate(spec runtime.LaunchSpec) *call {
	w.installSubagents()
	w.launchAs(spec)
	w.next().spawn()
	if w.driver != drivers.Codex {
		return w.next().mentions(subtask)
	}
	own, subagent := w.bothCalls()
	id := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(strings.Join(own.Results(), ""))
	own.reply(scripted.Tool("multi_agent_v1.wait_agent", map[string]any{"targets": []string{id}, "timeout_ms": 300_000}))
	return subagent.mentions(subtask)
}

func governsSubagent(w *world) {
	w.configure("permissions:\n  bash: {\"*\": allow, \"rm *\": deny, \"echo ASKED*\": ask}")
	w.delegate(runtime.LaunchSpec{}).reply(w.Bash("rm prices.txt"))
	w.next().mentions("permissions deny").reply(w.Bash("echo ASKED-$((1+1))"))
	w.answer(w.request(artifacts.Approval, "echo ASKED"), "allow")
	w.next().has("ASKED-2").say("REPORT-two-items")
	run := w.next().mentions("REPORT-two-items").finish()

	results := w.results()
	spawned := results[slices.IndexFunc(results, func(result artifacts.ToolResult) bool { return result.Name == agents.ToolSubagent })]
	var nested []string
	for _, result := range results {
		if result.Parent == spawned.Call {
			nested = append(nested, fmt.Sprint(result.Subject, " ", result.Failed))
		}
	}
	if want := []string{"rm prices.txt true", "echo ASKED-$((1+1)) false"}; !slices.Equal(nested, want) || w.read("prices.txt") == "" {
		w.Errorf("the nested calls are %q, want %q", nested, want)
	}
	calls, price := len(w.model.Requests()), 0.00375
	if w.driver == drivers.Claude {
		price = 0.005
	}
	usage := run.Usage
	if run.Turns != calls || usage.Input != int64(calls)*1000 || usage.Output != int64(calls)*50 || math.Abs(*usage.CostUSD-float64(calls)*price) > 1e-9 {
		w.Errorf("%d calls count as %d turns, %+v and $%v", calls, run.Turns, usage, *usage.CostUSD)
	}
}

func parksSubagentAtCost(w *world) {
	const limit = 0.03
	c := w.delegate(runtime.LaunchSpec{Permissions: "all", Budget: artifacts.Budget{MaxCost: limit}})
	c.reply(w.Bash("echo 0"))
	poll.Until(w, "the run to park", func() bool {
		if len(w.calls) > 0 {
			(<-w.calls).reply(w.Bash(fmt.Sprint("echo ", len(w.model.Requests()))))
		}
		return !w.run().State.Live() || len(w.model.Requests()) > 12
	})
	if calls := len(w.model.Requests()); calls > 12 {
		w.Fatalf("the subagent is at call %d", calls)
	}
	if run := w.rest(artifacts.Parked); run.Error.Code != artifacts.CodeBudget || *run.Usage.CostUSD < limit-1e-9 {
		w.Errorf("the run parked at $%v: %v", *run.Usage.CostUSD, run.Error)
	}
}

func stopsSubagent(w *world) {
	gone := w.delegate(runtime.LaunchSpec{Permissions: "all"}).block()
	must(w.fleet.Stop(w.ctx, w.id))(w)
	w.rest(artifacts.Stopped)
	gone()
	if !slices.ContainsFunc(w.results(), func(result artifacts.ToolResult) bool { return result.Cut && result.Parent != "" }) {
		w.Errorf("no nested call was cut: %+v", w.results())
	}
}

func cutsSubagent(w *world) {
	subagent := w.delegate(runtime.LaunchSpec{Permissions: "all"})
	w.steer("STEER-never-mind", artifacts.ModeNow)
	c := w.next().has(task, "STEER-never-mind")
	poll.Until(w, "the subagent to hang up", func() bool {
		select {
		case <-subagent.HungUp():
			return true
		default:
			return false
		}
	})
	c.finish()
}

func waitsForSubagent(w *world) {
	w.launch()
	w.next().spawn()
	own, subagent := w.bothCalls()
	own.say("It is under way.")
	subagent.block()
	w.steer("STEER-any-news", artifacts.ModeSteer)
	w.next().has("STEER-any-news").say("Not yet.")
	w.write(w.path("go"), "")
	w.next().mentions("UNBLOCKED").say("Counted.")
	if run := w.rest(artifacts.Done); run.Output != "Not yet." || run.Usage.Input != 5000 {
		w.Errorf("the answer is %q, for %d tokens", run.Output, run.Usage.Input)
	}
}

func asksBesideSubagents(w *world) {
	w.installSubagents()
	for _, agent := range []string{"worker", "scout"} {
		w.launchAs(runtime.LaunchSpec{Agent: agent})
		w.next().reply(w.Contact("need_decision", "Which tea?"))
		w.answer(w.request(artifacts.Decision, "Which tea?"), "REPLY-green")
		w.next().has("REPLY-green").finish()
	}
}
