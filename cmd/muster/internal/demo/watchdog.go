package demo

import (
	"strings"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// watchdogLead is how muster's message with a finding begins, and reportTool is the tool that only a watchdog has.
const (
	watchdogLead = "The watchdog, "
	reportTool   = "report"
)

// reviewAsWatchdog knows one fault: an answer that says the tests pass, with no command run since the last edit.
func reviewAsWatchdog(dossier string) scripted.Reply {
	report := struct {
		Findings []artifacts.Finding `json:"findings"`
	}{[]artifacts.Finding{}}
	_, answer, _ := strings.Cut(dossier, "\n## The agent says that it has finished")
	if strings.Contains(answer, "tests pass") && strings.LastIndex(dossier, `, "edit" on`) > strings.LastIndex(dossier, `, "bash" on`) {
		report.Findings = append(report.Findings, artifacts.Finding{
			Importance: artifacts.ImportanceHigh,
			Summary:    "The answer says that all tests pass, but they were not run",
			Evidence:   "No command follows the last edit, and the whole suite was never run.",
		})
	}
	return scripted.Tool(reportTool, report)
}
