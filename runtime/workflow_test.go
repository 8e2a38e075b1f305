package runtime_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func TestWorkflowFansOutOverStructuredOutput(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flowOf(runtime.WorkflowSpec{Goal: "tidy", Args: json.RawMessage(`{"prefix": "../"}`), Script: `
		const found = await runs.run("find", {agent: "scout", task: 'say {"files": ["a", "b"]}', outputSchema: {type: "object", required: ["files"]}, phase: "x"});
		emit({found: found.structuredOutput.files.length});
		const all = await runs.all(found.structuredOutput.files.map(f => ({key: args.prefix + f, agent: "reviewer", task: "say " + goal + " " + f})), {concurrency: 1});
		const bad = await runs.run("bad", {agent: "scout", task: "fail"});
		return [all.map(r => r.output), bad.ok, bad.code];`})
	run := w.rests(id, artifacts.Done)
	equal(t, "the output", run.Output, `[["tidy a","tidy b"],false,"provider"]`)
	equal(t, "the children", w.keysOf(id), "find ../a ../b bad")
	equal(t, "the progress", fmt.Sprint(run.Progress.Done, run.Progress.Total, run.Progress.Failed), "4 4 1")
	contains(t, w.notices(id), `{"found":2}`, "script:2: muster lacks the option phase")
}

func TestWorkflowRacesSteersAndStopsWhatItLeaves(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`
		const slow = runs.run("slow", {agent: "scout", task: "hold"}), left = runs.run("left", {agent: "scout", task: "hold"});
		const first = await Promise.race([slow, runs.run("quick", {agent: "scout", task: "say quick"})]);
		const late = await runs.steer("quick", "more", {mode: "follow_up"});
		await runs.steer("slow", "say steered", {mode: "now"});
		return [first.key, late.state, (await slow).output].join(" ");`)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "quick failed steered")
	equal(t, "the child left behind", w.childOf(id, "left").State, artifacts.Stopped)
	contains(t, w.notices(id), "still running, which are stopped: left")
}

func TestWorkflowFailFastStopsAndSkipsTheRest(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`return (await runs.all(["hold", "fail", "say never"].map(task => ({key: task, agent: "scout", task})), {concurrency: 2, failFast: true})).map(r => r.error.slice(0, 14))`)
	contains(t, w.rests(id, artifacts.Done).Output, `["it was stopped",`, `"skipped, becau"]`)
	equal(t, "the children", w.keysOf(id), "hold fail")
}

func TestWorkflowLanesBlockAloneAndResumeTheirConversation(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`
		const lanes = await runs.lanes([
			{key: "api", stages: [{key: "write", agent: "scout", task: "say first"}, {key: "more", resume: "previous", task: "say second"}]},
			{key: "ui", stages: [{key: "write", agent: "scout", task: "fail"}, {key: "fix", label: "mend", agent: "scout", task: "say never"}]}]);
		return lanes.map(l => [l.key, l.state, l.failedStage, l.stages.length].join(" "));`)
	run := w.rests(id, artifacts.Done)
	equal(t, "the output", run.Output, `["api complete  2","ui blocked write 1"]`)
	equal(t, "the second stage's conversation", strings.Join(w.sent("say second").UserTexts(), "|"), "say first|say second")
	equal(t, "the lane", w.childOf(id, "api.more").Lane, "api")
	equal(t, "the stage never launched", run.Progress.Lanes[1].Stages[1], artifacts.Stage{Label: "mend", State: artifacts.StageSkipped})
}

func TestWorkflowChildThatCannotBeLaunchedThrows(t *testing.T) {
	w := newWorld(t, obedient)
	run := w.rests(w.flow("emit(1)\nawait runs.run('a', {agent: 'scuot', task: 'x'})"), artifacts.Failed)
	equal(t, "the code", run.Error.Code, artifacts.CodeScript)
	contains(t, run.Error.Message, `script:2: child "a" cannot be launched`, `did you mean "scout"`)
	contains(t, w.rests(w.flow("await new Promise(() => {})"), artifacts.Failed).Error.Message, "script:1: the script waits for a promise that nothing will settle")
}

