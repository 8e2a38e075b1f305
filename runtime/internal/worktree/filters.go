package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// export has git write files of a tree into dir, so that they pass through the repository's filters.
func (g git) export(ctx context.Context, tree string, paths []string, dir string) error {
	if len(paths) == 0 {
		return nil
	}
	scratch, _, remove, err := g.scratchIndex()
	if err != nil {
		return err
	}
	defer remove()
	if err := scratch.run(ctx, "read-tree", tree); err != nil {
		return err
	}
	scratch.exportsTo = dir
	return scratch.withInput(joinFields(paths)).run(ctx, "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
}

// carryOver gives the new version of a file, in a change set's folder, what the old one has and git does
// not see: its permissions, its line endings, and whatever a clean filter leaves out.
func (a Applier) carryOver(ctx context.Context, dir, path string) error {
	old, oldMode := regularFile(filepath.Join(dir, oldDir), path)
	seen, seenMode := regularFile(filepath.Join(dir, seenDir), path)
	next, nextMode := regularFile(filepath.Join(dir, newDir), path)
	if old == "" || seen == "" {
		return nil
	}
	if !isSame(path, filepath.Join(dir, oldDir), filepath.Join(dir, seenDir)) {
		if err := a.carryContent(ctx, old, seen, next); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	switch {
	case next == "":
		return nil
	case nextMode&0o100 > seenMode&0o100:
		oldMode |= oldMode & 0o444 >> 2
	case nextMode&0o100 < seenMode&0o100:
		oldMode &^= 0o111
	}
	return os.Chmod(next, oldMode)
}

// regularFile returns the full path and the permissions of a file below root, or "" if it is anything else.
func regularFile(root, path string) (string, fs.FileMode) {
	full := filepath.Join(root, path)
	if info, err := os.Lstat(full); err == nil && info.Mode().IsRegular() && obstacle(root, path) == "" {
		return full, info.Mode().Perm()
	}
	return "", 0
}

// carryContent adds to the file next, which may be "", the difference between the files seen and old.
func (a Applier) carryContent(ctx context.Context, old, seen, next string) error {
	has, err := os.ReadFile(old)
	if err != nil {
		return err
	}
	sees, err := os.ReadFile(seen)
	if err != nil || bytes.Equal(has, sees) {
		return err
	}
	if next != "" {
		for _, convert := range []func([]byte) []byte{withLF, withCRLF} {
			if bytes.Equal(has, convert(sees)) {
				content, err := os.ReadFile(next)
				if err != nil || bytes.IndexByte(content, 0) >= 0 { // It has become binary.
					return err
				}
				return os.WriteFile(next, convert(content), 0o600)
			}
		}
		if merged, err := a.objects().output(ctx, "merge-file", "--stdout", "--", next, seen, old); err == nil {
			return os.WriteFile(next, merged, 0o600)
		}
	}
	if bytes.Equal(withLF(has), withLF(sees)) {
		return nil // Mixed line endings that cannot be kept become those of a checkout.
	}
	return errFiltered
}

var errFiltered = errors.New("it has content that a git filter hides, which the changes would write over, so nothing was written; move that content out of the file, then try again")

func withLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

func withCRLF(text []byte) []byte {
	return bytes.ReplaceAll(withLF(text), []byte("\n"), []byte("\r\n"))
}
