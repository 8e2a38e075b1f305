package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
)

const (
	// forwardDir, in a run's directory, has the change set of a fast-forward while that is under way.
	forwardDir = "forward"
	// nextIndex begins the name of an index that is being made, beside the real one.
	nextIndex = "index.muster-"
	// indexWait is how long git's lock on the index is waited for.
	indexWait = 3 * time.Second
)

// fastForward moves a branch that is checked out, with its files and its index.
//
// It holds git's own lock on the index from before the first file until after the branch has moved, and moves
// the index before the branch. So no commit of the user's can hold half of the work, or take it back unseen.
type fastForward struct{ Applier }

// indexMove is how a fast-forward changes the index.
type indexMove struct {
	// From and To are the index as trees, with what the user has staged.
	From, To string
}

func (f fastForward) indexPath(suffix string) string {
	return filepath.Join(gitDirOf(f.Checkout), "index"+suffix)
}

// plan fills in the files and the index of a change set that has its ref.
func (f fastForward) plan(ctx context.Context, set *changeSet) error {
	if err := f.CheckNoOperation(); err != nil {
		return &BlockedError{Reason: err.Error(), Root: f.Checkout}
	}
	if err := f.planFiles(ctx, set, set.From, set.To); err != nil {
		return f.inTheWay(err)
	}
	changes, err := f.objects().changes(ctx, set.Before, set.After)
	if err != nil {
		return err
	} else if blocked := f.blocked(changes); len(blocked) > 0 {
		return f.inTheWay(&ConflictError{Files: blocked})
	}
	set.Forward = &indexMove{}
	if set.Forward.From, err = f.staged(ctx); err != nil {
		return err
	}
	set.Forward.To, err = f.mergeCleanly(ctx, set.From, set.Forward.From, set.To, false)
	return f.inTheWay(err)
}

// inTheWay words a conflict with the working tree or the index.
func (f fastForward) inTheWay(err error) error {
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		return err
	}
	return &BlockedError{
		Reason: fmt.Sprintf("your uncommitted changes to %s are in the way; commit, stash or move them", Names(conflict.Files)),
		Root:   f.Checkout, Files: conflict.Files,
	}
}

// staged returns the index as a tree.
func (f fastForward) staged(ctx context.Context) (string, error) {
	scratch, remove, err := f.checkout().indexCopy(ctx)
	if err != nil {
		return "", err
	}
	defer remove()
	tree, err := scratch.line(ctx, "write-tree", "--missing-ok")
	if err == nil {
		return tree, nil
	}
	// git stash pop leaves conflicts with no other sign.
	if unmerged, _ := scratch.fields(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U"); len(unmerged) > 0 {
		err = &BlockedError{Reason: "git has unresolved conflicts in " + Names(unmerged) + "; resolve them", Root: f.Checkout}
	}
	return "", err
}

