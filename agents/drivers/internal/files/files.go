// Package files reads, within bounds, the files that drivers pass on to a model.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"os"
	"syscall"

	"github.com/agent-muster/muster/agents/fileview"
)

const maxLine = 64 << 20

// Open opens a regular file. Reading a FIFO or a device could block for ever, and even opening one can
// have an effect.
func Open(view fileview.View, path string) (*os.File, fs.FileInfo, error) {
	info, err := view.Stat(path)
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
	file, err := view.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	} else if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() {
		return nil, nil, errors.Join(fmt.Errorf("%s was replaced as it was opened", path), file.Close())
	}
	return file, info, nil
}

// Read returns the whole content of a regular file of at most limit bytes.
func Read(view fileview.View, path string, limit int64) ([]byte, error) {
	file, info, err := Open(view, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size := info.Size(); size > limit {
		return nil, fmt.Errorf("%s is too big: it has %d bytes, and the limit is %d", path, size, limit)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	size, err := content.ReadFrom(io.LimitReader(file, limit+1))
	if size > limit {
		return nil, fmt.Errorf("%s is too big: it has grown past the limit of %d bytes", path, limit)
	}
	return content.Bytes(), err
}

// Picture returns a picture of at most limit bytes that models take, and its media type.
func Picture(view fileview.View, path string, limit int64) (data []byte, mediaType string, err error) {
	data, err = Read(view, path, limit)
	if err != nil {
		return nil, "", err
	}
	mediaType = PictureType(data)
	if mediaType == "" {
		return nil, "", fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP picture", path)
	}
	return data, mediaType, nil
}

// PictureType returns the media type of a file that starts so, or "" if it is no picture that models take.
func PictureType(start []byte) string {
	switch kind := http.DetectContentType(start); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return kind
	}
	return ""
}

// Lines yields the lines of a conversation that a CLI has saved, with their endings. It leaves out a last
// line that has none, which is being written. A line is valid until the next.
func Lines(saved io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(saved)
		scanner.Buffer(nil, maxLine)
		scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
			if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
				return end, data[:end], nil
			}
			return 0, nil, nil
		})
		for scanner.Scan() {
			if !yield(scanner.Bytes(), nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("it has a line of more than %d MiB", maxLine>>20))
		} else if err != nil {
			yield(nil, err)
		}
	}
}
