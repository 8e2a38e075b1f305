package github

import (
	"context"
	"fmt"
	"net/http"
)

// Issue is an issue, without its comments.
type Issue struct {
	URL   string `json:"html_url"`
	Title string `json:"title"`
	Body  string `json:"body"`
	User  User   `json:"user"`
	// State is "open" or "closed".
	State    string `json:"state"`
	Comments int    `json:"comments"`
	// Pull is set for a pull request, which GitHub counts among the issues.
	Pull *struct{} `json:"pull_request"`
}

// Issue reads an issue.
func (c Client) Issue(ctx context.Context, number int) (Issue, error) {
	issue, err := call[Issue](ctx, c, http.MethodGet, c.path("issues", number), nil)
	switch {
	case hasStatus(err, http.StatusNotFound), hasStatus(err, http.StatusGone):
		return issue, fmt.Errorf("%s has no issue #%d (%w); gh issue list shows those that it has", c.Repo, number, err)
	case err == nil && issue.Pull != nil:
		return issue, fmt.Errorf("#%d of %s is a pull request; gh issue list shows the issues", number, c.Repo)
	default:
		return issue, err
	}
}
