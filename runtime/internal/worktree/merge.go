package worktree

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ConflictError says that changes do not fit where they were to go. Nothing was written.
type ConflictError struct {
	Files []string
	// Committed is set if they do not fit a commit, which lacks what was uncommitted when the run began.
	Committed bool
}

func (e *ConflictError) Error() string { return "conflict in " + Names(e.Files) }

// Names lists the first few paths, for a message.
func Names(paths []string) string {
	const most = 20
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

// merge adds the changes from base to theirs to ours. All three name trees or commits. Where they
// conflict, the tree that it returns has markers. It runs outside any working tree, whose
// .gitattributes may name a merge driver that drops one side and reports no conflict.
func (w *Worktree) merge(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	g := w.objects()
	// Before git 2.40, the only way to name the base is to make it the parent of both sides.
	root, err := g.commit(ctx, base+"^{tree}", "base")
	if err != nil {
		return "", nil, err
	}
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}
	for _, side := range []string{ours, theirs} {
		commit, err := g.commit(ctx, side+"^{tree}", "side", root)
		if err != nil {
			return "", nil, err
		}
		args = append(args, commit)
	}
	fields, err := g.fields(ctx, args...)
	switch {
	case exitedWith(err, 129):
		return "", nil, fmt.Errorf("merging needs git 2.38 or later; upgrade it: %w", err)
	case err == nil && len(fields) == 1, exitedWith(err, 1) && len(fields) > 1:
		return fields[0], fields[1:], nil
	case err == nil:
		return "", nil, fmt.Errorf("git merge-tree printed %q in place of a tree", fields)
	}
	return "", nil, err
}

// mergeCleanly is merge with a conflict as an error.
func (a Applier) mergeCleanly(ctx context.Context, base, ours, theirs string, committed bool) (string, error) {
	tree, conflicts, err := a.merge(ctx, base, ours, theirs)
	if len(conflicts) > 0 {
		return "", &ConflictError{Files: conflicts, Committed: committed}
	}
	return tree, err
}

// change is a path that differs between two trees.
type change struct {
	path string
	// mode and id are those in the second tree.
	mode, id                string
	added, deleted, gitlink bool
}

func (g git) changes(ctx context.Context, from, to string) ([]change, error) {
	fields, err := g.fields(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	var changes []change
	for pair := range slices.Chunk(fields, 2) {
		facts := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		if len(pair) != 2 || len(facts) != 5 {
			return nil, fmt.Errorf("git diff-tree printed %q in place of a change", pair)
		}
		changes = append(changes, change{
			path: pair[1], mode: facts[1], id: facts[3],
			added: facts[4] == "A", deleted: facts[4] == "D", gitlink: facts[0] == gitlink || facts[1] == gitlink,
		})
	}
	return changes, nil
}

func pathsOf(changes []change) []string {
	paths := make([]string, len(changes))
	for i, changed := range changes {
		paths[i] = changed.path
	}
	return paths
}

// diff compares two trees, with every choice made that a setting could make otherwise.
func (g git) diff(ctx context.Context, from, to string, options ...string) ([]byte, error) {
	return g.diffOf(ctx, from, to, nil, options...)
}

// diffOf is diff for some paths, or with none for all.
func (g git) diffOf(ctx context.Context, from, to string, paths []string, options ...string) ([]byte, error) {
	return g.output(ctx, slices.Concat([]string{
		"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "-l1000", "-O/dev/null",
		"--diff-algorithm=myers", "--indent-heuristic", "--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/",
		"--ignore-submodules=none", "--submodule=short",
	}, options, []string{from, to, "--"}, paths)...)
}

// Counts is the size of a change.
type Counts struct{ Files, Added, Removed int }

func (g git) count(ctx context.Context, from, to string) (counts Counts, err error) {
	out, err := g.diff(ctx, from, to, "--numstat")
	for line := range strings.Lines(string(out)) {
		if columns := strings.SplitN(line, "\t", 3); len(columns) == 3 {
			added, _ := strconv.Atoi(columns[0]) // A binary file has dashes.
			removed, _ := strconv.Atoi(columns[1])
			counts = Counts{counts.Files + 1, counts.Added + added, counts.Removed + removed}
		}
	}
	return counts, err
}
