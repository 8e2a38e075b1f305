package cli

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestAQuestionListsEachOptionOnce(t *testing.T) {
	request := artifacts.Request{Kind: artifacts.Decision, Message: "Which tea?\n\n- Green: Mild\n- Black: Strong", Options: []string{"Green", "White", "Black"}}
	const want = "\n  Which tea?\n  1. Green: Mild\n  2. White\n  3. Black: Strong\n"
	if got := describeRequest(request, artifacts.Run{}); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant it to hold%s", got, want)
	}
}

func TestTheFleetsLineCountsAnAttachedRun(t *testing.T) {
	run := artifacts.Run{}
	run.State, run.Attached = artifacts.Parked, true
	if got, want := fleetLine([]artifacts.Run{run}), "‖ 1 parked"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
