// Package fileview opens files as a run sees them: on the machine, or inside its sandbox.
//
// It is for muster's own use. Its names stay, but only the runner and the drivers need them.
package fileview

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// View is a tree of files. The zero View is the machine's, and its methods are those of package os.
type View struct{ root *os.File }

// Under returns the view whose top is an open folder. The kernel then follows each link as if that were /,
// so no path leads out, whatever changes meanwhile. Its paths must be absolute.
func Under(root *os.File) View { return View{root} }

// OpenFile is os.OpenFile.
func (v View) OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	if v.root == nil {
		return os.OpenFile(path, flag, perm)
	}
	return openUnder(v.root, path, flag, perm)
}

// through calls act with a path on the machine that leads to the very file or folder at path.
func through[T any](v View, path string, act func(string) (T, error)) (T, error) {
	if v.root == nil {
		return act(path)
	}
	file, err := openUnder(v.root, path, onlyLocate, 0)
	if err != nil {
		var none T
		return none, err
	}
	defer file.Close()
	result, err := act(pathOf(file))
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		fault.Path = filepath.Join(path, strings.TrimPrefix(fault.Path, pathOf(file)))
	}
	return result, err
}

// inFolder is through for an act that does not follow a link at the end of path.
func inFolder[T any](v View, path string, act func(string) (T, error)) (T, error) {
	if v.root == nil {
		return act(path)
	}
	path = filepath.Clean(path)
	return through(v, filepath.Dir(path), func(dir string) (T, error) { return act(dir + "/" + filepath.Base(path)) })
}

func change(v View, path string, act func(string) error) error {
	_, err := inFolder(v, path, func(path string) (struct{}, error) { return struct{}{}, act(path) })
	return err
}

// namedInfo has the name that a file has in the view.
type namedInfo struct {
	fs.FileInfo
	name string
}

func (i namedInfo) Name() string { return i.name }

// Stat is os.Stat. Compare what it returns with SameFile.
func (v View) Stat(path string) (fs.FileInfo, error) {
	info, err := through(v, path, os.Stat)
	if err != nil {
		return nil, err
	}
	return namedInfo{info, filepath.Base(path)}, nil
}

// SameFile is os.SameFile for what Stat returns.
func SameFile(a, b fs.FileInfo) bool {
	first, _ := a.(namedInfo)
	second, _ := b.(namedInfo)
	return os.SameFile(first.FileInfo, second.FileInfo)
}

// Lstat is os.Lstat.
func (v View) Lstat(path string) (fs.FileInfo, error) { return inFolder(v, path, os.Lstat) }

// Readlink is os.Readlink.
func (v View) Readlink(path string) (string, error) { return inFolder(v, path, os.Readlink) }

// ReadDir is os.ReadDir. Of its entries, only the names and the types are of use.
func (v View) ReadDir(path string) ([]fs.DirEntry, error) { return through(v, path, os.ReadDir) }

// EvalSymlinks is filepath.EvalSymlinks.
func (v View) EvalSymlinks(path string) (string, error) {
	if v.root == nil {
		return filepath.EvalSymlinks(path)
	}
	return through(v, path, os.Readlink)
}

// CheckWritable says why a file's mode or its mount would refuse a write.
func (v View) CheckWritable(path string) error {
	_, err := through(v, path, func(path string) (struct{}, error) { return struct{}{}, unix.Access(path, unix.W_OK) })
	return err
}

// MkdirAll is os.MkdirAll.
func (v View) MkdirAll(path string, perm fs.FileMode) error {
	if v.root == nil {
		return os.MkdirAll(path, perm)
	}
	var missing []string
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := v.Stat(dir); err == nil {
			break
		}
		missing = append(missing, dir)
	}
	for _, dir := range slices.Backward(missing) {
		if err := change(v, dir, func(dir string) error { return os.Mkdir(dir, perm) }); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Remove is os.Remove.
func (v View) Remove(path string) error { return change(v, path, os.Remove) }

// Rename is os.Rename.
func (v View) Rename(from, to string) error {
	return change(v, from, func(from string) error {
		return change(v, to, func(to string) error { return os.Rename(from, to) })
	})
}

// WriteFile puts a new file in the place of whatever is at path, and makes the folders above it.
func (v View) WriteFile(path string, data []byte, perm fs.FileMode) error {
	if err := v.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_ = v.Remove(path) // If something stays, the next call fails.
	file, err := v.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