// write carries out a staged change set, whole or not at all.
func (f fastForward) write(ctx context.Context, set *changeSet) error {
	unlock, err := f.lock(ctx, writingLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if err := f.begin(set); err != nil {
		return err
	}
	if err := f.lockIndex(ctx); err != nil {
		return errors.Join(err, f.end(set))
	}
	ctx = context.WithoutCancel(ctx)
	if err := f.check(ctx, set); err != nil {
		return errors.Join(err, f.end(set))
	}
	moveErr := f.move(ctx, set)
	if moved, err := f.settle(ctx, set); moved || err != nil {
		return err
	}
	return moveErr
}

// recover goes on with a fast-forward that was killed. Its commit has passed the gates, and the git that
// moves the branch may have outlived the kill, so it goes forward if it can. The caller has writingLock.
func (f fastForward) recover(ctx context.Context, set *changeSet) (string, error) {
	ctx = context.WithoutCancel(ctx)
	if f.hasIndexLock() && f.check(ctx, set) == nil {
		_ = f.move(ctx, set) // Then settle rolls it back.
	}
	moved, err := f.settle(ctx, set)
	if moved {
		return "finished a landing that was cut short", err
	}
	return "rolled back a landing that was cut short", err
}

// check makes sure, with the index locked, that the change set still fits.
func (f fastForward) check(ctx context.Context, set *changeSet) error {
	head, err := f.checkout().line(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil {
		return err
	} else if head != set.From+"\n"+set.Ref || f.CheckNoOperation() != nil {
		return ErrBranchMoved
	}
	staged, err := f.staged(ctx)
	if err == nil && staged != set.Forward.From && staged != set.Forward.To {
		return errCheckoutChanged
	}
	return err
}

// move can be repeated from any point.
func (f fastForward) move(ctx context.Context, set *changeSet) error {
	if edited, err := set.switchTo(newDir); err != nil {
		return err
	} else if len(edited) > 0 {
		return errCheckoutChanged
	} else if err := f.changeIndex(ctx, set.Forward.From, set.Forward.To); err != nil {
		return err
	}
	return f.checkout().moveBranch(ctx, set.Ref, set.From, set.To)
}

// settle ends a fast-forward. If the branch lacks its commit, it first puts back the index and the files.
func (f fastForward) settle(ctx context.Context, set *changeSet) (moved bool, err error) {
	target := Target{f.Worktree, set.Head}
	if moved, err = target.Holds(ctx, set.To); err != nil {
		return false, err
	}
	// Without the lock nothing was written, or else the user has removed it, and has the files as they are now.
	if !moved && f.hasIndexLock() {
		if staged, err := f.staged(ctx); err != nil {
			return false, err
		} else if staged == set.Forward.To {
			if err := f.changeIndex(ctx, set.Forward.To, set.Forward.From); err != nil {
				return false, err
			}
		}
		if _, err := set.switchTo(oldDir); err != nil {
			return false, fmt.Errorf("roll back a landing: %w", err)
		}
	}
	return moved, f.end(set)
}

func (f fastForward) end(set *changeSet) error {
	if f.hasIndexLock() {
		if err := os.Remove(f.indexPath(".lock")); err != nil {
			return err
		}
	}
	left, _ := os.ReadDir(gitDirOf(f.Checkout)) // What stays does no harm.
	for _, entry := range left {
		if strings.HasPrefix(entry.Name(), nextIndex) {
			_ = os.Remove(filepath.Join(gitDirOf(f.Checkout), entry.Name()))
		}
	}
	return errors.Join(os.Remove(f.marker()), os.RemoveAll(set.dir))
}

// lockIndex takes git's lock as a link to the marker, so that after a kill it is known to be muster's.
func (f fastForward) lockIndex(ctx context.Context) error {
	path := f.indexPath(".lock")
	for late := time.Now().Add(indexWait); time.Now().Before(late); time.Sleep(10 * time.Millisecond) {
		err := os.Symlink(f.marker(), path)
		if err != nil && !errors.Is(err, fs.ErrExist) { // The file system has no links.
			err = create(path, strings.NewReader(f.marker()), 0o666, false)
		}
		if !errors.Is(err, fs.ErrExist) || ctx.Err() != nil {
			return err
		}
	}
	return &BlockedError{Reason: fmt.Sprintf("git is in the middle of something; finish that, or if no git is running remove %s", path), Root: f.Checkout}
}

func (f fastForward) hasIndexLock() bool {
	holder, err := os.Readlink(f.indexPath(".lock"))
	if err != nil {
		text, _ := os.ReadFile(f.indexPath(".lock")) // One that cannot be read is not muster's.
		holder = string(text)
	}
	return filepath.Base(holder) == filepath.Base(f.marker())
}

// changeIndex makes the changes between two trees in the index, in one step. The caller has its lock.
func (f fastForward) changeIndex(ctx context.Context, from, to string) error {
	changes, err := f.objects().changes(ctx, from, to)
	if err != nil || len(changes) == 0 {
		return err
	}
	var entries []string
	for _, changed := range changes {
		entries = append(entries, changed.indexEntry())
	}
	// The name is new each time, since the git of a process that was killed may still write to its own.
	path := filepath.Join(gitDirOf(f.Checkout), fmt.Sprint(nextIndex, time.Now().UnixNano()))
	info, err := os.Stat(f.indexPath(""))
	if err == nil { // git tells by the index's own time which of the times in it cannot be trusted.
		err = errors.Join(copyFile(f.indexPath(""), path, info.Mode().Perm(), false), os.Chtimes(path, info.ModTime(), info.ModTime()))
	}
	if err != nil {
		return fmt.Errorf("copy the index: %w", err)
	}
	next := f.checkout().with("GIT_INDEX_FILE", path)
	next.settings = []string{"-c", "core.fsync=index"}
	if err := next.withInput(joinFields(entries)).run(ctx, "update-index", "--replace", "-z", "--index-info"); err != nil {
		return err
	}
	_ = next.run(ctx, "update-index", "-q", "--refresh") // It only saves the next git status some work.
	return os.Rename(path, f.indexPath(""))
}
