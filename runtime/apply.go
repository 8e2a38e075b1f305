package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// ApplySpec says where work goes. The zero ApplySpec merges it into the working tree of its checkout.
type ApplySpec struct {
	// Commit also commits each run's changes, and nothing else, on the checkout's HEAD.
	Commit bool `json:"commit,omitempty"`
	// Branch puts the changes on a new branch from the first run's starting commit, and leaves the checkout alone.
	Branch string `json:"branch,omitempty"`
	// Message is for the commits. Left out, it is made from the run's task.
	Message string `json:"message,omitempty"`
	// Gates must pass on the merged result before anything is written.
	Gates []string `json:"gates,omitempty"`
	// Resolve sends the agent back if there is a conflict. The error is a *ConflictError all the same.
	Resolve bool `json:"resolve,omitempty"`

	// extend lets Branch be one that exists.
	extend bool
}

// Outcome is what was done with a run's work.
type Outcome string

// The outcomes of Apply, Undo and Discard.
const (
	OutcomeApplied   Outcome = "applied"
	OutcomeAlready   Outcome = "already_applied" // by muster, or by other means
	OutcomeNoChanges Outcome = "no_changes"
	OutcomeUndone    Outcome = "undone"
	OutcomeDiscarded Outcome = "discarded"
)

// Applied is what Apply, Undo or Discard did with the work of one run.
type Applied struct {
	Run     string  `json:"run"`
	Outcome Outcome `json:"outcome"`
	// Summary says it in a line, for people.
	Summary string `json:"summary"`
	Files   int    `json:"files"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Commit  string `json:"commit,omitempty"`
	Branch  string `json:"branch,omitempty"`
	// Patch is the path of the patch that is kept with the run.
	Patch string `json:"patch,omitempty"`
	// Notes tell what else happened. Show them.
	Notes []string `json:"notes,omitempty"`
}

func (h *held) result(outcome Outcome, summary string, notes ...string) Applied {
	work := h.work
	return Applied{
		Run: h.id, Outcome: outcome, Summary: summary, Files: work.Files, Added: work.Added, Removed: work.Removed,
		Commit: work.Commit, Branch: work.Branch, Patch: work.Patch,
		Notes: slices.DeleteFunc(notes, func(note string) bool { return note == "" }),
	}
}

// ConflictError says that a run's changes do not fit. Nothing of that run was written.
type ConflictError struct {
	Run   string   `json:"run"`
	Files []string `json:"files"`
	// Resolvable is set if Resolve can help: the conflict is with the checkout, and not with a commit.
	Resolvable bool `json:"resolvable"`
	// Resolving is set if the agent has been sent back.
	Resolving bool `json:"resolving"`
}

func (e *ConflictError) Error() string {
	next := "to have its agent resolve that: muster apply --resolve " + e.Run
	if e.Resolving {
		next = "its agent is resolving that, so apply it again when it is done"
	} else if !e.Resolvable {
		next = "it does not fit that commit, so commit the changes that it builds on, or apply it to the working tree"
	}
	return fmt.Sprintf("the work of run %s has a conflict in %s, and none of it was written; %s", e.Run, worktree.Names(e.Files), next)
}

// Apply merges the work of runs at rest, in order, each whole or not at all, and removes their
// worktrees. It stops at the first that fails, and returns those before it with the error. A conflict
// is a *ConflictError, and a gate that failed an *artifacts.Error with CodeGate.
func (f *Fleet) Apply(ctx context.Context, refs []string, spec ApplySpec) ([]Applied, error) {
	if spec.Commit && spec.Branch != "" {
		return nil, errors.New("--commit commits on the current branch and --branch on a new one; choose one")
	} else if err := cmp.Or(checkGateCommands(spec.Gates), f.checkRefs(refs)); err != nil {
		return nil, err
	}
	results := []Applied{}
	for _, ref := range refs {
		result, err := f.applyOne(ctx, ref, spec)
		if conflict, ok := errors.AsType[*ConflictError](err); ok && spec.Resolve && conflict.Resolvable {
			_, resolving := f.Resolve(ctx, ref)
			conflict.Resolving = resolving == nil
			return results, errors.Join(conflict, resolving)
		} else if err != nil {
			return results, err
		}
		results = append(results, result)
		spec.extend = spec.extend || result.Branch != "" && result.Branch == spec.Branch
	}
	return results, nil
}

// checkRefs finds a typo in the last of several runs before the first is acted on.
func (f *Fleet) checkRefs(refs []string) error {
	if len(refs) == 0 {
		return errors.New("no run is named; muster list shows those with unapplied work")
	}
	for _, ref := range refs {
		if _, err := f.holder(ref); err != nil {
			return err
		}
	}
	return nil
}

// inTurn calls act with a run's work held, once no other apply to its repository is under way and
// none is left half done.
func (f *Fleet) inTurn(ctx context.Context, ref string, act func(*held) (Applied, error)) (Applied, error) {
	h, err := f.hold(ctx, ref)
	if err != nil {
		return Applied{}, err
	}
	defer h.Release()
	done, err := h.space.TakeTurn(ctx)
	if err != nil {
		return Applied{}, err
	}
	defer done()
	recovered, err := h.space.Recover(ctx)
	if err != nil {
		return Applied{}, err
	}
	result, err := act(h)
	if recovered != "" {
		result.Notes = slices.Insert(result.Notes, 0, recovered)
	}
	return result, err
}

func (f *Fleet) applyOne(ctx context.Context, ref string, spec ApplySpec) (Applied, error) {
	return f.inTurn(ctx, ref, func(h *held) (Applied, error) {
		if h.work.State == artifacts.WorkApplied {
			return h.appliedBefore(spec)
		} else if h.work.State == artifacts.WorkDiscarded {
			return Applied{}, fmt.Errorf("the work of run %s was discarded; to bring it back: muster apply --undo %[1]s", h.id)
		} else if err := h.makeReady(ctx); err != nil {
			return Applied{}, err
		} else if h.work.Files == 0 {
			return h.finish(ctx, OutcomeNoChanges, "there were no changes to apply")
		}
		to := worktree.Landing{Commit: spec.Commit, Branch: spec.Branch, Extend: spec.extend, Message: cmp.Or(spec.Message, commitMessage(h.Status().Run))}
		if len(spec.Gates) > 0 {
			to.Check = func(ctx context.Context, tree string) error { return f.tryMerged(ctx, h, tree, spec.Gates) }
		}
		landed, err := h.space.Apply(ctx, h.Dir(), to)
		if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
			// Work that was merged, committed and edited since conflicts with what has become of it.
			if committed, _ := h.space.WasCommitted(ctx, false); committed && spec.Branch == "" { // With an error, the conflict stands.
				return h.finish(ctx, OutcomeAlready, "the work was applied already: it is in a commit of "+h.space.Checkout)
			}
			return Applied{}, &ConflictError{Run: h.id, Files: conflict.Files, Resolvable: !conflict.Committed}
		} else if err != nil {
			return Applied{}, fmt.Errorf("apply run %s: %w", h.id, err)
		}
		h.work.Commit, h.work.Branch = landed.Commit, spec.Branch
		where := h.space.Checkout
		if spec.Branch != "" {
			where = "the branch " + spec.Branch
		}
		if landed.Already {
			return h.finish(ctx, OutcomeAlready, "the work was applied already: it is all in "+where)
		} else if landed.Commit != "" {
			where += fmt.Sprintf(", as commit %.7s", landed.Commit)
		}
		return h.finish(ctx, OutcomeApplied, fmt.Sprintf("applied %s to %s", h.size(), where))
	})
}

// appliedBefore succeeds only if the work is where this apply would have put it.
func (h *held) appliedBefore(spec ApplySpec) (Applied, error) {
	if h.work.Files == 0 {
		return h.result(OutcomeNoChanges, "there were no changes to apply"), nil
	}
	where := "the working tree"
	if h.work.Branch != "" {
		where = "the branch " + h.work.Branch
	}
	if spec.Branch != h.work.Branch || spec.Commit && h.work.Commit == "" {
		return Applied{}, fmt.Errorf("the work of run %s was applied to %s already; to apply it another way, first: muster apply --undo %[1]s", h.id, where)
	}
	return h.result(OutcomeAlready, "the work was applied already, to "+where), nil
}

// makeReady reads and saves the work, and refuses what could not be applied whole.
func (h *held) makeReady(ctx context.Context) error {
	if err := h.measure(ctx); err != nil {
		return err
	} else if len(h.seen.Nested) > 0 {
		return fmt.Errorf("run %s changed a submodule or another repository (%s), which no patch can hold, so nothing was written; move those changes out of %s by hand, then try again",
			h.id, worktree.Names(h.seen.Nested), h.space.Path())
	} else if err := h.space.CheckHistory(ctx); err != nil {
		return fmt.Errorf("nothing of run %s was written: %w", h.id, err)
	}
	if files, err := h.space.Unresolved(ctx); err != nil {
		return err
	} else if len(files) > 0 {
		return fmt.Errorf("run %s has left conflict markers in %s; resume it, or edit them in %s", h.id, worktree.Names(files), h.space.Path())
	}
	return h.save(ctx)
}

// finish removes the worktree of work that has arrived. The apply stands, whatever goes wrong here.
func (h *held) finish(ctx context.Context, outcome Outcome, summary string) (Applied, error) {
	ctx = context.WithoutCancel(ctx)
	result, applied := h.result(outcome, summary), h.space.Tree
	if h.space.Filled && !h.space.HasFolder() {
		result.Notes = append(result.Notes, "the worktree had been deleted, so this is the work as muster last saw it")
	}
	err := h.measure(ctx)
	if err == nil && (h.space.Tree != applied || len(h.seen.Nested) > 0) {
		err = errors.New("it was edited in the meantime; apply the run again for the rest")
	}
	if err == nil {
		err = h.retire(ctx, artifacts.WorkApplied, summary)
	}
	if h.work.Kept != "" {
		result.Notes = append(result.Notes, h.keptNote())
	}
	if err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("the worktree %s is kept: %v", h.space.Path(), err))
	}
	return result, nil
}

func commitMessage(run artifacts.Run) string {
	const longest = 72
	line, _, _ := strings.Cut(strings.TrimSpace(run.Task), "\n")
	subject := []rune(plain.Line(line))
	if len(subject) > longest {
		subject = append(subject[:longest-1], '…')
	}
	return fmt.Sprintf("%s\n\nMuster-Run: %s", string(subject), run.ID)
}
