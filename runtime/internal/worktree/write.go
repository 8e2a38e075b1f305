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

// The names in a journal's folder.
const (
	journalFile = "journal"
	oldDir      = "old"
	newDir      = "new"
	seenDir     = "seen" // the old files as git sees them, while they are staged
)

// journal is a change to a checkout, written down with both versions of each file before any of it is
// made. So it can be rolled back after a kill, and undone later. It is a gob, which unlike JSON
// keeps a file name that is not UTF-8.
type journal struct {
	Checkout string
	// Base and Work are the two ends of what was applied.
	Base, Work string
	// Before and After are the checkout's trees, or empty if it is not touched.
	Before, After string
	Files         []swap
	// Ref, if set, moves from one commit to another once the files are written. An empty commit is no ref.
	Ref, From, To string
	// Head is the branch that HEAD stood for, if that is the Ref.
	Head string
	// Index has the entries that then go to the index, as git update-index reads them.
	Index []string

	dir string
}

// branch is the one that Landing.Branch named, or "".
func (j *journal) branch() string {
	return strings.TrimPrefix(strings.TrimPrefix(j.Ref, "HEAD"), "refs/heads/")
}

// swap is a path with the fingerprints of its two versions.
type swap struct{ Path, Old, New string }

// marker exists while the checkout is being written, and names the journal.
func (s *Space) marker() string {
	sum := sha256.Sum256([]byte(s.Checkout))
	return filepath.Join(s.GitDir, "muster", fmt.Sprintf("writing-%x", sum[:8]))
}

func readJournal(dir string) (*journal, error) {
	data, err := os.ReadFile(filepath.Join(dir, journalFile))
	if err != nil {
		return nil, err
	}
	j := &journal{dir: dir}
	return j, gob.NewDecoder(bytes.NewReader(data)).Decode(j)
}

// errMoved says that the checkout is no longer what a change was worked out for.
var errMoved = errors.New("the checkout changed in the meantime, so nothing was written; try again")

// stage fills the journal's folder with the new version of each file, and a copy of the old.
func (s *Space) stage(ctx context.Context, j *journal) error {
	if err := os.RemoveAll(j.dir); err != nil {
		return err
	} else if err := os.MkdirAll(j.dir, 0o700); err != nil || j.Before == j.After {
		return err
	}
	changes, err := s.objects().changes(ctx, j.Before, j.After)
	if err != nil {
		return err
	}
	if blocked := s.blocked(changes); len(blocked) > 0 {
		return &ConflictError{Files: blocked}
	}
	// The copies come first, so an edit shows either in the check that follows or when its file's turn comes.
	paths := pathsOf(changes)
	for _, path := range paths {
		if isFileIn(s.Checkout, path) {
			if err := copyAll(filepath.Join(s.Checkout, path), filepath.Join(j.dir, oldDir, path), true); err != nil {
				return err
			}
		}
	}
	now, err := s.checkout().snapshot(ctx, paths)
	if err != nil {
		return err
	}
	if since, err := s.objects().changes(ctx, j.Before, now.tree); err != nil {
		return err
	} else if len(Common(paths, pathsOf(since))) > 0 {
		return errMoved
	}
	return s.stageNew(ctx, j, changes)
}

// stageNew writes the new version of each file whose old one was copied, and lists both in the journal.
func (s *Space) stageNew(ctx context.Context, j *journal, changes []change) error {
	var olds, news []string
	for _, changed := range changes {
		if !changed.added {
			olds = append(olds, changed.path)
		}
		if !changed.deleted {
			news = append(news, changed.path)
		}
	}
	defer func() { _ = os.RemoveAll(filepath.Join(j.dir, seenDir)) }() // It holds only copies.
	if err := s.checkout().export(ctx, j.Before, olds, filepath.Join(j.dir, seenDir)); err != nil {
		return err
	} else if err := s.checkout().export(ctx, j.After, news, filepath.Join(j.dir, newDir)); err != nil {
		return err
	}
	for _, changed := range changes {
		file := swap{Path: changed.path}
		if err := s.carryOver(ctx, j.dir, file.Path); err != nil {
			return err
		} else if file.Old, err = fingerprint(filepath.Join(j.dir, oldDir), file.Path); err != nil {
			return err
		} else if file.New, err = fingerprint(filepath.Join(j.dir, newDir), file.Path); err != nil {
			return err
		}
		j.Files = append(j.Files, file)
	}
	return nil
}

// Common returns the paths that both lists have.
func Common(some, others []string) (both []string) {
	has := make(map[string]bool, len(others))
	for _, path := range others {
		has[path] = true
	}
	for _, path := range some {
		if has[path] {
			both = append(both, path)
		}
	}
	return both
}

