package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

const (
	// readingFile, in a run's directory, holds its latest Reading, as fields that end in a NUL: readingFormat,
	// the time, the two trees, the likely files, an empty field, and the passed folders. A list reads one for each run.
	readingFile   = "reading"
	readingFormat = "1"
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
	// began is by the clock of the files.
	began int64
	// found is the tree that the folder held, while the run's log had the tree recorded.
	found, recorded string
	// likely are the files that a person would edit, and passed the folders that do not count.
	likely, passed []string
	path           string
}

// BeginReading comes before the measuring, so that an edit during it shows the next time. dir is the run's directory.
func BeginReading(dir string) Reading {
	path := filepath.Join(dir, readingFile)
	_ = os.WriteFile(path, []byte{0}, 0o600)
	return Reading{began: changeTime(path), path: path}
}

// End stores the reading, once what was seen in a worktree is recorded, along with the tree recorded.
func (r Reading) End(w *Worktree, seen Seen, recorded string) {
	likely := seen.Paths[:min(len(seen.Paths), maxLikely)]
	head := []string{readingFormat, strconv.FormatInt(r.began, 10), w.Tree, recorded}
	_ = os.WriteFile(r.path, joinFields(slices.Concat(head, likely, []string{""}, seen.Ignored.passed)), 0o600)
}

func lastReading(dir string) (r Reading, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, readingFile))
	fields := strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
	gap := slices.Index(fields, "")
	if err != nil || gap < 4 || fields[0] != readingFormat {
		return r, false
	}
	r.began, err = strconv.ParseInt(fields[1], 10, 64)
	r.found, r.recorded, r.likely, r.passed = fields[2], fields[3], fields[4:gap], fields[gap+1:]
	return r, err == nil
}

// LastSeenTree is the id of the tree that a worktree at rest held at the latest Reading in its run's directory.
// If that is not the place's own Tree, someone has edited the folder, and the repository does not have the tree.
func LastSeenTree(place artifacts.Place, dir string) string {
	if last, ok := lastReading(dir); ok && last.recorded == place.Tree && last.found != place.Tree && At(nil, place).HasFolder() {
		return last.found
	}
	return place.Tree
}

// MayBeEdited reports whether the folder of a worktree may have changed since the Reading in its run's
// directory. It looks at no more than limit files.
func MayBeEdited(folder, dir string, limit int) bool {
	last, ok := lastReading(dir)
	if !ok {
		return true
	}
	for _, name := range last.likely {
		if changeTime(filepath.Join(folder, name)) >= last.began {
			return true
		}
	}
	passed := map[string]bool{}
	for _, name := range last.passed {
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
		if edited = changeTime(path) >= last.began; edited {
			return filepath.SkipAll
		}
		return nil
	})
	return edited
}
