package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// gitlink is the mode of a submodule in a tree.
const gitlink = "160000"

// snapshot is a working tree at one moment.
type snapshot struct {
	tree string
	// submodules are in the tree as commits, and untrackedRepos are not in it.
	submodules, untrackedRepos []string
}

// indexCopy returns a git whose index is a copy of the working tree's own.
func (g git) indexCopy(ctx context.Context) (scratch git, remove func(), err error) {
	index, err := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return g, nil, err
	}
	scratch, path, remove, err := g.scratchIndex()
	if err != nil {
		return g, nil, err
	}
	if err := copyIndex(index, path); err != nil {
		remove()
		return g, nil, fmt.Errorf("copy the index: %w", err)
	}
	return scratch, remove, nil
}

// snapshot stores the working tree as it stands, and leaves its index alone. Ignored files are left
// out, except for those that also names.
func (g git) snapshot(ctx context.Context, also []string) (seen snapshot, err error) {
	g, remove, err := g.indexCopy(ctx)
	if err != nil {
		return seen, err
	}
	defer remove()
	if seen.submodules, err = g.clearSkipMarks(ctx); err != nil {
		return seen, err
	}
	if err := g.run(ctx, "add", "--update", "--sparse"); err != nil {
		return seen, err
	}
	untracked, err := g.fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return seen, err
	}
	var files []string
	for _, path := range untracked {
		if repository, ok := strings.CutSuffix(path, "/"); ok {
			seen.untrackedRepos = append(seen.untrackedRepos, repository)
		} else {
			files = append(files, path)
		}
	}
	for _, path := range also {
		if isFileIn(g.dir, path) {
			files = append(files, path)
		}
	}
	if len(files) > 0 {
		if err := g.withInput(joinFields(files)).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return seen, err
		}
	}
	seen.tree, err = g.line(ctx, "write-tree")
	return seen, err
}

// clearSkipMarks clears the marks that make git overlook a changed file, and returns the index's submodules.
func (g git) clearSkipMarks(ctx context.Context) (submodules []string, err error) {
	entries, err := g.fields(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	var marked []string
	for _, entry := range entries {
		facts, path, _ := strings.Cut(entry, "\t")
		if len(facts) < 2 {
			return nil, fmt.Errorf("git ls-files printed %.200q in place of a file", entry)
		}
		switch tag := facts[0]; {
		case strings.HasPrefix(facts[2:], gitlink):
			submodules = append(submodules, path)
		case tag == 'h', (tag == 'S' || tag == 's') && isFileIn(g.dir, path): // A sparse checkout lacks files on purpose.
			marked = append(marked, path)
		}
	}
	if len(marked) == 0 {
		return submodules, nil
	}
	return submodules, g.withInput(joinFields(marked)).steps(ctx,
		[]string{"update-index", "--no-assume-unchanged", "-z", "--stdin"},
		[]string{"update-index", "--no-skip-worktree", "-z", "--stdin"})
}

// isFileIn reports whether path names a file or a link below root, with only real folders on the way.
func isFileIn(root, path string) bool {
	if obstacle(root, path) != "" {
		return false
	}
	info, err := os.Lstat(filepath.Join(root, path))
	return err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0)
}

// obstacle returns the file or link that stands where path needs a folder, or "".
func obstacle(root, path string) string {
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		if info, err := os.Lstat(filepath.Join(root, path[:i])); err != nil {
			return ""
		} else if !info.IsDir() {
			return path[:i]
		}
	}
	return ""
}
