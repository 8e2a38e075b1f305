package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// Fill makes the folder hold Tree, on a branch at Head, whatever it held before. It can be repeated after a kill.
// If it fails, a folder that it made is removed.
func (w *Worktree) Fill(ctx context.Context) (err error) {
	tip, err := w.branchTip(ctx)
	if err == nil && tip != "" {
		err = w.checkIdle(ctx, "refs/heads/"+w.Branch())
	}
	if err != nil {
		return err
	} else if _, err := w.Versions().keep(ctx, w.Tree, w.Base, tip); err != nil {
		return err
	}
	w.Head = cmp.Or(w.Head, w.Start)
	if err := (uncommitted{w}).release(); err != nil {
		return err
	}
	f := filler{w}
	isNew := !exists(filepath.Join(w.Path(), ".git"))
	if isNew {
		if err := f.register(ctx); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, w.Remove(context.WithoutCancel(ctx)))
			}
		}()
	}
	if err := f.linkKeys(); err != nil {
		return err
	}
	if w.Sandboxed {
		if err := errors.Join(w.Private().Confine(ctx), w.Private().drop()); err != nil {
			return err
		}
	}
	if !isNew {
		if err := f.keepContent(ctx); err != nil {
			return err
		}
	}
	err = w.inside().steps(ctx,
		[]string{"read-tree", "--reset", "-u", w.Tree},
		[]string{"update-ref", "refs/heads/" + w.Branch(), w.Head},
		[]string{"symbolic-ref", "HEAD", "refs/heads/" + w.Branch()})
	if err == nil {
		err = fillSubmodules(ctx, w.env, w.Checkout, w.Path())
	}
	if err == nil {
		err = uncommitted{w}.unstage(ctx, isNew)
	}
	if err == nil {
		err = f.restoreCommits(ctx)
	}
	if err == nil {
		err = f.makeRunFolder()
	}
	w.Filled = err == nil
	return err
}

// filler has the steps by which Fill makes a worktree's folder.
type filler struct{ *Worktree }

// keepContent saves what an old folder holds, and puts that in the index, so that the files which Tree lacks go.
func (f filler) keepContent(ctx context.Context) error {
	inside := f.inside()
	seen, err := inside.snapshot(ctx, nil)
	if err != nil {
		return err
	}
	if _, err := f.Versions().keep(ctx, seen.tree); err != nil {
		return err
	}
	if err := inside.dropIndexLock(ctx); err != nil {
		return err
	}
	return inside.steps(ctx, []string{"read-tree", seen.tree}, []string{"update-index", "-q", "--refresh"})
}

// register has git add the worktree, with no files yet.
func (f filler) register(ctx context.Context) error {
	if err := os.MkdirAll(f.Root, 0o700); err != nil {
		return fmt.Errorf("make the folder for worktrees: %w; set worktree.root to one that you can write", err)
	}
	unlock, err := f.lock(ctx, listLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.WriteFile(f.stamp(), nil, 0o666); err != nil {
		return err
	}
	from := f.checkoutOrObjects() // git passes on the sparse patterns and the own settings of the working tree that it is in.
	// The force overrides only the record of an earlier worktree at this path, whose folder is gone.
	return from.run(ctx, "worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout", "--", f.Path(), f.Head)
}

// linkKeys gives a worktree the keys with which the checkout is unlocked. The filters of git-crypt and
// transcrypt look for them in git's folder for the working tree.
func (f filler) linkKeys() error {
	for _, name := range keyFolders() {
		link := filepath.Join(f.GitDir, "worktrees", f.recordName(), name)
		for _, keys := range []string{filepath.Join(gitDirOf(f.Checkout), name), filepath.Join(f.GitDir, name)} {
			// A relative link still holds once the repository is moved.
			target, err := filepath.Rel(filepath.Dir(link), physical(keys))
			if err != nil || !exists(keys) || exists(link) {
				continue
			} else if err := os.Symlink(target, link); err != nil {
				return fmt.Errorf("share the keys of %s with the worktree: %w", name, err)
			}
		}
	}
	return nil
}

// restoreCommits puts a folder that was just filled on the commits which its agent made on another machine.
func (f filler) restoreCommits(ctx context.Context) error {
	if f.Tip == "" {
		return nil
	} else if err := f.inside().run(ctx, "reset", "--quiet", "--mixed", "--intent-to-add", f.Tip, "--"); err != nil {
		return err
	}
	f.Tip = ""
	return nil
}

// makeRunFolder makes the folder that the run works in, since git has no record of a folder that is empty or ignored.
func (f filler) makeRunFolder() error {
	if obstacle(f.Path(), f.Sub+"/") != "" && f.Sandboxed {
		return fmt.Errorf("%s has become a link or a file; make it a folder again", f.Folder())
	}
	return os.MkdirAll(f.Folder(), 0o777)
}

// dropIndexLock removes the lock of a git that was killed with its run.
func (g git) dropIndexLock(ctx context.Context) error {
	lock, err := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index.lock")
	if err != nil {
		return err
	}
	return os.RemoveAll(lock)
}

// fillSubmodules gives a worktree the submodules that the checkout has, without the network.
func fillSubmodules(ctx context.Context, env config.Env, checkout, path string) error {
	if !exists(filepath.Join(path, ".gitmodules")) {
		return nil
	}
	entries, err := newGit(env, path).fields(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		facts, name, _ := strings.Cut(entry, "\t")
		from, to := filepath.Join(checkout, name), filepath.Join(path, name)
		if !strings.HasPrefix(facts, gitlink) || !filepath.IsLocal(name) || obstacle(path, name+"/") != "" || !exists(filepath.Join(from, ".git")) {
			continue
		}
		commit := strings.Fields(facts)[1]
		if found, err := newGit(env, from).resolve(ctx, commit+"^{commit}"); err != nil {
			return err
		} else if found == "" {
			continue // It was never fetched, so the submodule stays empty.
		}
		if !exists(filepath.Join(to, ".git")) {
			err = newGit(env, checkout).run(ctx, "clone", "--quiet", "--shared", "--no-checkout", "--", from, to)
		}
		if err == nil {
			err = newGit(env, to).run(ctx, "checkout", "--quiet", "--detach", commit)
		}
		if err == nil {
			err = fillSubmodules(ctx, env, from, to)
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", name, err)
		}
	}
	return nil
}
