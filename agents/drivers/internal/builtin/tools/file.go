package tools

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"unicode/utf8"

	"github.com/agent-muster/muster/agents/fileview"
)

const (
	// maxFile bounds a file that is held in memory, to be searched or edited.
	maxFile = 16 << 20
	// sniffSize is how much of a file's start tells its kind.
	sniffSize = 8 << 10
	bom       = "\xef\xbb\xbf"
)

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffSize)], 0) >= 0 }

// checkText refuses content that would be damaged if UTF-8 were put in it or in its place.
func checkText(content []byte) error {
	switch {
	case isBinary(content):
		return errors.New("it is a binary file, or text in UTF-16, and cannot be edited")
	case !utf8.Valid(content):
		return errors.New("it is not UTF-8, and this tool would damage it. Change it with a program that keeps its encoding")
	}
	return nil
}

// replaceFile gives path this content, whole or not at all. It writes through a symbolic link, and keeps
// the mode and, where it may, the owner.
func replaceFile(view fileview.View, path string, content []byte) error {
	target, old, err := writeTarget(view, path)
	if err != nil {
		return err
	}
	temp, err := view.OpenFile(filepath.Join(filepath.Dir(target), ".muster-"+randomName()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		if owner, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = temp.Chown(int(owner.Uid), int(owner.Gid)) // Only root may give a file away.
		}
		err = temp.Chmod(old.Mode())
	}
	if err == nil {
		_, err = temp.Write(content)
	}
	err = errors.Join(err, temp.Sync(), temp.Close())
	if err == nil {
		err = view.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s is unchanged: %w", path, err), view.Remove(temp.Name()))
	}
	return nil
}

// writeTarget finds the file that a write to path replaces, or makes the folder for a new one.
func writeTarget(view fileview.View, path string) (target string, old fs.FileInfo, err error) {
	target, err = view.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		if to, err := view.Readlink(path); err == nil {
			return "", nil, fmt.Errorf("%s is a link to %s, which does not exist; write to that path itself", path, to)
		}
		return path, nil, view.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", path, err)
	}
	old, err = view.Stat(target)
	if err != nil {
		return "", nil, err
	}
	if !old.Mode().IsRegular() {
		return "", nil, fmt.Errorf("%s is not a regular file", path)
	}
	// A rename would go round the file's own protection.
	if err := view.CheckWritable(target); err != nil {
		return "", nil, fmt.Errorf("%s is read-only: %w", path, err)
	}
	return target, old, nil
}
