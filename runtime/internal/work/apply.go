package work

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
	// Ignored also writes to the working tree the ignored files that the agent wrote. They go into no commit.
	Ignored bool `json:"ignored,omitempty"`
	// Message is for the commits. Left out, it is made from the run's task.
	Message string `json:"message,omitempty"`
	// Gates must pass on the merged result before anything is written.
	Gates []string `json:"gates,omitempty"`
	// Resolve sends the agent back if there is a conflict. The error is a *ConflictError all the same.
	Resolve bool `json:"resolve,omitempty"`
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
	// Ignored names the ignored files that were applied too.
	Ignored []string `json:"ignored,omitempty"`
	// Patch is the path of the patch that is kept with the run.
	Patch string `json:"patch,omitempty"`
	// Notes tell what else happened. Show them.
	Notes []string `json:"notes,omitempty"`
}

func (w *lockedWork) result(outcome Outcome, summary string, notes ...string) Applied {
	work := w.life.Work()
	if !work.IgnoredApplied {
		work.Ignored = nil
	}
	return Applied{
		Run: w.id, Outcome: outcome, Summary: summary, Files: work.Files, Added: work.Added, Removed: work.Removed,
		Commit: work.Commit, Branch: work.Branch, Ignored: work.Ignored, Patch: work.Patch,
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

	label string
}

func (e *ConflictError) Error() string {
	next := "to have its agent resolve that: muster apply --resolve " + e.Run
	if e.Resolving {
		next = "its agent is resolving that, so apply it again when it is done"
	} else if !e.Resolvable {
		next = "it does not fit that commit, so commit the changes that it builds on, or apply it to the working tree"
	}
	return fmt.Sprintf("the work of run %s has a conflict in %s, and none of it was written; %s", cmp.Or(e.label, e.Run), worktree.Names(e.Files), next)
}

// Apply merges the work of runs at rest, in order, each whole or not at all, and removes their
// worktrees. It stops at the first that fails, and returns those before it with the error. A conflict
// is a *ConflictError, and a gate that failed an *artifacts.Error with CodeGate.
func (m *Manager) Apply(ctx context.Context, refs []string, spec ApplySpec) ([]Applied, error) {
	if spec.Commit && spec.Branch != "" {
		return nil, errors.New("--commit commits on the current branch and --branch on a new one; choose one")
	} else if spec.Ignored && spec.Branch != "" {
		return nil, errors.New("--ignored writes to the working tree, which --branch leaves alone; choose one")
	} else if err := cmp.Or(CheckGates(spec.Gates), m.checkRefs(refs)); err != nil {
		return nil, err
	}
	results := []Applied{}
	branchMade := false
	for _, ref := range refs {
		if err := m.checkFoundation(ref, refs); err != nil {
			return results, err
		}
		result, err := m.applyOne(ctx, ref, applying{ApplySpec: spec, extend: branchMade})
		if conflict, ok := errors.AsType[*ConflictError](err); ok && spec.Resolve && conflict.Resolvable {
			_, resolving := m.Resolve(ctx, ref)
			conflict.Resolving = resolving == nil
			return results, errors.Join(conflict, resolving)
		} else if err != nil {
			return results, err
		}
		results = append(results, result)
		branchMade = branchMade || result.Branch != "" && result.Branch == spec.Branch
	}
	return results, nil
}

// checkRefs finds a typo in the last of several runs before the first is acted on.
func (m *Manager) checkRefs(refs []string) error {
	if len(refs) == 0 {
		return errors.New("no run is named; muster list shows those with unapplied work")
	}
	for _, ref := range refs {
		if _, err := m.Host(ref); err != nil {
			return err
		}
	}
	return nil
}

// withTurn calls act with a run's work held, once no other apply to its repository is under way and
// none is left half done. deed names the act for those who wait for it, such as "apply".
func (m *Manager) withTurn(ctx context.Context, ref, deed string, act func(*lockedWork) (Applied, error)) (Applied, error) {
	w, err := m.lockAloud(ctx, ref)
	if err != nil {
		return Applied{}, err
	}
	defer w.Release()
	done, err := w.takeTurn(ctx, deed)
	if err != nil {
		return Applied{}, err
	}
	defer done()
	cleaned, err := m.Cleanups().Expect(w.id, w.life.Trial(""))
	if err != nil {
		return Applied{}, err
	}
	defer cleaned()
	recovered, err := w.life.Applier().Recover(ctx)
	if err != nil {
		return Applied{}, err
	}
	result, err := act(w)
	if recovered != "" {
		result.Notes = slices.Insert(result.Notes, 0, recovered)
	}
	return result, err
}

// ApplyOnto applies one run's work to a branch, which may exist already, or to the checkout if none is named.
func (m *Manager) ApplyOnto(ctx context.Context, ref, branch string) (Applied, error) {
	return m.applyOne(ctx, ref, applying{ApplySpec: ApplySpec{Branch: branch}, extend: true, forWorkflow: true})
}

// applying is how one run's work is applied.
type applying struct {
	ApplySpec
	// extend lets the branch be one that exists.
	extend bool
	// forWorkflow takes the ignored files that fit, since later steps may need them.
	forWorkflow bool
}

func (m *Manager) applyOne(ctx context.Context, ref string, how applying) (Applied, error) {
	deed := "apply"
	if len(how.Gates) > 0 {
		deed = "gates and the apply"
	}
	return m.withTurn(ctx, ref, deed, func(w *lockedWork) (Applied, error) {
		switch work := w.life.Work(); {
		case work.State == artifacts.WorkDiscarded:
			return Applied{}, fmt.Errorf("the work of run %s was discarded; to bring it back: muster apply --undo %[1]s", w.id)
		case work.State == artifacts.WorkApplied || worktree.WasApplied(work):
			if there, err := w.isStillThere(ctx, how.Commit); err != nil {
				return Applied{}, err
			} else if there {
				return w.appliedBefore(how.ApplySpec)
			}
			how.Ignored = how.Ignored || work.IgnoredApplied
			if err := w.life.TakeUpAgain(); err != nil {
				return Applied{}, err
			}
		}
		return m.land(ctx, w, how)
	})
}

// isStillThere reports whether work that was applied is all where it went. With inHead, a commit that it was applied as must stand too.
func (w *lockedWork) isStillThere(ctx context.Context, inHead bool) (bool, error) {
	presence, err := w.recordPresence(ctx)
	if err != nil || len(presence.Lacking) > 0 {
		return false, err
	}
	if work := w.life.Work(); inHead && work.Commit != "" && work.Branch == "" {
		lacks, err := w.life.History().HeadLacks(ctx)
		return !lacks, err
	}
	return true, nil
}

// land applies work that is open.
func (m *Manager) land(ctx context.Context, w *lockedWork, how applying) (Applied, error) {
	if err := w.makeReady(ctx); err != nil {
		return Applied{}, err
	}
	ignored, err := w.ignoredToApply(how)
	if err != nil {
		return Applied{}, err
	} else if w.life.Work().Files == 0 && len(ignored) == 0 {
		return w.finish(ctx, OutcomeNoChanges, "there were no changes to apply")
	}
	to := worktree.Landing{
		Commit: how.Commit, Branch: how.Branch, Extend: how.extend, Message: cmp.Or(how.Message, commitMessage(w.Status().Run)),
		Ignored: ignored, IgnoredRoot: worktree.IgnoredOf(w.life.Worktree, w.life.Work()).Root(),
	}
	unmoved := ""
	if len(how.Gates) > 0 {
		to.Check = func(ctx context.Context, tree string) (err error) {
			unmoved, err = m.gateMerged(ctx, w, tree, how.Gates)
			return err
		}
	}
	landed, err := w.life.Applier().Apply(ctx, w.Dir(), to)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		// Work that was merged, committed and edited since conflicts with what has become of it.
		if committed, _ := w.life.History().WasCommitted(ctx, false); committed && how.Branch == "" { // With an error, the conflict stands.
			return w.finish(ctx, OutcomeAlready, "the work was applied already: it is in a commit of "+w.life.Checkout)
		}
		return Applied{}, &ConflictError{Run: w.id, Files: conflict.Files, Resolvable: !conflict.Committed}
	} else if err != nil {
		return Applied{}, fmt.Errorf("apply run %s: %w", w.id, err)
	}
	if len(ignored) > 0 {
		w.life.NoteIgnoredApplied()
	}
	left := len(w.life.Seen.Ignored.Files) - len(ignored)
	result, err := w.finishLanded(ctx, landed, how.Branch)
	if len(ignored) > 0 && left > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("the checkout has its own version of %d of those ignored files, and keeps it", left))
	}
	if unmoved != "" {
		result.Notes = append(result.Notes, "the gate passed, but "+unmoved)
	}
	if gate := w.life.Work().StaleGate; gate != nil && len(how.Gates) == 0 {
		result.Notes = append(result.Notes, "the worktree was edited after its gate ran, so these files have not been through: "+gate.Command)
	}
	return result, err
}