// blocked returns the new paths that something outside the merge is in the way of, such as an ignored file.
func (s *Space) blocked(changes []change) (paths []string) {
	goes := map[string]bool{}
	for _, changed := range changes {
		goes[changed.path] = changed.deleted
	}
	for _, changed := range changes {
		free := !changed.gitlink
		if above := obstacle(s.Checkout, changed.path); above != "" {
			free = free && (goes[above] || changed.deleted)
		} else if path := filepath.Join(s.Checkout, changed.path); free && !changed.deleted && exists(path) && !isFileIn(s.Checkout, changed.path) {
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

// write carries out a staged journal, whole or not at all.
func (s *Space) write(ctx context.Context, j *journal) error {
	unlock, err := s.lock(ctx, writingLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(j); err != nil {
		return err
	} else if err := replace(filepath.Join(j.dir, journalFile), &data); err != nil {
		return err
	} else if err := replace(s.marker(), strings.NewReader(j.dir)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	changed, err := j.turn(newDir)
	if err == nil && len(changed) > 0 {
		err = errMoved
	}
	if err == nil && j.Ref != "" {
		err = s.moveRef(ctx, j)
	}
	if err != nil {
		_, undoing := j.turn(oldDir)
		if undoing == nil {
			undoing = errors.Join(os.Remove(s.marker()), os.RemoveAll(j.dir))
		}
		return errors.Join(err, undoing)
	}
	return s.finish(ctx, j)
}

// refs is the git that knows a ref. A branch needs no checkout, which may be gone.
func (s *Space) refs(ref string) git {
	if ref == "HEAD" {
		return s.checkout()
	}
	return s.objects()
}

func (s *Space) moveRef(ctx context.Context, j *journal) error {
	if j.To == "" {
		return s.refs(j.Ref).run(ctx, "update-ref", "-d", j.Ref, j.From)
	}
	return s.refs(j.Ref).run(ctx, "update-ref", "-m", "muster apply", j.Ref, j.To, j.From)
}

func (s *Space) finish(ctx context.Context, j *journal) error {
	if len(j.Index) > 0 {
		if err := s.checkout().fed(joinFields(j.Index)).run(ctx, "update-index", "--replace", "-z", "--index-info"); err != nil {
			return fmt.Errorf("the commit is made, but the index is behind it; the next apply finishes that: %w", err)
		}
		_ = s.checkout().run(ctx, "update-index", "-q", "--refresh") // It only saves the next git status some work.
	}
	return os.Remove(s.marker())
}

// turn brings each file to its version in newDir or oldDir. It leaves alone, and returns, those that
// are in neither version, since someone has edited them.
func (j *journal) turn(version string) (edited []string, err error) {
	// Removals come first, to make room where a file and a folder trade places.
	for _, removing := range []bool{true, false} {
		for _, file := range j.Files {
			from, to := file.Old, file.New
			if version == oldDir {
				from, to = to, from
			}
			if (to == "") != removing {
				continue
			}
			_ = os.Remove(j.draftOf(file.Path)) // Only a kill leaves one.
			switch now, err := fingerprint(j.Checkout, file.Path); {
			case err != nil:
				return edited, err
			case now == to:
			case now != from || obstacle(j.Checkout, file.Path) != "":
				edited = append(edited, file.Path)
			default:
				if err := j.put(version, file.Path, removing); err != nil {
					return edited, fmt.Errorf("write %s: %w", file.Path, err)
				}
			}
		}
	}
	return edited, nil
}

// draftOf is beside the file, since a rename cannot cross file systems.
func (j *journal) draftOf(path string) string {
	return filepath.Join(j.Checkout, filepath.Dir(path), ".muster-applying")
}

func (j *journal) put(version, path string, removing bool) error {
	target := filepath.Join(j.Checkout, path)
	if removing {
		err := os.Remove(target)
		for folder := filepath.Dir(path); folder != "." && os.Remove(filepath.Join(j.Checkout, folder)) == nil; {
			folder = filepath.Dir(folder)
		}
		return err
	}
	if err := copyAll(filepath.Join(j.dir, version, path), j.draftOf(path), true); err != nil {
		return err
	}
	removeEmpty(target)
	return os.Rename(j.draftOf(path), target)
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
func (s *Space) Recover(ctx context.Context) (string, error) {
	if !exists(s.marker()) {
		return "", nil
	}
	unlock, err := s.lock(ctx, writingLock, filelock.Exclusive)
	if err != nil {
		return "", err
	}
	defer unlock()
	dir, err := os.ReadFile(s.marker())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var j *journal
	if err == nil {
		j, err = readJournal(string(dir))
	}
	if err != nil {
		return "", fmt.Errorf("an apply to %s was cut short, and its record cannot be read: %w; check the files, then remove %s", s.Checkout, err, s.marker())
	}
	if j.Ref != "" {
		now, err := s.refs(j.Ref).resolve(ctx, j.Ref)
		if err != nil {
			return "", err
		}
		if now != j.To {
			j.Index = nil // The user has gone on from there, and the index with them.
		}
		if now == j.To || now != j.From && s.objects().run(ctx, "merge-base", "--is-ancestor", j.To, now) == nil {
			return "finished an apply that was cut short", s.finish(ctx, j)
		}
	}
	edited, err := j.turn(oldDir)
	if err != nil {
		return "", fmt.Errorf("roll back an apply that was cut short: %w", err)
	}
	note := "rolled back an apply that was cut short"
	if len(edited) > 0 {
		note += ", except in files that were edited since: " + Names(edited)
	}
	return note, errors.Join(os.Remove(s.marker()), os.Remove(filepath.Join(j.dir, journalFile)))
}
