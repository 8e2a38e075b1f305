package worktree

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/config"
)

// submodule is a submodule of a worktree, with the folder of its twin in the checkout.
type submodule struct {
	env        config.Env
	path, twin string
}

func submoduleOf(w *Worktree, name string) submodule {
	return submodule{w.env, filepath.Join(w.Path(), name), filepath.Join(w.Checkout, name)}
}

// isPristine reports whether it is known to hold no change, and no commit that exists nowhere else.
func (s submodule) isPristine(ctx context.Context) bool {
	if !exists(filepath.Join(s.path, ".git")) {
		entries, err := os.ReadDir(s.path)
		return len(entries) == 0 && (err == nil || isGone(s.path))
	}
	out, err := newGit(s.env, s.path).output(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	return err == nil && len(out) == 0 && s.hasNoOwnCommit(ctx)
}

// hasNoOwnCommit looks at the branches, tags and stash, here and in the submodules below.
func (s submodule) hasNoOwnCommit(ctx context.Context) bool {
	g, hasTwin := newGit(s.env, s.path), exists(filepath.Join(s.twin, ".git"))
	args := []string{"rev-list", "--branches", "--glob=refs/stas[h]"}
	if hasTwin { // Without it, the agent's tags cannot be told from those that were fetched.
		args = append(args, "--tags")
	}
	commits, err := g.output(ctx, append(args, "--not", "--remotes", "HEAD", "--")...)
	if err != nil || len(commits) > 0 && !hasTwin {
		return false
	}
	if len(commits) > 0 {
		found, err := newGit(s.env, s.twin).withInput(commits).output(ctx, "cat-file", "--batch-check")
		if err != nil || bytes.Contains(found, []byte(" missing\n")) {
			return false
		}
	}
	below, err := s.below(ctx)
	for _, name := range below {
		inner := submodule{s.env, filepath.Join(s.path, name), filepath.Join(s.twin, name)}
		if !inner.hasNoOwnCommit(ctx) {
			return false
		}
	}
	return err == nil
}

// below names its own submodules, as far as they are checked out.
func (s submodule) below(ctx context.Context) (names []string, err error) {
	if !exists(filepath.Join(s.path, ".gitmodules")) {
		return nil, nil
	}
	entries, err := newGit(s.env, s.path).fields(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		facts, name, _ := strings.Cut(entry, "\t")
		if strings.HasPrefix(facts, gitlink) && filepath.IsLocal(name) && obstacle(s.path, name+"/") == "" && exists(filepath.Join(s.path, name, ".git")) {
			names = append(names, name)
		}
	}
	return names, err
}

// detach moves its history into its own folder. git submodule update puts that in the worktree's git
// directory, which goes with the worktree.
func (s submodule) detach(ctx context.Context, gitDir string) error {
	link := filepath.Join(s.path, ".git")
	if !exists(link) {
		return nil
	}
	below, err := s.below(ctx)
	if err != nil {
		return err
	}
	for _, name := range below {
		inner := submodule{env: s.env, path: filepath.Join(s.path, name)}
		if err := inner.detach(ctx, gitDir); err != nil {
			return err
		}
	}
	g := newGit(s.env, s.path)
	history, _ := g.line(ctx, "rev-parse", "--absolute-git-dir") // What git cannot find has no history to lose.
	inModules, _ := filepath.Rel(filepath.Join(gitDir, "worktrees"), physical(history))
	if !filepath.IsLocal(inModules) || !strings.Contains(inModules, "/modules/") {
		return nil
	}
	_ = g.run(ctx, "config", "--unset", "core.worktree") // It fails where that is not set.
	return move(history, link)
}
