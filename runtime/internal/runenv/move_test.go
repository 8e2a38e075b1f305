package runenv

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/config"
)

// move makes these files, in which ROOT stands for the folder that holds them, and moves env from shop to tree.
func move(t *testing.T, files map[string]string, env ...string) (moved []string, unmoved Unmoved) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	for name, text := range files {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = errors.Join(err, os.Symlink(filepath.Join(root, target), path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o600))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	given := config.Env(strings.Split(strings.ReplaceAll(strings.Join(env, "\n"), "ROOT", root), "\n"))
	got, unmoved := Copy{Checkout: root + "/shop", Worktree: root + "/tree"}.Move(given)
	return strings.Split(strings.ReplaceAll(strings.Join(got, "\n"), root, "ROOT"), "\n"), unmoved
}

func TestPathsIntoTheCheckoutAreMovedOrNamed(t *testing.T) {
	files := map[string]string{
		"shop/bin/a": "", "tree/bin/a": "", "shop/tools/b": "", "shop/dev.db": "", "alias": "-> shop", "home/bin/shop": "-> shop/bin/a",
	}
	got, unmoved := move(t, files,
		"PATH=ROOT/shop/bin:ROOT/shop/tools:ROOT/home/bin", "LINKED=ROOT/alias/bin", "OUT=ROOT/shop/new", "CFLAGS=-IROOT/shop/bin -L ROOT/shop",
		"DB=sqlite:///ROOT/shop/dev.db", "OTHER=ROOT/shop-2:/mirrorROOT/shop", "OLDPWD=ROOT/shop", "HOME=ROOT/home", "COPILOT_HOME=ROOT/shop/bin")
	want := []string{
		"PATH=ROOT/tree/bin:ROOT/tree/tools:ROOT/shop/tools:ROOT/home/bin", "LINKED=ROOT/tree/bin", "OUT=ROOT/tree/new", "CFLAGS=-IROOT/tree/bin -L ROOT/tree",
		"DB=sqlite:///ROOT/shop/dev.db", "OTHER=ROOT/shop-2:/mirrorROOT/shop", "OLDPWD=ROOT/shop", "HOME=ROOT/home", "COPILOT_HOME=ROOT/shop/bin",
	}
	if !slices.Equal(got, want) || !slices.Equal(unmoved, Unmoved{"PATH (tools)", "DB (dev.db)", "the program shop"}) {
		t.Errorf("got %q, and %q stay", got, unmoved)
	}
}

func TestEditablePackagesAreImportedFromTheWorktree(t *testing.T) {
	const site = "venv/lib/python3.13/site-packages/"
	files := map[string]string{
		"shop/a/src/a.py": "", "tree/a/src/a.py": "", site + "a.pth": "import hook\nROOT/shop/a/src\nROOT/elsewhere\n",
		site + "__editable___b_1_finder.py":    "MAPPING: dict[str, str] = {'b': 'ROOT/shop/flat/b', 'c': 'ROOT/shop/renamed'}",
		site + "a-1.dist-info/direct_url.json": `{"url": "file://ROOT/shop/a", "dir_info": {"editable": true}}`,
		site + "d-1.dist-info/direct_url.json": `{"url": "file://ROOT/shop/meson", "dir_info": {"editable": true}}`,
	}
	got, unmoved := move(t, files, "VIRTUAL_ENV=ROOT/venv", "PYTHONPATH=/mine")
	if got[1] != "PYTHONPATH=/mine:ROOT/tree/a/src:ROOT/tree/flat" || !slices.Equal(unmoved, Unmoved{"the Python package c", "the Python package d"}) {
		t.Errorf("got %q, and %q stay", got, unmoved)
	}
}

func TestEditablePackagesAreFoundBehindAShim(t *testing.T) {
	root := t.TempDir()
	site := filepath.Join(root, "pyenv", "versions", "3.13.1", "lib", "python3.13", "site-packages")
	shims := filepath.Join(root, "pyenv", "shims")
	err := errors.Join(os.MkdirAll(site, 0o700), os.MkdirAll(shims, 0o700), os.WriteFile(filepath.Join(shims, "python"), nil, 0o700))
	if err != nil {
		t.Fatal(err)
	}
	if got := sitePackages(config.Env{"PATH=" + shims}, root); !slices.Equal(got, []string{site}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAnAskpassThatOpensAWindowIsDropped(t *testing.T) {
	for program, want := range map[string]string{"/usr/bin/ksshaskpass": "", "/usr/lib/ssh/x11-ssh-askpass": "", "/bin/token.sh": "/bin/token.sh"} {
		if got := Unattended(config.Env{"GIT_ASKPASS=" + program}).Get("GIT_ASKPASS"); got != want {
			t.Errorf("%s became %q", program, got)
		}
	}
}

func FuzzMovingAValueChangesOnlyItsPaths(f *testing.F) {
	f.Add("-I/no/shop/include file:///no/shop/data?x=/no/shopping")
	f.Fuzz(func(t *testing.T, value string) {
		m := &mover{Copy: Copy{Checkout: "/no/shop", Worktree: "/no/tree"}}
		back := strings.NewReplacer(m.Worktree, m.Checkout).Replace
		if moved := m.moveWithin("FLAGS", value); back(moved) != back(value) {
			t.Errorf("got %q", moved)
		}
	})
}
