package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Submission is the work of a run at rest on its way to a branch, by the merge queue or a pull request.
// The run is held, so nothing resumes it until Release.
type Submission struct {
	manager *Manager
	w       *lockedWork
}

// ErrNotOpen is wrapped by Submit's error for work that was applied, landed or discarded.
var ErrNotOpen = errors.New("it has no work left in a worktree")

// Submit takes a run's work as muster diff shows it now, and refuses what could not be committed whole.
func (m *Manager) Submit(ctx context.Context, ref string) (*Submission, error) {
	w, err := m.lockAloud(ctx, ref)
	if err != nil {
		return nil, err
	}
	err = w.takeUpIfMissing()
	if work := w.life.Work(); err == nil && !work.State.InWorktree() {
		err = fmt.Errorf("the work of run %s was %s, so %w", w.label, work.Outcome(), ErrNotOpen)
	}
	if err == nil {
		err = w.makeReady(ctx)
	}
	if err != nil {
		w.Release()
		return nil, err
	}
	return &Submission{manager: m, w: w}, nil
}

// Release lets go of the run.
func (s *Submission) Release() { s.w.Release() }

// Work is the work as it was just measured.
func (s *Submission) Work() artifacts.Work { return s.w.life.Work() }

// Status is the run's, which cannot change while it is held.
func (s *Submission) Status() artifacts.Status { return s.w.Status() }

// Note records the work as it was measured, with a line for the transcript.
func (s *Submission) Note(text string) error { return s.w.record(s.Work(), text) }

// Draft plans the commits. With no message in spec, it is drawn from the run's answer. If the work does
// not fit, the error is a *worktree.ConflictError.
func (s *Submission) Draft(ctx context.Context, spec worktree.DraftSpec) (worktree.Draft, error) {
	spec.Message = cmp.Or(spec.Message, s.Message())
	return worktree.Drafter{Worktree: s.w.life.Worktree}.Draft(ctx, spec)
}

// BuildsOnUncommitted returns those of the files that conflict with a commit because that lacks the user's uncommitted changes.
func (s *Submission) BuildsOnUncommitted(ctx context.Context, commit string, files []string) ([]string, error) {
	return worktree.Drafter{Worktree: s.w.life.Worktree}.BuildsOnUncommitted(ctx, commit, files)
}

// HasUncommitted reports whether the work goes beyond the last commit that its agent made.
func (s *Submission) HasUncommitted(ctx context.Context, revision worktree.Revision) (bool, error) {
	return worktree.Drafter{Worktree: s.w.life.Worktree}.HasUncommitted(ctx, revision)
}

// Message is the one that is drawn from the run's answer, with what looks like a credential masked.
func (s *Submission) Message() string { return MessageOf(s.w.Status().Run) }

// MessageOf is the message for a commit of a run's work.
func MessageOf(run artifacts.Run) string {
	return strings.TrimSpace(plain.Mask(run.CommitMessage()))
}

// Commit makes a draft's commits with the user's hooks and signature, and returns the last. With no
// commits that is the draft's Onto. A hook's refusal is a *worktree.HookError.
func (s *Submission) Commit(ctx context.Context, draft worktree.Draft) (commit string, err error) {
	if len(draft.Commits) == 0 {
		return draft.Onto, nil
	}
	err = s.WithStage(ctx, draft, nil, func(stage *Stage) error {
		commit, _, err = stage.Commit(ctx)
		return err
	})
	return commit, err
}

// Advance moves a branch forward, in its turn among the applies to the repository.
func (s *Submission) Advance(ctx context.Context, target worktree.Target, from, to string) error {
	done, err := s.w.takeTurn(ctx, "landing")
	if err != nil {
		return err
	}
	defer done()
	return target.Advance(ctx, s.w.Dir(), from, to)
}

// Landing says where work has landed.
type Landing struct {
	By artifacts.LandedBy
	// Commit holds the work, and is in the local repository. Branch is the one that it went to, which may be a remote's.
	Commit, Branch string
	// Tree is the work that went there, from Draft.Of. If the worktree has changed since, the rest stays open.
	Tree string
	// Summary is for the transcript. Left out, it names the branch and the commit.
	Summary string
}

// ErrEditedSince is wrapped by the error for a worktree that holds more than what has landed.
var ErrEditedSince = errors.New("its worktree has changed since, and is kept with the rest")

// RecordLanded records that a run's work has landed, and removes its worktree. It can be repeated.
func (m *Manager) RecordLanded(ctx context.Context, ref string, landing Landing) error {
	s, err := m.Submit(ctx, ref)
	if errors.Is(err, ErrNotOpen) {
		return nil
	} else if err != nil {
		return err
	}
	defer s.Release()
	return s.RecordLanded(ctx, landing)
}

// RecordLanded is Manager.RecordLanded for work that is held.
func (s *Submission) RecordLanded(ctx context.Context, landing Landing) error {
	w := s.w
	ctx = context.WithoutCancel(ctx)
	if err := w.measure(ctx); err != nil {
		return err
	} else if w.life.Tree != landing.Tree || len(w.life.Seen.Nested) > 0 {
		return fmt.Errorf("the work of run %s has landed, but %w", w.label, ErrEditedSince)
	}
	cleaned, err := s.manager.Cleanups().Expect(w.id, w.life.Trial(""))
	if err != nil {
		return err
	}
	defer cleaned()
	if err := w.life.NoteLanded(ctx, landing.By, landing.Commit, landing.Branch); err != nil {
		return err
	}
	summary := cmp.Or(landing.Summary, fmt.Sprintf("landed %s on %s, as commit %.7s", w.counts(), landing.Branch, landing.Commit))
	return w.life.Retire(ctx, worktree.MoveApply, w.Dir(), summary)
}
