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

// Worktree is a run's worktree, whether or not its folder exists. Its methods keep its Place up to
// date, and the caller records that.
type Worktree struct {
	artifacts.Place
	env config.Env
	// scratch is the folder of the Look that this worktree came from, if it did.
	scratch string
}

// At returns the worktree at a place.
func At(env config.Env, place artifacts.Place) *Worktree { return &Worktree{Place: place, env: env} }

// Path is the top of the worktree.
func (w *Worktree) Path() string { return filepath.Join(w.Root, w.Name) }

// Folder is where the run works.
func (w *Worktree) Folder() string { return filepath.Join(w.Path(), w.Sub) }

// Branch is the worktree's branch. Its name has no slash, which a branch called muster would block.
func (w *Worktree) Branch() string { return "muster-" + w.Name }

// HasFolder reports whether the work is in the folder, so that Tree may be out of date.
func (w *Worktree) HasFolder() bool { return w.Filled && !isGone(w.Path()) }

// HasCheckout reports whether the working tree that the run was launched in is still there.
func (w *Worktree) HasCheckout() bool { return !isGone(filepath.Join(w.Checkout, ".git")) }

// IsOrphan reports whether the repository was moved or deleted. Another may have taken its place, as
// after a new clone, and that one lacks the stamp.
func (w *Worktree) IsOrphan() bool { return isGone(w.GitDir) || w.Filled && isGone(w.stamp()) }

// stamp is an empty file in the repository, from when the worktree is claimed until it is forgotten.
func (w *Worktree) stamp() string { return filepath.Join(w.GitDir, "muster", w.Name+".run") }

func (w *Worktree) errOrphan() error {
	return fmt.Errorf("the repository %s is gone; if it was moved, run this from its new place; or else put it back, or take what you need from %s and delete that folder", w.GitDir, w.Path())
}

func (w *Worktree) checkout() git { return newGit(w.env, w.Checkout).storingIn(w.scratch) }

// objects is for calls that need no working tree.
func (w *Worktree) objects() git {
	return newGit(w.env, w.GitDir).storingIn(w.scratch).with("GIT_DIR", w.GitDir)
}

// checkoutOrObjects is for calls that go by the checkout's own settings, and must also work once that is gone.
func (w *Worktree) checkoutOrObjects() git {
	if w.HasCheckout() {
		return w.checkout()
	}
	return w.objects()
}

// inside never takes a repository above the folder for the worktree's.
func (w *Worktree) inside() git {
	g := newGit(w.env, w.Path()).storingIn(w.scratch)
	g.settings = append(g.settings, ownSettings{w}.bypass()...)
	return g.with("GIT_DIR", filepath.Join(w.Path(), ".git")).with("GIT_WORK_TREE", w.Path())
}

// Claim names the worktree after a run, with a number if another fleet has used that name. From then
// on git gc spares what it starts from, however long its run waits.
func (w *Worktree) Claim(ctx context.Context, id string) error {
	w.Name = id
	for number := 2; ; number++ {
		taken, err := w.objects().line(ctx, "for-each-ref", w.Versions().keepRef(), "refs/heads/"+w.Branch())
		if err != nil {
			return err
		} else if taken == "" && !exists(w.Path()) {
			break
		}
		w.Name = fmt.Sprintf("%s-%d", id, number)
	}
	if _, err := w.Versions().keep(ctx, w.Tree, w.Base); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(w.stamp()), 0o777), os.WriteFile(w.stamp(), nil, 0o666))
}

// branchTip is the commit of the worktree's branch, or "" if that is gone.
func (w *Worktree) branchTip(ctx context.Context) (string, error) {
	return w.objects().resolve(ctx, "refs/heads/"+w.Branch())
}

// checkIdle refuses a branch that is checked out elsewhere, since moving it would leave that working tree behind.
func (w *Worktree) checkIdle(ctx context.Context, ref string) error {
	unlock, err := w.lock(ctx, listLock, filelock.Shared)
	if err != nil {
		return err
	}
	defer unlock()
	where, err := w.objects().line(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err == nil && where != "" && physical(where) != w.Path() {
		return fmt.Errorf("the branch %s is checked out in %s; switch to another there first", strings.TrimPrefix(ref, "refs/heads/"), where)
	}
	return err
}
