// Package pullrequest pushes a run's work to a branch, keeps a pull request for it, and brings back to the agent
// what the checks and the reviewers say.
//
//	publication.go  one push, and the pull request that it opens or updates
//	push.go         which commits go to which branch
//	describe.go     the body
//	look.go         how the pull request stands
//	poll.go         when to ask again
//	feedback.go     the message to the agent
//	follow.go       those in a loop
//	merged.go       what a merge means for the run's work
//	record.go       what is remembered of all that
package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime/internal/github"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Publisher acts on the pull requests of one fleet's runs. It is safe for concurrent use, also by several processes.
type Publisher struct {
	site runner.Site
	runs *runs.Set
	work *work.Manager
}

// New returns the publisher of these runs' work.
func New(site runner.Site, set *runs.Set, manager *work.Manager) *Publisher {
	return &Publisher{site: site, runs: set, work: manager}
}

// Spec says how a pull request differs from the usual one. What it leaves out stays as it is.
type Spec struct {
	// Title is in place of the one that is made from the task.
	Title string
	// Base is the branch to merge into, in place of the one that the run was launched on.
	Base string
	// Branch is the one to push to, in place of one that is named after the run.
	Branch string
	// Draft counts only for a pull request that is opened now.
	Draft bool
}

// Report is what was done about a run's pull request.
type Report struct {
	Run string `json:"run"`
	// Summary says it in a line, for people.
	Summary string `json:"summary"`
	// Branch is the one on the remote, and Commit the latest that muster pushed to it.
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Commits counts those that were pushed now, and Sent the checks and comments that went to the agent now.
	Commits int `json:"commits"`
	Sent    int `json:"sent"`
	// PullRequest is nil if the work was only pushed. Notes then say what is left to do.
	PullRequest *artifacts.PullRequest `json:"pull_request"`
	// Notes tell what else happened. Show them.
	Notes []string `json:"notes,omitempty"`
}

func (r *lockedRecord) report(summary string, notes ...string) Report {
	report := Report{Run: r.run.ID, Summary: summary, Branch: r.Branch, Commit: r.Pushed.Commit, Notes: notes}
	if r.Pull.Number != 0 {
		report.PullRequest = new(r.Pull)
	}
	return report
}

// pushDeed is what no agent may do through muster.
const pushDeed = "push work"

// Publish pushes the work of a run at rest, and opens or updates its pull request.
func (p *Publisher) Publish(ctx context.Context, ref string, spec Spec) (Report, error) {
	if err := p.site.RefuseAgent(pushDeed); err != nil {
		return Report{}, err
	}
	spec.Title = plain.Line(spec.Title)
	if utf8.RuneCountInString(spec.Title) > github.MaxTitle {
		return Report{}, fmt.Errorf("the title is over GitHub's limit of %d characters; shorten it", github.MaxTitle)
	}
	r, err := p.open(ctx, ref)
	if err != nil {
		return Report{}, err
	}
	defer r.close()
	report, err := p.publish(ctx, r, spec)
	return report, r.noteFault(err)
}

// checkInWorktree refuses a run whose work has gone another way. Resumed, its agent would begin without it.
func checkInWorktree(run artifacts.Run) error {
	switch seen := run.SeenWork(); {
	case seen.State.InWorktree():
		return nil
	case seen.Landed != "":
		return fmt.Errorf("the work of run %s has landed on %s already", run.Label(), seen.Branch)
	default:
		return fmt.Errorf("the work of run %s was %s; to bring back its worktree, first: muster apply --undo %s", run.Label(), seen.State, run.ID)
	}
}

// mayPass reports whether trying again later may help.
func mayPass(err error) bool {
	_, unreachable := errors.AsType[*worktree.UnreachableError](err)
	return unreachable || github.MayPass(err)
}
