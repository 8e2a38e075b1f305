package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// client is an agent outside the fleet.
type client struct {
	*world
	tools []runtime.SupervisorTool
}

func (w *world) newClient() client {
	supervisor, err := w.Supervise(w.dir)
	w.must(err)
	return client{w, supervisor.Tools()}
}

func (c client) try(ctx context.Context, name, args string, progress func(string)) (string, error) {
	tool := c.tools[slices.IndexFunc(c.tools, func(tool runtime.SupervisorTool) bool { return tool.Name == name })]
	return tool.Call(ctx, args, progress)
}

// told is a run or a wait's result, as the agent reads it.
type told struct {
	ID, Output string
	State      artifacts.State
	Runs       []told
	Requests   []artifacts.Request
	Pending    []string
	Notes      []string
	TimedOut   bool   `json:"timed_out"`
	NextOffset int    `json:"next_offset"`
	OutputFile string `json:"output_file"`
}

func readTold(text string) (result told) {
	_ = json.Unmarshal([]byte(text), &result) // An error or a list reads as nothing.
	return result
}

func (c client) call(name, args string, values ...any) told {
	c.t.Helper()
	text, err := c.try(c.ctx, name, fmt.Sprintf(args, values...), func(string) {})
	c.must(err)
	if len(text) > 32<<10 || !json.Valid([]byte(text)) {
		c.t.Fatalf("the result has %d bytes, or is no JSON: %.300s", len(text), text)
	}
	return readTold(text)
}

func (c client) launch(task string) string {
	c.t.Helper()
	return c.call("launch", `{"agent":"worker","task":%q}`, task).ID
}

func (c client) isRefused(name, args string, says ...string) {
	c.t.Helper()
	_, err := c.try(c.ctx, name, args, func(string) {})
	c.refused(err, says...)
}

func TestSupervisorTakesArgumentsAsModelsSendThem(t *testing.T) {
	c := newWorld(t, steps(says("Done."))).newClient()
	id := c.call("launch", `{"agent":"scout","task":"look","name":"","driver":null,"model":"","cwd":"","worktree":false,"gate":[],
		"schema":{},"permissions":"","timeout":0,"max_cost":0.0,"unknown":null}`).ID
	for _, args := range []string{
		`{"ids":%q,"all":"true","timeout":"90"}`, `{"ids":["",%q],"timeout":"2m"}`, `{"ids":"[\"%s\"]","timeout":1e99}`,
	} {
		equal(t, args, c.call("wait", args, id).Runs[0].Output, "Done.")
	}
	for _, args := range []string{``, `null`, `{"id":"","offset":0}`} {
		text, err := c.try(c.ctx, "status", args, nil)
		c.must(err)
		contains(t, text, `[{"id":"`+id)
	}
	c.isRefused("launch", `{"agent":"scout","task":""}`, `"task" is missing`)
	c.isRefused("launch", `{"agent":"scuot","task":"x"}`, `"scout"`)
	c.isRefused("launch", `{"agent":"scout","task":"x","mdel":"m"}`, `did you mean "model"`)
	c.isRefused("launch", `{"agent":"scout","task":["x"]}`, `"task" cannot be`)
	c.isRefused("control", `{"id":"`+id+`","action":"aply"}`, `did you mean "apply"`)
	c.isRefused("wait", `{"timeout":-1}`, "number of seconds")
	c.isRefused("wait", `[1]`, "not a JSON object")
}

func TestSupervisorShowsARunWithItsPromisedFields(t *testing.T) {
	c := newWorld(t, steps(says("Done."))).newClient()
	id := c.launch("the task")
	whole, err := json.Marshal(c.rests(id, artifacts.Done))
	c.must(err)
	shown, err := c.try(c.ctx, "status", `{"id":"`+id+`"}`, nil)
	c.must(err)
	var got, want map[string]json.RawMessage
	c.must(json.Unmarshal([]byte(shown), &got))
	c.must(json.Unmarshal(whole, &want))
	for field := range strings.FieldsSeq("id name source agent driver state attention task cwd model pid parent key lane usage steers failed_tools worktree output error") {
		equal(t, field, string(got[field]), string(want[field]))
	}
}

