package artifacts

import (
	"fmt"
	"testing"
)

func TestOldCommandsBecomeAdvice(t *testing.T) {
	for command, want := range map[string]Advice{
		"muster resume k3f9":                    {Verb: Resume, Run: "k3f9"},
		"muster resume --all":                   {Verb: Resume},
		"muster resume k3f9 --max-tool-calls N": {Verb: Resume, Run: "k3f9", Limit: "tool-calls"},
		"muster resume k3f9 TEXT":               {Verb: Resume, Run: "k3f9", NeedsText: true},
		"muster steer k3f9 TEXT":                {Verb: Steer, Run: "k3f9", NeedsText: true},
		"muster fork k3f9":                      {Verb: Fork, Run: "k3f9"},
		"muster resume k3f9 tries again":        {},
		"muster resume":                         {},
		"muster doctor":                         {},
	} {
		event, _ := decodeEvent(fmt.Appendf(nil, `{"seq":2,"receipt":{"state":"failed","reason":"it failed: a reason; to go on: %s"}}`, command))
		got := AdviceOf(event.Receipt.Err())
		if got != want || got.Verb != "" && got.Command() != command {
			t.Errorf("%s: got %+v, whose command is %q, want %+v", command, got, got.Command(), want)
		}
	}
}

func TestOldSentencesSetFields(t *testing.T) {
	gate, _ := decodeEvent([]byte(`{"seq":2,"notice":{"kind":"info","text":"gate passed: make"}}`))
	progress, _ := decodeEvent([]byte(`{"seq":2,"notice":{"kind":"progress","text":"gate passed: so the agent says"}}`))
	if !gate.Notice.GatePassed || progress.Notice.GatePassed {
		t.Errorf("got %+v and %+v, want only the first to be a gate's", gate.Notice, progress.Notice)
	}
	closed, _ := decodeEvent([]byte(`{"seq":2,"tool_end":{"cut":true,"output":"This call was cut before it finished. It may have done part"}}`))
	partial, _ := decodeEvent([]byte(`{"seq":2,"tool_end":{"cut":true,"output":"line 1"}}`))
	if !closed.ToolEnd.Explained || partial.ToolEnd.Explained {
		t.Errorf("got %+v and %+v, want only the first to be explained", closed.ToolEnd, partial.ToolEnd)
	}
}

// A run is read from its log, its status file or the index, and each must give the fields.
func TestStoredErrorsKeepOrGainTheirFields(t *testing.T) {
	raise := Advice{Verb: Resume, Run: "a1", Limit: "cost", Used: "$1.00 of $1.00"}
	today := *raise.RunError(CodeBudget, "run a1 has used $1.00 of $1.00", "to go on with a higher limit")
	old := Error{Code: CodeBudget, Message: "run a1 has used $1.00 of $1.00; to go on with a higher limit: muster resume a1 --max-cost N"}
	oldFilled := Error{Code: CodeBudget, Message: old.Message, Cause: "run a1 has used $1.00 of $1.00", Advice: raise}
	reworded := Error{Code: CodeBudget, Message: "no money; or else: muster fork a1", Cause: "none is left", Advice: raise}
	for stored, want := range map[Error]Error{today: today, old: oldFilled, reworded: reworded} {
		store := NewStore(t.TempDir())
		owner := create(t, store, "a1", Event{State: &StateChange{To: Parked, Error: &stored}})
		owner.Release()
		page, err := store.EventsAfter("a1", 0)
		check(t, err)
		status, err := store.Load("a1")
		check(t, err)
		runs, err := store.Runs()
		check(t, err)
		for from, got := range map[string]*Error{"log": page.Events[len(page.Events)-1].State.Error, "status": status.Run.Error, "index": runs[0].Error} {
			if *got != want {
				t.Errorf("from the %s: got %+v, want %+v", from, *got, want)
			}
		}
	}
}
