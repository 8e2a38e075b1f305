package runner

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
)

// troublesDir is in a top-level run's directory. It has a file for each trouble that its tree has met,
// which names the run that was announced for it, and was last changed when the latest run met it.
const troublesDir = "troubles"

// isRepeat notes the trouble that a run has come to rest with, and reports whether it is a child whose
// trouble was announced for another run of its tree. It goes by a file, since children may have runners
// of their own. If that file cannot be used, the run is announced.
func (n Notifier) isRepeat(run artifacts.Run) bool {
	trouble := run.SharedTrouble()
	if trouble == "" {
		return false
	}
	root := run.ID
	if len(run.Ancestors) > 0 {
		root = run.Ancestors[0]
	}
	path := filepath.Join(n.site.Store.Dir(root), troublesDir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(trouble))))
	_ = os.Mkdir(filepath.Dir(path), 0o700) // Mostly it exists, and otherwise the next call fails too.
	lock, err := filelock.Open(path, filelock.Create)
	if err != nil {
		return false
	}
	defer filelock.Release(lock)
	info, err := lock.Stat()
	if err != nil {
		return false
	}
	announced, _ := os.ReadFile(path) // One that cannot be read names no run.
	repeats := run.Parent != "" && len(announced) > 0 && string(announced) != run.ID && time.Since(info.ModTime()).Abs() < artifacts.TroubleLasts
	if !repeats {
		announced = []byte(run.ID)
	}
	_ = os.WriteFile(path, announced, 0o600) // Without it, the next run is announced as well.
	return repeats
}
