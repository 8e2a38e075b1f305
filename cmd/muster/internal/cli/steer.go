package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func steerCommand() command {
	return command{
		name:     "steer",
		operands: []operand{{name: "ID", complete: completeRuns(accepts(artifacts.Steer))}, {name: "TEXT", text: true}},
		summary:  "Send a message to a run, and print the receipt",
		about: "The mode steer reaches the model before its next call, follow-up when the agent would finish, and now at once, cutting the current reply or tool. " +
			"A parked run keeps the message until it is resumed.\n\n" +
			"The receipt is queued, delivered or failed. With --wait, any but delivered gives the exit status 1.",
		examples: []string{`muster steer cache "Keep the public API as it is"`, `muster steer cache "Wrong folder: use ./lib" --mode now --wait`},
		setup: func(flags *flagSet) action {
			mode := string(artifacts.ModeSteer)
			flags.choice(&mode, "mode", "when the model gets it", mode, string(artifacts.ModeFollowUp), string(artifacts.ModeNow))
			images := flags.StringArray("image", nil, "send a picture `FILE` with the text; repeatable")
			flags.completers["image"] = completeFiles
			wait := flags.Bool("wait", false, "wait until the model has been sent it")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				ref := operands[0]
				text, err := a.text(ctx, operands, 1)
				if err != nil {
					return err
				}
				receipt, err := fleet.SteerWith(ctx, ref, runtime.SteerSpec{Text: text, Mode: artifacts.Mode(mode), Images: *images})
				if err != nil {
					return err
				}
				run, err := fleet.Get(ref)
				if err == nil && receipt.State == artifacts.ReceiptQueued { // Otherwise the receipt says all that is known.
					explainQueued(a, run, receipt)
				}
				if *wait && receipt.State == artifacts.ReceiptQueued {
					if receipt, err = fleet.AwaitReceipt(ctx, ref, receipt.ID); err != nil {
						return a.explainInterrupt(ctx, err, ref)
					}
				}
				if err := a.printReceiptOf(run, receipt, *asJSON); err != nil {
					return err
				}
				if *wait && receipt.State == artifacts.ReceiptQueued {
					return fmt.Errorf("run %s is at rest, so the message is still queued; to deliver it: muster resume %[1]s", ref)
				}
				return nil
			})
		},
	}
}

// explainQueued tells of a message that will stay queued until the user does something, or a machine is back.
func explainQueued(a *app, run artifacts.Run, receipt artifacts.Receipt) {
	switch {
	case run.Remote != nil && receipt.Reason != "":
		a.notef("The message is kept, and %s.", joinWith("; ", receipt.Reason, newsAge(run, time.Now())))
	case run.State.Ended():
		// The message was taken, and its receipt says all that is known.
	case !run.State.Live():
		a.notef("Run %s is %s, and gets the message when it goes on: muster resume %s", title(run), run.State, a.refOf(run))
	case len(run.Requests) > 0:
		a.notef("Run %s waits for a reply, and gets the message after that: muster requests", title(run))
	}
}
