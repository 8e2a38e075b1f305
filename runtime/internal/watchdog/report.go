package watchdog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	reportTool = "report"

	maxFindings = 20
	maxSummary  = 500
	maxEvidence = 2000
)

const reportSchema = `{"type": "object", "required": ["findings"], "properties": {"findings": {"type": "array", "items": {
	"type": "object", "required": ["importance", "summary", "evidence"], "properties": {
		"importance": {"type": "string", "enum": ["low", "medium", "high"]},
		"summary": {"type": "string", "description": "The fault, in one sentence"},
		"evidence": {"type": "string", "description": "The lines of the task, the transcript or the diff that show it"}}}}}}`

// parseReport reads the arguments of the report tool. Its errors are for the model.
func parseReport(text string) ([]artifacts.Finding, error) {
	var report struct {
		Findings []struct{ Importance, Summary, Evidence string }
	}
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		return nil, fmt.Errorf("the report is not the JSON that was asked for: %w", err)
	}
	// A report that lacks the list must not pass for a clean one.
	if report.Findings == nil {
		return nil, errors.New(`the report has no "findings"; give an empty list if there are none`)
	}
	levels := []artifacts.Importance{artifacts.ImportanceHigh, artifacts.ImportanceMedium, artifacts.ImportanceLow}
	findings := []artifacts.Finding{}
	for _, given := range report.Findings {
		finding := artifacts.Finding{
			Importance: artifacts.Importance(strings.ToLower(strings.TrimSpace(given.Importance))),
			Summary:    shorten(plain.Line(given.Summary), maxSummary),
			Evidence:   shorten(strings.TrimSpace(plain.Text(given.Evidence)), maxEvidence),
			Open:       true,
		}
		if !slices.Contains(levels, finding.Importance) {
			return nil, fmt.Errorf("the importance %.20q is not low, medium or high", given.Importance)
		}
		if finding.Summary == "" {
			return nil, errors.New("a finding has no summary")
		}
		findings = append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b artifacts.Finding) int {
		return slices.Index(levels, a.Importance) - slices.Index(levels, b.Importance)
	})
	return distinct(findings), nil
}

// distinct keeps the first of each fault, so that one review cannot raise it twice.
func distinct(findings []artifacts.Finding) []artifacts.Finding {
	kept := []artifacts.Finding{}
	for _, finding := range findings {
		if len(kept) < maxFindings && !slices.ContainsFunc(kept, finding.IsSameAs) {
			kept = append(kept, finding)
		}
	}
	return kept
}

// reportIn reads a report that was given as an answer, where it may stand in a fence.
func reportIn(answer string) ([]artifacts.Finding, error) {
	start, end := strings.IndexByte(answer, '{'), strings.LastIndexByte(answer, '}')
	if start < 0 || end < start {
		return nil, errors.New("the answer holds no report")
	}
	return parseReport(answer[start : end+1])
}

// shorten keeps about size bytes of a text: its start, and its end, where a command says how it went.
func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	head, tail := text[:size/2], text[len(text)-size/2:]
	return strings.ToValidUTF8(fmt.Sprintf("%s [%d bytes left out] %s", head, len(text)-len(head)-len(tail), tail), "")
}
