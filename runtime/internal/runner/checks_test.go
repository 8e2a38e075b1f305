package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// describeCheck puts what a check returned in a word.
func describeCheck(err error) string {
	switch {
	case err == nil:
		return "passed"
	case errors.Is(err, errSentBack):
		return "back"
	}
	return string(failure("uncoded", err).Error.Code)
}

func TestGatesRunInOrderAndSendTheAgentBackTwice(t *testing.T) {
	for name, test := range map[string]struct {
		// failing names the gate that fails in each round.
		failing []string
		want    string
	}{
		"both pass":            {[]string{""}, "vet test passed; "},
		"the first is mended":  {[]string{"vet", ""}, "vet back; vet test passed; "},
		"one fails, then both": {[]string{"vet", "test", "vet"}, "vet back; vet test back; vet gate; "},
		"a pass starts afresh": {[]string{"vet", "vet", "", "vet"}, "vet back; vet back; vet test passed; vet back; "},
	} {
		f := newFixture(t, "", func(launch *artifacts.Launch) { launch.Workspace.Gates = []string{"vet", "test"} })
		r := newRun(f.site, f.owner, nil)
		gates := gateRunner{log: r.log, changeWork: r.changeWork, logFile: filepath.Join(t.TempDir(), GateFile), tree: r.currentTree}
		got := ""
		for _, failing := range test.failing {
			gates.run = func(_ context.Context, _ int, command string) (ShellResult, error) {
				got += command + " "
				return ShellResult{Passed: command != failing}, nil
			}
			outcome := describeCheck(gates.check(t.Context(), nil))
			got += outcome + "; "
		}
		equal(t, name, got, test.want)
	}
}

func TestAWriterThatChangedNothing(t *testing.T) {
	for _, test := range []struct {
		rule      string
		tools     []string
		unchanged bool
		want      string
	}{
		{"off", nil, true, "passed, marked false"},
		{"warn", nil, true, "passed, marked true"},
		{"fail", nil, true, "no_changes, marked true"},
		{"fail", nil, false, "passed, marked false"},
		{"fail", []string{agents.ToolRead}, true, "passed, marked false"},
	} {
		var work artifacts.Work
		changes := changesCheck{
			launch: artifacts.Launch{Agent: artifacts.Role{Tools: test.tools}}, rule: test.rule,
			changedNothing: func(context.Context) bool { return test.unchanged },
			changeWork: func(change func(*artifacts.Work), _ ...artifacts.Event) error {
				change(&work)
				return nil
			},
		}
		err := runChecks(t.Context(), []check{changes.look, changes.check}, nil)
		equal(t, fmt.Sprintf("the outcome of %+v", test), fmt.Sprint(describeCheck(err), ", marked ", work.Unchanged), test.want)
	}
}

func TestSchemaRoundsAreCountedWhateverTheirWording(t *testing.T) {
	round := schemaRound("Any words at all.")
	state := func(to artifacts.State) artifacts.Event {
		return artifacts.Event{State: &artifacts.StateChange{To: to}}
	}
	for name, test := range map[string]struct {
		log  []artifacts.Event
		want int
	}{
		"across a park":       {[]artifacts.Event{round, state(artifacts.Parked), round}, 2},
		"after a failure":     {[]artifacts.Event{round, round, state(artifacts.Failed), round}, 1},
		"in an older log":     {[]artifacts.Event{say("Your answer does not match its schema: a is missing")}, 1},
		"its delivery":        {[]artifacts.Event{messageReceipt(*round.Receipt.Message, artifacts.ReceiptDelivered, "")}, 0},
		"another message":     {[]artifacts.Event{say("Wrap up.")}, 0},
		"a person's own text": {[]artifacts.Event{Queue(artifacts.Message{Origin: artifacts.FromSteer, Text: "Your answer does not match its schema: "})}, 0},
	} {
		f := newFixture(t, "")
		must(t, f.owner.Append(test.log...))
		rounds, err := countSchemaRounds(f.site.Store.Events("k3f9"))
		must(t, err)
		equal(t, "the count "+name, rounds, test.want)
	}
}
