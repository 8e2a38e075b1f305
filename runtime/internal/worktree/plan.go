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
func Plan(ctx context.Context, env config.Env, dir, root, ref string) (*Worktree, error) {
	if strings.HasPrefix(ref, "-") {
		return nil, fmt.Errorf("the base %q looks like a flag; name a branch, a tag or a commit", ref)
	} else if ConfinedTop(dir) != "" {
		return nil, fmt.Errorf("%s is in a sandboxed run's worktree, from which no other can be made; fork that run instead", dir)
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
	w := At(env, artifacts.Place{Checkout: physical(lines[0]), GitDir: physical(lines[1]), Sub: strings.TrimSuffix(lines[2], "/")})
	w.Root = physical(filepath.Join(root, projectName(w.GitDir)))
	if err := w.checkRoot(); err != nil {
		return nil, err
	}
	if w.LaunchedOn, err = w.checkout().line(ctx, "branch", "--show-current"); err != nil {
		return nil, err
	}
	if ref == "" {
		return w, w.Origin().StartAfresh(ctx)
	}
	commit, err := w.checkout().resolve(ctx, ref)
	if commit != "" {
		commit, err = w.checkout().resolve(ctx, commit+"^{commit}")
	}
	if err != nil {
		return nil, err
	} else if commit == "" {
		return nil, fmt.Errorf("the base %q is no commit of %s; name a branch, a tag or a commit", ref, w.Checkout)
	}
	return w, w.Origin().StartAt(ctx, commit)
}

// projectName tells apart repositories whose folders have the same name.
func projectName(gitDir string) string {
	sum := sha256.Sum256([]byte(gitDir))
	return fmt.Sprintf("%s-%x", strings.TrimLeft(filepath.Base(strings.TrimSuffix(gitDir, "/.git")), "."), sum[:4])
}

func (w *Worktree) checkRoot() error {
	for _, folder := range []string{w.Checkout, w.GitDir, strings.TrimSuffix(w.GitDir, "/.git")} {
		if relative, err := filepath.Rel(folder, w.Root); err == nil && filepath.IsLocal(relative) {
			return fmt.Errorf("worktrees would be in %s, inside the repository; set worktree.root to a folder outside it", filepath.Dir(w.Root))
		}
	}
	nearest := w.Root
	for !exists(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if info, err := os.Stat(nearest); err != nil || !info.IsDir() {
		return fmt.Errorf("worktrees cannot be made in %s, which is no folder; set worktree.root to one", nearest)
	}
	return nil
}

// HasBranch reports whether the repository that holds dir is known to have a branch.
func HasBranch(ctx context.Context, env config.Env, dir, branch string) bool {
	tip, err := newGit(env, dir).resolve(ctx, "refs/heads/"+branch)
	return err == nil && tip != ""
}

// CheckoutTree stores the checkout as it stands, never in the middle of an apply. Ignored files are
// left out, except for those that also names.
func (w *Worktree) CheckoutTree(ctx context.Context, also []string) (string, error) {
	if !w.HasCheckout() {
		return "", fmt.Errorf("the checkout %s is gone; put it back, or apply the work to a branch, with --branch", w.Checkout)
	}
	for {
		unlock, err := w.lock(ctx, writingLock, filelock.Shared)
		if err != nil {
			return "", err
		}
		if !exists(w.Applier().marker()) {
			seen, err := w.checkout().snapshot(ctx, also)
			unlock()
			return seen.tree, err
		}
		unlock()
		if _, err := At(w.env, w.Place).Applier().Recover(ctx); err != nil {
			return "", err
		}
	}
}
