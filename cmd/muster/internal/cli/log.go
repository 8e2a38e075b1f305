package cli

import (
	"context"
	"iter"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/cmd/muster/internal/logview"
	"github.com/agent-muster/muster/runtime"
)

func logCommand() command {
	return command{
		name:     "log",
		operands: []operand{{name: "ID", complete: completeRuns(anyRun)}},
		summary:  "Print a run's transcript",
		about:    "With --json it prints the run's events, one to a line.",
		examples: []string{"muster log cache -f", "muster log cache --format markdown > cache.md"},
		setup: func(flags *flagSet) action {
			follow := flags.BoolP("follow", "f", false, "go on printing until the run is at rest")
			verbose := flags.BoolP("verbose", "v", false, "include thinking, diffs and all tool output")
			format := "text"
			flags.choice(&format, "format", "how to print it", "text", "markdown", "json")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				if *asJSON && flags.Changed("format") && format != "json" {
					return usagef("--json and --format %s do not go together; choose one", format)
				}
				run, err := fleet.Get(operands[0])
				if err != nil {
					return err
				}
				events := recorded(ctx, fleet, run.ID)
				if *follow {
					events = fleet.Follow(ctx, run.ID, runtime.FollowSpec{Warn: a.warnOf})
				}
				if *asJSON || format == "json" {
					err = eachEvent(events, func(event artifacts.Event) error { return writeJSON(a.out, event, "") })
				} else {
					printer := logview.New(a.out, logview.Options{Markdown: format == "markdown", Verbose: *verbose, Live: *follow})
					err = eachEvent(events, func(event artifacts.Event) error {
						printer.Print(event)
						return a.out.err
					})
					printer.Flush()
					a.noteSeen(fleet, run)
				}
				if *follow {
					return a.explainInterrupt(ctx, err, run.ID)
				}
				return err
			})
		},
	}
}

// recorded yields the events that a run has so far, reading a page at a time.
func recorded(ctx context.Context, fleet *runtime.Fleet, id string) iter.Seq2[artifacts.Event, error] {
	return func(yield func(artifacts.Event, error) bool) {
		for page := (artifacts.Page{More: true}); page.More; {
			err := ctx.Err()
			if err == nil {
				page, err = fleet.EventsAfter(id, page.End)
			}
			if err != nil {
				yield(artifacts.Event{}, err)
				return
			}
			for _, event := range page.Events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

func eachEvent(events iter.Seq2[artifacts.Event, error], use func(artifacts.Event) error) error {
	for event, err := range events {
		if err == nil {
			err = use(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
