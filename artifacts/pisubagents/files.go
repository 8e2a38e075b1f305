package pisubagents

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/config"
)

// The names under the root, and in a run's directory.
const (
	runsDir     = "async-subagent-runs"
	activeDir   = ".active-runs"
	nestedDir   = "nested-subagent-runs"
	channelsDir = "supervisor-channels"

	statusFile = "status.json"
	logFile    = "events.jsonl"
)

// Limits on what is read.
const (
	maxDocument = 16 << 20 // a status or a request
	maxLine     = 64 << 20 // a line of a log or a session
	maxSteps    = 10_000   // of one run
	maxIndented = 200      // lists and objects in an interview's form
)

func findRoot(env config.Env) string {
	tmp := cmp.Or(env.Get("TMPDIR"), env.Get("TMP"), env.Get("TEMP"), "/tmp")
	root := cmp.Or(strings.TrimSpace(env.Get("PI_SUBAGENTS_TEMP_ROOT")), filepath.Join(tmp, "pi-subagents-uid-"+strconv.Itoa(os.Getuid())))
	if absolute, err := filepath.Abs(root); err == nil {
		return absolute
	}
	return root
}

// checkRoot reports whether the root exists. It lies in a shared folder, where anyone could have made
// it, to show false questions or to read the replies.
func checkRoot(root string) (bool, error) {
	info, err := os.Lstat(root)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 && isOwn(info) {
		info, err = os.Stat(root)
	}
	var fault string
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("the runs of pi-subagents are not shown: %w", err)
	case !isOwn(info):
		fault = "belongs to another user; set PI_SUBAGENTS_TEMP_ROOT to a folder of your own, for pi and for muster"
	case !info.IsDir():
		fault = "is not a folder; move it away, or set PI_SUBAGENTS_TEMP_ROOT"
	case info.Mode().Perm()&0o002 != 0:
		fault = "can be written by every user; close it with chmod o-w"
	default:
		return true, nil
	}
	return false, fmt.Errorf("the runs of pi-subagents are not shown, because %s %s", root, fault)
}

func isOwn(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}

// validID reports whether an id from one of their files is safe as a file's name and as an argument.
func validID(id string) bool {
	return id != "" && len(id) <= 128 && id[0] != '.' && id[0] != '-' && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	})
}

// subfolders lists the paths of the folders in dir, less hidden ones and links. A missing dir has none.
func subfolders(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// openRegular opens a file for reading. A FIFO or a device in its place is an error, and is not opened.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", filepath.Base(path))
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// decode reads JSON, and passes over a field whose type is not the one that this version knows.
func decode(data []byte, value any) error {
	err := json.Unmarshal(data, value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil
	}
	return err
}

func readDocument(path string, value any) error {
	file, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxDocument+1))
	if err != nil {
		return err
	} else if len(data) > maxDocument {
		return fmt.Errorf("%s is larger than %d MiB", filepath.Base(path), maxDocument>>20)
	} else if err := decode(data, value); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return nil
}

// tail reads the lines of a growing file, each of them once.
type tail struct {
	path string
	// offset is where the first unread line begins, and seen is the file as it was last read.
	offset int64
	seen   fs.FileInfo
}

// readOn gives take each new line and its place, or nil for a line past the limit. It keeps back a last
// line with no end. If the file was replaced or cut, it calls restart and reads from the start.
func (t *tail) readOn(restart func(), take func(line []byte, at int64)) {
	info, err := os.Stat(t.path)
	if err != nil {
		return // What was read before still stands.
	}
	if t.seen != nil && (!os.SameFile(t.seen, info) || info.Size() < t.offset) {
		t.offset, t.seen = 0, nil
		restart()
	} else if t.seen != nil && info.Size() == t.seen.Size() {
		return
	}
	file, err := openRegular(t.path)
	if err != nil {
		return
	}
	defer file.Close()
	reader := bufio.NewReaderSize(io.NewSectionReader(file, t.offset, math.MaxInt64-t.offset), 64<<10)
	var long []byte
	for size := int64(0); ; {
		piece, err := reader.ReadSlice('\n')
		if size += int64(len(piece)); size > maxLine {
			piece, long = nil, nil
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			long = append(long, piece...)
			continue
		case errors.Is(err, io.EOF):
			t.seen = info
			return
		case err != nil:
			return // The next look tries again.
		case len(long) > 0:
			piece = append(long, piece...)
		}
		take(piece, t.offset)
		t.offset, size, long = t.offset+size, 0, long[:0]
	}
}
