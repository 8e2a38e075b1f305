package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// TestPiSubagents watches and controls the runs of a real pi-subagents through the Fleet.
func TestPiSubagents(t *testing.T) {
	for _, row := range []struct {
		name string
		run  func(*parent)
	}{
		{"is steered, answered and stopped", steerAnswerStop},
		{"is parked, and resumed in pi", parkAndResumeInPi},
		{"is lost with its runner", loseRunner},
		{"shows a workflow's lanes and children", showLanes},
		{"shows a nested run", showNested},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			row.run(newParent(t, filepath.Join(os.Getenv("MUSTER_TEST_MODULES"), "pi-subagents")))
		})
	}
}

func (p *parent) refuses(err error, hint string) {
	p.Helper()
	if err == nil || !strings.Contains(err.Error(), hint) {
		p.Fatalf("got %v, want a refusal that says %q", err, hint)
	}
}

func second[T any](_ T, err error) error { return err }

const waitForGo = "until [ -e go ]; do sleep 0.1; done"

func steerAnswerStop(p *parent) {
	p.delegate(delegation{Agent: "delegate", Task: task, Async: true})
	p.next().has(task).reply(p.Bash(waitForGo))
	p.working("until")
	p.refuses(second(p.fleet.Steer(p.ctx, p.id, "STEER-now", artifacts.ModeNow)), "cannot cut")
	steer := must(p.fleet.Steer(p.ctx, p.id, "STEER-keep\nthe API", artifacts.ModeSteer))(p.world)
	p.steer("STEER-changelog", artifacts.ModeFollowUp)
	p.receipts(artifacts.ReceiptQueued, artifacts.ReceiptQueued)
	p.write(p.path("go"), "")

	p.next().has("STEER-keep\nthe API").lacks("STEER-changelog").lacks("STEER-now").reply(p.Contact("need_decision", "SQLite or flat files?"))
	if receipt := must(p.fleet.AwaitReceipt(p.ctx, p.id, steer.ID))(p.world); receipt.State != artifacts.ReceiptDelivered {
		p.Fatalf("the steer's receipt is %+v", receipt)
	}
	waited := must(p.fleet.Wait(p.ctx, runtime.WaitSpec{Refs: []string{p.id}}))(p.world)
	if len(waited.Requests) != 1 {
		p.Fatalf("the wait ended with %+v, want the request", waited)
	}
	request := p.request(artifacts.Decision, "SQLite or flat files?")
	p.record("asking")
	if receipt := must(p.fleet.Reply(p.ctx, request.ID, "ANSWER-sqlite"))(p.world); receipt.State == artifacts.ReceiptFailed {
		p.Fatalf("the reply's receipt is %+v", receipt)
	}
	answered := p.next().has("ANSWER-sqlite")
	p.refuses(second(p.fleet.Reply(p.ctx, request.ID, "ANSWER-files")), "answered already")
	if run := p.run(); run.Attention != "" {
		p.Fatalf("after the reply, the run's attention is %q", run.Attention)
	}
	answered.reply(p.Edit("prices.txt", "two", "three"))
	p.next().reply(p.Bash("exit 3"))
	p.next().say("The cache is in.")

	p.next().has("STEER-changelog").lacks("ANSWER-files").reply(p.Bash("echo $$ >pid; exec sleep 600"))
	poll.Until(p, "the command to start", func() bool { return strings.HasSuffix(p.read("pid"), "\n") })
	p.steer("STEER-late", artifacts.ModeFollowUp)
	run := must(p.fleet.Stop(p.ctx, p.id))(p.world)
	if run.State != artifacts.Stopped || run.Usage.Input != 6000 || run.Usage.CostUSD == nil || run.Output != "The cache is in." || run.FailedTools != 1 {
		p.Fatalf("the stopped run is %+v", run)
	}
	p.receipts(artifacts.ReceiptDelivered, artifacts.ReceiptDelivered, artifacts.ReceiptFailed)
	p.record("stopped")
}

func parkAndResumeInPi(p *parent) {
	first := p.delegate(delegation{Agent: "delegate", Task: task, Async: true})
	p.next().reply(p.Bash(waitForGo))
	p.working("until")
	p.park()
	p.refuses(second(p.fleet.Resume(p.ctx, p.id, runtime.ResumeSpec{})), "Resume subagent run "+p.id)
	p.refuses(second(p.fleet.Stop(p.ctx, p.id)), "/subagents-stop "+p.id)

	// pi resumes a run only once its runner has left.
	poll.Until(p, "the runner to leave", func() bool { return !alive(first.PID) })
	p.delegate(delegation{Action: "resume", ID: p.id, Message: "Carry on"})
	if run := p.next().has(task, "Carry on").finish(); run.Task != "Carry on" || run.Usage.Input != 1000 {
		p.Fatalf("the resumed run is %+v", run)
	}
	p.record("resumed")
}

