package artifacts

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// indexEntry is a line of the index: a run in brief, as it stood when it became live or when an
// owner let go of it. A run's last line counts.
type indexEntry struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Run    Run    `json:"run"`
}

// briefly returns the run with its long texts and its lists cut.
func (r Run) briefly() Run {
	if len(r.Output) > maxLine {
		r.Excerpt = &Excerpt{Gist: r.Gist(), Question: r.ClosingQuestion()}
	}
	r.Brief = true
	r.Task, r.Output = clip(r.Task, maxLine), clip(r.Output, maxLine)
	r.Steers, r.ToolErrors, r.Requests = nil, nil, nil
	r.Findings = r.briefFindings()
	if r.Todos != nil {
		r.Todos = &Todos{Done: r.Todos.Done, Total: r.Todos.Total}
	}
	if r.Error != nil {
		short := *r.Error
		short.Message, short.Cause = clip(short.Message, maxLine), clip(short.Cause, maxLine)
		r.Error = &short
	}
	return r
}

// InBrief returns a run with its long texts and its lists cut, as a listing has it. It is for muster's own use.
func InBrief(run Run) Run { return run.briefly() }

func indexPath(state string) string { return filepath.Join(state, indexFile) }

func (s *Store) appendIndex(run Run) error {
	line, err := json.Marshal(indexEntry{Format: Format, ID: run.ID, Run: run.briefly()})
	if err != nil {
		return err
	}
	// The lock is the folder's, so that it still holds when the index is replaced.
	lock, err := filelock.Open(s.root, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer filelock.Release(lock)
	return appendLine(indexPath(s.root), line)
}

// appendLine adds a line to a file that many append to, in one write. It first ends a torn line.
func appendLine(path string, line []byte) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	defer file.Close()
	if size, err := file.Seek(0, io.SeekEnd); err == nil && size > 0 && !endsLine(file, size) {
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(append(line, '\n'))
	return err
}

// indexedID finds the id of an index line without decoding the rest.
func indexedID(line []byte) string {
	_, rest, _ := bytes.Cut(line, []byte(`"id":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(id)
}

// oldAnswersRead is how many of the latest runs are read for their excerpt, if an earlier release indexed them without one.
const oldAnswersRead = 100

func lacksExcerpt(run Run) bool {
	return run.State == Done && run.Excerpt == nil && strings.HasSuffix(run.Output, ellipsis)
}

// indexed yields each wanted run's last line, latest first. It leaves out what it cannot read, since
// the index is only a cache.
func (s *Store) indexed(want func(id string, line []byte) bool) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		file, err := openRegular(indexPath(s.root))
		if err != nil {
			return
		}
		defer file.Close()
		seen, answersRead := map[string]bool{}, 0
		for end, _ := file.Seek(0, io.SeekEnd); end > 0; {
			var chunk []byte
			if chunk, end, err = linesBefore(file, end); err != nil {
				return
			}
			for _, line := range slices.Backward(bytes.Split(chunk, []byte{'\n'})) {
				id := indexedID(line)
				if seen[id] || !want(id, line) {
					continue
				}
				seen[id] = true
				var entry indexEntry
				if json.Unmarshal(line, &entry) != nil || entry.Format != Format || entry.Run.ID != id {
					continue
				}
				entry.Run.Error.fillFromOldText()
				if answersRead < oldAnswersRead && lacksExcerpt(entry.Run) {
					answersRead++
					entry.Run.Excerpt = s.reader(id).cached().Run.briefly().Excerpt
				}
				if !yield(entry.Run) {
					return
				}
			}
		}
	}
}

// Named returns the runs that the index lists under a name, oldest first.
func (s *Store) Named(name string) []Run {
	quoted, _ := json.Marshal(name) // A string always encodes.
	field := append([]byte(`"name":`), quoted...)
	var runs []Run
	for run := range s.indexed(func(id string, line []byte) bool { return bytes.Contains(line, field) && s.Has(id) }) {
		if run.Name == name {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, CompareAge)
	return runs
}

// indexTail reads the lines that are added to the index, for a watcher.
type indexTail struct {
	path string
	// dirty is set while there may be lines to read.
	dirty bool
	// seen is the file as it was last read, or nil, and end is where its unread lines begin.
	seen os.FileInfo
	end  int64
}

func (t *indexTail) skipToEnd() {
	if info, err := os.Stat(t.path); err == nil {
		t.seen, t.end = info, info.Size()
	}
}

func (t *indexTail) hasChanged() bool {
	info, err := os.Stat(t.path)
	return err == nil && (info.Size() != t.end || t.seen == nil || !os.SameFile(t.seen, info))
}

// readOn returns the ids on the new lines. An index that was replaced, as after a deletion, is read from its start.
func (t *indexTail) readOn() (ids map[string]bool, replaced bool) {
	t.dirty = false
	file, err := openRegular(t.path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false
	}
	replaced = t.seen != nil && (!os.SameFile(t.seen, info) || info.Size() < t.end)
	t.seen = info
	if replaced {
		t.end = 0
	}
	ids = map[string]bool{}
	_ = lines(file, t.end, func(line []byte, next int64) bool { // The watcher's sweep tries again.
		ids[indexedID(line)], t.end = true, next
		return true
	})
	return ids, replaced
}
