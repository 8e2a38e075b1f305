package cli

import (
	"context"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

func requestsCommand() command {
	return command{
		name:     "requests",
		summary:  "List the questions and approvals that wait for you",
		about:    "The oldest comes first. A request never expires. Its options are numbered, for muster reply --option N.",
		examples: []string{"muster requests", "muster requests --json"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				requests, err := fleet.Requests()
				switch {
				case err != nil:
					return err
				case *asJSON:
					return a.printJSON(orEmpty(requests))
				case len(requests) == 0:
					a.notef("No run waits for a reply.")
					return nil
				}
				var cards []string
				for _, request := range requests {
					cards = append(cards, describeRequest(request, a.askerOf(request)))
				}
				a.printf("%s", strings.Join(cards, "\n\n"))
				return nil
			})
		},
	}
}