// finishLanded is finish, with a summary that says where the work went.
func (w *lockedWork) finishLanded(ctx context.Context, landed worktree.Landed, branch string) (Applied, error) {
	w.life.NoteLanding(landed.Commit, branch)
	where := w.life.Checkout
	if branch != "" {
		where = "the branch " + branch
	}
	if landed.Already {
		return w.finish(ctx, OutcomeAlready, "the work was applied already: it is all in "+where)
	} else if landed.Commit != "" {
		where += fmt.Sprintf(", as commit %.7s", landed.Commit)
	}
	if landed.Commit != "" && branch == "" {
		where += " on " + cmp.Or(landed.Head, "a detached HEAD")
		if was := w.life.LaunchedOn; was != "" && was != landed.Head {
			where += ", though the run was launched on " + was
		}
	}
	return w.finish(ctx, OutcomeApplied, fmt.Sprintf("applied %s to %s", w.size(w.life.Work().IgnoredApplied), where))
}

// appliedBefore succeeds only if the work is where this apply would have put it.
func (w *lockedWork) appliedBefore(spec ApplySpec) (Applied, error) {
	if work := w.life.Work(); spec.Ignored && len(work.Ignored) > 0 && !work.IgnoredApplied {
		return Applied{}, fmt.Errorf("the work of run %s was applied without its ignored files; to take those too, first: muster apply --undo %[1]s", w.id)
	} else if !worktree.WasApplied(work) {
		return w.result(OutcomeNoChanges, "there were no changes to apply"), nil
	} else if work.Landed != "" {
		return w.result(OutcomeAlready, "the work has landed already, on "+work.Branch), nil
	}
	where := "the working tree"
	if w.life.Work().Branch != "" {
		where = "the branch " + w.life.Work().Branch
	}
	if spec.Branch != w.life.Work().Branch || spec.Commit && w.life.Work().Commit == "" && w.life.Work().Files > 0 {
		return Applied{}, fmt.Errorf("the work of run %s was applied to %s already; to apply it another way, first: muster apply --undo %[1]s", w.id, where)
	}
	return w.result(OutcomeAlready, "the work was applied already, to "+where), nil
}

