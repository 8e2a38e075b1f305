package runtime

import (
	"context"
	"time"

	"github.com/agent-muster/muster/runtime/internal/pullrequest"
)

type (
	// PullRequestSpec says how a pull request differs from the usual one.
	PullRequestSpec = pullrequest.Spec
	// PullRequestReport is what was done about a run's pull request.
	PullRequestReport = pullrequest.Report
)

// PushPullRequest pushes the work of a run at rest, and opens or updates its pull request. Without gh, or
// on another forge, it only pushes. Ask the user first.
func (f *Fleet) PushPullRequest(ctx context.Context, ref string, spec PullRequestSpec) (PullRequestReport, error) {
	return f.pulls.Publish(ctx, ref, spec)
}

// RefreshPullRequest asks GitHub how a run's pull request stands. One that was merged has its work count as landed.
func (f *Fleet) RefreshPullRequest(ctx context.Context, ref string) (PullRequestReport, error) {
	return f.pulls.Refresh(ctx, ref)
}

// PollPullRequests refreshes those of the runs' pull requests that are due, and returns when the next one is, or zero.
func (f *Fleet) PollPullRequests(ctx context.Context, ids []string) (time.Time, error) {
	return f.pulls.Poll(ctx, ids)
}

// FixPullRequest sends a run's agent the logs of the failed checks and the new comments. It pushes nothing.
func (f *Fleet) FixPullRequest(ctx context.Context, ref string) (PullRequestReport, error) {
	return f.pulls.Fix(ctx, ref)
}

// FollowPullRequest has the agent fix a pull request, and pushes each fix, until that is merged or ctx ends. It calls
// tell with a line for each step, and returns an error if the pull request is closed or needs a person.
func (f *Fleet) FollowPullRequest(ctx context.Context, ref string, tell func(line string)) (PullRequestReport, error) {
	return f.pulls.Follow(ctx, ref, tell)
}
