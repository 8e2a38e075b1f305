package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// This file brings back what git has made in a stand-in. Anything in there may be forged.

// openLeft opens a regular file that a sandbox has left in the stand-in, and follows no link out of that.
func (s standIn) openLeft(name string) (*os.File, error) {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("git's %s in the sandbox is no regular file", name), file.Close())
	}
	return file, nil
}

// left lists the files below a folder of the stand-in.
func (s standIn) left(folder string) (names []string) {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), folder, func(name string, entry fs.DirEntry, err error) error { // What cannot be read is not taken.
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// takeObjects takes all the objects that the stand-in has of its own.
func (s standIn) takeObjects(ctx context.Context) error {
	var ids strings.Builder
	isPacked := false // git packs a very large file at once.
	for _, name := range s.left("objects") {
		folder, rest, _ := strings.Cut(strings.TrimPrefix(name, "objects/"), "/")
		if len(folder) == 2 {
			ids.WriteString(folder + rest + "\n")
		}
		isPacked = isPacked || folder == "pack"
	}
	switch {
	case isPacked:
		return errors.Join(s.takePack(ctx, "", "--revs", "--local", "--indexed-objects"), s.takePack(ctx, ids.String()))
	case ids.Len() > 0:
		return s.takePack(ctx, ids.String())
	}
	return nil
}

// takePack has the stand-in pack some objects, and the repository unpack them. That works out each one's id anew,
// and refuses one that is malformed or lacks a part.
func (s standIn) takePack(ctx context.Context, wanted string, options ...string) error {
	folder, remove, err := temporaryFolder()
	if err != nil {
		return err
	}
	defer remove()
	pack, err := os.Create(filepath.Join(folder, "pack"))
	if err != nil {
		return err
	}
	defer pack.Close()
	packing, unpacking := s, s.outside
	packing.outside.stdout, unpacking.stdin = pack, pack
	args := append([]string{"pack-objects", "--quiet", "--stdout", "--window=0", "--compression=0"}, options...)
	if _, err := packing.run(ctx, []byte(wanted), nil, args); err != nil {
		return err
	} else if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	} else if _, err := unpacking.withInput(nil).start(ctx, nil, []string{"unpack-objects", "-q", "--strict"}); err != nil {
		return err
	}
	return s.takeLargeFiles()
}

// takeLargeFiles takes those that Git LFS has stored, each under the name that its content gives it.
func (s standIn) takeLargeFiles() error {
	store := filepath.Join(filepath.Dir(s.objects), "lfs", "objects")
	pathOf := func(id string) string { return filepath.Join(store, id[:2], id[2:4], id) }
	for _, name := range s.left("lfs/objects") {
		id := filepath.Base(name)
		if len(id) != 2*sha256.Size || strings.Trim(id, "0123456789abcdef") != "" || exists(pathOf(id)) {
			continue
		}
		file, err := s.openLeft(name)
		if err != nil {
			return err
		}
		sum, draft := sha256.New(), pathOf(id)+".muster"
		err = errors.Join(os.MkdirAll(filepath.Dir(draft), 0o777), replace(draft, io.TeeReader(file, sum)), file.Close())
		if err == nil && fmt.Sprintf("%x", sum.Sum(nil)) == id {
			err = os.Rename(draft, pathOf(id))
		}
		if err := errors.Join(err, os.RemoveAll(draft)); err != nil {
			return err
		}
	}
	return nil
}

// takeIndex puts the stand-in's index in the place of the one that it began with. draft is a free path for a copy.
func (s standIn) takeIndex(ctx context.Context, draft string) error {
	index, err := s.openLeft("index")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer index.Close()
	info, err := index.Stat()
	if err != nil {
		return err
	} else if was, err := os.Stat(s.index); err == nil && stateOf(was).Modified == stateOf(info).Modified {
		return nil
	} else if err := create(draft, index, 0o600, false); err != nil {
		return err
	}
	// git checks a path as it enters an index, and later writes to it unchecked.
	listing := s
	listing.outside = s.outside.with("GIT_INDEX_FILE", draft)
	paths, err := listing.plain(ctx, "ls-files", "-z", "--sparse")
	if err != nil {
		return err
	}
	for _, path := range splitFields(paths) {
		parts := strings.Split(strings.ToLower(path), "/")
		if !filepath.IsLocal(path) || slices.Contains(parts, "..") || slices.Contains(parts, ".git") {
			return fmt.Errorf("git in the sandbox has listed %.200q, which is outside the worktree", path)
		}
	}
	checked, err := os.Open(draft)
	if err != nil {
		return err
	}
	defer checked.Close()
	return errors.Join(replace(s.index, checked), os.Chtimes(s.index, info.ModTime(), info.ModTime()))
}
