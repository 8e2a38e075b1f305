package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inventoryFile, in git's folder for a worktree, holds the Inventory of what its set-up made.
const inventoryFile = "muster-set-up"

// Inventory is a worktree's ignored files at one moment, by their paths.
type Inventory map[string]fileState

// fileState changes whenever a file is written.
type fileState struct {
	Size, Modified int64
	Mode           fs.FileMode
}

func stateOf(info fs.FileInfo) fileState {
	return fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// Inventory lists the ignored files as they stand.
func (s Setup) Inventory(ctx context.Context) (Inventory, error) {
	entries, err := s.inside().ignored(ctx)
	files := Inventory{}
	for _, entry := range entries {
		// A file that is missed here is kept, which is the safe side.
		_ = filepath.Walk(filepath.Join(s.Path(), entry), func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				files[path[len(s.Path())+1:]] = stateOf(info)
			}
			return nil
		})
	}
	return files, err
}

// NoteMade records the ignored files that have come or changed since an Inventory as the set-up's.
func (s Setup) NoteMade(ctx context.Context, before Inventory) error {
	made, err := s.Inventory(ctx)
	if err != nil {
		return err
	}
	earlier := s.made() // A set-up that failed may have made some.
	maps.DeleteFunc(made, func(path string, state fileState) bool { return before[path] == state && earlier[path] != state })
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(made); err != nil {
		return err
	}
	return replace(filepath.Join(gitDirOf(s.Path()), inventoryFile), &data)
}

// made is empty if the record cannot be read, so that everything is kept.
func (s Setup) made() (made Inventory) {
	data, err := os.ReadFile(filepath.Join(gitDirOf(s.Path()), inventoryFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&made) != nil {
		return nil
	}
	return made
}

// dropMade deletes the files that are still as the set-up made them, and the folders that this empties.
// The next set-up makes them again.
func (s Setup) dropMade() {
	made := s.made()
	whole := s.changedRepositories(made)
	for name, state := range made {
		inChanged := slices.ContainsFunc(whole, func(top string) bool { return isBelow(top, name) })
		if inChanged || !filepath.IsLocal(name) || obstacle(s.Path(), name) != "" {
			continue
		}
		info, err := os.Lstat(filepath.Join(s.Path(), name))
		if err != nil || stateOf(info) != state {
			continue
		}
		for name != "." && os.Remove(filepath.Join(s.Path(), name)) == nil {
			name = filepath.Dir(name)
		}
	}
}

// changedRepositories returns the repositories that the set-up made and that have gained objects since.
// Those must be kept whole, since a commit is of no use without the objects before it.
func (s Setup) changedRepositories(made Inventory) (tops []string) {
	for name := range made {
		top, isRepository := strings.CutSuffix(name, "/.git/HEAD")
		if !isRepository {
			continue
		}
		err := filepath.Walk(filepath.Join(s.Path(), top, ".git", "objects"), func(path string, info fs.FileInfo, err error) error {
			if _, known := made[strings.TrimPrefix(path, s.Path()+"/")]; err == nil && !info.IsDir() && !known {
				return fs.ErrExist
			}
			return err
		})
		if err != nil {
			tops = append(tops, top)
		}
	}
	return tops
}
