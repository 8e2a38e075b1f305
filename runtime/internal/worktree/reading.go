package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	// readingFile, in a run's directory, holds its latest Reading.
	readingFile = "reading"
	// maxLikely is how many of the work's own files are looked at before any other.
	maxLikely = 50
)

// MeasureAtRest is Measure, and also finds the ignored files that the agent wrote.
func MeasureAtRest(ctx context.Context, ignored Ignored) (Seen, error) {
	seen, err := ignored.w.Measure(ctx)
	if err == nil {
		seen.Ignored, err = ignored.Find(ctx)
	}
	return seen, err
}

// Reading is one measuring of a worktree at rest. With it, the times of the files tell whether another
// is due, and no process has to start. It is only a cache, so a fault in it leads to that other one.
type Reading struct {
	// Began is by the clock of the files.
	Began int64
	// Likely are the files that a person would edit, and Passed the folders that do not count.
	Likely, Passed []string
	path           string
}

// BeginReading comes before the measuring, so that an edit during it shows the next time. dir is the run's directory.
func BeginReading(dir string) Reading {
	path := filepath.Join(dir, readingFile)
	_ = os.WriteFile(path, []byte{0}, 0o600)
	return Reading{Began: changeTime(path), path: path}
}

// End stores the reading, once what was seen is recorded.
func (r Reading) End(seen Seen) {
	r.Likely, r.Passed = seen.Paths[:min(len(seen.Paths), maxLikely)], seen.Ignored.passed
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(r) == nil {
		_ = os.WriteFile(r.path, data.Bytes(), 0o600)
	}
}

// MayBeEdited reports whether the folder of a worktree may have changed since the Reading in its run's
// directory. It looks at no more than limit files.
func MayBeEdited(folder, dir string, limit int) bool {
	var last Reading
	data, err := os.ReadFile(filepath.Join(dir, readingFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&last) != nil {
		return true
	}
	for _, name := range last.Likely {
		if changeTime(filepath.Join(folder, name)) >= last.Began {
			return true
		}
	}
	passed := map[string]bool{}
	for _, name := range last.Passed {
		passed[filepath.Join(folder, name)] = true
	}
	edited := false
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error { // git too passes over what it cannot read.
		if limit--; limit < 0 || entry == nil {
			return filepath.SkipAll
		} else if entry.IsDir() && (passed[path] || entry.Name() == ".git") {
			return filepath.SkipDir
		}
		// A folder's own time tells of a file that was deleted.
		if edited = changeTime(path) >= last.Began; edited {
			return filepath.SkipAll
		}
		return nil
	})
	return edited
}
