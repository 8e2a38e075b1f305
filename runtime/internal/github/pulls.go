package github

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// The longest title and body that GitHub takes, in characters.
const (
	MaxTitle = 256
	MaxBody  = 65536
)

// Pull is a pull request.
type Pull struct {
	Number int    `json:"number"`
	URL    string `json:"html_url"`
	// State is "open" or "closed". One that was merged is closed too.
	State    string    `json:"state"`
	Draft    bool      `json:"draft"`
	MergedAt time.Time `json:"merged_at"`
	// MergeCommit is the commit that brought it to the base. Before a merge it is only that of a trial.
	MergeCommit string `json:"merge_commit_sha"`
	Title       string `json:"title"`
	Body        string `json:"body"`
	Head        Branch `json:"head"`
	Base        Branch `json:"base"`
	// Comments and LineComments are counts. FindOpen leaves them out.
	Comments     int `json:"comments"`
	LineComments int `json:"review_comments"`
}

// Branch is one side of a pull request.
type Branch struct {
	Name   string `json:"ref"`
	Commit string `json:"sha"`
}

// Merged reports whether the pull request was merged.
func (p Pull) Merged() bool { return !p.MergedAt.IsZero() }

// Open reports whether it is neither merged nor closed.
func (p Pull) Open() bool { return p.State == "open" }

// PullFields are what is set on a pull request. Those that are empty stay as they are.
type PullFields struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	Base  string `json:"base,omitempty"`
	// Head is OWNER:BRANCH. It and Draft count only for a new one.
	Head  string `json:"head,omitempty"`
	Draft bool   `json:"draft,omitempty"`
}

// Pull reads a pull request.
func (c Client) Pull(ctx context.Context, number int) (Pull, error) {
	return call[Pull](ctx, c, http.MethodGet, c.path("pulls", number), nil)
}

// FindOpen returns the open pull request from OWNER:BRANCH. Its number is 0 if there is none.
func (c Client) FindOpen(ctx context.Context, head string) (Pull, error) {
	query := url.Values{"head": {head}, "state": {"open"}}
	pulls, err := call[[]Pull](ctx, c, http.MethodGet, c.path("pulls")+"?"+query.Encode(), nil)
	if len(pulls) == 0 {
		return Pull{}, err
	}
	return pulls[0], err
}

// CreatePull opens a pull request.
func (c Client) CreatePull(ctx context.Context, fields PullFields) (Pull, error) {
	return call[Pull](ctx, c, http.MethodPost, c.path("pulls"), fields)
}

// EditPull changes a pull request.
func (c Client) EditPull(ctx context.Context, number int, fields PullFields) (Pull, error) {
	return call[Pull](ctx, c, http.MethodPatch, c.path("pulls", number), fields)
}

// User is an account. Its login is empty if it was deleted.
type User struct {
	Login string `json:"login"`
}

// ReviewState is what a review says as a whole.
type ReviewState string

// The states of a review.
const (
	Approved         ReviewState = "APPROVED"
	ChangesRequested ReviewState = "CHANGES_REQUESTED"
	Commented        ReviewState = "COMMENTED"
	Dismissed        ReviewState = "DISMISSED"
	// Unsent is a review that the user is still writing.
	Unsent ReviewState = "PENDING"
)

// Review is a verdict on a pull request, with its summary.
type Review struct {
	ID    int64       `json:"id"`
	User  User        `json:"user"`
	State ReviewState `json:"state"`
	Body  string      `json:"body"`
}

// Reviews lists those of a pull request, oldest first.
func (c Client) Reviews(ctx context.Context, number int) ([]Review, error) {
	return list(ctx, c, c.path("pulls", number, "reviews"), whole[Review])
}

// Comment is a remark on an issue, a pull request, or a line of one.
type Comment struct {
	ID   int64  `json:"id"`
	User User   `json:"user"`
	Body string `json:"body"`

	// The rest is only for one on a line or a file. Line is 0 once the line has changed, and Hunk ends with it.
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Hunk   string `json:"diff_hunk"`
	Review int64  `json:"pull_request_review_id"`
}

// Comments lists the conversation of an issue or a pull request, oldest first.
func (c Client) Comments(ctx context.Context, number int) ([]Comment, error) {
	return list(ctx, c, c.path("issues", number, "comments"), whole[Comment])
}

// LineComments lists the comments on the changes of a pull request, oldest first.
func (c Client) LineComments(ctx context.Context, number int) ([]Comment, error) {
	return list(ctx, c, c.path("pulls", number, "comments"), whole[Comment])
}
