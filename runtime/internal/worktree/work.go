package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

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
	// Ignored is filled only by MeasureAtRest.
	Ignored IgnoredFiles
	// Spared are the files from which git has wiped the user's uncommitted changes. Tree has those all the same.
	Spared []string
}

// Measure reads the work, committed or not, and brings Tree up to date.
func (w *Worktree) Measure(ctx context.Context) (seen Seen, err error) {
	if w.IsOrphan() {
		return seen, w.errOrphan()
	}
	now := snapshot{tree: w.Tree}
	var changes []change
	if w.HasFolder() {
		now, changes, err = w.readFolder(ctx)
		if err == nil {
			now.tree, seen.Spared, err = uncommitted{w}.spare(ctx, now.tree, changes)
		}
	}
	if err == nil && (!w.HasFolder() || len(seen.Spared) > 0) {
		changes, err = w.objects().changes(ctx, w.Base, now.tree)
	}
	if err == nil && len(changes) > 0 {
		seen.Counts, err = w.objects().count(ctx, w.Base, now.tree)
	}
	if err != nil {
		return seen, err
	}
	for _, changed := range changes {
		if changed.gitlink {
			seen.Nested = append(seen.Nested, changed.path)
		}
	}
	for _, name := range slices.Concat(now.untrackedRepos, now.submodules) {
		if obstacle(w.Path(), name) != "" { // It is gone, and a link may lead from there to any folder.
			continue
		}
		if !slices.Contains(seen.Nested, name) && (slices.Contains(now.untrackedRepos, name) || !submoduleOf(w, name).isPristine(ctx)) {
			seen.Nested = append(seen.Nested, name)
			seen.Files++
		}
	}
	w.Tree, seen.Paths = now.tree, pathsOf(changes)
	return seen, ctx.Err()
}

// readFolder takes a file for deleted only if it is, and not if it has merely become ignored.
func (w *Worktree) readFolder(ctx context.Context) (now snapshot, changes []change, err error) {
	if info, err := os.Lstat(filepath.Join(w.Path(), ".git")); err != nil || info.IsDir() {
		return now, nil, fmt.Errorf("%s has lost its .git file; move away any .git folder there, and run git worktree repair in %s", w.Path(), w.Checkout)
	}
	var ignored []string
	for range 2 {
		if now, err = w.inside().snapshot(ctx, ignored); err != nil {
			break
		}
		changes, err = w.objects().changes(ctx, w.Base, now.tree)
		for _, changed := range changes {
			if changed.deleted && isFileIn(w.Path(), changed.path) {
				ignored = append(ignored, changed.path)
			}
		}
		if len(ignored) == 0 {
			break
		}
	}
	return now, changes, err
}

// Patch returns the changes in Tree. With binary, it is complete, and git apply takes it.
func (w *Worktree) Patch(ctx context.Context, binary bool) ([]byte, error) {
	if binary {
		return w.objects().diff(ctx, w.Base, w.Tree, "--unified=3", "--binary", "--full-index")
	}
	return w.objects().diff(ctx, w.Base, w.Tree, "--unified=3")
}

// PatchFrom returns the changes from a tree or a commit to Tree, with so many lines around each.
func (w *Worktree) PatchFrom(ctx context.Context, from string, lines int) ([]byte, error) {
	return w.objects().diff(ctx, from, w.Tree, "--unified="+strconv.Itoa(lines), "--end-of-options")
}

// Remove deletes the folder and the branch. The caller must have saved what is in them.
func (w *Worktree) Remove(ctx context.Context) error {
	w.Filled, w.Prepared = false, false
	condition := ownSettings{w}.condition()
	// A kill must not leave half a worktree at the path.
	trash := w.Path() + TrashSuffix
	if err := artifacts.RemoveAll(trash); err != nil {
		return err
	} else if err := os.Rename(w.Path(), trash); err != nil && !isGone(w.Path()) {
		return err
	}
	unlock, err := w.lock(ctx, listLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	_ = w.objects().run(ctx, "worktree", "remove", "--force", "--force", "--", w.Path()) // git may have pruned its record.
	// git refuses if the user has the branch checked out, and then it is theirs.
	_ = w.objects().run(ctx, "branch", "--quiet", "-D", "--", w.Branch())
	w.objects().dropInclude(ctx, condition)
	unlock()
	return errors.Join(artifacts.RemoveAll(trash), artifacts.RemoveAll(w.Path()+confinedSuffix))
}

// Trial is a worktree that is to hold a tree for a while, beside this one.
func (w *Worktree) Trial(tree string) *Worktree {
	trial := At(w.env, w.Place)
	trial.Name, trial.Tree, trial.Filled = w.Name+"-gate", tree, false
	trial.Remote, trial.Tip = false, ""
	return trial
}

// PlaceOfFork is the place of a new worktree that starts with this one's work.
func (w *Worktree) PlaceOfFork() artifacts.Place {
	place := w.Place
	place.Name, place.Filled, place.Prepared = "", false, false
	place.Remote, place.Tip = false, ""
	return place
}

// Changed returns the paths that differ between Base and a tree.
func (w *Worktree) Changed(ctx context.Context, tree string) ([]string, error) {
	changes, err := w.objects().changes(ctx, w.Base, tree)
	return pathsOf(changes), err
}

// Unresolved returns the files to which the work adds a conflict marker.
func (w *Worktree) Unresolved(ctx context.Context) ([]string, error) {
	if !w.Resolving {
		return nil, nil
	}
	out, err := w.objects().diff(ctx, w.Base, w.Tree, "--name-only", "-z", "-G^(<{7}|>{7}) [0-9a-f]{40}")
	return splitFields(out), err
}
