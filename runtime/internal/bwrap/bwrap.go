// Package bwrap makes the command line of a bubblewrap sandbox, from a list of what it is to hold.
package bwrap

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/config"
)

// Mount is a file or folder of the machine's, inside a sandbox.
type Mount struct {
	Path string
	// At is its path inside, if that is another.
	At       string
	Writable bool
	// Link makes it a link at At that leads to Path, which some other mount holds.
	Link bool
}

// Place is its path inside.
func (m Mount) Place() string { return cmp.Or(m.At, m.Path) }

// ReadOnly returns a mount for each of the paths that exists.
func ReadOnly(paths ...string) (mounts []Mount) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			mounts = append(mounts, Mount{Path: path})
		}
	}
	return mounts
}

// Layout is all that a sandbox holds beyond the system's own programs. It has no network but its loopback.
type Layout struct {
	Mounts []Mount
	// TempSize bounds each of /tmp and /dev/shm, which are memory.
	TempSize int64
	Dir      string
}

// Find returns the path of bubblewrap, or says how to get it.
func Find(env config.Env) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the sandbox is only for Linux; run muster in a Linux machine, or do without it and use --permissions")
	}
	path, err := env.LookPath("bwrap")
	if err != nil {
		return "", errors.New("the sandbox needs bubblewrap, and bwrap is not on PATH; install it, as with: sudo apt install bubblewrap")
	}
	return path, nil
}

// systemFolders are in every sandbox, read-only. Most systems have some of them as links into /usr.
func systemFolders() []string {
	return []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
}

// Args returns bubblewrap's argv, up to the program's own.
func (l Layout) Args() []string {
	size := strconv.FormatInt(l.TempSize, 10)
	args := []string{
		"bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1",
		// For root, the kernel's settings would be writable.
		"--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger",
		"--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm", "--size", size, "--tmpfs", "/tmp",
	}
	for _, folder := range systemFolders() {
		if target, err := os.Readlink(folder); err == nil {
			args = append(args, "--symlink", target, folder)
		} else {
			args = append(args, "--ro-bind-try", folder, folder)
		}
	}
	for _, mount := range l.ordered() {
		option := "--ro-bind"
		if mount.Link {
			option = "--symlink"
		} else if mount.Writable {
			option = "--bind"
		}
		args = append(args, option, mount.Path, mount.Place())
	}
	return append(args, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", cmp.Or(l.Dir, "/"), "--")
}

// ordered puts each mount after those that it lies in, and leaves out those that add nothing.
func (l Layout) ordered() (kept []Mount) {
	all := slices.Clone(l.Mounts)
	slices.SortStableFunc(all, func(a, b Mount) int { return cmp.Compare(len(a.Place()), len(b.Place())) })
	for _, mount := range all {
		isHeld := IsSystem(mount.Place()) || slices.ContainsFunc(kept, func(outer Mount) bool {
			return (outer.At == "" || outer.Link) && Holds(outer.Place(), mount.Place())
		})
		if !isHeld || mount.Writable || mount.At != "" && !mount.Link {
			kept = append(kept, mount)
		}
	}
	return kept
}

// IsSystem reports whether every sandbox holds a path.
func IsSystem(path string) bool {
	return slices.ContainsFunc(systemFolders(), func(folder string) bool { return Holds(folder, path) })
}

// Holds reports whether a path is a folder, or lies below it. It follows no links.
func Holds(folder, path string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

// Explain makes an error, with its remedy, of what bubblewrap printed as it failed.
func Explain(printed string) error {
	printed = cmp.Or(strings.TrimSpace(printed), "it ended at once")
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(printed, phrase) })
	}
	remedy := "muster doctor tries one too"
	switch {
	case says("Unknown option"):
		remedy = "install bubblewrap 0.7 or later"
	case says("RTM_NEWADDR", "setting up uid map"):
		remedy = "AppArmor keeps bubblewrap from its namespaces, as on Ubuntu 24.04: install apparmor-profiles, " +
			"copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d, and load it with apparmor_parser -r"
	case says("namespace", "mount proc", "Operation not permitted"):
		remedy = "it needs user namespaces and a /proc of its own, which a container usually refuses; on a host, see that sysctl user.max_user_namespaces is above 0"
	}
	return fmt.Errorf("the sandbox cannot start (%.500s); %s", printed, remedy)
}
