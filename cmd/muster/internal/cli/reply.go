package cli

import (
	"context"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func replyCommand() command {
	return command{
		name: "reply",
		operands: []operand{
			{name: "REQUEST", complete: completeRequests},
			{name: "TEXT", repeated: true, complete: oneOf(artifacts.Allow, artifacts.Always, artifacts.Deny)},
		},
		summary: "Answer a request, and print the receipt",
		about: "REQUEST is a request's id, or a run that has one open. A reply to a parked or lost run resumes it.\n\n" +
			"An approval takes allow, always (such calls, for this run) or deny, which a reason may follow.",
		examples: []string{`muster reply cache "Use flat files"`, "muster reply release allow", `muster reply release deny "not before the review"`},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				text, err := a.text(ctx, []string{strings.Join(operands[1:], " ")}, 0)
				if err != nil {
					return err
				}
				receipt, err := fleet.Reply(ctx, operands[0], text)
				if err != nil {
					return err
				}
				return a.printReceipt(receipt, *asJSON)
			})
		},
	}
}