// MarkersError says that an agent which was to resolve a conflict has not.
type MarkersError struct {
	Files         []string
	label, folder string
}

func (e *MarkersError) Error() string {
	return fmt.Sprintf("run %s has left conflict markers in %s; resume it, or edit them in %s", e.label, worktree.Names(e.Files), e.folder)
}

// makeReady reads and saves the work, and refuses what could not be applied whole.
func (w *lockedWork) makeReady(ctx context.Context) error {
	if err := w.measure(ctx); err != nil {
		return err
	} else if len(w.life.Seen.Nested) > 0 {
		return fmt.Errorf("run %s changed a submodule or another repository (%s), which no patch can hold, so nothing was written; move those changes out of %s by hand, then try again",
			w.id, worktree.Names(w.life.Seen.Nested), w.life.Path())
	} else if err := w.life.History().Check(ctx); err != nil {
		return fmt.Errorf("nothing of run %s was written: %w", w.label, err)
	}
	if files, err := w.life.Unresolved(ctx); err != nil {
		return err
	} else if len(files) > 0 {
		return &MarkersError{Files: files, label: w.label, folder: w.life.Path()}
	}
	return w.save(ctx)
}

// finish removes the worktree of work that has arrived. The apply stands, whatever goes wrong here.
func (w *lockedWork) finish(ctx context.Context, outcome Outcome, summary string) (Applied, error) {
	ctx = context.WithoutCancel(ctx)
	result, applied := w.result(outcome, summary, w.ignoredNote()), w.life.Tree
	if files := w.settingsChanged(); len(files) > 0 {
		result.Notes = append(result.Notes, "this sandboxed run has changed "+worktree.Names(files)+", which can run commands outside a sandbox from now on; read that before the next launch")
	}
	if w.life.Filled && !w.life.HasFolder() {
		result.Notes = append(result.Notes, "the worktree had been deleted, so this is the work as muster last saw it")
	}
	err := w.measure(ctx)
	if err == nil && (w.life.Tree != applied || len(w.life.Seen.Nested) > 0) {
		err = errors.New("it was edited in the meantime; apply the run again for the rest")
	}
	if err == nil {
		err = w.life.Retire(ctx, worktree.MoveApply, w.Dir(), summary)
	}
	result.Notes = append(result.Notes, w.warnings...)
	if w.life.Work().Kept != "" {
		result.Notes = append(result.Notes, w.life.KeptNote())
	}
	if err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("the worktree %s is kept: %v", w.life.Path(), err))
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
