package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/bwrap"
)

// The run's home and caches have the same paths in every sandbox, so that what a CLI has saved holds in a fork.
//
// Nothing is ever mounted inside the home. The agent could put a link in a mount's way, and bubblewrap would follow
// that the next time. What the user has under their own home is mounted at its real path, and linked to.
const (
	homeInside   = "/sandbox/home"
	cachesInside = "/sandbox/caches"
)

// CachesOf returns the folder for the caches of the project with this git folder.
func CachesOf(state, gitDir string) string {
	return filepath.Join(state, "caches", fmt.Sprintf("%.8x", sha256.Sum256([]byte(gitDir))))
}

// mounts returns all that the box holds, and makes the home ready.
func (s Spec) mounts() ([]bwrap.Mount, error) {
	if err := checkPaths(s.Policy, s.Private); err != nil {
		return nil, err
	}
	users := bwrap.Toolchains(s.Env, s.Private)
	for _, path := range s.Policy.Read {
		users = append(users, existing(path, false)...)
	}
	for _, path := range s.Policy.Write {
		users = append(users, existing(path, true)...)
	}
	links := map[string]string{}
	for _, mount := range users {
		if inHome, err := filepath.Rel(s.Private.Home, mount.Place()); err == nil && filepath.IsLocal(inHome) {
			links[inHome] = mount.Path
		}
	}
	for _, inHome := range s.Policy.Caches {
		links[inHome] = filepath.Join(cachesInside, cacheName(inHome))
	}
	own := []bwrap.Mount{{Path: s.Home, At: homeInside, Writable: true}}
	for _, inHome := range s.Policy.Caches {
		own = append(own, bwrap.Mount{Path: filepath.Join(s.Caches, cacheName(inHome)), At: links[inHome], Writable: true})
	}
	for _, mount := range own {
		if err := os.MkdirAll(mount.Path, 0o700); err != nil {
			return nil, fmt.Errorf("make the sandbox's folders: %w", err)
		}
	}
	return slices.Concat(users, own, s.Mounts), linkInHome(s.Home, links)
}

func cacheName(inHome string) string { return url.PathEscape(inHome) }

// existing passes over a path that this machine lacks, since settings travel between machines.
func existing(path string, writable bool) []bwrap.Mount {
	if bwrap.ReadOnly(path) == nil {
		return nil
	}
	return bwrap.Resolved(path, writable)
}

// linkInHome makes links by their paths in the home. One that is there, or that the agent has put something in the way of, stays as it is.
func linkInHome(home string, links map[string]string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if root.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = root.Symlink(links[name], name)
		}
	}
	return nil
}

// CopyHome gives a fork what the CLI of its source has saved: the hidden files of the home, but for caches.
// The source may be at work, so no link is followed out of its home.
func CopyHome(from, to string) error {
	source, err := os.OpenRoot(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	draft := to + ".new" // A kill must not leave half a home.
	if err := artifacts.RemoveAll(draft); err != nil {
		return err
	}
	err = fs.WalkDir(source.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // It has just gone, or the agent has locked itself out of it.
		case entry.IsDir() && (!strings.HasPrefix(name, ".") || name == ".cache"):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(filepath.Join(draft, name), 0o700)
		case entry.Type().IsRegular() && strings.HasPrefix(name, "."):
			return copyOut(source, name, filepath.Join(draft, name))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return os.Rename(draft, to)
}

func copyOut(source *os.Root, name, to string) error {
	file, err := source.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil // It has just gone.
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(file, info.Size()))
	return errors.Join(err, target.Close())
}
