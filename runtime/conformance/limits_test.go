package conformance

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// parksAtCost leaves Claude Code on its default model, which the catalogue need not have.
func parksAtCost(w *world) {
	w.launchAs(runtime.LaunchSpec{Permissions: "all", Budget: artifacts.Budget{MaxCost: 0.1}})
	reply := w.Bash("sleep 1")
	reply.Usage = &scripted.Usage{Input: 1000, Output: 20_000}
	w.next().reply(reply)
	run := w.rest(artifacts.Parked)
	if run.Usage.CostUSD == nil || !strings.Contains(run.Error.Message, "higher limit") {
		w.Fatalf("the run parked with %v, and its usage is %+v", run.Error, run.Usage)
	}
	first := *run.Usage.CostUSD
	for len(w.calls) > 0 {
		<-w.calls // a CLI may have begun one more before it was cut
	}
	must(w.fleet.Resume(w.ctx, w.id, runtime.ResumeSpec{Budget: artifacts.Budget{MaxCost: 50}}))(w)
	w.next().reply(reply)
	if total := *w.next().finish().Usage.CostUSD; total < 2*first || total > 2.2*first {
		w.Errorf("two calls of $%v and a small one cost $%v", first, total)
	}
}

// blocksAtToolBudget uses a command that no rule speaks of, and that Claude Code runs unasked.
func blocksAtToolBudget(w *world) {
	w.agent("brief", "toolBudget: {soft: 1, hard: 1}", "Be brief.")
	w.launchAs(runtime.LaunchSpec{Agent: "brief"})
	w.next().reply(w.Bash("echo first"))
	w.next().reply(w.Bash("echo second"))
	w.next().has("tool calls is used up").finish()
	if results := w.results(); len(results) != 2 || results[0].Failed || !results[1].Failed {
		w.Errorf("the results are %+v", results)
	}
}

func cutsCallAtTimeout(w *world) {
	w.agent("hasty", "toolTimeoutMs: 3000", "Be quick.")
	w.launchAs(runtime.LaunchSpec{Agent: "hasty", Permissions: "all"})
	gone := w.next().block()
	c := w.next()
	gone()
	c.has("timed out after 3s").finish()
	if !slices.ContainsFunc(w.results(), func(result artifacts.ToolResult) bool { return result.Note == "timed out" }) {
		w.Errorf("the results are %+v", w.results())
	}
}
