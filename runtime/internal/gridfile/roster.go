package gridfile

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// RosterFile has a line each time that a run of the grid changes. A run's last line counts.
const RosterFile = "roster.jsonl"

// Row is a line of the roster. Its id comes first, so that it can be found without decoding the rest.
type Row struct {
	ID string `json:"id"`
	// Run is in brief, and has only this machine's paths. It is nil for a run that the hub has deleted.
	Run *artifacts.Run `json:"run,omitempty"`
}

// Roster reads the roster, and after the first time only what was added. It is safe for concurrent use.
type Roster struct {
	path string

	mu     sync.Mutex
	file   os.FileInfo
	offset int64
	lines  map[string][]byte
}

// Roster returns a new reader of the roster.
func (f Folder) Roster() *Roster {
	return &Roster{path: f.Path(RosterFile), lines: map[string][]byte{}}
}

// ReadOn returns the ids of the runs whose lines have changed since the last call, the latest first.
func (r *Roster) ReadOn() (changed []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	data, replaced := r.readNew()
	before := r.lines
	if replaced {
		r.lines = map[string][]byte{}
	}
	seen := map[string]bool{}
	for len(data) > 0 {
		start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
		line := data[start:]
		data = data[:start]
		id := idOf(line)
		if id == "" || seen[id] {
			continue
		}
		seen[id] = true
		if !replaced || !bytes.Equal(before[id], line) {
			changed = append(changed, id)
		}
		r.lines[id] = line
	}
	if !replaced {
		return changed
	}
	for id := range before {
		if !seen[id] {
			changed = append(changed, id)
		}
	}
	return changed
}

// readNew returns the whole lines that were added. If the file was replaced, those are all of them.
func (r *Roster) readNew() (data []byte, replaced bool) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false
	}
	replaced = r.file != nil && (!os.SameFile(r.file, info) || info.Size() < r.offset)
	if replaced {
		r.offset = 0
	}
	data = make([]byte, info.Size()-r.offset)
	count, _ := io.ReadFull(io.NewSectionReader(file, r.offset, info.Size()), data) // The rest is read the next time.
	data = data[:bytes.LastIndexByte(data[:count], '\n')+1]
	r.file, r.offset = info, r.offset+int64(len(data))
	return data, replaced
}

func idOf(line []byte) string {
	rest, ok := bytes.CutPrefix(line, []byte(`{"id":"`))
	if !ok {
		return ""
	}
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(id)
}

// Run returns a run as the last ReadOn found it.
func (r *Roster) Run(id string) (artifacts.Run, bool) {
	r.mu.Lock()
	line := r.lines[id]
	r.mu.Unlock()
	var row Row
	if json.Unmarshal(line, &row) != nil || row.Run == nil {
		return artifacts.Run{}, false
	}
	if row.Run.Work != nil {
		row.Run.Work.Place.Remote = true
	}
	return *row.Run, true
}

// IDs returns the ids of the runs whose lines hold a text. An empty one is in all.
func (r *Roster) IDs(text string) (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, line := range r.lines {
		if bytes.Contains(line, []byte(text)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Compact returns the last line of each run that is left, and how long the file is with all the others.
func (r *Roster) Compact() (lines []byte, size int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.lines {
		if bytes.Contains(line, []byte(`"run":{`)) {
			lines = append(lines, line...)
		}
	}
	return lines, r.offset
}
