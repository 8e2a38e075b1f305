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
			{name: "TEXT", optional: true, repeated: true, complete: oneOf(artifacts.Allow, artifacts.Always, artifacts.Deny)},
		},
		summary: "Answer a request, and print the receipt",
		about: "REQUEST is a request's id, or a run that has one open. A reply to a parked or lost run resumes it.\n\n" +
			"An approval takes allow, always or deny, which a reason may follow. What always covers is in the request. " +
			"It holds for that run, and with --save for every run of the project.",
		examples: []string{
			`muster reply cache "Use flat files"`, "muster reply cache --option 2", "muster reply release allow",
			"muster reply tests always --save", `muster reply release deny "not before the review"`,
		},
		setup: func(flags *flagSet) action {
			var option int
			flags.Var((*decimalValue)(&option), "option", "pick option `N`, as requests numbers them, in place of TEXT")
			flags.completers["option"] = completeOptions
			save := flags.Bool("save", false, "with always: allow such calls in every run of the project")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				var receipt artifacts.Receipt
				var err error
				switch picked, worded := flags.Changed("option"), len(operands) > 1; {
				case picked && worded:
					return usagef("give either TEXT or --option, not both")
				case *save && !strings.EqualFold(strings.Join(operands[1:], " "), artifacts.Always):
					return usagef("--save goes with the reply always")
				case *save:
					receipt, err = fleet.AllowInProject(ctx, operands[0])
				case picked:
					receipt, err = fleet.ReplyOption(ctx, operands[0], option)
				case worded:
					receipt, err = replyInWords(ctx, a, fleet, operands[0], operands[1:])
				default:
					return usagef("TEXT is missing; to pick an option by its number, use --option N")
				}
				if err != nil {
					return err
				}
				return a.printReceipt(receipt, *asJSON)
			})
		},
	}
}

func replyInWords(ctx context.Context, a *app, fleet *runtime.Fleet, request string, words []string) (artifacts.Receipt, error) {
	text, err := a.text(ctx, []string{strings.Join(words, " ")}, 0)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	return fleet.Reply(ctx, request, text)
}
