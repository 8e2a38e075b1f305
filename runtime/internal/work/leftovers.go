package work

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Leftovers returns the folders among the worktrees that no run works in. They are left by a kill
// or by a run's directory deleted by hand, and may hold work.
func (m *Manager) Leftovers(root string) ([]string, error) {
	projects, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("list the worktrees: %w", err)
	}
	folders := []string{}
	for _, project := range projects {
		entries, _ := os.ReadDir(filepath.Join(root, project.Name())) // A stray file holds none.
		for _, entry := range entries {
			path := filepath.Join(root, project.Name(), entry.Name())
			if info, err := os.Lstat(filepath.Join(path, ".git")); err == nil && info.Mode().IsRegular() || strings.HasSuffix(path, worktree.TrashSuffix) {
				folders = append(folders, path)
			}
		}
	}
	// The runs are read second, since each records its worktree before making it.
	runs, err := m.site.Store.Runs()
	used := map[string]bool{}
	for _, run := range runs {
		if run.SeenWork().State.InWorktree() {
			used[run.Worktree.Path] = true
		}
	}
	return slices.DeleteFunc(folders, func(path string) bool { return used[path] }), err
}