func loseRunner(p *parent) {
	p.delegate(delegation{Agent: "delegate", Task: task, Async: true})
	p.next().reply(p.Contact("need_decision", "Which table?"))
	request := p.request(artifacts.Decision, "Which table?")
	p.ok(syscall.Kill(p.run().PID, syscall.SIGKILL))
	if run := p.rest(artifacts.Lost); run.Attention != "" || len(run.Requests) > 0 {
		p.Fatalf("the lost run is %+v", run)
	}
	p.refuses(second(p.fleet.Reply(p.ctx, request.ID, "The first")), "")
	poll.Until(p, "the parent to record the run as failed", func() bool {
		logs := must(filepath.Glob(filepath.Join(p.tmp, "*", "*", p.id, "events.jsonl")))(p.world)
		return strings.Contains(string(must(os.ReadFile(logs[0]))(p.world)), "repaired_stale")
	})
	p.rest(artifacts.Lost)
	p.record("killed")
}

func showLanes(p *parent) {
	flow := p.workflow(`await runs.lanes([{key: "api", stages: [
	{key: "write", label: "Write", agent: "helper", task: "Write the api"},
	{key: "check", label: "Check", agent: "helper", task: "Check the api"}]}]);
return (await runs.run("sum", {agent: "delegate", task: "Sum it up", async: false})).output;`)
	writing := p.next().has("Write the api")
	p.refuses(second(p.fleet.Stop(p.ctx, flow.ID)), "/subagents-stop "+flow.ID)
	p.find("the first stage", func(run artifacts.Run) bool {
		return run.Parent == flow.ID && run.Key == "api.write" && run.Lane == "api" && run.State == artifacts.Running
	})
	writing.finish()
	p.id = flow.ID
	p.next().has("Check the api").say("It passes.")

	p.next().has("Sum it up").reply(p.Contact("need_decision", "Short or long?"))
	p.find("the child inside pi", func(run artifacts.Run) bool { return run.Key == "sum" })
	request := p.request(artifacts.Decision, "Short or long?")
	p.refuses(second(p.fleet.Stop(p.ctx, p.id)), "/subagents-stop "+flow.ID+" sum")
	p.steer("STEER-plainly", artifacts.ModeSteer)
	p.receipts(artifacts.ReceiptQueued)
	p.record("workflow-asking")
	p.answer(request, "ANSWER-short")
	p.next().has("ANSWER-short", "STEER-plainly").finish()
	p.receipts(artifacts.ReceiptDelivered)

	p.id = flow.ID
	if run := p.rest(artifacts.Done); run.Output != "All done." || run.Usage.Input != 0 || len(p.runs()) != 4 {
		p.Fatalf("the runs are %+v", p.runs())
	}
	p.record("workflow")
}

func showNested(p *parent) {
	lead := p.delegate(delegation{Agent: "lead", Task: "Lead the audit", Async: true})
	p.next().reply(scripted.Tool("subagent", delegation{Agent: "helper", Task: "Map the callers", Async: true}))
	// The lead's next call comes before or after the helper's first, and gets no reply.
	helping, other := p.next(), p.next()
	if strings.Contains(helping.Text(), "Lead the audit") {
		helping = other
	}
	p.find("the nested run", func(run artifacts.Run) bool { return run.Parent == lead.ID && run.Task == "Map the callers" })
	p.steer("STEER-briefly", artifacts.ModeSteer)
	helping.reply(p.Read("prices.txt"))
	p.next().has("STEER-briefly").finish()
	p.id = lead.ID
	must(p.fleet.Stop(p.ctx, p.id))(p.world)
	p.rest(artifacts.Stopped)
	p.record("nested")
}

func TestEarlyPiSubagents(t *testing.T) {
	if *earlyPackage == "" {
		t.Skip("-early-pi-subagents names no folder")
	}
	p := newParent(t, *earlyPackage)
	chain := p.delegate(delegation{Chain: []delegation{{Agent: "helper", Task: "Survey the shop"}, {Agent: "helper", Task: "Plan the work"}}, Async: true})
	p.next().has("Survey the shop").say("One price table.")
	p.next().has("Plan the work").reply(p.Bash(waitForGo))
	p.id = chain.ID + ":1"
	p.working("until")
	p.refuses(second(p.fleet.Stop(p.ctx, p.id)), "muster park "+chain.ID)
	p.steer("STEER-briefly", artifacts.ModeSteer)
	p.receipts(artifacts.ReceiptQueued)
	p.write(p.path("go"), "")
	call := p.next()
	for !strings.Contains(call.Text(), "STEER-briefly") { // The child polls for its steers.
		call.reply(p.Read("prices.txt"))
		call = p.next()
	}
	poll.Until(p, "the steer's receipt", func() bool { return p.run().Steers[0].State == artifacts.ReceiptDelivered })
	p.id = chain.ID
	p.park()
	p.record("early-chain")
}
