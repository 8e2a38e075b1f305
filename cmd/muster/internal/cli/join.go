package cli

import (
	"context"
	"slices"

	"github.com/agent-muster/muster/runtime"
)

func joinCommand() command {
	return command{
		name:     "join",
		operands: []operand{{name: "INVITATION"}},
		summary:  "Join a grid, to launch and direct runs on its hosts",
		about: "muster serve prints the first invitation, and muster hosts invite NAME --desk makes more. One holds for an hour, and for one machine. " +
			"Give - to read it from standard input, which keeps it out of the shell's history.\n\n" +
			"Runs stay on this machine unless you launch them with --on.",
		examples: []string{"muster join muster1-...", "muster join - --name laptop"},
		setup: func(flags *flagSet) action {
			var spec runtime.JoinSpec
			flags.word(&spec.Name, "name", "this machine's `NAME` in the grid, unless the invitation has one", nil)
			declareCreds(flags, &spec.Creds)
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if spec.Invitation, err = readInvitation(ctx, a, operands); err != nil {
					return err
				}
				joined, err := fleet.Grid().Join(ctx, spec)
				if err != nil {
					return err
				}
				joined.Machines = withLabels(joined.Machines)
				return a.print(*asJSON, joined, func() string { return describeJoined(joined) })
			})
		},
	}
}

func describeJoined(joined runtime.Joined) string {
	text := "This machine has joined as " + joined.Name + "."
	at := slices.IndexFunc(joined.Machines, takesRuns)
	if at < 0 {
		return text + " The grid has no host yet; to add one: muster hosts invite NAME"
	}
	return text + ` To launch a run there: muster run "TASK" --on ` + joined.Machines[at].Name
}
