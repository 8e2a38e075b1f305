package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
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
	entries, err := s.inside().fields(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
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
	for name, state := range s.made() {
		if !filepath.IsLocal(name) || obstacle(s.Path(), name) != "" {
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
