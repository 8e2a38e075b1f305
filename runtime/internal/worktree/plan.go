package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// CheckoutOf returns the top of the working tree that holds dir, or "". It starts no process.
func CheckoutOf(dir string) string {
	for dir = physical(dir); ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// RootOf is the folder that holds the worktrees of all projects.
func RootOf(paths config.Paths, settings *config.Settings) string {
	return physical(cmp.Or(settings.Worktree.Root, filepath.Join(paths.State, "worktrees")))
}

// Plan decides the place of a worktree under root, for a run launched in dir. It starts from ref, or
// without one from a snapshot of the checkout. Plan makes nothing but git objects.
func Plan(ctx context.Context, env config.Env, dir, root, ref string) (*Space, error) {
	if strings.HasPrefix(ref, "-") {
		return nil, fmt.Errorf("the base %q looks like a flag; name a branch, a tag or a commit", ref)
	}
	out, err := newGit(env, dir).output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix")
	if err != nil && CheckoutOf(dir) == "" {
		return nil, fmt.Errorf("%s is not in a git repository, so it can have no worktree; run git init and commit, or leave out --worktree", dir)
	} else if err != nil {
		return nil, err
	}
	lines := strings.Split(string(out), "\n")
	if len(lines) != 4 {
		return nil, fmt.Errorf("git cannot say where %q is; a worktree needs git 2.38 or later, and a path with no line break", dir)
	}
	s := At(env, artifacts.Place{Checkout: physical(lines[0]), GitDir: physical(lines[1]), Sub: strings.TrimSuffix(lines[2], "/")})
	s.Root = physical(filepath.Join(root, projectName(s.GitDir)))
	if err := s.checkRoot(); err != nil {
		return nil, err
	}
	if ref == "" {
		return s, s.StartAfresh(ctx)
	}
	commit, err := s.checkout().resolve(ctx, ref)
	if commit != "" {
		commit, err = s.checkout().resolve(ctx, commit+"^{commit}")
	}
	if err != nil {
		return nil, err
	} else if commit == "" {
		return nil, fmt.Errorf("the base %q is no commit of %s; name a branch, a tag or a commit", ref, s.Checkout)
	}
	return s, s.StartAt(ctx, commit)
}

// projectName tells apart repositories whose folders have the same name.
func projectName(gitDir string) string {
	sum := sha256.Sum256([]byte(gitDir))
	return fmt.Sprintf("%s-%x", strings.TrimLeft(filepath.Base(strings.TrimSuffix(gitDir, "/.git")), "."), sum[:4])
}

func (s *Space) checkRoot() error {
	for _, folder := range []string{s.Checkout, s.GitDir, strings.TrimSuffix(s.GitDir, "/.git")} {
		if relative, err := filepath.Rel(folder, s.Root); err == nil && filepath.IsLocal(relative) {
			return fmt.Errorf("worktrees would be in %s, inside the repository; set worktree.root to a folder outside it", filepath.Dir(s.Root))
		}
	}
	nearest := s.Root
	for !exists(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if info, err := os.Stat(nearest); err != nil || !info.IsDir() {
		return fmt.Errorf("worktrees cannot be made in %s, which is no folder; set worktree.root to one", nearest)
	}
	return nil
}

// StartAt makes a commit the start of the work.
func (s *Space) StartAt(ctx context.Context, commit string) error {
	tree, err := s.objects().treeOf(ctx, commit)
	if err == nil {
		s.Start, s.Base, s.Tree, s.Filled, s.Resolving = commit, commit, tree, false, false
	}
	return err
}

// StartAfresh makes the checkout as it stands the start of the work.
func (s *Space) StartAfresh(ctx context.Context) error {
	head, err := s.checkout().resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return err
	} else if head == "" {
		return fmt.Errorf("the repository %s has no commit for a worktree to start from; commit first, or leave out --worktree", s.Checkout)
	}
	tree, err := s.CheckoutTree(ctx, nil)
	if err == nil {
		err = s.StartAt(ctx, head)
	}
	if err != nil || tree == s.Tree {
		return err
	}
	s.Tree = tree
	s.Base, err = s.objects().commit(ctx, tree, "Snapshot of uncommitted changes", head)
	return err
}

// HasBranch reports whether the repository that holds dir is known to have a branch.
func HasBranch(ctx context.Context, env config.Env, dir, branch string) bool {
	tip, err := newGit(env, dir).resolve(ctx, "refs/heads/"+branch)
	return err == nil && tip != ""
}

// Include adds the commits of a branch, if it exists, to the start of work that has yet to begin. Where
// the two do not merge, the work starts from the branch alone.
func (s *Space) Include(ctx context.Context, branch string) error {
	tip, err := s.objects().resolve(ctx, "refs/heads/"+branch)
	if tip == "" {
		return err
	}
	fork, err := s.objects().line(ctx, "merge-base", s.Start, tip)
	if exitedWith(err, 1) { // The histories are unrelated.
		return s.StartAt(ctx, tip)
	} else if err != nil {
		return err
	}
	tree, conflicts, err := s.merge(ctx, fork, s.Base, tip)
	if err != nil {
		return err
	} else if len(conflicts) > 0 || s.Base == fork {
		err = s.StartAt(ctx, tip)
		s.Start = fork
		return err
	}
	s.Tree = tree
	s.Base, err = s.objects().commit(ctx, tree, "Merge "+branch, s.Base, tip)
	return err
}

// CheckoutTree stores the checkout as it stands, never in the middle of an apply. Ignored files are
// left out, except for those that also names.
func (s *Space) CheckoutTree(ctx context.Context, also []string) (string, error) {
	if !s.HasCheckout() {
		return "", fmt.Errorf("the checkout %s is gone; put it back, or apply the work to a branch, with --branch", s.Checkout)
	}
	for {
		unlock, err := s.lock(ctx, writingLock, filelock.Shared)
		if err != nil {
			return "", err
		}
		if !exists(s.marker()) {
			seen, err := s.checkout().snapshot(ctx, also)
			unlock()
			return seen.tree, err
		}
		unlock()
		if _, err := s.Recover(ctx); err != nil {
			return "", err
		}
	}
}
