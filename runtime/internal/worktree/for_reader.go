package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// pathsAtOnce keeps a command line within the kernel's limit.
const pathsAtOnce = 200

// Changes says which of a working tree's changes to read.
type Changes struct {
	// Since names the commit that they are measured from, or a branch that they have left. It is HEAD if empty.
	Since string
	// Shows is asked about the absolute path of each changed file.
	Shows func(path string) bool
}

// Patch returns the changes in the working tree that holds dir, with the new files that git does not
// ignore. It writes nothing to the repository.
func (c Changes) Patch(ctx context.Context, env config.Env, dir string) ([]byte, error) {
	top := CheckoutOf(dir)
	if top == "" {
		return nil, fmt.Errorf("%s is not in a git repository, so it has no diff", dir)
	}
	gitDir, err := newGit(env, top).line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	look, err := NewLook(env, gitDir)
	if err != nil {
		return nil, err
	}
	defer look.Close()
	g := newGit(env, top).storingIn(look.scratch)
	base, err := c.base(ctx, g)
	if err != nil {
		return nil, err
	}
	now, err := g.snapshot(ctx, nil)
	if err != nil {
		return nil, err
	}
	changed, err := g.changes(ctx, base, now.tree)
	if err != nil {
		return nil, err
	}
	shown := slices.DeleteFunc(pathsOf(changed), func(path string) bool { return !c.Shows(filepath.Join(top, path)) })
	if len(shown) == len(changed) {
		return g.diff(ctx, base, now.tree, "--unified=3")
	}
	var patch []byte
	for paths := range slices.Chunk(shown, pathsAtOnce) {
		part, err := g.diffOf(ctx, base, now.tree, paths, "--unified=3")
		if err != nil {
			return nil, err
		}
		patch = append(patch, part...)
	}
	return patch, nil
}

// base is where HEAD and Since part, so that what a branch has gained since does not show as removed.
func (c Changes) base(ctx context.Context, g git) (string, error) {
	commit, err := g.resolve(ctx, cmp.Or(strings.TrimSpace(c.Since), "HEAD")+"^{commit}")
	switch {
	case err != nil:
		return "", err
	case commit == "" && c.Since == "": // Before the first commit, every file is new.
		return g.withInput([]byte{}).line(ctx, "mktree")
	case commit == "":
		return "", fmt.Errorf("%q is no commit here; name a branch, a tag or a commit, such as HEAD~1", c.Since)
	}
	common, err := g.line(ctx, "merge-base", commit, "HEAD")
	if exitedWith(err, 1) {
		return commit, nil
	}
	return common, err
}
