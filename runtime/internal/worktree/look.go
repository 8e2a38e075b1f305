package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Look reads a repository without adding to it. git compares and merges only what it has stored, so
// the objects that it makes on the way go to a temporary folder, which borrows the repository's own.
// A tree that a Look made is gone once it is closed: compare its id, but never record it as a Place's Tree.
type Look struct {
	env     config.Env
	scratch string
	remove  func()
}

// NewLook begins a look at the repository whose git directory is given. The caller closes it.
func NewLook(env config.Env, gitDir string) (*Look, error) {
	scratch, remove, err := temporaryFolder()
	if err != nil {
		return nil, err
	}
	look, info := &Look{env: env, scratch: scratch, remove: remove}, filepath.Join(scratch, "objects", "info")
	err = errors.Join(
		os.MkdirAll(info, 0o700),
		os.WriteFile(filepath.Join(info, "alternates"), []byte(filepath.Join(gitDir, "objects")+"\n"), 0o600))
	if err != nil {
		look.Close()
		return nil, fmt.Errorf("make a temporary folder: %w", err)
	}
	return look, nil
}

// At returns a worktree of the repository that may be measured, compared and merged, but not filled, kept or applied.
func (l *Look) At(place artifacts.Place) *Worktree {
	w := At(l.env, place)
	w.scratch = l.scratch
	return w
}

// Close removes all that the look has made.
func (l *Look) Close() { l.remove() }

// storingIn has git put new objects in the folder of a Look. With no folder, they go to the repository.
func (g git) storingIn(scratch string) git {
	if scratch == "" {
		return g
	}
	// The clean filter of Git LFS keeps its own copy of each file that it is shown.
	g.settings = []string{"-c", "lfs.storage=" + filepath.Join(scratch, "lfs"), "-c", "core.fsync=none", "-c", "core.looseCompression=0"}
	return g.with("GIT_OBJECT_DIRECTORY", filepath.Join(scratch, "objects"))
}
