package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// Space is a run's worktree, whether or not its folder exists. Its methods keep its Place up to
// date, and the caller records that.
type Space struct {
	artifacts.Place
	env config.Env
}

// At returns the worktree at a place.
func At(env config.Env, place artifacts.Place) *Space { return &Space{Place: place, env: env} }

// Path is the top of the worktree.
func (s *Space) Path() string { return filepath.Join(s.Root, s.Name) }

// Folder is where the run works.
func (s *Space) Folder() string { return filepath.Join(s.Path(), s.Sub) }

// Branch is the worktree's branch. Its name has no slash, which a branch called muster would block.
func (s *Space) Branch() string { return "muster-" + s.Name }

// HasFolder reports whether the work is in the folder, so that Tree may be out of date.
func (s *Space) HasFolder() bool { return s.Filled && !isGone(s.Path()) }

// HasCheckout reports whether the working tree that the run was launched in is still there.
func (s *Space) HasCheckout() bool { return !isGone(filepath.Join(s.Checkout, ".git")) }

// IsOrphan reports whether the repository was moved or deleted. Another may have taken its place, as
// after a new clone, and that one lacks the stamp.
func (s *Space) IsOrphan() bool { return isGone(s.GitDir) || s.Filled && isGone(s.stamp()) }

// stamp is an empty file in the repository, from when the worktree is first made until it is forgotten.
func (s *Space) stamp() string { return filepath.Join(s.GitDir, "muster", s.Name+".run") }

func (s *Space) errOrphan() error {
	return fmt.Errorf("the repository %s is gone; put it back, or take what you need from %s and delete that folder", s.GitDir, s.Path())
}

// keepRef holds every version of the work that was saved, out of the reach of git gc.
func (s *Space) keepRef() string { return "refs/muster/" + s.Name }

func (s *Space) checkout() git { return newGit(s.env, s.Checkout) }

// objects is for calls that need no working tree.
func (s *Space) objects() git { return newGit(s.env, s.GitDir).with("GIT_DIR", s.GitDir) }

// inside never takes a repository above the folder for the worktree's.
func (s *Space) inside() git {
	return newGit(s.env, s.Path()).with("GIT_DIR", filepath.Join(s.Path(), ".git")).with("GIT_WORK_TREE", s.Path())
}

// Claim names the worktree after a run, with a number if another fleet has used that name.
func (s *Space) Claim(ctx context.Context, id string) error {
	s.Name = id
	for number := 2; ; number++ {
		taken, err := s.objects().line(ctx, "for-each-ref", s.keepRef(), "refs/heads/"+s.Branch())
		if err != nil || taken == "" && !exists(s.Path()) {
			return err
		}
		s.Name = fmt.Sprintf("%s-%d", id, number)
	}
}

// Fill makes the folder hold Tree, on a branch at Base, whatever it held before. It can be repeated after a kill.
func (s *Space) Fill(ctx context.Context) error {
	tip, err := s.branchTip(ctx)
	if err == nil && tip != "" {
		err = s.checkIdle(ctx, "refs/heads/"+s.Branch())
	}
	if err != nil {
		return err
	} else if _, err := s.keep(ctx, s.Tree, s.Base, tip); err != nil {
		return err
	}
	inside := s.inside()
	if exists(filepath.Join(s.Path(), ".git")) {
		// What the folder holds is kept, and put in the index so that the files which Tree lacks go.
		seen, err := inside.snapshot(ctx, nil)
		if err == nil {
			_, err = s.keep(ctx, seen.tree)
		}
		if err == nil {
			err = s.dropIndexLock(ctx)
		}
		if err == nil {
			err = inside.steps(ctx, []string{"read-tree", seen.tree}, []string{"update-index", "-q", "--refresh"})
		}
		if err != nil {
			return err
		}
	} else if err := s.register(ctx); err != nil {
		return err
	}
	err = inside.steps(ctx,
		[]string{"read-tree", "--reset", "-u", s.Tree},
		[]string{"update-ref", "refs/heads/" + s.Branch(), s.Base},
		[]string{"symbolic-ref", "HEAD", "refs/heads/" + s.Branch()},
		[]string{"reset", "--quiet", "--mixed", "--intent-to-add"})
	if err == nil {
		err = fillSubmodules(ctx, s.env, s.Checkout, s.Path())
	}
	if err == nil {
		err = os.MkdirAll(s.Folder(), 0o777) // git has no record of a folder that is empty or ignored.
	}
	s.Filled = err == nil
	return err
}

