package tools

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxFile bounds a file that is held in memory, to be searched or edited.
	maxFile = 16 << 20
	// maxImage is the largest picture that all providers take, once it is in base64.
	maxImage = 3_750_000
	// sniffSize is how much of a file's start tells its kind.
	sniffSize = 8 << 10
	bom       = "\xef\xbb\xbf"
)

var errTooBig = errors.New("too big")

// openRegular opens a plain file. Reading a FIFO or a device could block for ever, and even opening one
// can have an effect.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, fmt.Errorf("%s is a folder, not a file", path)
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is a pipe, a socket or a device, not a regular file", path)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info, err
}

// ReadFile returns the content of a regular file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is %w: it has %d bytes, and the limit is %d", path, errTooBig, info.Size(), limit)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, 2*limit)) // It may have grown since.
	return content.Bytes(), err
}

// ReadImage returns a picture that models take, and its media type.
func ReadImage(path string) (data []byte, mediaType string, err error) {
	if data, err = ReadFile(path, maxImage); err != nil {
		return nil, "", err
	}
	if mediaType = imageType(data); mediaType == "" {
		return nil, "", fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP picture", path)
	}
	return data, mediaType, nil
}

func imageType(start []byte) string {
	switch kind := http.DetectContentType(start); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return kind
	}
	return ""
}

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffSize)], 0) >= 0 }

// replaceFile gives path this content, whole or not at all. It writes through a symbolic link, and keeps
// the mode and, where it may, the owner.
func replaceFile(path string, content []byte) error {
	target, old, err := writeTarget(path)
	if err != nil {
		return err
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".muster-"+randomName()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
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
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s is unchanged: %w", path, err), os.Remove(temp.Name()))
	}
	return nil
}

// writeTarget finds the file that a write to path replaces, or makes the folder for a new one.
func writeTarget(path string) (target string, old fs.FileInfo, err error) {
	target, err = filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		if to, err := os.Readlink(path); err == nil {
			return "", nil, fmt.Errorf("%s is a link to %s, which does not exist; write to that path itself", path, to)
		}
		return path, nil, os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", path, err)
	}
	if old, err = os.Stat(target); err != nil {
		return "", nil, err
	}
	if !old.Mode().IsRegular() {
		return "", nil, fmt.Errorf("%s is not a regular file", path)
	}
	// A rename would go round the file's own protection.
	if err := unix.Access(target, unix.W_OK); err != nil {
		return "", nil, fmt.Errorf("%s is read-only: %w", path, err)
	}
	return target, old, nil
}
