package runtime_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

func TestScriptOfAnAgentForksItsContextAndKeepsToTheUsersLimits(t *testing.T) {
	const script = `const results = await runs.all([
		{key: "fork", agent: "scout", task: "child", context: "fork", model: "local/small"}, {key: "default", agent: "heir", task: "child"},
		{key: "fresh", agent: "heir", task: "child", context: "fresh"}]);
	const greedy = [{timeoutMs: 7200e3}, {turnBudget: 21}, {toolBudget: 21}].map((limit, key) => runs.run(key, {agent: "scout", task: "child", ...limit}).catch(String));
	return [...results.map(result => result.output), ...await Promise.all(greedy)].join(" | ")`
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		texts := request.UserTexts()
		if last := texts[len(texts)-1]; strings.HasSuffix(last, "child") {
			return says(fmt.Sprint(texts[0] == "boss", " ", strings.Contains(last, "You are now a child")))
		}
		return steps(delegates("workflow", `{"script":%q}`, script), delegates("wait", `{}`), says("Done."))(request)
	}, "  work_time: 1h", "  max_turns: 20", "  max_tool_calls: 20")
	w.agent("heir", "defaultContext: fork")
	id := w.startBoss(artifacts.Budget{}, "allowNestedSubagents: true")
	w.rests(id, artifacts.Done)
	contains(t, w.resultsOf(id)[1], "true true | true true | false false | ", "limits.work_time", "limits.max_turns", "limits.max_tool_calls")
	equal(t, "the fork's model", w.childOf(readTold(w.resultsOf(id)[0]).ID, "fork").Model, "local/small")
	contains(t, string(w.sent("boss").Body), "Leave it out, for no limit")
}
