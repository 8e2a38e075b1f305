package cli

import (
	"context"
	"errors"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func archiveCommand() command {
	return command{
		name:     "archive",
		operands: []operand{{name: "ID", repeated: true, complete: completeArchive}},
		summary:  "Hide runs at rest, and delete nothing",
		about: "An archived run, with its children, leaves the list, the digest and what needs you. Its transcript and its work stay, " +
			"every command still takes it, and it comes back if it is resumed. To see them: muster list --archived",
		examples: []string{"muster archive cache flaky", "muster archive --undo cache"},
		setup: func(flags *flagSet) action {
			undo := flags.Bool("undo", false, "list the runs again")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) error {
				runs, err := fleet.SetArchived(ctx, refs, !*undo)
				if *asJSON {
					return errors.Join(err, a.printJSON(orEmpty(runs)))
				}
				for _, run := range runs {
					if *undo {
						a.printf("%s is listed again", title(run))
					} else {
						a.printf("%s is archived%s", title(run), when(run.HasUnappliedWork(), "; its unapplied work stays in its worktree"))
					}
				}
				return err
			})
		},
	}
}

// completeArchive offers the archived runs too, for --undo.
func completeArchive(a *app) []candidate {
	return append(completeRuns(artifacts.Run.AtRest)(a), completeListed(runtime.Filter{Archived: true}, anyRun)(a)...)
}
