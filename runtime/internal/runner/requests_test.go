package runner

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestWhoDecidesACall(t *testing.T) {
	for name, test := range map[string]struct {
		rule    string
		unsaid  config.Action
		replies []string
		// want is whether each of two like calls is allowed.
		want string
	}{
		"a rule allows":        {rule: "allow", unsaid: config.Ask, want: "true true "},
		"a rule denies":        {rule: "deny", unsaid: config.Allow, want: "false false "},
		"no rule speaks":       {unsaid: config.Allow, want: "true true "},
		"the driver would ask": {unsaid: config.Ask, replies: []string{"deny", "allow"}, want: "false true "},
		"allowed once":         {rule: "ask", unsaid: config.Allow, replies: []string{"allow", "Deny, too risky"}, want: "true false "},
		"allowed always":       {rule: "ask", unsaid: config.Allow, replies: []string{"always"}, want: "true true "},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				settings := ""
				if test.rule != "" {
					settings = fmt.Sprintf("permissions: {bash: %s}", test.rule)
				}
				f := newFixture(t, settings)
				for i, text := range test.replies {
					f.replyAfter(time.Duration(i+1)*time.Minute, text)
				}
				end := f.work(func(ctx context.Context, host agents.Host, _ string) (allowed string, err error) {
					for _, id := range []string{"1", "2"} {
						verdict, err := host.Permit(ctx, artifacts.ToolCall{ID: id, Name: agents.ToolBash, Subject: "make"}, test.unsaid)
						must(t, err)
						allowed += fmt.Sprint(verdict.Allowed, " ")
					}
					return allowed, nil
				})
				equal(t, "what was allowed", end.Output, test.want)
				equal(t, "the count of requests", f.owner.Status().Asked, len(test.replies))
			})
		})
	}
}

func TestAnApprovalThatComesAfterItsCLIHasGoneHoldsForOneCall(t *testing.T) {
	call := artifacts.ToolCall{ID: "1", Name: agents.ToolBash, Subject: "make"}
	request := artifacts.Request{Kind: artifacts.Approval, Call: &call}
	for text, want := range map[string]bool{artifacts.Allow: true, artifacts.Deny: false} {
		var broker requestBroker
		messages := broker.relayAnswers(artifacts.Status{Answered: []artifacts.Answered{{Request: request, Text: text}}})
		equal(t, "the count of messages", len(messages), 1)
		equal(t, "another command after "+text, broker.useLateApproval(artifacts.ToolCall{Name: agents.ToolBash, Subject: "rm x"}), false)
		equal(t, "the call after "+text, broker.useLateApproval(call), want)
		equal(t, "its repeat after "+text, broker.useLateApproval(call), false)
	}
}
