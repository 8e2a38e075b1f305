package cli

import (
	"context"

	"github.com/agent-muster/muster/cmd/muster/internal/demo"
)

func demoCommand() command {
	return command{
		name:    "demo",
		summary: "Show the dashboard over a scripted fleet",
		about: "Real agents with real tools work on a scratch repository, and only the model is scripted. " +
			"It needs git, but no key, network or agent CLI. It reads none of your settings, and when you quit it stops its runs and removes its folder.\n\n" +
			"With no terminal it plays to the end, answers the requests and reviews a diff itself, and prints the events.",
		examples: []string{"muster demo", "muster demo | less"},
		setup: func(*flagSet) action {
			return func(ctx context.Context, a *app, _ []string) error {
				if a.interactive() {
					return demo.Show(ctx, a.process.Env)
				}
				return demo.Play(ctx, a.process.Env, a.out)
			}
		},
	}
}
