// Package saved reads the files in which agent CLIs keep their conversations, a line of JSON to an entry.
package saved

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	// maxHead is how much of a file's start a listing reads at most. A first message may hold pictures.
	maxHead  = 32 << 20
	tailSize = 64 << 10
	maxTitle = 200
)

// ErrUnlisted is what a Describe returns for a sound file that is not to be listed.
var ErrUnlisted = errors.New("not a conversation to list")

// ErrDamaged is what a Describe returns for a file that does not begin as a conversation does.
var ErrDamaged = errors.New("it does not begin as a conversation does")

// File is a conversation's file that is open for a listing, which reads only its two ends.
type File struct {
	Path string
	file *os.File
	size int64
}

// Head yields the file's lines from the first.
func (f File) Head() iter.Seq2[[]byte, error] {
	return files.Lines(io.NewSectionReader(f.file, 0, maxHead))
}

// Tail returns the file's last whole lines.
func (f File) Tail() []byte {
	start := max(0, f.size-tailSize)
	tail := make([]byte, f.size-start)
	count, _ := f.file.ReadAt(tail, start) // What was read is still of use.
	tail = tail[:bytes.LastIndexByte(tail[:count], '\n')+1]
	if start > 0 {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
	}
	return tail
}

// LastLineWith returns the last of some whole lines that holds clue, or nil.
func LastLineWith(lines []byte, clue string) []byte {
	at := bytes.LastIndex(lines, []byte(clue))
	if at < 0 {
		return nil
	}
	line, _, _ := bytes.Cut(lines[bytes.LastIndexByte(lines[:at], '\n')+1:], []byte("\n"))
	return line
}

// Describe gives the session, the folder and the title of the conversation in a file.
type Describe func(File) (agents.SavedConversation, error)

// Find returns the files of conversations that lie exactly depth folders below root. It is no glob, since
// root may hold a pattern's characters.
func Find(root string, depth int) []string {
	entries, _ := os.ReadDir(root) // A CLI that was never used has no folder.
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(root, entry.Name())
		if depth > 0 {
			paths = append(paths, Find(path, depth-1)...)
		} else if strings.HasSuffix(path, ".jsonl") {
			paths = append(paths, path)
		}
	}
	return paths
}

// List describes the files on all cores, and names each one that it cannot read.
func List(driver string, paths []string, describe Describe) (found []agents.SavedConversation, warnings []string) {
	described, faults := make([]agents.SavedConversation, len(paths)), make([]error, len(paths))
	var next atomic.Int64
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(paths)); i = next.Add(1) - 1 {
				described[i], faults[i] = describeFile(paths[i], describe)
			}
		})
	}
	readers.Wait()
	for i, err := range faults {
		switch {
		case err == nil:
			described[i].Driver = driver
			found = append(found, described[i])
		case !errors.Is(err, ErrUnlisted) && !errors.Is(err, fs.ErrNotExist):
			warnings = append(warnings, fmt.Sprintf("%s is skipped: %v", paths[i], err))
		}
	}
	return found, warnings
}

func describeFile(path string, describe Describe) (agents.SavedConversation, error) {
	file, info, err := files.Open(fileview.View{}, path)
	if err != nil {
		return agents.SavedConversation{}, err
	}
	defer file.Close()
	if info.Size() == 0 {
		return agents.SavedConversation{}, ErrUnlisted
	}
	conversation, err := describe(File{path, file, info.Size()})
	if err == nil && (!IsID(conversation.Session) || !filepath.IsAbs(conversation.Cwd)) {
		err = ErrDamaged
	}
	conversation.File, conversation.Updated = path, info.ModTime().UTC()
	conversation.Title = shorten(conversation.Title)
	return conversation, err
}

// IsID reports whether a session's id is safe as an argument, in a file's name and in a handle.
func IsID(id string) bool {
	return id != "" && id[0] != '-' && id[0] != '.' && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.", r)
	})
}

func shorten(title string) string {
	const maxBytes = 64 * maxTitle // Far more than is kept, so that no credential is cut before it is masked.
	runes := []rune(strings.Join(strings.Fields(plain.Text(title[:min(len(title), maxBytes)])), " "))
	if len(runes) > maxTitle {
		runes = append(runes[:maxTitle-1], '…')
	}
	return string(runes)
}

// Walk gives visit each whole line of a file, with its number from 0, until that returns false.
func Walk(path string, visit func(number int, line []byte) bool) error {
	file, _, err := files.Open(fileview.View{}, path)
	if err != nil {
		return err
	}
	defer file.Close()
	number := 0
	for line, err := range files.Lines(file) {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !visit(number, line) {
			break
		}
		number++
	}
	return nil
}

// End returns the bookmark at a file's end. It counts lines and not bytes, since pi rewrites each line
// of a file that an older pi wrote.
func End(path string) (agents.Bookmark, error) {
	end := agents.Bookmark{File: path}
	err := Walk(path, func(int, []byte) bool {
		end.Lines++
		return true
	})
	return end, err
}

// CopyTo writes a private file, whole or not at all, with what change makes of each line of another. It
// ends with the line that change calls the last.
func CopyTo(to, from string, change func(line []byte) (changed []byte, last bool)) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(to), ".copy-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // After the rename there is none.
	writer := bufio.NewWriter(draft)
	err = Walk(from, func(_ int, line []byte) bool {
		changed, last := change(line)
		_, _ = writer.Write(changed) // Flush reports the error.
		return !last
	})
	if err := errors.Join(err, writer.Flush(), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to)
}

// Replace gives new values to those of an entry's fields that it has. A line with none of them stays as it is.
func Replace(line []byte, values map[string]string) []byte {
	var entry map[string]json.RawMessage
	if json.Unmarshal(line, &entry) != nil {
		return line
	}
	changed := false
	for name, value := range values {
		if _, has := entry[name]; has {
			entry[name], _ = json.Marshal(value) // A string always encodes.
			changed = true
		}
	}
	if !changed {
		return line
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(entry) // It was just decoded.
	return encoded.Bytes()
}

// NewID returns a random UUID, for the session of a copy.
func NewID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
