package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// TrashSuffix ends the name of a worktree's folder while it is being deleted.
const TrashSuffix = ".removed"

// FinishRetiring does what a Retire that began after a time and was killed has left undone. It refuses a
// folder that was edited since.
func (l *Life) FinishRetiring(ctx context.Context, dir string, began time.Time) error {
	if isFileIn(l.Path(), ".git") {
		folder := At(l.env, l.Place)
		folder.Filled = true
		seen, err := folder.Measure(ctx)
		if err != nil {
			return err
		}
		edits, err := l.objects().changes(ctx, l.Tree, folder.Tree)
		if err != nil {
			return err
		}
		edits = slices.DeleteFunc(edits, func(edit change) bool { return edit.deleted }) // rescue takes files away.
		if len(edits) > 0 {
			return fmt.Errorf("%s was edited since, in %s", l.Path(), Names(pathsOf(edits)))
		}
		l.Seen = seen
	}
	return l.empty(ctx, dir, keptSince(dir, began))
}

// keptSince returns the folder that rescue has made in dir since a time, or "".
func keptSince(dir string, began time.Time) string {
	entries, _ := os.ReadDir(dir) // Then rescue makes a new one, or says why it cannot.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), keptPrefix) && !info.ModTime().Before(began) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}