func TestSupervisorWaitCoversItsOwnRunsOnce(t *testing.T) {
	w := newWorld(t, byTask(scripts{"slow": steps(waitsFor("go"), says("Slow.")), "quick": steps(says("Quick."))}))
	mine, other := w.newClient(), w.newClient()
	w.rests(w.start("quick"), artifacts.Done)
	slow, quick := mine.launch("slow"), mine.launch("quick")
	w.rests(quick, artifacts.Done)
	equal(t, "another client's results", len(other.call("wait", `{}`).Runs), 0)

	first := mine.call("wait", `{}`)
	equal(t, "the first wait", fmt.Sprint(len(first.Runs), first.Runs[0].Output, first.Pending), fmt.Sprint(1, "Quick.", []string{slow}))
	second := mine.call("wait", `{"timeout":0.01}`)
	equal(t, "the second wait", fmt.Sprint(len(second.Runs), second.TimedOut), "0 true")

	ctx, cancel := context.WithCancel(w.ctx)
	_, err := mine.try(ctx, "wait", `{}`, func(string) { cancel() })
	w.refused(err, "canceled")

	var waits, waiting sync.WaitGroup
	results := make([]string, 3)
	for i := range results {
		waiting.Add(1)
		began := sync.OnceFunc(waiting.Done)
		waits.Go(func() { results[i], _ = mine.try(w.ctx, "wait", `{}`, func(string) { began() }) })
	}
	waiting.Wait()
	w.write("go", "")
	waits.Wait()
	equal(t, "waits at once that got the result", strings.Count(strings.Join(results, ""), "Slow."), 1)

	mine.call("control", `{"id":%q,"action":"resume","text":"again"}`, quick)
	equal(t, "a named run's result", mine.call("wait", `{"ids":[%q]}`, quick).Runs[0].Output, "Quick.")
}

func TestSupervisorResultsAreBoundedAndLoseNothing(t *testing.T) {
	answer := strings.Repeat("世界 \"quoted\" \x01 <tag>\n", 4000) + "END"
	c := newWorld(t, steps(says(answer))).newClient()
	var ids []string
	for range 10 {
		ids = append(ids, c.launch(strings.Repeat("a long task ", 5000)))
	}
	first := c.call("wait", `{"all":true,"timeout":90}`)
	rest := c.call("wait", `{"all":true}`)
	equal(t, "results", len(first.Runs)+len(rest.Runs), len(ids))
	equal(t, "pending after the first", len(first.Pending), len(rest.Runs))

	page := first.Runs[0]
	contains(t, page.Notes[0], "next_offset")
	text := page.Output
	for page.NextOffset > 0 {
		page = c.call("status", `{"id":%q,"offset":%d}`, page.ID, page.NextOffset)
		text += page.Output
	}
	equal(t, "the pages make the answer", text == answer, true)
}

func TestSupervisorAnswersDecisionsButGrantsNoApproval(t *testing.T) {
	c := newWorld(t, steps(question("Which?"), bash("touch one"), bash("touch two"), says("Done.")), "permissions: {bash: ask}").newClient()
	id := c.launch("the task")
	c.call("reply", `{"request":%q,"text":"allow"}`, c.call("wait", `{}`).Requests[0].ID)

	approval := c.call("wait", `{}`).Requests[0]
	equal(t, "kind", approval.Kind, artifacts.Approval)
	for _, args := range []string{`{"request":"` + approval.ID + `","text":"allow"}`, `{"request":"` + id + `","text":" Always"}`} {
		c.isRefused("reply", args, "only a person")
	}
	again := c.call("wait", `{"timeout":0.05}`)
	equal(t, "a wait after the approval was told", fmt.Sprint(again.TimedOut, len(again.Requests)), "true 1")
	c.call("reply", `{"request":%q,"text":"Deny: no"}`, approval.ID)

	c.reply(c.call("wait", `{}`).Requests[0].ID, "allow")
	equal(t, "answer", c.call("wait", `{}`).Runs[0].Output, "Done.")
	c.appears("two")
	contains(t, c.lastRequest().Results()[1], "denied")
}

