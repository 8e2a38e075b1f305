package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
)

// Seen is the work in a worktree.
type Seen struct {
	Counts
	// Paths are those that differ from the base. A rename has two.
	Paths []string
	// Nested are the submodules and other repositories with changes, which no patch can hold.
	Nested []string
}

// Measure reads the work, committed or not, and brings Tree up to date.
func (s *Space) Measure(ctx context.Context) (seen Seen, err error) {
	if s.IsOrphan() {
		return seen, s.errOrphan()
	}
	now := picture{tree: s.Tree}
	var changes []change
	if s.HasFolder() {
		now, changes, err = s.readFolder(ctx)
	} else {
		changes, err = s.objects().changes(ctx, s.Base, s.Tree)
	}
	if err == nil && len(changes) > 0 {
		seen.Counts, err = s.objects().count(ctx, s.Base, now.tree)
	}
	if err != nil {
		return seen, err
	}
	for _, changed := range changes {
		if changed.gitlink {
			seen.Nested = append(seen.Nested, changed.path)
		}
	}
	for _, name := range slices.Concat(now.strangers, now.submodules) {
		if !slices.Contains(seen.Nested, name) && (slices.Contains(now.strangers, name) || !s.isPristine(ctx, name)) {
			seen.Nested = append(seen.Nested, name)
			seen.Files++
		}
	}
	s.Tree, seen.Paths = now.tree, pathsOf(changes)
	return seen, ctx.Err()
}

// readFolder takes a file for deleted only if it is, and not if it has merely become ignored.
func (s *Space) readFolder(ctx context.Context) (now picture, changes []change, err error) {
	if info, err := os.Lstat(filepath.Join(s.Path(), ".git")); err != nil || info.IsDir() {
		return now, nil, fmt.Errorf("%s has lost its .git file; move away any .git folder there, and run git worktree repair in %s", s.Path(), s.Checkout)
	}
	var ignored []string
	for range 2 {
		if now, err = s.inside().snapshot(ctx, ignored); err != nil {
			break
		}
		changes, err = s.objects().changes(ctx, s.Base, now.tree)
		for _, changed := range changes {
			if changed.deleted && isFileIn(s.Path(), changed.path) {
				ignored = append(ignored, changed.path)
			}
		}
		if len(ignored) == 0 {
			break
		}
	}
	return now, changes, err
}

