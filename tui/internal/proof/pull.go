package proof

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// PullRequest draws a pull request's number, checks and review on a line, which is empty for nil.
func PullRequest(kit ui.Kit, pull *artifacts.PullRequest) string {
	if pull == nil {
		return ""
	}
	number := kit.Accent.Of(fmt.Sprintf("#%d", pull.Number))
	if pull.State != artifacts.PullOpen {
		return number + " " + kit.Muted.Of(cells.Line(string(pull.State)))
	} else if pull.Draft {
		number += " " + kit.Muted.Of("draft")
	}
	var checks, review string
	switch pull.Checks {
	case artifacts.ChecksPending:
		checks = kit.Muted.Of("○ checks")
	case artifacts.ChecksPassing:
		checks = kit.Done.Of("✓ checks")
	case artifacts.ChecksFailing:
		checks = kit.Failed.Of("✗ checks")
	}
	switch pull.Review {
	case artifacts.ReviewApproved:
		review = kit.Done.Of("✓ approved")
	case artifacts.ReviewChanges:
		review = kit.Attention.Of("▲ changes requested")
	}
	return words.Join("  ", number, checks, review)
}

// PullRequestInWords is PullRequest as plain text, with the address and the branches.
func PullRequestInWords(pull *artifacts.PullRequest) string {
	if pull == nil {
		return ""
	}
	facts := []string{pull.URL, pull.Branch + " into " + pull.Base, string(pull.State)}
	if pull.State == artifacts.PullOpen {
		facts = append(facts, "checks: "+string(pull.Checks), "review: "+strings.ReplaceAll(string(pull.Review), "_", " "))
	}
	return words.Dots(facts...)
}
