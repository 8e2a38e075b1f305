package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// The names in a change set's folder.
const (
	changeSetFile = "journal"
	oldDir        = "old"
	newDir        = "new"
	seenDir       = "seen" // the old files as git sees them, while they are staged
)

// changeSet is a change to a checkout, written down with both versions of each file before any of it is
// made. So it can be rolled back after a kill, and undone later. It is a gob, which unlike JSON
// keeps a file name that is not UTF-8.
type changeSet struct {
	Checkout string
	// Base and Work are the two ends of what was applied.
	Base, Work string
	// Before and After are the checkout's trees, or empty if it is not touched.
	Before, After string
	Files         []fileVersions
	// Ref, if set, moves from one commit to another once the files are written. An empty commit is no ref.
	Ref, From, To string
	// Head is the branch that HEAD stood for, if that is the Ref.
	Head string
	// Index has the entries that then go to the index, as git update-index reads them.
	Index []string
	// Forward is set, in the place of Index, for a fastForward.
	Forward *indexMove

	dir string
}

// branch is the one that Landing.Branch named, or "".
func (set *changeSet) branch() string {
	return strings.TrimPrefix(strings.TrimPrefix(set.Ref, "HEAD"), "refs/heads/")
}

// fileVersions is a path with the fingerprints of its two versions.
type fileVersions struct{ Path, Old, New string }

// marker exists while the checkout is being written, and names the change set.
func (a Applier) marker() string {
	sum := sha256.Sum256([]byte(a.Checkout))
	return filepath.Join(a.GitDir, "muster", fmt.Sprintf("writing-%x", sum[:8]))
}

func readChangeSet(dir string) (*changeSet, error) {
	data, err := os.ReadFile(filepath.Join(dir, changeSetFile))
	if err != nil {
		return nil, err
	}
	set := &changeSet{dir: dir}
	return set, gob.NewDecoder(bytes.NewReader(data)).Decode(set)
}

// errCheckoutChanged says that the checkout is no longer what a change was worked out for.
var errCheckoutChanged = errors.New("the checkout changed in the meantime, so nothing was written; try again")

// stage fills the change set's folder with the new version of each file, and a copy of the old.
func (a Applier) stage(ctx context.Context, set *changeSet) error {
	if err := os.RemoveAll(set.dir); err != nil {
		return err
	} else if err := os.MkdirAll(set.dir, 0o700); err != nil || set.Before == set.After {
		return err
	}
	changes, err := a.objects().changes(ctx, set.Before, set.After)
	if err != nil {
		return err
	}
	if blocked := a.blocked(changes); len(blocked) > 0 {
		return &ConflictError{Files: blocked}
	}
	// The copies come first, so an edit shows either in the check that follows or when its file's turn comes.
	paths := pathsOf(changes)
	for _, path := range paths {
		if isFileIn(a.Checkout, path) {
			if err := copyAll(filepath.Join(a.Checkout, path), filepath.Join(set.dir, oldDir, path), true); err != nil {
				return err
			}
		}
	}
	now, err := a.checkout().snapshot(ctx, paths)
	if err != nil {
		return err
	}
	if since, err := a.objects().changes(ctx, set.Before, now.tree); err != nil {
		return err
	} else if len(Common(paths, pathsOf(since))) > 0 {
		return errCheckoutChanged
	}
	return a.stageNew(ctx, set, changes)
}

// stageNew writes the new version of each file whose old one was copied, and lists both in the change set.
func (a Applier) stageNew(ctx context.Context, set *changeSet, changes []change) error {
	var olds, news []string
	for _, changed := range changes {
		if !changed.added {
			olds = append(olds, changed.path)
		}
		if !changed.deleted {
			news = append(news, changed.path)
		}
	}
	defer func() { _ = os.RemoveAll(filepath.Join(set.dir, seenDir)) }() // It holds only copies.
	if err := a.checkout().export(ctx, set.Before, olds, filepath.Join(set.dir, seenDir)); err != nil {
		return err
	} else if err := a.checkout().export(ctx, set.After, news, filepath.Join(set.dir, newDir)); err != nil {
		return err
	}
	for _, changed := range changes {
		file := fileVersions{Path: changed.path}
		if err := a.carryOver(ctx, set.dir, file.Path); err != nil {
			return err
		} else if file.Old, err = fingerprint(filepath.Join(set.dir, oldDir), file.Path); err != nil {
			return err
		} else if file.New, err = fingerprint(filepath.Join(set.dir, newDir), file.Path); err != nil {
			return err
		}
		set.Files = append(set.Files, file)
	}
	return nil
}

// Common returns the paths that both lists have.
func Common(some, others []string) (both []string) {
	has := setOf(others)
	for _, path := range some {
		if has[path] {
			both = append(both, path)
		}
	}
	return both
}

// blocked returns the new paths that something outside the merge is in the way of, such as an ignored file.
func (a Applier) blocked(changes []change) (paths []string) {
	goes := map[string]bool{}
	for _, changed := range changes {
		goes[changed.path] = changed.deleted
	}
	for _, changed := range changes {
		free := !changed.gitlink
		if above := obstacle(a.Checkout, changed.path); above != "" {
			free = free && (goes[above] || changed.deleted)
		} else if path := filepath.Join(a.Checkout, changed.path); free && !changed.deleted && exists(path) && !isFileIn(a.Checkout, changed.path) {
			free = filepath.WalkDir(path, func(below string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && !goes[changed.path+below[len(path):]] {
					return fs.ErrExist
				}
				return err
			}) == nil
		}
		if !free {
			paths = append(paths, changed.path)
		}
	}
	return paths
}

