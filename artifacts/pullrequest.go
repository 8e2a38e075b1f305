package artifacts

// PullRequest is a run's pull request, as it was last seen.
type PullRequest struct {
	URL    string     `json:"url"`
	Number int        `json:"number"`
	State  PullState  `json:"state"`
	Checks Checks     `json:"checks"`
	Review PullReview `json:"review"`
	Draft  bool       `json:"draft"`
	// Branch is the one that the work was pushed to, and Base the one that it is to be merged into.
	Branch string `json:"branch"`
	Base   string `json:"base"`
}

// PullState is where a pull request stands.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "open"
	PullMerged PullState = "merged"
	PullClosed PullState = "closed"
)

// Checks sums up the checks on the latest commit of a pull request.
type Checks string

// The sums of checks.
const (
	ChecksNone    Checks = "none"
	ChecksPending Checks = "pending"
	ChecksPassing Checks = "passing"
	ChecksFailing Checks = "failing" // one has failed, even if others still run
)

// PullReview sums up the reviews of a pull request by people with write access.
type PullReview string

// The sums of reviews.
const (
	ReviewNone     PullReview = "none"
	ReviewApproved PullReview = "approved"
	ReviewChanges  PullReview = "changes_requested"
)
