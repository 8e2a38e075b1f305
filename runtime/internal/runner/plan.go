package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// planCall stands for the tool call that the approval of a plan waits on.
const planCall = "plan"

// planCheck makes held tasks of the answer of a mission's planner, and starts them once a person approves.
type planCheck struct {
	site     Site
	log      *liveLog
	requests *requestBroker
}

// PlanError is a fault in a plan that its planner can mend.
type PlanError struct{ error }

// NewPlanError marks an error as the planner's.
func NewPlanError(err error) error { return PlanError{err} }

func (c planCheck) check(ctx context.Context, answer *string) error {
	status := c.log.status()
	if !status.Launch.Plans {
		return nil
	}
	card, err := c.site.hooks.ProposePlan(ctx, c.site, status.Launch.Mission, *answer)
	if _, mendable := errors.AsType[PlanError](err); mendable {
		return c.sendBack(err)
	} else if err != nil || card == "" {
		return err
	}
	// Each answer of the planner's is asked about anew.
	call := artifacts.ToolCall{ID: fmt.Sprint(planCall, status.Run.Turns), Name: planCall, Subject: "of mission " + status.Launch.Mission}
	reply, err := c.requests.Ask(ctx, agents.Question{Call: call, Kind: artifacts.Approval, Message: card, Options: []string{artifacts.Allow, artifacts.Deny}})
	if err != nil {
		return err
	}
	word, reason := splitApproval(reply)
	switch {
	case word != artifacts.Deny:
		return c.site.hooks.ApprovePlan(ctx, c.site, status.Launch.Mission)
	case strings.TrimSpace(reason) != "":
		text := "Your supervisor has turned the plan down: " + reason + "\n\nAnswer with the whole plan again."
		return sentBackUnless(c.log.record(withdrawal(fmt.Sprintf("%s-%d", status.Run.ID, c.log.status().Asked)), say(text)))
	default:
		return c.log.record(notice(artifacts.NoticeInfo, "the plan was denied, so its tasks stay held; to start them after all: muster mission resume %s", status.Launch.Mission))
	}
}

func (c planCheck) sendBack(fault error) error {
	rounds, err := countSchemaRounds(c.log.history())
	if err != nil {
		return err
	} else if rounds >= schemaRounds {
		return &artifacts.Error{Code: artifacts.CodeSchema, Message: fmt.Sprintf("the plan cannot be used: %v; resume the run to ask for another", fault)}
	}
	return sentBackUnless(c.log.record(schemaRound(fmt.Sprintf("The plan cannot be used: %v\n\nAnswer with the whole plan again.", fault))))
}
