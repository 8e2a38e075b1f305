package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// maxNamed is how many conflicting files an agent is told of.
const maxNamed = 1000

// errand is what an agent is sent back for. It is in the book before the worktree changes, so that a kill loses none of it.
type errand struct {
	// Onto is the commit that the worktree is first brought up to, if any.
	Onto string `json:"onto"`
	Text string `json:"text"`
}

// orSendBack leaves the agent an errand, if it can mend the cause and has rounds left. Otherwise it returns an error.
func (a *attempt) orSendBack(ctx context.Context, cause error) error {
	e := a.entry
	reason, text := a.explain(cause)
	hook, byHook := errors.AsType[*worktree.HookError](cause)
	switch {
	case text == "":
		return cause
	case byHook && hook.OfMessage && e.Spec.Message != "":
		return fmt.Errorf("a git hook refused the message that you gave; land it with another\n%s", hook.Output)
	case e.Rounds >= maxRounds:
		return fmt.Errorf("it was sent back %d times, and still: %s", e.Rounds, reason)
	}
	agent, err := a.runs.Load(e.Agent)
	if err != nil {
		return err
	} else if err := a.checkResumable(ctx, agent); err != nil {
		return fmt.Errorf("%s; its agent cannot be sent back: %w", reasonOf(reason), err)
	}
	kept, err := a.remember(ctx, hook)
	if err != nil {
		return err
	}
	return a.update(e, func(e *entry) {
		e.become(artifacts.LandingSentBack, reasonOf(reason))
		e.Rounds++
		e.Errand, e.Rested, e.memory = &errand{Onto: a.tip, Text: text}, agent.Run.Changed, kept
	})
}

// memory keeps the commits and the message from before a run was sent back, since its worktree's branch
// starts afresh at the tip, and its next answer will speak only of the fix.
type memory struct {
	Earlier []worktree.Revision `json:"earlier,omitempty"`
	Drawn   string              `json:"drawn,omitempty"`
	// Fold makes one commit of the work, since a hook has refused one of the agent's own.
	Fold bool `json:"fold,omitempty"`
}

// before returns the revisions from before the worktree was rebased to base. One that was remembered for
// a rebase that never came is left out, since the worktree still has its commits.
func (m memory) before(base string) []worktree.Revision {
	return slices.DeleteFunc(slices.Clone(m.Earlier), func(earlier worktree.Revision) bool { return earlier.Base == base })
}

// remember returns the entry's memory, with this attempt added. hook is what refused it, or nil.
func (a *attempt) remember(ctx context.Context, hook *worktree.HookError) (memory, error) {
	kept, revision := a.entry.memory, a.draft.Of
	kept.Earlier = kept.before(revision.Base)
	if a.held == nil {
		return kept, nil
	} else if hook != nil && hook.OfMessage {
		return memory{Fold: kept.Fold}, nil
	}
	kept.Fold = kept.Fold || hook != nil && a.draft.Own > 0
	// A worktree that is measured from the tip already is left as it is.
	if revision.Base != a.tip && revision.Tip != revision.Head {
		kept.Earlier = append(kept.Earlier, revision)
	}
	uncommitted, err := a.held.HasUncommitted(ctx, revision)
	if uncommitted || kept.Fold || a.entry.Spec.Squash {
		kept.Drawn = cmp.Or(kept.Drawn, a.held.Message())
	}
	return kept, err
}

func (a *attempt) checkResumable(ctx context.Context, agent artifacts.Status) error {
	agent.Run.Landing = artifacts.Landing{}                                                      // Its test will be over.
	if err := runs.Refusal(agent.Run, artifacts.Resume); err != nil || agent.Run.Remote != nil { // Its host checks the rest.
		return err
	}
	settings, err := config.Load(a.site.Paths, agent.Launch.Cwd)
	if err != nil {
		return err
	}
	return a.site.Check(ctx, agent.Launch, settings)
}

// explain words a cause for a person and for the agent. Both are empty if no agent can mend it.
func (a *attempt) explain(cause error) (reason, text string) {
	branch := a.entry.Spec.Onto
	opening := fmt.Sprintf("Your work is in the queue to be committed on the branch %s. Your folder now holds the latest state of that branch, with your changes merged in", branch)
	if conflict, ok := errors.AsType[*worktree.ConflictError](cause); ok {
		return fmt.Sprintf("conflict with %s in %s", branch, worktree.Names(conflict.Files)), fmt.Sprintf(`%s, and these files conflict:

%s

Resolve each so that both changes survive, and remove the conflict markers. Between the markers, the branch's version comes first and yours second. A binary or deleted file has no markers: git show %s:PATH gives your version, and git show %s:PATH the branch's.`,
			opening, strings.Join(conflict.Files[:min(len(conflict.Files), maxNamed)], "\n"), a.draft.Of.Tree, a.tip)
	}
	if markers, ok := errors.AsType[*work.MarkersError](cause); ok {
		return "conflict markers are left in " + worktree.Names(markers.Files), fmt.Sprintf(
			"Your work cannot be committed while these files conflict:\n\n%s\n\nResolve each so that both changes survive, and remove the conflict markers.",
			strings.Join(markers.Files[:min(len(markers.Files), maxNamed)], "\n"))
	}
	if gate, ok := errors.AsType[*gateError](cause); ok {
		return gate.Error(), fmt.Sprintf("%s, and together they did not pass a check. Fix the cause, keep what the branch has gained, and finish again.\n\n$ %s\n%s\n[%s]",
			opening, gate.command, gate.output, gate.outcome)
	}
	hook, ok := errors.AsType[*worktree.HookError](cause)
	switch {
	case !ok:
		return "", ""
	case hook.OfMessage:
		return hook.Error(), fmt.Sprintf("%s, and the commit's message did not pass the user's git hook:\n\n%s\n\n"+
			"Reword any commits of yours that git log shows on top of %.12s. Then give as your whole answer a commit message for all of your work that the hook accepts.",
			opening, hook.Output, a.tip)
	default:
		return hook.Error(), fmt.Sprintf("%s, and that did not pass the user's pre-commit hook. Fix the cause, leave the hook as it is, and finish again.\n\n%s", opening, hook.Output)
	}
}

// sendBack carries out an entry's errand. It can be repeated after a kill.
func (l *lander) sendBack(ctx context.Context, e *entry) error {
	var err error
	if e.Errand.Onto != "" {
		err = l.work.RebaseOnto(ctx, e.Run, e.Spec.Onto, e.Errand.Onto)
	}
	if err == nil {
		_, err = l.runs.Resume(ctx, e.Agent, runs.ResumeSpec{Text: e.Errand.Text})
	}
	if err != nil {
		return fmt.Errorf("%s; its agent cannot be sent back: %w", e.Reason, err)
	}
	return l.update(e, func(e *entry) { e.Errand = nil })
}
