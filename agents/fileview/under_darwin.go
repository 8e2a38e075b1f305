package fileview

import (
	"errors"
	"io/fs"
	"os"
)

const onlyLocate = os.O_RDONLY

func openUnder(_ *os.File, path string, _ int, _ fs.FileMode) (*os.File, error) {
	return nil, &fs.PathError{Op: "open", Path: path, Err: errors.ErrUnsupported}
}

func pathOf(file *os.File) string { return file.Name() }
