package cli

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func trustCommand() command {
	return command{
		name:    "trust",
		summary: "Let this project's agents, workflows and settings load",
		about: "It shows the files that will load and the commands that they name, and on a terminal asks first. The trust covers later changes to them too. " +
			"Even a trusted project cannot redirect a provider, or loosen your permissions, models or budgets.",
		examples: []string{"muster trust --dry-run", "muster trust", "muster trust --revoke"},
		setup: func(flags *flagSet) action {
			dryRun := flags.Bool("dry-run", false, "only show what would load")
			yes := flags.BoolP("yes", "y", false, "do not ask")
			revoke := flags.Bool("revoke", false, "take the trust back")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				switch {
				case *revoke && *dryRun:
					return usagef("--revoke and --dry-run do not go together; choose one")
				case *revoke:
					return revokeTrust(a, fleet, *asJSON)
				default:
					return grantTrust(ctx, a, fleet, *dryRun, a.canAsk() && !*yes, *asJSON)
				}
			})
		},
	}
}

func grantTrust(ctx context.Context, a *app, fleet *runtime.Fleet, dryRun, ask, asJSON bool) error {
	report, err := fleet.PreviewTrust(".")
	if err != nil {
		return err
	}
	if !asJSON {
		a.printf("%s", describeTrust(report))
	} else if ask {
		a.notef("%s", describeTrust(report))
	}
	a.warn(report.Warnings)
	if !dryRun && !report.Trusted && ask {
		err = a.confirm(ctx, "Trust this project?")
	}
	if !dryRun && err == nil {
		report, err = fleet.Trust(".")
	}
	if err != nil {
		return err
	}
	return a.print(asJSON, report, func() string { return fmt.Sprintf("%s is %strusted.", report.Root, when(!report.Trusted, "not ")) })
}

func describeTrust(report runtime.TrustReport) string {
	if len(report.Files) == 0 {
		return "This project has no files for muster yet. They go in " + report.Root + "/.muster."
	}
	var files [][]string
	for _, file := range report.Files {
		files = append(files, []string{file.Kind, file.Path})
	}
	lines := []string{"With trust, these files load:", indent(table(files, 0)), when(len(report.Commands) > 0, "They have muster run or call:")}
	for _, command := range report.Commands {
		lines = append(lines, indent(plain.Reveal(command.From+": "+command.Command)))
	}
	return joinWith("\n", lines...)
}

func revokeTrust(a *app, fleet *runtime.Fleet, asJSON bool) error {
	root, err := fleet.Distrust(".")
	if err != nil {
		return err
	}
	report := runtime.TrustReport{Root: root, Files: []runtime.ProjectFile{}, Commands: []runtime.ProjectCommand{}, Warnings: []string{}}
	return a.print(asJSON, report, func() string { return root + " is not trusted." })
}
