package orders

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// The verbs that act on a run's pull request.
const (
	Push artifacts.Verb = "push"
	Fix  artifacts.Verb = "fix"
)

// PullVerbs is the runtime's verbs for pull requests.
type PullVerbs interface {
	PushPullRequest(ctx context.Context, ref string, spec runtime.PullRequestSpec) (runtime.PullRequestReport, error)
	FixPullRequest(ctx context.Context, ref string) (runtime.PullRequestReport, error)
}

// pullRefusal says why a verb cannot act on a run's pull request, as far as the run itself tells.
func pullRefusal(run *artifacts.Run, verb artifacts.Verb) error {
	isOpen := run.PullRequest != nil && run.PullRequest.State == artifacts.PullOpen
	switch {
	case verb == Fix && !isOpen:
		return fmt.Errorf("%s has no open pull request", cells.Line(words.Label(run)))
	case verb == Fix && !run.SeenWork().State.InWorktree():
		return workRefusal(run, verb)
	case verb == Fix:
		return refusalOf(run, artifacts.Steer)
	case isOpen && run.State.Live():
		return nil // The dialog can still end the following. A push is refused by the runtime.
	default:
		return workRefusal(run, verb)
	}
}

func (s *Sender) performPull(ctx context.Context, order ui.Order, target ui.Target) result {
	var report runtime.PullRequestReport
	var err error
	if order.Verb == Push {
		report, err = s.fleet.PushPullRequest(ctx, target.ID, order.Pull)
	} else {
		report, err = s.fleet.FixPullRequest(ctx, target.ID)
	}
	summary := target.Label + ": " + report.Summary
	if report.Sent > 0 {
		summary += "; " + s.keys.Key(keys.PullRequest) + " pushes its fix"
	}
	return result{summary: words.Dots(append([]string{summary}, report.Notes...)...), err: err}
}
