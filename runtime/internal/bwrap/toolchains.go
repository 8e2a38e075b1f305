package bwrap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// maxLinks is how many entries of one folder on PATH are looked at, for links that lead elsewhere.
const maxLinks = 2000

// Private is the folders of which a sandbox gets nothing unasked.
type Private struct {
	// Home may not be mounted whole. Nothing of Own may, which is muster's folders and the worktrees.
	Home string
	Own  []string
}

// PrivateOf returns the private folders of a user. worktrees is the folder that holds those.
func PrivateOf(paths config.Paths, worktrees string) Private {
	return Private{Home: resolve(paths.Home), Own: []string{resolve(paths.State), resolve(paths.Config), resolve(worktrees)}}
}

// Exposed returns the private folder that a mount of a path would show, or "". The path has no links.
func (p Private) Exposed(path string) string {
	for _, folder := range append([]string{p.Home, "/tmp", "/run", "/proc", "/dev"}, p.Own...) {
		if Holds(path, folder) {
			return folder
		}
	}
	for _, folder := range p.Own {
		// MUSTER_HOME may be the home itself.
		if Holds(folder, path) && folder != p.Home {
			return folder
		}
	}
	return ""
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Resolved returns the mounts that put a path inside: what it leads to, and a link there if it is one.
func Resolved(path string, writable bool) []Mount {
	target := resolve(path)
	mounts := []Mount{{Path: target, Writable: writable}}
	if target != path {
		mounts = append(mounts, Mount{Path: target, At: path, Link: true})
	}
	return mounts
}

// Toolchains returns what the programs on env's PATH need in order to run, read-only.
func Toolchains(env config.Env, private Private) []Mount {
	found := toolchains{private: private}
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if filepath.IsAbs(dir) {
			found.addFolder(filepath.Clean(dir))
		}
	}
	// rustup's programs on PATH only pass the call on.
	if _, err := env.LookPath("rustup"); err == nil {
		found.add(filepath.Join(private.Home, ".rustup"))
	}
	for _, name := range []string{"GOROOT", "JAVA_HOME", "RUSTUP_HOME"} {
		if dir := env.Get(name); filepath.IsAbs(dir) {
			found.add(filepath.Clean(dir))
		}
	}
	return found.mounts
}

type toolchains struct {
	private Private
	mounts  []Mount
}

// add takes in a path, unless it is missing or private, and reports whether it is there now.
func (t *toolchains) add(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || t.private.Exposed(target) != "" || t.private.Exposed(path) != "" {
		return false
	}
	for _, mount := range Resolved(path, false) {
		if !slices.Contains(t.mounts, mount) {
			t.mounts = append(t.mounts, mount)
		}
	}
	return true
}

func (t *toolchains) addFolder(dir string) {
	// The system's own folders have thousands of programs, and those lead nowhere else.
	isStock := IsSystem(dir) && !Holds("/usr/local", dir)
	if isStock || !t.add(dir) {
		return
	}
	t.addInstallation(resolve(dir))
	entries, _ := os.ReadDir(dir) // Then it has no programs.
	for _, entry := range entries[:min(len(entries), maxLinks)] {
		if entry.Type()&os.ModeSymlink == 0 {
			continue
		}
		program := resolve(filepath.Join(dir, entry.Name()))
		isHeld := IsSystem(program) || slices.ContainsFunc(t.mounts, func(m Mount) bool { return Holds(m.Path, program) })
		if info, err := os.Stat(program); err != nil || isHeld || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		t.add(program)
		t.addInstallation(filepath.Dir(program))
	}
}

// addInstallation takes in what lies around a folder of programs, if that looks like one tool's installation.
// A folder such as ~/.cargo or ~/.local does not, and holds tokens too.
func (t *toolchains) addInstallation(dir string) {
	above := filepath.Dir(dir)
	has := func(name string) bool { return ReadOnly(filepath.Join(above, name)) != nil }
	packages, _, inPackage := strings.Cut(dir+"/", "/node_modules/")
	switch name := filepath.Base(dir); {
	case Holds("/nix/store", dir):
		t.add("/nix/store")
	case inPackage:
		t.add(packages + "/node_modules")
	case name == "shims":
		t.add(above)
	case name != "bin" && name != "sbin":
	case above == filepath.Join(t.private.Home, ".local"):
		t.add(filepath.Join(above, "lib"))
	case has(".git"): // It is a project, with whatever else that holds.
	case has("lib") || has("libexec") || has("pkg/tool") || has("tools/image"):
		t.add(above)
	}
}
