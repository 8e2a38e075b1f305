package work

import (
	"context"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Resolve merges the checkout as it stands into a run's worktree, and resumes the agent to resolve the conflicts.
func (m *Manager) Resolve(ctx context.Context, ref string) (artifacts.Run, error) {
	return m.SendBack(ctx, ref, "")
}

// SendBack is Resolve, which merges in a branch too if one is named.
func (m *Manager) SendBack(ctx context.Context, ref, branch string) (artifacts.Run, error) {
	status, err := m.runs.Find(ref)
	if err != nil {
		return artifacts.Run{}, err
	} else if !runner.IsWriter(status.Launch) {
		if status, err = m.Host(ref); err != nil { // A lane may end with its reviewer.
			return artifacts.Run{}, err
		}
	}
	settings, err := config.Load(m.site.Paths, status.Launch.Cwd)
	if err == nil {
		err = runs.Refusal(status.Run, artifacts.Resume)
	}
	if err == nil && status.Run.Remote == nil {
		err = m.site.Check(ctx, status.Launch, settings)
	}
	var text string
	if err == nil {
		_, err = m.withTurn(ctx, ref, "merge into the worktree", func(w *lockedWork) (_ Applied, err error) {
			text, err = w.rebase(ctx, branch)
			return Applied{}, err
		})
	}
	if err != nil {
		return status.Run, err
	}
	return m.runs.Resume(ctx, status.Run.ID, runs.ResumeSpec{Text: text})
}

// rebase puts conflict markers in the worktree, and returns what to tell the agent.
func (w *lockedWork) rebase(ctx context.Context, branch string) (string, error) {
	if err := w.takeUpIfMissing(); err != nil {
		return "", err
	}
	if !w.life.Work().State.InWorktree() {
		return "", fmt.Errorf("the work of run %s was %s, so there is nothing to resolve", w.label, w.life.Work().State)
	} else if err := w.makeReady(ctx); err != nil {
		return "", err
	}
	before, err := w.life.Versions().Keep(ctx)
	if err != nil {
		return "", err
	}
	conflicts, err := w.life.Origin().Rebase(ctx, branch)
	if err != nil {
		return "", err
	} else if len(conflicts) == 0 {
		return "", fmt.Errorf("run %s has no conflict with the files that git sees; if muster apply %[1]s names one, move the ignored file or staged change that is in its way", w.id)
	}
	text := fmt.Sprintf(`The project changed while you worked. Your folder now holds its new state with your changes merged in, and these files conflict:

%s

Resolve each so that both changes survive, and remove the conflict markers. Between the markers, the project's version comes first and yours second. A binary or deleted file has no markers: git show %s:PATH gives your version, and git show %s:PATH the project's.`,
		strings.Join(conflicts[:min(len(conflicts), 1000)], "\n"), before, w.life.Base)
	return text, w.life.Reopen(context.WithoutCancel(ctx), worktree.MoveRebase, "merged the checkout into the worktree, with a conflict in "+worktree.Names(conflicts))
}
