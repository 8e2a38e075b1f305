package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// keptPrefix begins the name of a folder that rescue makes.
const keptPrefix = "kept-"

// rescue moves what no patch holds out of the folder: ignored files, nested repositories, and changed
// files that git's filters alter. They go to the folder kept, or if that is "" to a new one in dir. It returns
// that folder, or "" if there is none.
func (l *Life) rescue(ctx context.Context, dir, kept string) (string, error) {
	if !exists(filepath.Join(l.Path(), ".git")) {
		return kept, nil
	}
	ignored, err := l.inside().ignored(ctx)
	if err != nil {
		return "", err
	}
	filtered, err := l.filtered(ctx, l.Seen.Paths)
	if err != nil {
		return "", err
	}
	for _, name := range l.Seen.Nested {
		if l.Sandboxed {
			break // Its .git could name any history, and that would be moved.
		} else if err := submoduleOf(l.Worktree, name).detach(ctx, l.GitDir); err != nil {
			return "", fmt.Errorf("keep the history of %s: %w", name, err)
		}
	}
	l.Setup().dropMade()
	for _, name := range slices.Concat(l.Seen.Nested, ignored, filtered) {
		name = strings.TrimSuffix(name, "/")
		from := filepath.Join(l.Path(), name)
		// An undo takes an applied file out of the checkout again, and then needs this one.
		if obstacle(l.Path(), name) != "" || !exists(from) || isSame(name, l.Path(), l.Checkout) && !slices.Contains(l.work.Ignored, name) {
			continue
		} else if kept == "" {
			if kept, err = os.MkdirTemp(dir, keptPrefix); err != nil {
				return "", err
			}
		}
		if err := move(from, filepath.Join(kept, name)); err != nil {
			return kept, fmt.Errorf("keep %s: %w", name, err)
		}
	}
	return kept, nil
}

// filtered returns those of the folder's files that git would not write as they are.
func (l *Life) filtered(ctx context.Context, paths []string) ([]string, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !isFileIn(l.Path(), path) || isSame(path, l.Path(), l.Checkout)
	})
	written, remove, err := temporaryFolder()
	if err != nil {
		return nil, err
	}
	defer remove()
	err = l.inside().export(ctx, l.Tree, paths, written)
	return slices.DeleteFunc(paths, func(path string) bool { return isSame(path, l.Path(), written) }), err
}

// isSame reports whether two folders are known to have the same file at a path.
func isSame(path, root, other string) bool {
	ours, err := fingerprint(root, path)
	theirs, _ := fingerprint(other, path) // One that cannot be read is not the same.
	return err == nil && ours != "" && ours == theirs
}

// restore moves what rescue kept back into a folder that was just filled.
func (l *Life) restore(kept string) error {
	if isGone(kept) {
		return nil
	} else if err := move(kept, l.Path()); err != nil {
		return fmt.Errorf("bring back the files in %s: %w", kept, err)
	}
	return nil
}

// move puts a file, a link or a repository in the place of whatever is at to. A folder joins one that is there.
func move(from, to string) error {
	if isFolder(from) && isFolder(to) && !exists(filepath.Join(from, ".git")) {
		entries, err := os.ReadDir(from)
		for _, entry := range entries {
			if err == nil {
				err = move(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
			}
		}
		if err != nil {
			return err
		}
	} else if err := artifacts.RemoveAll(to); err != nil {
		return err
	} else if os.MkdirAll(filepath.Dir(to), 0o700) == nil && os.Rename(from, to) == nil {
		return nil
	} else if err := copyAll(from, to, true); err != nil {
		return err
	}
	return artifacts.RemoveAll(from)
}
