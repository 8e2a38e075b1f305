package pisubagents_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/testdata/poll"
)

// send starts a command. The test then plays the runner, and calls result for the outcome.
func (f *fixture) send(id string, command artifacts.Command) (result func() (artifacts.Receipt, error)) {
	var receipt artifacts.Receipt
	var err error
	done := make(chan struct{})
	command.ID = "c1"
	go func() {
		defer close(done)
		receipt, err = f.Send(f.Context(), id, command)
	}()
	return func() (artifacts.Receipt, error) {
		<-done
		return receipt, err
	}
}

// sent waits for a file under the root, and returns its path and its text with no time.
func (f *fixture) sent(pattern string) (path, text string) {
	f.Helper()
	poll.Until(f, pattern, func() bool { return len(f.glob(pattern)) > 0 })
	path = f.glob(pattern)[0]
	return path, regexp.MustCompile(`\d{13}`).ReplaceAllString(f.read(path), "0")
}

const steerFiles = "*/*/control/steer-requests/?????????????-YzE.json"

func live(t *testing.T) (f *fixture, id string, kill func()) {
	f = newFixture(t, "asking")
	id = f.first()
	return f, id, f.revive(id)
}

func TestASteerHasTrueReceipts(t *testing.T) {
	f, id, kill := live(t)
	result := f.send(id, artifacts.Command{Verb: artifacts.Steer, Mode: artifacts.ModeFollowUp, Text: "Then \"rest\""})
	path, text := f.sent(steerFiles)
	f.equal(text, `{"type":"steer","id":"c1","ts":0,"message":"Then \"rest\"","mode":"follow_up","source":"muster"}`)
	f.ok(os.Remove(path))
	f.log(id, `{"type":"subagent.steer.requested","requestId":"c1","targets":[{"index":0,"state":"routed"}]}`+"\n")
	receipt, err := result()
	f.ok(err)
	f.equal(fmt.Sprint(receipt.State, " ", receipt.Message.Text), `queued Then "rest"`)

	kill()
	poll.Until(f, "the steer to fail with its run", func() bool { return f.load(id).Steers[1].State == artifacts.ReceiptFailed })
}

func TestASteerThatIsTurnedDownIsAnError(t *testing.T) {
	f, id, _ := live(t)
	result := f.send(id, artifacts.Command{Verb: artifacts.Steer, Text: "Hello"})
	f.sent(steerFiles)
	f.log(id, `{"type":"subagent.steer.requested","requestId":"c1","targets":[{"index":0,"state":"failed","reason":"the queue is full"}]}`+"\n")
	f.refuses(second(result()), "the queue is full")
}

func TestASteerThatNobodyTakesIsWithdrawn(t *testing.T) {
	f, id, kill := live(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f.refuses(second(f.Send(ctx, id, artifacts.Command{ID: "c0", Verb: artifacts.Steer, Text: "Hello"})), "withdrawn")
	result := f.send(id, artifacts.Command{Verb: artifacts.Steer, Text: "Hello"})
	f.sent(steerFiles)
	kill()
	f.refuses(second(result()), "is lost")
	f.equal(fmt.Sprint(f.glob("*/*/control/*/*")), "[]")
}

func TestWhatWouldBeDroppedIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	f, id, _ := live(t)
	f.write(f.path(id, "control", "steer-inbox-closed.json"), "{}")
	for hint, command := range map[string]artifacts.Command{
		"128 KiB":         {Verb: artifacts.Steer, Text: strings.Repeat("ü", 64<<10+1)},
		"is empty":        {Verb: artifacts.Steer, Text: " \n"},
		"cannot cut":      {Verb: artifacts.Steer, Text: "Hello", Mode: artifacts.ModeNow},
		"is not steer":    {Verb: artifacts.Steer, Text: "Hello", Mode: "auto"},
		"is ending":       {Verb: artifacts.Steer, Text: "Hello"},
		"cannot retarget": {Verb: artifacts.Retarget, Text: "Hello"},
		"no open request": {Verb: artifacts.Reply, Text: "Hello", Request: id + "-2"},
	} {
		f.refuses(second(f.send(id, command)()), hint)
	}
	f.equal(fmt.Sprint(len(f.glob("*/*/control/*")), f.glob("*/*/replies")), "1 []")
}

func TestALinkDoesNotLeadACommandOutOfTheRunsDirectory(t *testing.T) {
	f, id, _ := live(t)
	outside := t.TempDir()
	f.ok(os.Symlink(outside, f.path(id, "control")))
	f.refuses(second(f.send(id, artifacts.Command{Verb: artifacts.Park})()), "park run "+id)
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Errorf("wrote %v", entries)
	}
}

func TestParkAndStopReturnAtRest(t *testing.T) {
	for _, c := range []struct {
		verb               artifacts.Verb
		file, text, ending string
		want               artifacts.ReceiptState
	}{
		{artifacts.Park, "interrupt.json", "interrupt", "paused", artifacts.ReceiptDelivered},
		{artifacts.Park, "interrupt.json", "interrupt", "complete", artifacts.ReceiptFailed},
		{artifacts.Stop, "stop-requests/*.json", "stop", "stopped", artifacts.ReceiptDelivered},
		{artifacts.Stop, "stop-requests/*.json", "stop", "complete", artifacts.ReceiptDelivered},
	} {
		f, id, _ := live(t)
		result := f.send(id, artifacts.Command{Verb: c.verb})
		_, text := f.sent("*/*/control/" + c.file)
		f.equal(text, `{"type":"`+c.text+`","ts":0,"source":"muster"}`)
		f.log(id, `{"type":"subagent.run.completed","status":"`+c.ending+`"}`+"\n")
		if receipt, err := result(); receipt.State != c.want || (err != nil) != (c.want == artifacts.ReceiptFailed) {
			t.Errorf("a %s of a run that ends %s gave %+v and %v", c.verb, c.ending, receipt, err)
		}
		f.equal(fmt.Sprint(f.glob("*/*/control/"+c.file)), "[]")
	}
}