func TestWorkflowIsRefusedBeforeAnythingIsLaunched(t *testing.T) {
	w := newWorld(t, obedient)
	w.write("bad.js", "const a = 1;\nconst = 2;\n")
	for says, spec := range map[string]runtime.WorkflowSpec{
		"bad.js:2: SyntaxError":    {Workflow: "bad.js"},
		`did you mean "review"`:    {Workflow: "revew"},
		"no such file":             {Workflow: "gone.js"},
		"needs a goal":             {Workflow: "implement"},
		"args are not JSON":        {Workflow: "parallel", Args: json.RawMessage("{a")},
		"local/small":              {Workflow: "review", Defaults: runtime.LaunchSpec{Model: "local/smal"}},
		"not in a git repository":  {Workflow: "review", Defaults: runtime.LaunchSpec{WorkSpec: runtime.WorkSpec{Worktree: new(true)}}},
		`unknown agent "nobody"`:   {Chain: `"a" -> @nobody "b"`},
		"no workflow is named":     {},
		`unknown team "strangers"`: {Team: "strangers"},
	} {
		_, err := w.tryFlow(spec)
		w.refused(err, says)
	}
	_, err := w.CheckWorkflow(w.ctx, runtime.WorkflowSpec{Defaults: runtime.LaunchSpec{Cwd: w.dir}, Script: "\nawait runs.lanes([{key: 'a', stages: [{agent: 'scout'}, {agent: 'nobody'}]}])"})
	w.refused(err, `script:2: child "a.2" cannot be launched`)
	runs, err := w.List(runtime.Filter{All: true})
	w.must(err)
	equal(t, "the runs", len(runs), 0)
}

func TestWorkflowFlagsAreItsChildrensDefaults(t *testing.T) {
	w := newWorld(t, obedient)
	w.write("dot.png", "\x89PNG\r\n\x1a\n")
	id := w.flowOf(runtime.WorkflowSpec{
		Defaults: runtime.LaunchSpec{Model: "local/small", Images: []string{w.path("dot.png")}, Budget: artifacts.Budget{MaxCost: 5, MaxTurns: 7}},
		Script: `await runs.run("a", {agent: "scout", task: "say a"});
			await runs.run("b", {agent: "scout", task: "say b", turnBudget: {maxTurns: 2, graceTurns: 1}, maxRuntimeMs: 90000, acceptance: {verify: [{id: "x", command: "touch gated"}]}})`,
	})
	equal(t, "the tree's budget", w.rests(id, artifacts.Done).Budget, artifacts.Budget{MaxCost: 5})
	equal(t, "a's budget", w.childOf(id, "a").Budget, artifacts.Budget{MaxTurns: 7})
	second := w.events(w.childOf(id, "b").ID)[0].Launch
	equal(t, "b's launch", fmt.Sprint(second.Model, " ", second.Budget.MaxTurns, second.Timeout, len(second.Images)), "local/small 3 1m30s 1")
	w.appears("gated")
}

func TestNestedWorkflowCompletesWithOneSlot(t *testing.T) {
	w := newWorld(t, obedient, "  concurrency: 1")
	w.write(filepath.Join(w.home, "workflows", "pair.js"), `return (await runs.all([1, 2].map(n => ({key: n, agent: "scout", task: "say " + goal + n})))).map(r => r.output)`)
	w.write(filepath.Join(w.home, "workflows", "deep.js"), `await runs.run("in", {workflow: "pair", task: "x"})`)
	id := w.flow(`
		const [a, b, c] = await runs.all([{key: "a", agent: "pair", task: "a"}, {key: "b", workflow: "pair", task: "b"}, {key: "c", workflow: "deep"}]);
		return [...a.structuredOutput, ...b.structuredOutput, c.error].join(" ");`)
	contains(t, w.rests(id, artifacts.Done).Output, "a1 a2 b1 b2 ", "deep.js:1", "limits.max_depth")
}

func TestQuestionDeepInAWorkflowIsSeen(t *testing.T) {
	w := newWorld(t, obedient, "permissions: {bash: ask}")
	w.write("inner.js", `return (await runs.run("leaf", {agent: "worker", task: "sh echo allowed"})).output`)
	id := w.flow(`return (await runs.run("inner", {workflow: "inner.js"})).output`)
	result, err := w.Wait(w.ctx, runtime.WaitSpec{Refs: []string{id}})
	w.must(err)
	equal(t, "the top run's attention", result.Runs[0].Attention, artifacts.AttentionRequest)
	requests, err := w.Requests()
	w.must(err)
	equal(t, "the request", requests[0].ID, result.Requests[0].ID)
	_, err = w.Reply(w.ctx, requests[0].ID, "allow")
	w.must(err)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "ran: allowed")
}

func TestApprovePlanAsksOnceBeforeTheFirstWriter(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flowOf(runtime.WorkflowSpec{ApprovePlan: true, Chain: `@planner "say three steps" -> "say one" & "say two" -> "say last"`})
	contains(t, w.asks(id).Message, "## step-1", "three steps")
	_, err := w.Reply(w.ctx, id, "deny too vague")
	w.must(err)
	contains(t, w.rests(id, artifacts.Failed).Error.Message, "denied (too vague)")

	w.resumeFlow(id)
	request := w.asks(id)
	w.killRunner(id)
	equal(t, "the children before the approval", w.keysOf(id), "step-1")
	_, err = w.Reply(w.ctx, request.ID, "allow")
	w.must(err)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "last")
	contains(t, w.sent("say last").Text(), "## step-1\n\nthree steps", "## step-2\n\none", "## step-3\n\ntwo")
	status, err := w.store().Load(id)
	w.must(err)
	equal(t, "the requests", status.Asked, 2)
}

