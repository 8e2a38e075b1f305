package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// Target is a branch that work lands on.
type Target struct {
	// run is the worktree of the run that lands, which leads to the repository.
	run    *Worktree
	branch string
}

// TargetOf returns a branch of the repository of a place.
func TargetOf(env config.Env, place artifacts.Place, branch string) Target {
	return Target{At(env, place), branch}
}

// BlockedError says that something of the user's is in the way of a landing, until they move it.
type BlockedError struct {
	Reason string
	// Files are those that are in the way, if any, from the top of the working tree Root.
	Root  string
	Files []string
}

func (e *BlockedError) Error() string { return e.Reason }

// ErrBranchMoved says that the branch is no longer where the commits begin, or is checked out elsewhere by now.
var ErrBranchMoved = errors.New("the branch has moved")

func (t Target) ref() string { return "refs/heads/" + t.branch }

// Tip returns the branch's commit.
func (t Target) Tip(ctx context.Context) (string, error) {
	if t.run.IsOrphan() {
		return "", t.run.errOrphan()
	}
	// Unlike rev-parse, this takes no name such as main~1.
	tip, err := t.run.objects().line(ctx, "show-ref", "--verify", "--hash", "--", t.ref())
	if exitedWith(err, 128) {
		return "", fmt.Errorf("%s has no branch %q; make it, or name another with --onto", t.run.Checkout, t.branch)
	}
	return tip, err
}

// Holds reports whether a commit is on the branch.
func (t Target) Holds(ctx context.Context, commit string) (bool, error) {
	if found, err := t.run.objects().resolve(ctx, commit+"^{commit}"); found == "" {
		return false, err
	}
	err := t.run.objects().run(ctx, "merge-base", "--is-ancestor", commit, t.ref())
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// checkedOutIn returns the top of the working tree that has the branch checked out, or "".
func (t Target) checkedOutIn(ctx context.Context) (string, error) {
	if t.run.HasCheckout() {
		if current, err := t.run.checkout().line(ctx, "branch", "--show-current"); err != nil || current == t.branch {
			return t.run.Checkout, err
		}
	}
	unlock, err := t.run.lock(ctx, listLock, filelock.Shared)
	if err != nil {
		return "", err
	}
	defer unlock()
	top, err := t.run.objects().line(ctx, "for-each-ref", "--format=%(worktreepath)", t.ref())
	if top == "" || isGone(filepath.Join(top, ".git")) { // It is a bare repository, or was deleted.
		return "", err
	}
	return physical(top), err
}

// checkNotDetached refuses a branch that a rebase or a bisect has left for now. Its end would undo the landing.
func (t Target) checkNotDetached() error {
	linked, _ := os.ReadDir(filepath.Join(t.run.GitDir, "worktrees")) // There may be none.
	gitDirs := []string{t.run.GitDir}
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(t.run.GitDir, "worktrees", entry.Name()))
	}
	for _, gitDir := range gitDirs {
		for sign, what := range map[string]string{"rebase-merge/head-name": "a rebase", "rebase-apply/head-name": "a rebase", "BISECT_START": "a bisect"} {
			name, _ := os.ReadFile(filepath.Join(gitDir, sign)) // Mostly there is none.
			if strings.TrimPrefix(strings.TrimSpace(string(name)), "refs/heads/") == t.branch {
				return &BlockedError{Reason: fmt.Sprintf("%s is in the middle of %s; finish or end that", t.branch, what), Root: gitDir, Files: []string{sign}}
			}
		}
	}
	return nil
}

// Signature changes when what has blocked a landing may be out of its way. It starts no process.
func (t Target) Signature(blocked *BlockedError) string {
	paths := []string{filepath.Join(t.run.GitDir, t.ref()), filepath.Join(t.run.GitDir, "reftable", "tables.list")}
	for _, name := range blocked.Files {
		paths = append(paths, filepath.Join(blocked.Root, name))
	}
	for _, top := range []string{t.run.Checkout, blocked.Root} {
		for _, name := range []string{"HEAD", "index", "index.lock"} {
			paths = append(paths, filepath.Join(gitDirOf(top), name))
		}
	}
	signature := fmt.Append(nil, t.in(blocked.Root).CheckNoOperation())
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			signature = fmt.Append(signature, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return string(signature)
}

// in returns an applier for the working tree at top.
func (t Target) in(top string) Applier {
	w := *t.run
	w.Checkout = top
	return w.Applier()
}

// CheckWay returns a *BlockedError if the branch could not move from one commit to another now. It writes
// nothing to the repository.
func (t Target) CheckWay(ctx context.Context, from, to string) error {
	look, err := NewLook(t.run.env, t.run.GitDir)
	if err != nil {
		return err
	}
	defer look.Close()
	_, _, err = Target{look.At(t.run.Place), t.branch}.plan(ctx, from, to)
	return err
}

// plan works out a move of the branch. The change set is nil if no working tree has to follow.
func (t Target) plan(ctx context.Context, from, to string) (forward fastForward, set *changeSet, err error) {
	if err := t.checkNotDetached(); err != nil {
		return forward, nil, err
	}
	top, err := t.checkedOutIn(ctx)
	if err != nil || top == "" {
		return forward, nil, err
	}
	forward, set = fastForward{t.in(top)}, &changeSet{Checkout: top, Ref: t.ref(), From: from, To: to, Head: t.branch}
	return forward, set, t.unlessMoved(ctx, from, forward.plan(ctx, set))
}

// unlessMoved puts ErrBranchMoved in the place of an error that a move of the branch may have caused.
func (t Target) unlessMoved(ctx context.Context, from string, err error) error {
	if err == nil {
		return nil
	} else if tip, tipErr := t.Tip(ctx); tipErr == nil && tip != from {
		return ErrBranchMoved
	}
	return err
}

// Advance moves the branch from one commit to a later one, if it is still at the first. A working tree that has
// it checked out follows, and keeps the user's changes. dir is the run's directory. The caller has the turn.
func (t Target) Advance(ctx context.Context, dir, from, to string) (err error) {
	const tries = 5 // The user may be saving a file, or have git at work, at any one moment.
	for range tries {
		err = t.unlessMoved(ctx, from, t.advance(ctx, dir, from, to))
		if err == nil || errors.Is(err, ErrBranchMoved) || errors.As(err, new(*BlockedError)) || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (t Target) advance(ctx context.Context, dir, from, to string) error {
	forward, set, err := t.plan(ctx, from, to)
	if err != nil {
		return err
	} else if set == nil {
		return t.run.objects().moveBranch(context.WithoutCancel(ctx), t.ref(), from, to)
	}
	set.dir = filepath.Join(dir, forwardDir)
	if err := forward.stage(ctx, set); err != nil {
		return errors.Join(forward.inTheWay(err), os.RemoveAll(set.dir))
	}
	return forward.write(ctx, set)
}

// Recover finishes or rolls back a move of the branch that was killed.
func (t Target) Recover(ctx context.Context) error {
	top, err := t.checkedOutIn(ctx)
	if err == nil && top != "" {
		_, err = t.in(top).Recover(ctx)
	}
	return err
}

func (g git) moveBranch(ctx context.Context, ref, from, to string) error {
	g.settings = []string{"-c", "core.filesRefLockTimeout=2000"}
	return g.run(ctx, "update-ref", "-m", "muster land", ref, to, from)
}