// branchTip is the commit of the worktree's branch, or "" if that is gone.
func (s *Space) branchTip(ctx context.Context) (string, error) {
	return s.objects().resolve(ctx, "refs/heads/"+s.Branch())
}

// checkIdle refuses a branch that is checked out elsewhere, since moving it would leave that working tree behind.
func (s *Space) checkIdle(ctx context.Context, ref string) error {
	unlock, err := s.lock(ctx, listLock, filelock.Shared)
	if err != nil {
		return err
	}
	defer unlock()
	where, err := s.objects().line(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err == nil && where != "" && physical(where) != s.Path() {
		return fmt.Errorf("the branch %s is checked out in %s; switch to another there first", strings.TrimPrefix(ref, "refs/heads/"), where)
	}
	return err
}

// dropIndexLock removes the lock of a git that was killed with its run.
func (s *Space) dropIndexLock(ctx context.Context) error {
	lock, err := s.inside().line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index.lock")
	if err != nil {
		return err
	}
	return os.RemoveAll(lock)
}

func (s *Space) register(ctx context.Context) error {
	if err := os.MkdirAll(s.Root, 0o700); err != nil {
		return fmt.Errorf("make the folder for worktrees: %w; set worktree.root to one that you can write", err)
	}
	unlock, err := s.lock(ctx, listLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.WriteFile(s.stamp(), nil, 0o666); err != nil {
		return err
	}
	// The force overrides only the record of an earlier worktree at this path, whose folder is gone.
	return s.objects().run(ctx, "worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout", "--", s.Path(), s.Base)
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
		if !strings.HasPrefix(facts, gitlink) || !exists(filepath.Join(from, ".git")) {
			continue
		}
		commit := strings.Fields(facts)[1]
		if found, err := newGit(env, from).resolve(ctx, commit+"^{commit}"); err != nil {
			return err
		} else if found == "" {
			continue // It was never fetched, so the submodule stays empty.
		}
		if !exists(filepath.Join(to, ".git")) {
			err = newGit(env, path).run(ctx, "clone", "--quiet", "--shared", "--no-checkout", "--", from, to)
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

// Copy brings along the checkout's files that the patterns name and the worktree lacks. It returns
// the patterns that named nothing.
func (s *Space) Copy(patterns []string) (unmatched []string, err error) {
	for _, pattern := range patterns {
		if !filepath.IsLocal(pattern) {
			return nil, fmt.Errorf("worktree.copy: %q leads out of the repository; name files from its top", pattern)
		}
		names, err := doublestar.Glob(os.DirFS(s.Checkout), filepath.Clean(pattern), doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("worktree.copy: %q: %w", pattern, err)
		} else if len(names) == 0 {
			unmatched = append(unmatched, pattern)
		}
		for _, name := range names {
			if err := s.bring(name); err != nil {
				return nil, fmt.Errorf("worktree.copy: %w", err)
			}
		}
	}
	return unmatched, nil
}

func (s *Space) bring(name string) error {
	from, to := filepath.Join(s.Checkout, name), filepath.Join(s.Path(), name)
	switch {
	case slices.Contains(strings.Split(name, "/"), ".git") || obstacle(s.Path(), name) != "":
		return nil
	case !exists(to):
		return copyAll(from, to, false)
	case isFileIn(s.Checkout, name):
		return nil
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if err == nil {
			err = s.bring(filepath.Join(name, entry.Name()))
		}
	}
	return err
}

// Absorb makes what the folder holds now part of the base, so that it never counts as the run's work.
func (s *Space) Absorb(ctx context.Context) error {
	seen, err := s.inside().snapshot(ctx, nil)
	if err != nil || seen.tree == s.Tree {
		return err
	}
	base, err := s.objects().commit(ctx, seen.tree, "Set up the worktree", s.Base)
	if err == nil {
		s.Base, s.Tree = base, seen.tree
		err = s.Fill(ctx)
	}
	return err
}

// keep adds a tree to the versions that are kept, and returns its commit.
func (s *Space) keep(ctx context.Context, tree string, parents ...string) (string, error) {
	objects := s.objects()
	last, err := objects.resolve(ctx, s.keepRef())
	if err != nil {
		return "", err
	}
	commit, err := objects.commit(ctx, tree, "Work of run "+s.Name, append(parents, last)...)
	if err != nil {
		return "", err
	}
	return commit, objects.run(ctx, "update-ref", s.keepRef(), commit)
}
