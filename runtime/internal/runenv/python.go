package runenv

import (
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
)

// moveEditables has Python import from the worktree what is installed as editable from the checkout. Those
// paths are in files of the installation, which PYTHONPATH comes before.
func (m *mover) moveEditables(env config.Env) config.Env {
	path := filepath.SplitList(env.Get("PYTHONPATH"))
	given := len(path)
	for _, site := range sitePackages(env, m.Worktree) {
		var moved []string
		for _, root := range m.importRoots(site) {
			name, inside := m.nameOf(root)
			switch twin := filepath.Join(m.Worktree, name); {
			case !inside:
			case !m.canMove(name):
				m.note("Python's imports from " + name)
			case slices.Contains(path, twin):
				moved = append(moved, root)
			default:
				moved, path = append(moved, root), append(path, twin)
			}
		}
		m.noteOtherEditables(site, moved)
	}
	if len(path) == given {
		return env
	}
	return env.With("PYTHONPATH", strings.Join(path, ":"))
}

// sitePackages returns the folders of packages that a Python in this environment is likely to read.
func sitePackages(env config.Env, worktree string) []string {
	prefixes := []string{env.Get("VIRTUAL_ENV"), env.Get("CONDA_PREFIX"), filepath.Join(worktree, ".venv"), filepath.Join(env.Get("HOME"), ".local")}
	for _, name := range []string{"python", "python3"} {
		if program, err := env.LookPath(name); err == nil {
			prefixes = append(prefixes, filepath.Dir(filepath.Dir(program)))
			prefixes = append(prefixes, behindShim(program)...)
		}
	}
	var sites []string
	for _, prefix := range prefixes {
		if filepath.IsAbs(prefix) {
			sites = append(sites, within(glob(prefix, "lib/py*"), "site-packages")...)
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

// behindShim returns the installations that a shim of pyenv, asdf or mise may start. Which one it does
// depends on the folder of each call.
func behindShim(program string) []string {
	root, isShim := strings.CutSuffix(filepath.Dir(program), "/shims")
	if !isShim {
		return nil
	}
	return slices.Concat(glob(root, "versions/*"), glob(root, "installs/python/*"))
}

// glob matches below a folder whose own name may hold any marks.
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are ours.
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// within returns the path of name in each folder that has it. A glob would list every one of those folders.
func within(dirs []string, name string) (paths []string) {
	for _, dir := range dirs {
		if path := filepath.Join(dir, name); exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// importRoots returns the folders from which a site imports beyond its own: the lines of its .pth files, and
// those in which the import hooks of setuptools and of the editables package find a module.
func (m *mover) importRoots(site string) []string {
	var roots []string
	for _, file := range glob(site, "*.pth") {
		text, _ := document.Read(file) // Python passes over it too.
		for line := range strings.Lines(text) {
			roots = append(roots, strings.TrimSpace(line))
		}
	}
	const quoted = `(?:'([^']+)'|"([^"]+)")`
	for _, file := range slices.Concat(glob(site, "__editable__*finder.py"), glob(site, "_editable_impl_*.py")) {
		text, _ := document.Read(file) // Its package is then named as unmoved.
		for _, match := range regexp.MustCompile(`['"]([\w.]+)['"][:,] `+quoted).FindAllStringSubmatch(text, -1) {
			module, source := match[1], match[2]+match[3]
			source = strings.TrimSuffix(strings.TrimSuffix(source, "/__init__.py"), ".py")
			if root, ok := strings.CutSuffix(source, "/"+strings.ReplaceAll(module, ".", "/")); ok {
				roots = append(roots, root)
			} else if _, inside := m.nameOf(source); inside {
				m.note("the Python package " + module)
			}
		}
	}
	return roots
}

// noteOtherEditables names the packages that are installed from the checkout by a hook which is not understood.
func (m *mover) noteOtherEditables(site string, movedRoots []string) {
	for _, file := range within(glob(site, "*.dist-info"), "direct_url.json") {
		var origin struct {
			URL     string `json:"url"`
			DirInfo struct {
				Editable bool `json:"editable"`
			} `json:"dir_info"`
		}
		text, _ := document.Read(file) // Without it, nothing says that the package is editable.
		if json.Unmarshal([]byte(text), &origin) != nil || !origin.DirInfo.Editable {
			continue
		}
		project, err := url.Parse(origin.URL)
		if err != nil {
			continue
		}
		isMoved := slices.ContainsFunc(movedRoots, func(root string) bool {
			_, inside := below(project.Path, root)
			return inside
		})
		if _, inside := m.nameOf(project.Path); inside && !isMoved {
			name, _, _ := strings.Cut(filepath.Base(filepath.Dir(file)), "-")
			m.note("the Python package " + name)
		}
	}
}
