package pisubagents_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/testdata/poll"
)

const stoppedStory = `task TASK-tidy-the-shop
bash until [ -e go ]; do sleep 0.1; done
delivered steer "STEER-keep\nthe API"
asks SQLite or flat files?
reply ANSWER-sqlite
contact_supervisor SQLite or flat files?
edit prices.txt +1 −1
bash exit 3 exit 3
says The cache is in.
delivered follow-up "STEER-changelog"
cut echo $$ >pid; exec sleep 600
failed follow-up "STEER-late"
stopped`

func TestTranscript(t *testing.T) {
	f := newFixture(t, "stopped")
	f.equal(story(f.events(f.first())), stoppedStory)
}

func TestAWorkflowAndItsChildInsidePiHaveTranscripts(t *testing.T) {
	f := newFixture(t, "workflow")
	runs := f.runs()
	f.log(runs[0].ID, `{"type":"subagent.child-status","workflowKey":"sum","status":"stopping"}`+"\n")
	f.reopen()
	f.equal(story(f.events(runs[0].ID)), `task Write, Check
info: api.write started
info: api.write done
info: api.check started
info: api.check done
info: sum started
info: sum done
done`)
	f.equal(story(f.events(runs[3].ID)), `task Sum it up
asks Short or long?
reply ANSWER-short
contact_supervisor Short or long?
delivered steer "STEER-plainly"
says All done.
done`)
}

func TestASessionStandsInForALogWithoutTheRunsBeforeIt(t *testing.T) {
	f := newFixture(t, "resumed")
	runs, want := f.runs(), f.listing()
	for _, run := range runs {
		f.ok(os.Remove(f.path(run.ID, "events.jsonl")))
	}
	f.reopen()
	f.equal(f.listing(), want)
	f.equal(story(f.events(runs[1].ID)), "task Carry on\nsays All done.\ndone")
}

func TestPagesAreBoundedAndTheSameInBothDirections(t *testing.T) {
	f := newFixture(t, "asking")
	id := f.first()
	for i := range 20 {
		f.log(id, says(fmt.Sprint(i, strings.Repeat(" word", i*i*100))))
	}
	var backward []artifacts.Event
	pages := 0
	for page := (artifacts.Page{Start: -1, More: true}); page.More; pages++ {
		var err error
		page, err = f.EventsBefore(id, page.Start)
		f.ok(err)
		backward = slices.Concat(page.Events, backward)
	}
	if forward := f.events(id); pages < 3 || !reflect.DeepEqual(forward, backward) {
		t.Errorf("%d pages back have %d events, and those forward %d", pages, len(backward), len(forward))
	}
}

func TestALiveTranscriptIsReadOnWithNothingTwice(t *testing.T) {
	f := newFixture(t)
	f.write(f.path("new", "status.json"), `{"state": "queued", "steps": [{"agent": "scout", "sessionName": "scout: The start of"}]}`)
	kill := f.revive("new")
	var offset, seq int64
	readOn := func(want string) {
		t.Helper()
		page, err := f.EventsAfter("new", offset)
		f.ok(err)
		f.equal(story(page.Events), want)
		run := f.load("new")
		if want != "" && run.Seq <= seq {
			t.Errorf("Seq went from %d to %d", seq, run.Seq)
		}
		offset, seq = page.End, run.Seq
	}
	readOn("")
	f.equal(f.load("new").Task, "The start of")
	line := says("One\u2028line.")
	f.log("new", `{"type":"message_end","message":{"role":"user","content":"Task: The start of a long task"}}`+"\n"+line[:20])
	readOn("task The start of a long task")
	f.log("new", line[20:])
	readOn("says One\u2028line.")
	readOn("")
	kill()
	poll.Until(f, "the run to be lost", func() bool { return f.load("new").State == artifacts.Lost })
	readOn("lost")
	f.log("new", `{"type":"subagent.run.repaired_stale"}`+"\n")
	readOn("")
}

func TestALineOverTheLimitIsLeftOutByName(t *testing.T) {
	f := newFixture(t, "asking")
	id := f.first()
	f.ok(os.Truncate(f.path(id, "events.jsonl"), 65<<20))
	f.log(id, "\n"+says("After."))
	if got := story(f.events(id)); !strings.HasSuffix(got, "warning: a line of over 64 MiB is left out here\nsays After.\nlost") {
		t.Errorf("got:\n%s", got)
	}
}