// isPristine reports whether a submodule is known to hold no change.
func (s *Space) isPristine(ctx context.Context, name string) bool {
	path := filepath.Join(s.Path(), name)
	if !exists(filepath.Join(path, ".git")) {
		entries, err := os.ReadDir(path)
		return len(entries) == 0 && (err == nil || isGone(path))
	}
	out, err := newGit(s.env, path).output(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	return err == nil && len(out) == 0
}

// Patch returns the changes in Tree. With binary, it is complete, and git apply takes it.
func (s *Space) Patch(ctx context.Context, binary bool) ([]byte, error) {
	if binary {
		return s.objects().diff(ctx, s.Base, s.Tree, "--unified=3", "--binary", "--full-index")
	}
	return s.objects().diff(ctx, s.Base, s.Tree, "--unified=3")
}

// Keep puts Tree, and the commits that the agent made, out of the reach of git gc. It returns a commit of Tree.
func (s *Space) Keep(ctx context.Context) (string, error) {
	head := ""
	tip, err := s.branchTip(ctx)
	if err == nil && s.HasFolder() {
		head, err = s.inside().resolve(ctx, "HEAD^{commit}")
	}
	if err != nil {
		return "", err
	}
	return s.keep(ctx, s.Tree, s.Base, tip, head)
}

// Save writes the complete patch of Tree into dir, and shows that the file turns the base into
// exactly Tree. It returns the file's path, or "" if nothing has changed.
func (s *Space) Save(ctx context.Context, dir string) (string, error) {
	patch, err := s.Patch(ctx, true)
	if err != nil {
		return "", err
	} else if _, err := s.Keep(ctx); err != nil {
		return "", err
	}
	scratch, _, remove, err := s.objects().scratchIndex()
	if err != nil {
		return "", err
	}
	defer remove()
	path, calls := "", [][]string{{"read-tree", s.Base}}
	if len(patch) > 0 {
		path = filepath.Join(dir, fmt.Sprintf("%.7s-%.7s.patch", s.Base, s.Tree))
		if err := replace(path, bytes.NewReader(patch)); err != nil {
			return "", fmt.Errorf("save the patch: %w", err)
		}
		calls = append(calls, []string{"apply", "--cached", "--whitespace=nowarn", "--", path})
	}
	if err := scratch.steps(ctx, calls...); err != nil {
		return "", fmt.Errorf("try the saved patch: %w", err)
	}
	if tree, err := scratch.line(ctx, "write-tree"); err != nil {
		return "", err
	} else if tree != s.Tree {
		return "", fmt.Errorf("the patch that git gave for %s does not hold all its changes", s.Path())
	}
	return path, nil
}

// Remove deletes the folder and the branch. The caller must have saved what is in them.
func (s *Space) Remove(ctx context.Context) error {
	s.Filled, s.Prepared = false, false
	// A kill must not leave half a worktree at the path.
	trash := s.Path() + ".removed"
	if err := artifacts.RemoveAll(trash); err != nil {
		return err
	} else if err := os.Rename(s.Path(), trash); err != nil && !isGone(s.Path()) {
		return err
	}
	unlock, err := s.lock(ctx, listLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	_ = s.objects().run(ctx, "worktree", "remove", "--force", "--force", "--", s.Path()) // git may have pruned its record.
	// git refuses if the user has the branch checked out, and then it is theirs.
	_ = s.objects().run(ctx, "branch", "--quiet", "-D", "--", s.Branch())
	unlock()
	return artifacts.RemoveAll(trash)
}

// Forget lets go of the saved versions of the work.
func (s *Space) Forget(ctx context.Context) error {
	return errors.Join(s.objects().run(ctx, "update-ref", "-d", s.keepRef()), os.RemoveAll(s.stamp()))
}

// Trial is a worktree that is to hold a tree for a while, beside this one.
func (s *Space) Trial(tree string) *Space {
	trial := At(s.env, s.Place)
	trial.Name, trial.Tree, trial.Filled = s.Name+"-gate", tree, false
	return trial
}

// Changed returns the paths that differ between Base and a tree.
func (s *Space) Changed(ctx context.Context, tree string) ([]string, error) {
	changes, err := s.objects().changes(ctx, s.Base, tree)
	return pathsOf(changes), err
}

// Rebase moves Base to the checkout as it stands, and Tree to the work merged into it, with markers
// in the files that it returns. Fill then brings the folder in line.
func (s *Space) Rebase(ctx context.Context) (conflicts []string, err error) {
	return s.RebaseWith(ctx, "")
}

// RebaseWith is Rebase on the checkout together with a branch, if one is named.
func (s *Space) RebaseWith(ctx context.Context, branch string) (conflicts []string, err error) {
	fresh := At(s.env, s.Place)
	if err = fresh.StartAfresh(ctx); err == nil && branch != "" {
		err = fresh.Include(ctx, branch)
	}
	if err != nil {
		return nil, err
	}
	if fresh.Tree, conflicts, err = s.merge(ctx, s.Base, fresh.Base, s.Tree); err == nil {
		s.Place, s.Resolving = fresh.Place, len(conflicts) > 0
	}
	return conflicts, err
}

// Unresolved returns the files to which the work adds a conflict marker.
func (s *Space) Unresolved(ctx context.Context) ([]string, error) {
	if !s.Resolving {
		return nil, nil
	}
	out, err := s.objects().diff(ctx, s.Base, s.Tree, "--name-only", "-z", "-G^(<{7}|>{7}) [0-9a-f]{40}")
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}
