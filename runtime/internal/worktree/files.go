package worktree

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isGone reports whether it is certain that nothing is at path.
func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// physical resolves the links in as much of an absolute path as exists.
func physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(physical(parent), filepath.Base(path))
	}
	return path
}

// copyFile makes a new file. If durable, it is on the disk when copyFile returns.
func copyFile(from, to string, mode fs.FileMode, durable bool) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return create(to, source, mode, durable)
}

func create(path string, content io.Reader, mode fs.FileMode, durable bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil && durable {
		err = file.Sync()
	}
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// replace writes a private file whole or not at all.
func replace(path string, content io.Reader) error {
	draft := path + ".new"
	_ = os.Remove(draft) // Only a kill leaves one.
	if err := create(draft, content, 0o600, true); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// copyAll copies a file, a link or a folder, with the modes of its files, to a path that is free.
func copyAll(from, to string, durable bool) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		target := to + path[len(from):]
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return os.Mkdir(target, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			return copyFile(path, target, info.Mode().Perm(), durable)
		case info.Mode()&fs.ModeSymlink == 0:
			return nil // A socket or a pipe holds no data.
		}
		link, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	})
}

// fingerprint tells versions of a file or a link apart. It is empty where there is neither.
func fingerprint(root, path string) (string, error) {
	if !isFileIn(root, path) {
		return "", nil
	}
	path = filepath.Join(root, path)
	if link, err := os.Readlink(path); err == nil {
		return fmt.Sprintf("link %x", sha256.Sum256([]byte(link))), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%o %x", info.Mode()&0o100, sum.Sum(nil)), err
}