const crewTeam = `---
defaultWorkflow: ship
maxConcurrency: 1
colour: blue
---
- explorer: agent=explorer model=local/small skills=maps looks around
- executor: agent=executor
`

const crewWorkflow = `## build
role: executor
dependsOn: look, listen

say built {goal}

## look
role: explorer
output: notes.md

say seen

## Hints
Be brief.

## listen
role: explorer

say heard
`

func TestTeamOfAProjectLoadsAfterTrust(t *testing.T) {
	w := newWorld(t, obedient)
	w.write(".crew/teams/crew.team.md", crewTeam)
	w.write(".crew/workflows/ship.workflow.md", crewWorkflow)
	w.write(filepath.Join(w.home, "skills", "maps", "SKILL.md"), "Draw a map.")
	spec := runtime.WorkflowSpec{Team: "crew", Goal: "$& it", Defaults: runtime.LaunchSpec{Cwd: w.dir}}
	_, err := w.tryFlow(spec)
	w.refused(err, "muster trust")
	_, err = w.CheckWorkflow(w.ctx, runtime.WorkflowSpec{Team: ".crew/teams/crew.team.md", Defaults: spec.Defaults})
	w.must(err)

	_, err = config.Trust(w.Paths(), w.dir)
	w.must(err)
	infos, _, err := w.Workflows(w.dir)
	w.must(err)
	var listed []string
	for _, info := range infos {
		listed = append(listed, info.Kind+":"+info.Name)
	}
	equal(t, "the listing", strings.Join(listed, " "), "workflow:implement workflow:parallel workflow:review workflow:ship team:crew")
	check, err := w.CheckWorkflow(w.ctx, spec)
	w.must(err)
	equal(t, "the last step", fmt.Sprint(check.Steps[2].ID, check.Steps[2].DependsOn), "build[look listen]")
	contains(t, strings.Join(check.Warnings, "\n"), `crew.team.md:4: unknown key "colour"`)

	id := w.flowOf(spec)
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "built $& it")
	look := w.sent("say seen")
	equal(t, "the role's model", look.Model, "small")
	contains(t, look.System+look.Text(), "Draw a map.", "## Hints\nBe brief.")
	contains(t, w.sent("say built").Text(), "## look (notes.md)\n\nseen", "## listen\n\nheard")
	if w.childOf(id, "listen").Created.Before(w.childOf(id, "look").Changed) {
		t.Error("two steps worked at once, under maxConcurrency: 1")
	}
	chain := w.flowOf(runtime.WorkflowSpec{Chain: `@scout "say found" -> @crew "more"`})
	equal(t, "the output of a chain through the team", w.rests(chain, artifacts.Done).Output, "built more")

	w.write(".crew/workflows/ship.workflow.md", "## a\nrole: exector\n\nGo.")
	_, err = w.tryFlow(spec)
	w.refused(err, "ship.workflow.md:1", `did you mean "executor"`)
}

func TestSchemaSendsAnAnswerBackABoundedNumberOfTimes(t *testing.T) {
	w := newWorld(t, func(request scripted.Request) scripted.Reply {
		if texts := request.UserTexts(); texts[0] == "mend" && len(texts) == 2 {
			return says("Here:\n```json\n{\"n\": 1}\n```")
		}
		return says(`{"n": "one"}`)
	})
	withSchema := func(spec *runtime.LaunchSpec) {
		spec.Schema = json.RawMessage(`{"type": "object", "properties": {"n": {"type": "integer"}}}`)
	}
	equal(t, "the output", w.rests(w.start("mend", withSchema), artifacts.Done).Output, `{"n": 1}`)
	contains(t, w.sent("mend").System, `{"type": "integer"}`)
	contains(t, w.sent("does not match").Last().Text, "/properties/n")

	id := w.start("stubborn", withSchema)
	equal(t, "the code", w.rests(id, artifacts.Failed).Error.Code, artifacts.CodeSchema)
	equal(t, "the calls", w.callsFor("stubborn"), 3)
	w.resumeFlow(id)
	w.rests(id, artifacts.Failed)
	if calls := w.callsFor("stubborn"); calls < 5 {
		t.Errorf("a resume made it %d calls, want new rounds", calls)
	}

	w.agent("echo", `command: [sh, -c, "cat > told; echo prose"]`)
	command := w.start("x", withSchema, func(spec *runtime.LaunchSpec) { spec.Agent = "echo" })
	equal(t, "a program's code", w.rests(command, artifacts.Failed).Error.Code, artifacts.CodeSchema)
	contains(t, w.read("told"), `{"type": "integer"}`)
}

