package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// CheckState is how a check stands.
type CheckState int

// The states of a check.
const (
	Pending CheckState = iota
	Passed             // also one that was skipped or is neutral, as for a branch's protection
	Failed
	// Halted is a check that did not pass and says nothing of the code: it was cancelled, or waits for a person.
	Halted
)

// Check is a check run, or a commit status of the older kind.
type Check struct {
	// Key is another for each time that the check is run.
	Key   string
	Name  string
	State CheckState
	// Summary is what the check says of itself, and URL where it says more.
	Summary, URL string
	// job is set for a job of GitHub Actions, the only kind whose log GitHub has.
	job int64
}

type checkRun struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	URL        string `json:"html_url"`
	Output     struct{ Title, Summary, Text string }
	App        struct{ Slug string }
}

func (r checkRun) check() Check {
	summary := strings.TrimSpace(strings.Join([]string{r.Output.Title, r.Output.Summary, r.Output.Text}, "\n"))
	check := Check{Key: fmt.Sprint("check-", r.ID), Name: r.Name, State: Halted, Summary: summary, URL: r.URL}
	if r.App.Slug == "github-actions" {
		check.job = r.ID
	}
	switch r.Conclusion {
	case "success", "neutral", "skipped":
		check.State = Passed
	case "failure", "timed_out", "startup_failure":
		check.State = Failed
	}
	if r.Status != "completed" {
		check.State = Pending
	}
	return check
}

type commitStatus struct {
	ID          int64  `json:"id"`
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

func (s commitStatus) check() Check {
	check := Check{Key: fmt.Sprint("status-", s.ID), Name: s.Context, Summary: s.Description, URL: s.URL}
	switch s.State {
	case "success":
		check.State = Passed
	case "failure", "error":
		check.State = Failed
	}
	return check
}

// Checks lists the latest of each check on a commit.
func (c Client) Checks(ctx context.Context, commit string) ([]Check, error) {
	type runsPage struct {
		Runs []checkRun `json:"check_runs"`
	}
	runs, err := list(ctx, c, c.path("commits", commit, "check-runs"), func(page runsPage) []checkRun { return page.Runs })
	if err != nil {
		return nil, err
	}
	// The page's own state is of no use: it is "pending" for a commit with no statuses.
	type statusPage struct{ Statuses []commitStatus }
	statuses, err := list(ctx, c, c.path("commits", commit, "status"), func(page statusPage) []commitStatus { return page.Statuses })
	var checks []Check
	for _, run := range runs {
		checks = append(checks, run.check())
	}
	for _, status := range statuses {
		checks = append(checks, status.check())
	}
	return checks, err
}

// escapesFlag has newer versions of gh print a log with colours in it. Older ones do so anyway, and refuse the flag.
const escapesFlag = "--allow-escape-sequences"

// Log returns the log of a check up to its last error, without the time of each line. It is empty for a check
// that keeps its log elsewhere.
func (c Client) Log(ctx context.Context, check Check) (string, error) {
	if check.job == 0 {
		return "", nil
	}
	path := c.path("actions", "jobs", check.job, "logs")
	answer, err := c.request(ctx, http.MethodGet, path, nil)
	if err != nil && strings.Contains(err.Error(), escapesFlag) {
		answer, err = c.request(ctx, http.MethodGet, path, nil, escapesFlag)
	}
	if err != nil {
		return "", err
	}
	return trimLog(string(answer.body)), nil
}

// trimLog drops what follows the last error, which is the runner clearing up.
func trimLog(log string) string {
	var trimmed strings.Builder
	end := 0
	for line := range strings.Lines(strings.TrimPrefix(log, "\ufeff")) {
		stamp, rest, _ := strings.Cut(line, " ")
		if _, err := time.Parse(time.RFC3339, stamp); err == nil {
			line = rest
		}
		trimmed.WriteString(line)
		if strings.HasPrefix(line, "##[error]") {
			end = trimmed.Len()
		}
	}
	if end == 0 {
		return trimmed.String()
	}
	return trimmed.String()[:end]
}
