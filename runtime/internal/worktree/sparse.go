package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// skipped returns those of the changes whose files the index tells git to overlook, as it does for
// all that a sparse checkout leaves out.
func (g git) skipped(ctx context.Context, changes []change) ([]change, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	// Otherwise git hides the mark of a file that is there, though it counts again once the file is gone.
	g.settings = append(slices.Clip(g.settings), "-c", "sparse.expectFilesOutsideOfPatterns=true")
	entries, err := g.fields(ctx, "ls-files", "-z", "-t")
	marked := map[string]bool{}
	for _, entry := range entries {
		if path, ok := strings.CutPrefix(entry, "S "); ok {
			marked[path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(changed change) bool { return !marked[changed.path] }), err
}

// checkDeletionsShow refuses to delete a file that git does not expect in the working tree, since
// only the index could tell of that.
func (a Applier) checkDeletionsShow(ctx context.Context, set *changeSet) error {
	changes, err := a.objects().changes(ctx, set.Before, set.After)
	if err != nil {
		return err
	}
	deletions := slices.DeleteFunc(changes, func(changed change) bool { return !changed.deleted })
	hidden, err := a.checkout().skipped(ctx, deletions)
	if len(hidden) > 0 {
		return fmt.Errorf("it deletes %s, outside your sparse checkout or marked skip-worktree, where git would not see that, so nothing was written; "+
			"apply it with --commit or --branch, or first take that in with git sparse-checkout add", Names(pathsOf(hidden)))
	}
	return err
}
