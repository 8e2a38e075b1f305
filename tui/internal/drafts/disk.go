package drafts

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

const (
	// lifetime is how long a draft is kept after its last change.
	lifetime    = 30 * 24 * time.Hour
	historyFile = "history.jsonl"
)

// folder has a file for each draft and appends to the history, so that dashboards that are open together
// undo none of each other's writing.
type folder struct {
	path string
	mu   sync.Mutex
}

// batch is what one write brings up to date. A draft without text is one to remove.
type batch struct {
	drafts  []draft
	history []entry
	// written is guarded by the folder's lock.
	written bool
}

// Open reads the store in a folder, which need not exist. With an error it still returns a store that works.
func Open(path string, now time.Time) (*Store, error) {
	s := InMemory()
	s.folder = &folder{path: path}
	files, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	errs := []error{err}
	for _, file := range files {
		name := filepath.Join(path, file.Name())
		info, err := file.Info()
		switch {
		case err != nil, !info.Mode().IsRegular():
		case file.Name() == historyFile:
			errs = append(errs, s.readHistory(name))
		case now.Sub(info.ModTime()) > lifetime:
			errs = append(errs, remove(name))
		case filepath.Ext(name) == ".json":
			errs = append(errs, s.readDraft(name))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return s, fmt.Errorf("some drafts could not be read: %w", err)
	}
	return s, nil
}

func (s *Store) readDraft(name string) error {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Another dashboard has just sent it.
	} else if err != nil {
		return err
	}
	var d draft
	if err := json.Unmarshal(data, &d); err != nil {
		return fmt.Errorf("%s is damaged (%w); take what you need from it, and delete it", name, err)
	}
	s.texts[d.Key], s.attached[d.Key] = d.Text, d.Attached
	return nil
}

// readHistory also rewrites a file that has grown to twice what is remembered.
func (s *Store) readHistory(name string) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	lines := 0
	for line := range bytes.Lines(data) {
		lines++
		var e entry
		// A line that a crash cut short is passed over.
		if json.Unmarshal(line, &e) == nil {
			s.add(e)
		}
	}
	var kept []entry
	for kind, texts := range s.history {
		for _, text := range texts {
			kept = append(kept, entry{kind, text})
		}
	}
	if lines <= 2*max(len(kept), maxHistory) {
		return nil
	}
	return replace(name, encode(kept...))
}

// SavedMsg tells how a write went. It must be given to Saved.
type SavedMsg struct{ err error }

// Save returns the command that writes what has changed, or nil. While one write is under way, changes
// gather for the next.
func (s *Store) Save() tea.Cmd {
	if s.folder == nil || s.saving != nil || len(s.unsaved)+len(s.unsavedHistory) == 0 {
		return nil
	}
	s.saving = s.gather()
	folder, changes := s.folder, s.saving
	return func() tea.Msg { return SavedMsg{folder.write(changes)} }
}

// Saved ends a write. It returns only the first of a row of failures, since every key would bring another.
func (s *Store) Saved(msg SavedMsg) error {
	known := s.failed
	s.saving, s.failed = nil, msg.err != nil
	if known {
		return nil
	}
	return msg.err
}

// Close writes all that is left, and returns once it is on disk.
func (s *Store) Close() error {
	if s.folder == nil {
		return nil
	}
	var err error
	if s.saving != nil {
		err = s.folder.write(s.saving)
	}
	return errors.Join(err, s.folder.write(s.gather()))
}

func (s *Store) gather() *batch {
	b := &batch{history: s.unsavedHistory}
	for key := range s.unsaved {
		b.drafts = append(b.drafts, draft{key, s.texts[key], s.attached[key]})
	}
	s.unsavedHistory = nil
	clear(s.unsaved)
	return b
}

// write writes a batch once, whether its command or Close comes to it first.
func (f *folder) write(b *batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b.written || len(b.drafts)+len(b.history) == 0 {
		return nil
	}
	b.written = true
	err := os.MkdirAll(f.path, 0o700)
	if err == nil {
		err = f.appendHistory(b.history)
		for _, d := range b.drafts {
			err = errors.Join(err, f.writeDraft(d))
		}
	}
	if err != nil {
		return fmt.Errorf("drafts cannot be saved, and last only while this dashboard is open: %w", err)
	}
	return nil
}

func (f *folder) writeDraft(d draft) error {
	name := filepath.Join(f.path, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(d.Key))))
	if d.Text == "" {
		return remove(name)
	}
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return replace(name, data)
}

func (f *folder) appendHistory(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(f.path, historyFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(encode(entries...))
	return errors.Join(err, file.Close())
}

func encode(entries ...entry) []byte {
	var lines []byte
	for _, e := range entries {
		line, _ := json.Marshal(e) // Strings always encode.
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

// replace leaves the old file or the new one whenever the process dies. It does not wait for the disk,
// since it runs for every key.
func replace(name string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(name), "*.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, remove(file.Name()))
	}
	return os.Rename(file.Name(), name)
}

func remove(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
