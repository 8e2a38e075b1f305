package worktree

import (
	"context"
	"slices"
)

// indexEntry is the change as git update-index --index-info takes it.
func (c change) indexEntry() string { return c.mode + " " + c.id + "\t" + c.path }

// forPaths runs a command that reads paths from its input, if there are any.
func (g git) forPaths(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.withInput(joinFields(paths)).run(ctx, append(args, "-z", "--stdin")...)
}

func (g git) setEntries(ctx context.Context, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	return g.withInput(joinFields(entries)).run(ctx, "update-index", "-z", "--index-info")
}

// unskip has git look at those of the paths that a sparse checkout skips.
func (g git) unskip(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	entries, err := g.fields(ctx, "ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	listed := setOf(entries)
	skipped := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !listed["S "+path] })
	return g.forPaths(ctx, skipped, "update-index", "--no-skip-worktree")
}

// amend returns a tree with some changes made to it.
func (g git) amend(ctx context.Context, tree string, changes []change) (string, error) {
	scratch, _, remove, err := g.scratchIndex()
	if err != nil {
		return "", err
	}
	defer remove()
	var entries []string
	for _, changed := range changes {
		entries = append(entries, changed.indexEntry())
	}
	if err := scratch.run(ctx, "read-tree", tree); err != nil {
		return "", err
	} else if err := scratch.setEntries(ctx, entries); err != nil {
		return "", err
	}
	return scratch.line(ctx, "write-tree", "--missing-ok") // A partial clone lacks files on purpose.
}

func setOf(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}
