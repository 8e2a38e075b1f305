package cli

import (
	"context"
	"time"

	"github.com/agent-muster/muster/runtime"
)

func searchCommand() command {
	return command{
		name:     "search",
		operands: []operand{{name: "TEXT", text: true}},
		summary:  "Find the transcripts that hold a text",
		about: "It looks through tasks, messages, answers, thinking and tool calls, in any case, the newest run first. " +
			"TEXT is plain text of up to 1,000 characters, not a pattern. Finding nothing is no failure.",
		examples: []string{`muster search "connection refused"`, "muster search price.go --here --limit 20"},
		setup: func(flags *flagSet) action {
			spec := runtime.SearchSpec{Limit: 100}
			flags.word(&spec.Ref, "run", "only the run with this `ID`", completeRuns(anyRun))
			here := flags.Bool("here", false, "only the runs of this project")
			flags.Var(countValue[int]{&spec.Limit}, "limit", "stop after `N` matches, up to 10,000")
			flags.Var(countValue[int]{&spec.PerRun}, "per-run", "take at most `N` matches from each run")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if spec.Text, err = a.text(ctx, operands, 0); err != nil {
					return err
				}
				spec.Dir = when(*here, ".")
				result, err := fleet.Search(ctx, spec)
				if err != nil {
					return err
				}
				a.warn(result.Warnings)
				if len(result.Skipped) > 0 {
					a.warnOf("these runs were skipped, since their logs are on other machines: " + some(result.Skipped) + "; to fetch and search one, add --run ID")
				}
				err = a.print(*asJSON, result, func() string { return describeMatches(result.Matches, a.width()) })
				if len(result.Matches) == 0 {
					a.notef("No transcript holds that text.")
				} else if result.More {
					a.notef("There are more matches. To see them, raise --limit%s, or narrow the search with --run or --here.", when(spec.PerRun > 0, " and --per-run"))
				}
				return err
			})
		},
	}
}

func describeMatches(matches []runtime.Match, width int) string {
	var rows [][]string
	for _, match := range matches {
		rows = append(rows, []string{joinWith(" ", match.Run, when(match.Label != match.Run, match.Label)), clockTime(match.Time, time.Now()), match.Kind, match.Excerpt})
	}
	return table(rows, width)
}
