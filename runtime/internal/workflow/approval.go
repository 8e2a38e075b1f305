package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// maxPlan bounds the results on an approval card, in characters.
const maxPlan = 100_000

func (e *engine) keepFinding(result settled) {
	var finding script.Result
	if e.flow.ApprovePlan && !e.journal.approved && json.Unmarshal(result.Value, &finding) == nil {
		e.findings = append(e.findings, finding)
	}
}

// holdForApproval keeps a writer back until the plan is approved. The first one asks.
func (e *engine) holdForApproval(ctx context.Context, c *call) {
	e.held = append(e.held, c)
	if len(e.held) > 1 {
		return
	}
	question := agents.Question{
		Call: artifacts.ToolCall{ID: "plan", Name: "plan", Subject: "start " + c.stage.child.Key},
		Kind: artifacts.Approval, Message: e.planCard(c.stage.child), Options: []string{artifacts.Allow, artifacts.Deny},
	}
	e.inBackground(ctx, func() func() error {
		reply, err := e.host.Ask(ctx, question)
		return func() error {
			if err != nil {
				return err
			} else if reason, denied := strings.CutPrefix(reply, artifacts.Deny); denied {
				e.end = &script.End{Error: fmt.Sprintf("the plan was denied (%s), so no writer started; resume the workflow to be asked again",
					cmp.Or(strings.TrimSpace(reason), "no reason was given"))}
				return nil
			}
			e.fresh, e.held, e.findings = append(e.held, e.fresh...), nil, nil
			return e.journal.append(record{Approved: true})
		}
	})
}

func (e *engine) planCard(writer script.Child) string {
	var card strings.Builder
	fmt.Fprintf(&card, "Approve the plan? Next is %s, which can change files.", writer.Key)
	for _, finding := range e.findings {
		text := finding.Output
		if finding.Error != nil {
			text = "Failed: " + *finding.Error
		}
		shown := fmt.Sprintf("%.*s", maxPlan/len(e.findings), text)
		if len(shown) < len(text) {
			shown += "…\n\nThe rest: muster status " + finding.RunID
		}
		fmt.Fprintf(&card, "\n\n## %s\n\n%s", finding.Key, shown)
	}
	if len(e.findings) == 0 {
		fmt.Fprintf(&card, "\n\nThere are no results yet. Its task is:\n\n%.*s", maxPlan, writer.Task)
	}
	return card.String()
}
