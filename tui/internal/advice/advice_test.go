package advice

import (
	"errors"
	"fmt"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
)

func TestReword(t *testing.T) {
	bindings, _ := keys.NewMap(map[string][]string{"fork": {}})
	for next, want := range map[artifacts.Advice]string{
		{Verb: artifacts.Resume, Run: "k3f9"}:                  "press r",
		{Verb: artifacts.Resume}:                               "press r",
		{Verb: artifacts.Resume, Run: "k3f9", Limit: "cost"}:   "press r",
		{Verb: artifacts.Resume, Run: "r9ls", Limit: "cost"}:   "select r9ls and press r",
		{Verb: artifacts.Resume, Run: "k3f9", NeedsText: true}: "press s",
		{Verb: artifacts.Steer, Run: "k3f9", NeedsText: true}:  "press s",
		{Verb: artifacts.Fork, Run: "k3f9"}:                    "muster fork k3f9",
	} {
		err := fmt.Errorf("it failed: %w", next.Errorf("a reason; to go on"))
		if got, want := Reword(bindings, "k3f9", err), "it failed: a reason; to go on: "+want; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWordingAdvisesNothing(t *testing.T) {
	bindings, _ := keys.NewMap(nil)
	const message = "run k3f9 has used $1.00 of $1.00; to go on with a higher limit: muster resume k3f9 --max-cost N"
	if got := Reword(bindings, "k3f9", errors.New(message)); got != message {
		t.Errorf("got %q, want the message as it was", got)
	}
	run := artifacts.Run{ID: "k3f9", State: artifacts.Parked, Error: &artifacts.Error{Code: artifacts.CodeBudget, Message: message}}
	if _, atLimit := AtLimit(&run); atLimit {
		t.Error("a sentence alone put the run at its limit")
	}
	for _, want := range limits.All() {
		run.Error.Message = "plus de budget"
		run.Error.Advice = artifacts.Advice{Verb: artifacts.Resume, Run: "k3f9", Limit: want.Name()}
		if got, atLimit := AtLimit(&run); !atLimit || got != want {
			t.Errorf("in other words, got %v and %v, want the limit %v", got, atLimit, want)
		}
	}
}

func TestCommandsAndFlagsBecomeKeysAndOptions(t *testing.T) {
	bindings, _ := keys.NewMap(nil)
	for message, want := range map[string]string{
		"to bring it back: muster apply --undo k3f9":    "to bring it back: the key U",
		"muster apply k3f9, or muster discard k3f9":     "the key A, or the key D",
		"to end its work: muster park r9ls":             "to end its work: muster park r9ls",
		"muster requests shows it whole":                "the key i shows it whole",
		"set KEY, or choose another model with --model": "set KEY, or choose another model with the key m",
	} {
		if got := Reword(bindings, "k3f9", errors.New(message)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got := InOptions(bindings, "muster apply brings its changes back, and --no-worktree shares the folder")
	if want := "the key A brings its changes back, and the option Worktree: no shares the folder"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
