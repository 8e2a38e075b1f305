package workflow

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/runtime/internal/workflow/steps"
)

// maxSearched bounds the files and folders that are looked at under one folder of chains.
const maxSearched = 20_000

// ChainFiles lists the chains that pi-subagents keeps under one of pi's folders. Its early releases kept
// them beside the agents.
func ChainFiles(piDir string) (files, warnings []string) {
	if piDir == "" {
		return nil, nil
	}
	for _, name := range []string{"agents", "chains"} {
		folder, searched := filepath.Join(piDir, name), 0
		// A folder that cannot be read is most often one that does not exist.
		_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
			searched++
			switch {
			case err != nil || path == ".":
			case searched > maxSearched || len(files) == maxFiles:
				warnings = append(warnings, fmt.Sprintf("%s holds more than the limit of %d chains or %d files; the rest are skipped", folder, maxFiles, maxSearched))
				return fs.SkipAll
			case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
				return fs.SkipDir
			case !entry.IsDir() && entry.Name()[0] != '.' && steps.IsChainFile(path):
				files = append(files, filepath.Join(folder, path))
			}
			return nil //nolint:nilerr // The walk goes on past what cannot be read.
		})
	}
	return files, warnings
}
