package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

func doctorCommand() command {
	return command{
		name:    "doctor",
		summary: "Check the set-up, and say how to mend what is wrong",
		about: "It checks the paths, settings, drivers, each agent's models, the grid if there is one, and what runs have left behind. It changes nothing and calls no model.\n\n" +
			"✓ is fine, - is absent and optional, ! is skipped or left over, and ✗ is a fault, which gives the exit status 1.",
		examples: []string{"muster doctor"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				diagnosis, err := fleet.Doctor(ctx, ".")
				if err == nil {
					err = a.print(*asJSON, diagnosis, func() string { return describeFindings(diagnosis.Findings) })
				}
				if err == nil && diagnosis.Faults > 0 {
					return fmt.Errorf("found %s", count(diagnosis.Faults, "fault"))
				}
				return err
			})
		},
	}
}

func describeFindings(findings []runtime.Finding) string {
	glyphs := map[runtime.Severity]string{runtime.SeverityOK: "✓", runtime.SeverityAbsent: "-", runtime.SeverityWarning: "!", runtime.SeverityFault: "✗"}
	var sections []string
	var rows [][]string
	for i, finding := range findings {
		rows = append(rows, []string{glyphs[finding.Severity] + " " + finding.Subject, finding.Detail})
		if finding.Remedy != "" {
			rows = append(rows, []string{"", "→ " + finding.Remedy})
		}
		if name := finding.Section; i == len(findings)-1 || findings[i+1].Section != name {
			sections, rows = append(sections, strings.ToUpper(name[:1])+name[1:]+":\n"+indent(table(rows, 0))), nil
		}
	}
	return strings.Join(sections, "\n\n")
}
