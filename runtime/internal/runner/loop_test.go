package runner

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

func TestWhatACommandDoesToATurn(t *testing.T) {
	steer := func(mode artifacts.Mode) artifacts.Command {
		return artifacts.Command{Verb: artifacts.Steer, Mode: mode, Text: "Also this."}
	}
	for name, test := range map[string]struct {
		command artifacts.Command
		// want is what the agent notes after the command, and the model of each later turn.
		want string
	}{
		"a steer":     {steer(artifacts.ModeSteer), "due finished first"},
		"a follow-up": {steer(artifacts.ModeFollowUp), "finished first"},
		"now":         {steer(artifacts.ModeNow), "due cut first"},
		"a retarget":  {artifacts.Command{Verb: artifacts.Retarget, Text: "Instead this."}, "due cut first"},
		"a move":      {artifacts.Command{Verb: artifacts.Move, Model: &artifacts.ModelChange{Model: "third"}}, "cut third"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, "")
				var noted []string
				end := f.work(func(ctx context.Context, host agents.Host, model string) (string, error) {
					if noted != nil {
						noted = append(noted, model)
						return "The second answer.", nil
					}
					f.send(test.command)
					if len(host.Pending()) > 0 {
						noted = append(noted, "due")
					}
					if err := host.BeforeCall(ctx); err != nil {
						noted = append(noted, "cut")
						return "", err
					}
					noted = append(noted, "finished")
					return "The first answer.", nil
				})
				equal(t, "the course of the run", strings.Join(noted, " "), test.want)
				equal(t, "the answer", end.Output, "The second answer.")
			})
		})
	}
}

func TestAnEmptyAnswerFailsTheRun(t *testing.T) {
	end := newFixture(t, "").work(func(context.Context, agents.Host, string) (string, error) { return " \n", nil })
	wantEnd(t, end, artifacts.Failed, artifacts.CodeNoAnswer, "empty answer")
}