func TestSupervisorCannotReachPastTheUsersSettings(t *testing.T) {
	c := newWorld(t, steps(says("Done.")), "  max_cost: 2", `permissions: {bash: {"git push*": ask}}`).newClient()
	for args, why := range map[string]string{
		`"permissions":"all"`:   "only a person",
		`"permissions":"edits"`: "only a person",
		`"cwd":".."`:            "needs the user's approval",
		`"max_cost":3`:          "limits.max_cost",
		`"timeout":"9h"`:        "limits.work_time",
		`"gate":"git push"`:     "unasked",
	} {
		c.isRefused("launch", `{"agent":"worker","task":"x",`+args+`}`, why)
		c.isRefused("workflow", `{"script":"return 1",`+args+`}`, why)
	}
	c.isRefused("workflow", `{"name":"./mine.js"}`, "not a file")

	c.write("sub/file", "")
	equal(t, "folder", c.get(c.call("launch", `{"agent":"scout","task":"x","cwd":"sub"}`).ID).Cwd, c.path("sub"))
	c.configure(`permissions: {edit: {"sub/*": ask}}`)
	c.isRefused("launch", `{"agent":"worker","task":"x","cwd":"sub"}`, "depend on paths")

	trusted := c.start("x", func(spec *runtime.LaunchSpec) { spec.Permissions = "all" })
	c.rests(trusted, artifacts.Done)
	for _, action := range []string{"steer", "resume", "retarget", "fork"} {
		c.isRefused("control", fmt.Sprintf(`{"id":%q,"action":%q,"text":"push"}`, trusted, action), "only they may direct it")
	}
}

func TestSupervisorControlsARun(t *testing.T) {
	c := newWorld(t, func(request scripted.Request) scripted.Reply {
		if strings.Contains(request.Text(), "FORKED") {
			return says("Forked.")
		}
		return holds("Working")
	}).newClient()
	id := c.launch("the task")
	c.sent("the task")
	equal(t, "parked", c.call("control", `{"id":%q,"action":"park"}`, id).State, artifacts.Parked)
	equal(t, "a park that it asked for is no news", len(c.call("wait", `{}`).Runs), 0)
	c.call("control", `{"id":%q,"action":"resume","text":""}`, id)
	c.call("control", `{"id":%q,"action":"steer","text":"STEERED","mode":"now"}`, id)
	c.sent("STEERED")
	c.call("control", `{"id":%q,"action":"retarget","text":"RETARGETED"}`, id)
	c.sent("RETARGETED")
	fork := c.call("control", `{"id":%q,"action":"fork","text":"FORKED"}`, id).ID
	equal(t, "the run that ends first", c.call("wait", `{}`).Runs[0].ID, fork)
	equal(t, "stopped", c.call("control", `{"id":%q,"action":"stop"}`, id).State, artifacts.Stopped)
}

func TestSupervisorGetsOnlyThePathOfAnAgentThatSaysSo(t *testing.T) {
	c := newWorld(t, steps(says("The long report."))).newClient()
	c.agent("reporter", "output: out/report.md", "outputMode: file-only")
	id := c.call("launch", `{"agent":"reporter","task":"x"}`).ID
	run := c.call("wait", `{}`).Runs[0]
	equal(t, "result", run.Output+run.OutputFile, c.path("out/report.md"))
	c.write("out/report.md", "Another run's")
	equal(t, "once the file is overwritten", c.call("status", `{"id":%q}`, id).Output, "The long report.")
}

func TestSupervisorAppliesAWorktreeRun(t *testing.T) {
	c := newWorld(t, steps(bash("echo made >new.txt"), says("Done."))).newClient()
	c.rests(c.start("set up", func(spec *runtime.LaunchSpec) {
		spec.Gates = []string{"git init -q && rm new.txt && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first"}
	}), artifacts.Done)
	id := c.call("launch", `{"agent":"worker","task":"x","worktree":true,"gate":"test -e new.txt"}`).ID
	equal(t, "state", c.call("wait", `{}`).Runs[0].State, artifacts.Done)
	equal(t, "before", c.read("new.txt"), "")
	c.call("control", `{"id":%q,"action":"apply"}`, id)
	equal(t, "after", c.read("new.txt"), "made\n")
}
