package cli

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// verdictInShort is what the watchdog makes of a run, for a row. It is empty until there is a review.
func verdictInShort(run artifacts.Run) string {
	switch run.Watchdog.Verdict {
	case artifacts.VerdictClean:
		return "watchdog ✓"
	case artifacts.VerdictFindings:
		return count(len(run.OpenFindings()), "finding")
	case artifacts.VerdictUnreviewed:
		return "not reviewed"
	case artifacts.VerdictPending:
	}
	return ""
}

// findingsOf lists the watchdog's findings with their evidence, a line or more each.
func findingsOf(findings []artifacts.Finding) string {
	var lines []string
	for _, finding := range findings {
		lines = append(lines, fmt.Sprintf("%s%s: %s", finding.Importance, when(!finding.Open, ", no longer found"), plain.Line(finding.Summary)))
		if finding.Evidence != "" {
			lines = append(lines, indent(plain.Text(finding.Evidence)))
		}
	}
	return strings.Join(lines, "\n")
}

// watchdogRemark tells, beside an answer, what the watchdog has against it. It is empty if there is nothing.
func watchdogRemark(run artifacts.Run) string {
	unreviewed := when(run.Watchdog.Reason != "", "The watchdog could not review the work: "+plain.Line(run.Watchdog.Reason))
	open := run.OpenFindings()
	return joinWith("\n", unreviewed, when(len(open) > 0, "The watchdog found:\n"+indent(findingsOf(open))))
}
