package cli

import (
	"context"
	"errors"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func allowedCommand() command {
	return command{
		name:    "allowed",
		summary: "List the calls that are always allowed in this project",
		about: "They are saved from an approval, by muster reply ID always --save or in the dashboard. They are kept in your state folder, " +
			"so no project can bring its own, and they never lift a deny.",
		examples: []string{"muster allowed", "muster allowed --revoke 9f86d081"},
		setup: func(flags *flagSet) action {
			revoked := flags.StringArray("revoke", nil, "take back the one with this `ID`, and list the rest; may be repeated")
			flags.completers["revoke"] = completeGrants
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				for _, id := range *revoked {
					if err := fleet.RevokeGrant(".", id); err != nil {
						return err
					}
				}
				grants, err := fleet.Grants(".")
				return errors.Join(err, a.print(*asJSON, grants, func() string { return describeGrants(grants) }))
			})
		},
	}
}

func describeGrants(grants []runtime.Grant) string {
	if len(grants) == 0 {
		return "Nothing is saved for this project."
	}
	rows := [][]string{{"ID", "SAVED", "ALLOWS"}}
	for _, grant := range grants {
		rows = append(rows, []string{grant.ID, grant.Saved.Local().Format("2006-01-02"), plain.Line(grant.Covers)})
	}
	return table(rows, 0)
}

func completeGrants(a *app) []candidate {
	return fromFleet(a, (*runtime.Fleet).Grants, func(grant runtime.Grant) []candidate { return []candidate{{grant.ID, grant.Covers}} })
}