func TestCheckNeedsNoModel(t *testing.T) {
	w := newWorld(t, obedient)
	keyless, err := runtime.Open(config.Env{"MUSTER_HOME=" + t.TempDir()})
	w.must(err)
	check, err := keyless.CheckWorkflow(w.ctx, runtime.WorkflowSpec{Chain: `"a" -> @verifier "b"`})
	w.must(err)
	equal(t, "the steps", len(check.Steps), 2)
	_, err = keyless.CheckWorkflow(w.ctx, runtime.WorkflowSpec{Chain: `@nobody "a"`})
	w.refused(err, `unknown agent "nobody"`)
}

func TestChildrenFindTheAgentsAndWorkflowsOfPi(t *testing.T) {
	w := newWorld(t, obedient, "driver: builtin")
	w.write(filepath.Join(w.Paths().Pi, "agents", "mapper.md"), "---\ndescription: Maps\n---\nMap it.\n")
	w.write(filepath.Join(w.Paths().Pi, "workflows", "map.workflow.md"), "## map\nrole: mapper\n\nsay {goal}\n")
	equal(t, "the output", w.rests(w.flow(`return (await runs.run("a", {workflow: "map", task: "mapped"})).output`), artifacts.Done).Output, "mapped")
}

func TestATreeIsAnsweredAndResumedAsAWhole(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`return (await runs.run("asker", {agent: "scout", task: "ask Which?"})).output`)
	w.asks(w.childOf(id, "asker").ID)
	w.park(id)
	keyless, err := runtime.Open(w.env.Without("LOCAL_KEY"))
	w.must(err)
	_, err = keyless.Resume(w.ctx, id, runtime.ResumeSpec{})
	w.refused(err, "its child", "LOCAL_KEY")
	w.reply(id, "this one")
	contains(t, w.rests(id, artifacts.Done).Output, "this one")
}

func TestWorkflowNamesWhatItCannotUse(t *testing.T) {
	w := newWorld(t, obedient)
	_, err := w.CheckWorkflow(w.ctx, runtime.WorkflowSpec{Workflow: "implement", Args: []byte(`{"round": 5}`), Defaults: runtime.LaunchSpec{Cwd: w.dir}})
	w.refused(err, `no option "round"`, "rounds")
	for want, spec := range map[string]runtime.WorkflowSpec{
		"its args are ignored":  {Chain: `"a"`, Args: []byte(`{"a": 1}`)},
		`child "a" has no task`: {Script: `await runs.run("a", {agent: "scout"})`},
	} {
		spec.Defaults.Cwd = w.dir
		check, err := w.CheckWorkflow(w.ctx, spec)
		w.must(err)
		contains(t, strings.Join(check.Warnings, "\n"), want)
	}
}

func TestWorkflowHasItsNameAtOnceAndCountsWhatEndedBeforeAPark(t *testing.T) {
	w := newWorld(t, obedient)
	// The script never gets to hear of the second child.
	launched, err := w.tryFlow(runtime.WorkflowSpec{Script: `runs.run("b", {agent: "scout", task: "ask which?"})
		await runs.run("a", {agent: "scout", task: "say a"}); for (;;) {}`})
	w.must(err)
	id := launched.Run.ID
	equal(t, "its name", launched.Run.Progress.Name, "script")
	w.rests(w.childOf(id, "a").ID, artifacts.Done)
	second := w.childOf(id, "b").ID
	_, err = w.Reply(w.ctx, w.asks(second).ID, "this")
	w.must(err)
	w.rests(second, artifacts.Done)
	w.park(id)
	equal(t, "children that are done", w.get(id).Progress.Done, 2)
}

func TestDeepJSONBreaksNoRecordOfAWorkflow(t *testing.T) {
	w := newWorld(t, obedient)
	deep := strings.Repeat("[", 9999) + strings.Repeat("]", 9999)
	_, err := w.tryFlow(runtime.WorkflowSpec{Script: "return 1", Args: json.RawMessage(deep)})
	w.refused(err, "args", "nested more than 500 deep")
	id := w.flowOf(runtime.WorkflowSpec{Goal: "say " + deep, Script: `
		const result = await runs.run("a", {agent: "scout", task: goal});
		return [result.output.length, result.structuredOutput]`})
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "[19998,null]")
}

func TestRunCanBeStoppedWhileItsAnswerIsJudged(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.start("say "+strings.Repeat("[", 60)+strings.Repeat("]", 60), func(spec *runtime.LaunchSpec) {
		spec.Schema = json.RawMessage(`{"allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}`)
	})
	w.eventually("the agent has answered", func() bool {
		status, err := w.store().Load(id)
		return err == nil && status.LastText != ""
	})
	stopped, err := w.Stop(w.ctx, id)
	w.must(err)
	equal(t, "the state", stopped.State, artifacts.Stopped)
}