func (f *fixture) answer(id string, request artifacts.Request, text string) {
	f.log(id, fmt.Sprintf(`{"type":"tool_execution_end","toolCallId":%q,"toolName":"contact_supervisor","result":{"content":%q}}`+"\n",
		request.Call.ID, "**Reply from supervisor:**\n"+text))
}

func TestTheFirstReplyWins(t *testing.T) {
	f, id, _ := live(t)
	request := f.load(id).Requests[0]
	theirID := strings.TrimSuffix(filepath.Base(f.glob("*/*/requests/*.json")[0]), ".json")
	result := f.send(id, artifacts.Command{Verb: artifacts.Reply, Request: request.ID, Text: "SQLite"})
	_, text := f.sent("*/*/replies/" + theirID + ".json")
	f.equal(text, `{"type":"subagent.supervisor.reply","requestId":"`+theirID+`","createdAt":0,"message":"SQLite"}`)
	late := artifacts.Command{Verb: artifacts.Reply, Request: request.ID, Text: "Files"}
	f.refuses(second(f.send(id, late)()), "answered already")
	f.equal(string(f.load(id).Attention), "")

	f.answer(id, request, "SQLite")
	receipt, err := result()
	f.ok(err)
	f.equal(fmt.Sprint(receipt.State, f.glob("*/*/requests/*")), "delivered[]")
	f.refuses(second(f.send(id, late)()), `answered already, with "SQLite"`)
}

func TestAReplyThatTheParentOvertookIsToldSo(t *testing.T) {
	f, id, _ := live(t)
	request := f.load(id).Requests[0]
	result := f.send(id, artifacts.Command{Verb: artifacts.Reply, Text: "SQLite"})
	path, _ := f.sent("*/*/replies/*.json")
	f.write(path, "theirs")
	f.answer(id, request, "Files")
	f.refuses(second(result()), `answered already, with "Files"`)
	f.equal(f.read(path), "theirs")
}

func TestAChildInsidePiIsSteeredThroughItsWorkflow(t *testing.T) {
	f := newFixture(t, "workflow-asking")
	flow, child := f.first(), f.runs()[3].ID
	f.revive(flow)
	f.equal(fmt.Sprintf("%s/%s", f.load(flow).Attention, f.load(child).Attention), "/request")
	result := f.send(child, artifacts.Command{Verb: artifacts.Steer, Text: "Hello"})
	_, text := f.sent("*/" + flow + "/control/steer-requests/*.json")
	f.equal(text, `{"type":"steer","id":"c1","ts":0,"message":"Hello","targetIndex":2,"source":"muster"}`)
	// There, "delivered" only means accepted.
	f.log(flow, `{"type":"subagent.steer.delivered","requestId":"c1","index":2,"message":"Hello"}`+"\n")
	receipt, err := result()
	f.ok(err)
	f.equal(string(receipt.State), "queued")
}

func TestARefusalSaysWhatToDoInstead(t *testing.T) {
	pick := func(recording string, index int, state artifacts.State) artifacts.Run {
		run := newFixture(t, recording).runs()[index]
		run.State = state
		return run
	}
	running, parked, stopped := pick("asking", 0, artifacts.Running), pick("resumed", 0, artifacts.Parked), pick("stopped", 0, artifacts.Stopped)
	flow, detached, hosted := pick("workflow", 0, artifacts.Running), pick("workflow", 1, artifacts.Running), pick("workflow", 3, artifacts.Running)
	chain, step := pick("early-chain", 0, artifacts.Running), pick("early-chain", 2, artifacts.Running)
	for _, c := range []struct {
		run  artifacts.Run
		verb artifacts.Verb
		want string
	}{
		{running, artifacts.Steer, ""},
		{running, artifacts.Reply, "no open request"},
		{running, artifacts.Fork, "pi --fork"},
		{parked, artifacts.Resume, "type: Resume subagent run " + parked.ID},
		{parked, artifacts.Steer, "type: Resume subagent run " + parked.ID},
		{parked, artifacts.Stop, "type: /subagents-stop " + parked.ID},
		{stopped, artifacts.Resume, "ask pi for a new one"},
		{flow, artifacts.Stop, "type: /subagents-stop " + flow.ID},
		{flow, artifacts.Park, "type: /subagents-stop " + flow.ID},
		{flow, artifacts.Steer, "one of its children"},
		{detached, artifacts.Stop, ""},
		{hosted, artifacts.Steer, ""},
		{hosted, artifacts.Stop, "type: /subagents-stop " + flow.ID + " sum"},
		{chain, artifacts.Park, ""},
		{chain, artifacts.Stop, "muster park " + chain.ID},
		{step, artifacts.Park, "muster park " + chain.ID},
	} {
		err := pisubagents.Refusal(c.run, c.verb)
		if c.want == "" && (err != nil || slices.Contains(c.run.Unsupported, string(c.verb))) || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s of a %s %s: got %v, want %q", c.verb, c.run.State, c.run.Agent, err, c.want)
		}
	}
}
