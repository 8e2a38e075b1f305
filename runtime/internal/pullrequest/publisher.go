// Package pullrequest pushes a run's work to a branch, keeps a pull request for it, and brings back to the agent
// what the checks and the reviewers say.
//
//	push.go      which commits go to which branch
//	describe.go  the body
//	look.go      how the pull request stands, and when to ask again
//	feedback.go  the message to the agent
//	follow.go    those in a loop
//	merged.go    what a merge means for the run's work
package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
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

func (d *dossier) report(summary string, notes ...string) Report {
	report := Report{Run: d.run.ID, Summary: summary, Branch: d.Branch, Commit: d.Pushed.Commit, Notes: notes}
	if d.Pull.Number != 0 {
		report.PullRequest = new(d.Pull)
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
	d, err := p.open(ctx, ref)
	if err != nil {
		return Report{}, err
	}
	defer d.close()
	report, err := p.publish(ctx, d, spec)
	return report, d.noteFault(err)
}

// publication is one use of Publish.
type publication struct {
	*dossier
	spec       Spec
	submission *work.Submission
	remotes    worktree.Remotes
	// from is the remote that has the base, and to the one that gets the branch.
	from, to worktree.Remote
	// tracked is the name on from of the branch that the run was launched on.
	tracked string
	// forge is the repository of from, and owner has that of to. Both are zero on another forge.
	forge github.Repo
	owner string
	// canCall is set if gh can call the forge.
	canCall bool
	// pull is the open pull request. Its number is 0 if there is none.
	pull  github.Pull
	notes []string
}

func (p *Publisher) publish(ctx context.Context, d *dossier, spec Spec) (Report, error) {
	submission, err := p.work.Submit(ctx, d.run.ID)
	if errors.Is(err, work.ErrNotOpen) {
		return Report{}, cmp.Or(checkInWorktree(d.run), err)
	} else if err != nil {
		return Report{}, err
	}
	defer submission.Release()
	b := &publication{dossier: d, spec: spec, submission: submission}
	b.remotes = worktree.Remotes{Worktree: worktree.At(p.site.Env, submission.Work().Place)}
	// GitHub is asked first, so that nothing is pushed without a login, or to the branch of a merged pull request.
	if err := b.findForge(ctx); err != nil {
		return Report{}, err
	}
	if err := b.findPull(ctx); err != nil {
		return Report{}, err
	}
	if d.Pull.State == artifacts.PullMerged {
		landed, err := d.landMerged(ctx, submission)
		if landed || err != nil {
			return d.report(d.standing()), err
		}
		d.startOver()
	}
	commits, err := b.push(ctx)
	if err != nil {
		return Report{}, err
	}
	summary := fmt.Sprintf("pushed %s to %s", count(commits, "commit"), d.Branch)
	if commits == 0 {
		summary = d.Branch + " has all of the work already"
	}
	outcome, err := b.describe(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("%s, but the pull request could not be written: %w", summary, err)
	}
	report := d.report(joinClauses(summary, outcome), b.notes...)
	report.Commits = commits
	if commits == 0 {
		return report, nil
	}
	return report, submission.Note(report.Summary)
}

func (b *publication) note(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

func (b *publication) findForge(ctx context.Context) (err error) {
	if b.from, b.to, b.tracked, err = b.remotes.Choose(ctx); err != nil {
		return err
	}
	forge, found := github.Find(ctx, b.site.Env, b.from.Addresses...)
	fork, forkFound := github.Find(ctx, b.site.Env, b.to.Addresses...)
	if !found || !forkFound || fork.Host != forge.Host {
		return nil
	}
	b.forge, b.owner = forge, fork.Owner
	client, err := github.New(b.site.Env, forge).Current(ctx)
	switch {
	case errors.Is(err, github.ErrNoProgram):
		return nil
	case err != nil:
		return fmt.Errorf("nothing was pushed: %w", err)
	case b.Pull.State == artifacts.PullOpen && b.Repo != client.Repo && !b.wasRenamedTo(ctx, client.Repo):
		return fmt.Errorf("#%d is in %s, and the remote %s now leads to %s; lead it back, or close that pull request", b.Pull.Number, b.Repo, b.from.Name, client.Repo)
	}
	if fork == forge {
		b.owner = client.Owner
	}
	b.forge, b.Repo, b.canCall = client.Repo, client.Repo, true
	return nil
}

func (d *dossier) wasRenamedTo(ctx context.Context, repo github.Repo) bool {
	current, err := d.client().Current(ctx)
	return err == nil && current.Repo == repo
}

// findPull reads the pull request that the run has, which may have been merged or closed since it was last seen.
func (b *publication) findPull(ctx context.Context) error {
	if !b.canCall || b.Pull.Number == 0 {
		return nil
	}
	pull, err := b.client().Pull(ctx, b.Pull.Number)
	if err != nil {
		return fmt.Errorf("nothing was pushed: %w", err)
	} else if pull.Open() {
		b.pull = pull
	}
	b.notePull(pull)
	return b.save()
}

// describe opens the pull request or brings it up to date, and says which.
func (b *publication) describe(ctx context.Context) (outcome string, err error) {
	status := b.submission.Status()
	status.Run.Work = new(b.submission.Work())
	b.noteAnswer(status.Run.Output)
	head := b.owner + ":" + b.Branch
	switch {
	case b.forge == github.Repo{}:
		b.note("%s is not on a GitHub that gh knows, so open a request to merge %s into %s there yourself", b.from.Name, b.Branch, b.Base)
		return "", b.save()
	case !b.canCall:
		b.note("gh is not installed, so install it and run this again, or open the pull request at %s", b.forge.CompareURL(b.Base, head))
		return "", b.save()
	case b.pull.Number == 0:
		// A person may have opened one by hand, or a kill have kept muster from noting its own.
		if b.pull, err = b.client().FindOpen(ctx, head); err != nil {
			return "", err
		}
	}
	title, section := status.Run.Title(), describe(status, b.Answers)
	if b.pull.Number == 0 {
		outcome = "opened"
		fields := github.PullFields{Title: cmp.Or(b.spec.Title, title), Body: section, Base: b.Base, Head: head, Draft: b.spec.Draft}
		b.pull, err = b.client().CreatePull(ctx, fields)
	} else {
		outcome, err = b.edit(ctx, title, section)
	}
	if err != nil {
		return "", err
	}
	b.notePull(b.pull)
	b.Title, b.Looked, b.Quiet = title, time.Now(), 0
	return outcome + " " + b.Pull.URL, b.save()
}

// edit changes what muster wrote and has changed since, and what the spec names.
func (b *publication) edit(ctx context.Context, title, section string) (outcome string, err error) {
	if b.spec.Draft && !b.pull.Draft {
		b.note("#%d is open already, and stays ready for review; to make it a draft: gh pr ready --undo %[1]d", b.pull.Number)
	}
	if b.pull.Title != b.Title {
		title = b.pull.Title
	}
	fields := github.PullFields{
		Title: unlessSame(cmp.Or(b.spec.Title, title), b.pull.Title),
		// A body that was edited in a browser has other line ends.
		Body: unlessSame(withSection(unixLines(b.pull.Body), section), unixLines(b.pull.Body)),
		Base: unlessSame(b.spec.Base, b.pull.Base.Name),
	}
	if utf8.RuneCountInString(fields.Body) > github.MaxBody {
		fields.Body = ""
		b.note("the body stays as it is, since with what others added it would be over GitHub's limit")
	}
	if fields == (github.PullFields{}) {
		return "see", nil
	}
	b.pull, err = b.client().EditPull(ctx, b.pull.Number, fields)
	return "updated", err
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func unlessSame(wanted, present string) string {
	if wanted == present {
		return ""
	}
	return wanted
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

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func joinClauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}
