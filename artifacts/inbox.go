package artifacts

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// maxCommand is the largest command file that is read. JSON can make a text six times as long.
const maxCommand = 8 << 20

// NewCommandID returns an id for a command.
func NewCommandID() string { return "c" + strings.ToLower(rand.Text()[:9]) }

// Sent is a command that its sender still waits on.
type Sent struct {
	path string
	file *os.File
}

// Send puts a command in a run's inbox. Its file stays locked until Close, which tells an owner that
// the sender is there.
func (s *Store) Send(id string, command Command) (*Sent, error) {
	command.Format = Format
	inbox := filepath.Join(s.Dir(id), inboxDir)
	if info, err := os.Stat(inbox); err != nil || !info.IsDir() {
		// Someone has removed or replaced it. If it cannot be mended, the next step says why.
		_ = syscall.Unlink(inbox)
		_ = os.Mkdir(inbox, dirMode)
	}
	file, err := os.CreateTemp(inbox, ".new-")
	if err != nil {
		return nil, WriteError("send a command to run "+id, err)
	}
	path := filepath.Join(inbox, fmt.Sprintf("%020d.%s.%s.json", nextNumber(inbox), command.ID, command.Verb))
	lockErr := filelock.Lock(file, filelock.Exclusive)
	writeErr := json.NewEncoder(file).Encode(command)
	err = errors.Join(lockErr, writeErr)
	if _, ok := commandIn(filepath.Base(path)); err == nil || ok && IsDiskFull(err) {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		filelock.Release(file)
		_ = os.Remove(file.Name())
		return nil, WriteError("send a command to run "+id, err)
	}
	return &Sent{path: path, file: file}, nil
}

// nextNumber is the number that puts a new command last in an inbox: the time, unless the clock has been
// set back since a command that still waits.
func nextNumber(inbox string) int64 {
	place := time.Now().UnixNano()
	entries, _ := os.ReadDir(inbox) // Then the time alone has to do.
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), ".")
		if taken, err := strconv.ParseInt(number, 10, 64); err == nil {
			place = max(place, taken+1)
		}
	}
	return place
}

// commandIn reads a park or a stop from its file's name alone. A full disk has room for a name, and the
// run that filled it must not be unstoppable.
func commandIn(name string) (Command, bool) {
	parts := strings.Split(name, ".")
	if len(parts) != 4 || Verb(parts[2]) != Park && Verb(parts[2]) != Stop {
		return Command{}, false
	}
	return Command{Format: Format, ID: parts[1], Verb: Verb(parts[2])}, true
}

// Withdraw takes the command back, unless an owner has read it already.
func (s *Sent) Withdraw() { _ = os.Remove(s.path) }

// Close says that the sender no longer waits.
func (s *Sent) Close() { filelock.Release(s.file) }

// Letter is a command in an inbox.
type Letter struct {
	Command
	path string
}

// Attended reports whether the command's sender still waits for its receipt.
func (l Letter) Attended() bool { return filelock.Held(l.path) }

// Remove takes the command out of the inbox. Its receipt must be in the log.
func (l Letter) Remove() {
	_ = os.Remove(l.path) // One that stays is known by its id.
}

// Inbox returns the commands that wait for a run, oldest first. It passes over stray files.
func (s *Store) Inbox(id string) []Letter {
	inbox := filepath.Join(s.Dir(id), inboxDir)
	entries, _ := os.ReadDir(inbox) // No inbox holds no commands.
	var letters []Letter
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		letter := Letter{path: filepath.Join(inbox, entry.Name())}
		file, err := openRegular(letter.path)
		if err != nil {
			continue
		}
		err = json.NewDecoder(io.LimitReader(file, maxCommand)).Decode(&letter.Command)
		_ = file.Close() // It was only read.
		if err != nil {
			letter.Command, _ = commandIn(entry.Name())
		}
		if letter.ID != "" && letter.Verb != "" {
			letters = append(letters, letter)
		}
	}
	return letters
}