// write carries out a staged change set, whole or not at all.
func (a Applier) write(ctx context.Context, set *changeSet) error {
	unlock, err := a.lock(ctx, writingLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if err := a.begin(set); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	changed, err := set.switchTo(newDir)
	if err == nil && len(changed) > 0 {
		err = errCheckoutChanged
	}
	if err == nil && set.Ref != "" {
		err = a.moveRef(ctx, set)
	}
	if err != nil {
		_, undoing := set.switchTo(oldDir)
		if undoing == nil {
			undoing = errors.Join(os.Remove(a.marker()), os.RemoveAll(set.dir))
		}
		return errors.Join(err, undoing)
	}
	return a.finish(ctx, set)
}

// begin writes a change set down, and marks the checkout as being written. The caller has writingLock.
func (a Applier) begin(set *changeSet) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(set); err != nil {
		return err
	} else if err := replace(filepath.Join(set.dir, changeSetFile), &data); err != nil {
		return err
	}
	return replace(a.marker(), strings.NewReader(set.dir))
}

// refs is the git that knows a ref. A branch needs no checkout, which may be gone.
func (a Applier) refs(ref string) git {
	if ref == "HEAD" {
		return a.checkout()
	}
	return a.objects()
}

func (a Applier) moveRef(ctx context.Context, set *changeSet) error {
	if set.To == "" {
		return a.refs(set.Ref).run(ctx, "update-ref", "-d", set.Ref, set.From)
	}
	return a.refs(set.Ref).run(ctx, "update-ref", "-m", "muster apply", set.Ref, set.To, set.From)
}

func (a Applier) finish(ctx context.Context, set *changeSet) error {
	if len(set.Index) > 0 {
		if err := a.checkout().withInput(joinFields(set.Index)).run(ctx, "update-index", "--replace", "-z", "--index-info"); err != nil {
			return fmt.Errorf("the commit is made, but the index is behind it; the next apply finishes that: %w", err)
		}
		_ = a.checkout().run(ctx, "update-index", "-q", "--refresh") // It only saves the next git status some work.
	}
	return os.Remove(a.marker())
}

// switchTo brings each file to its version in newDir or oldDir. It leaves alone, and returns, those that
// are in neither version, since someone has edited them.
func (set *changeSet) switchTo(version string) (edited []string, err error) {
	// Removals come first, to make room where a file and a folder trade places.
	for _, removing := range []bool{true, false} {
		for _, file := range set.Files {
			from, to := file.Old, file.New
			if version == oldDir {
				from, to = to, from
			}
			if (to == "") != removing {
				continue
			}
			_ = os.Remove(set.draftOf(file.Path)) // Only a kill leaves one.
			switch now, err := fingerprint(set.Checkout, file.Path); {
			case err != nil:
				return edited, err
			case now == to:
			case now != from || obstacle(set.Checkout, file.Path) != "":
				edited = append(edited, file.Path)
			default:
				if err := set.put(version, file.Path, removing); err != nil {
					return edited, fmt.Errorf("write %s: %w", file.Path, err)
				}
			}
		}
	}
	return edited, nil
}

// draftOf is beside the file, since a rename cannot cross file systems.
func (set *changeSet) draftOf(path string) string {
	return filepath.Join(set.Checkout, filepath.Dir(path), ".muster-applying")
}

func (set *changeSet) put(version, path string, removing bool) error {
	target := filepath.Join(set.Checkout, path)
	if removing {
		err := os.Remove(target)
		for folder := filepath.Dir(path); folder != "." && os.Remove(filepath.Join(set.Checkout, folder)) == nil; {
			folder = filepath.Dir(folder)
		}
		return err
	}
	if err := copyAll(filepath.Join(set.dir, version, path), set.draftOf(path), true); err != nil {
		return err
	}
	removeEmpty(target)
	return os.Rename(set.draftOf(path), target)
}

// removeEmpty removes a folder that holds nothing but folders.
func removeEmpty(path string) {
	if !isFolder(path) {
		return
	}
	entries, _ := os.ReadDir(path) // Whatever stays makes the rename fail.
	for _, entry := range entries {
		removeEmpty(filepath.Join(path, entry.Name()))
	}
	_ = os.Remove(path)
}

// Recover finishes or rolls back an apply to the checkout that was killed. It says what it did, or returns "".
func (a Applier) Recover(ctx context.Context) (string, error) {
	if !exists(a.marker()) {
		return "", nil
	}
	unlock, err := a.lock(ctx, writingLock, filelock.Exclusive)
	if err != nil {
		return "", err
	}
	defer unlock()
	dir, err := os.ReadFile(a.marker())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var set *changeSet
	if err == nil {
		set, err = readChangeSet(string(dir))
	}
	if err != nil {
		return "", fmt.Errorf("an apply to %s was cut short, and its record cannot be read: %w; check the files, then remove %s", a.Checkout, err, a.marker())
	}
	if set.Forward != nil {
		return fastForward{a}.recover(ctx, set)
	}
	if set.Ref != "" {
		now, err := a.refs(set.Ref).resolve(ctx, set.Ref)
		if err != nil {
			return "", err
		}
		if now != set.To {
			set.Index = nil // The user has gone on from there, and the index with them.
		}
		if now == set.To || now != set.From && a.objects().run(ctx, "merge-base", "--is-ancestor", set.To, now) == nil {
			return "finished an apply that was cut short", a.finish(ctx, set)
		}
	}
	edited, err := set.switchTo(oldDir)
	if err != nil {
		return "", fmt.Errorf("roll back an apply that was cut short: %w", err)
	}
	note := "rolled back an apply that was cut short"
	if len(edited) > 0 {
		note += ", except in files that were edited since: " + Names(edited)
	}
	return note, errors.Join(os.Remove(a.marker()), os.Remove(filepath.Join(set.dir, changeSetFile)))
}
