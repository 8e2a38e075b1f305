package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The most that one of the local files may hold, if it is a folder.
const (
	maxLocalFiles = 5000
	maxLocalBytes = 64 << 20
)

// guidesWork reports whether a file or a folder of this name tells agents, their CLIs or git's hooks how to work.
func guidesWork(name string) bool {
	return slices.Contains([]string{
		"AGENTS.md", "AGENTS.override.md", "AGENTS.local.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md", "CRUSH.md",
		"copilot-instructions.md", ".cursorrules", ".clinerules", ".windsurfrules", ".goosehints",
		".muster", ".agents", ".claude", ".codex", ".pi", ".crew", ".gemini", ".qwen", ".opencode", ".cursor",
		".mcp.json", "opencode.json", "opencode.jsonc",
		".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml", ".lefthook-local.yml", ".lefthook-local",
		".editorconfig", ".ignore", ".tool-versions", ".python-version", ".nvmrc", "mise.toml", ".mise.toml",
		".node-version", ".ruby-version", "rust-toolchain.toml", "go.work", "go.work.sum", ".gitattributes",
	}, name)
}

// isOftenNeeded reports whether a build is likely to miss an ignored file of this name. Such files hold keys or
// are large, so only the user can choose to bring them.
func isOftenNeeded(name string) bool {
	return strings.HasPrefix(name, ".env.") ||
		slices.Contains([]string{".env", ".envrc", ".npmrc", ".cargo", "mise.local.toml", "node_modules", ".venv", "venv", "vendor"}, name)
}

// LocalFiles are the checkout's ignored files without which a worktree would behave differently.
type LocalFiles struct {
	w *Worktree
	// Wanted are brought to each worktree: instructions, the settings of agents, and hooks.
	Wanted []string
	// oftenNeeded are left behind.
	oftenNeeded []string
	// strayHooks is a core.hooksPath that leads elsewhere from a worktree than from the checkout.
	strayHooks string
}

// FindLocalFiles looks through what git ignores in a worktree's checkout. It enters no folder that is ignored whole.
func FindLocalFiles(ctx context.Context, w *Worktree) (LocalFiles, error) {
	found := LocalFiles{w: w}
	if !w.HasCheckout() {
		return found, nil
	}
	ignored, err := w.checkout().ignored(ctx)
	if err != nil {
		return found, err
	}
	hooks, err := w.checkout().relativeHooks(ctx)
	if hooks != "" && (!filepath.IsLocal(hooks) || isBelow(".git", hooks)) {
		found.strayHooks, hooks = hooks, ""
	}
	for _, entry := range ignored {
		entry = strings.TrimSuffix(entry, "/")
		switch {
		case slices.ContainsFunc(strings.Split(entry, "/"), guidesWork), isBelow(hooks, entry), entry == ".gitignore":
			found.Wanted = append(found.Wanted, entry)
		case isOftenNeeded(filepath.Base(entry)):
			found.oftenNeeded = append(found.oftenNeeded, entry)
		}
		if isBelow(entry, hooks) && exists(filepath.Join(w.Checkout, hooks)) {
			found.Wanted = append(found.Wanted, hooks)
		}
		for dir := w.Sub; isBelow(entry, dir); dir = filepath.Dir(dir) { // The run was launched in an ignored folder.
			found.Wanted = append(found.Wanted, guidesIn(w.Checkout, dir)...)
		}
	}
	slices.Sort(found.Wanted)
	found.Wanted = slices.Compact(found.Wanted)
	return found, err
}

// isBelow reports whether path is folder, or is inside it. Both are relative, and an empty one is nowhere.
func isBelow(folder, path string) bool {
	return folder != "" && (path == folder || strings.HasPrefix(path, folder+"/"))
}

func guidesIn(root, dir string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(root, dir)) // What cannot be read guides nobody.
	for _, entry := range entries {
		if guidesWork(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// relativeHooks returns the user's core.hooksPath if it starts from the top of the working tree, and else "".
func (g git) relativeHooks(ctx context.Context) (string, error) {
	values, err := g.fields(ctx, "config", "-z", "--path", "--get-all", "core.hooksPath")
	// The last is muster's own, from overrides.
	if len(values) < 2 || filepath.IsAbs(values[len(values)-2]) {
		return "", err
	}
	return filepath.Clean(values[len(values)-2]), err
}

// Differences says how a worktree will differ from the checkout, given worktree.copy and worktree.setup.
func (l LocalFiles) Differences(copied []string, setup string) (notes []string) {
	if l.strayHooks != "" {
		notes = append(notes, fmt.Sprintf("your git hooks will not run in the worktree, since core.hooksPath is %s; make it an absolute path", l.strayHooks))
	}
	lacking := slices.DeleteFunc(slices.Clone(l.oftenNeeded), func(path string) bool {
		return slices.ContainsFunc(copied, func(pattern string) bool {
			pattern = filepath.Clean(pattern)
			return isBelow(path, pattern) || doublestar.MatchUnvalidated(pattern+"/**", path)
		})
	})
	if len(lacking) > 0 && setup == "" {
		notes = append(notes, fmt.Sprintf("the worktree lacks the ignored %s; if the task needs them, set worktree.copy or worktree.setup", Names(lacking)))
	}
	return notes
}

// Bring copies the wanted files into the worktree, as far as it lacks them. It returns those that are too large or cannot be read.
func (l LocalFiles) Bring() (leftOut []string) {
	for _, name := range l.Wanted {
		files, err := l.filesOf(name)
		for _, file := range files {
			err = errors.Join(err, l.bringFile(file))
		}
		if err != nil {
			leftOut = append(leftOut, name)
		}
	}
	return leftOut
}

var errTooMuch = errors.New("it is too large")

// filesOf lists the files at or below name. It leaves out other working trees, such as those that Claude Code makes in .claude.
func (l LocalFiles) filesOf(name string) (files []string, err error) {
	var size int64
	err = filepath.Walk(filepath.Join(l.w.Checkout, name), func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.IsDir() && (info.Name() == ".git" || isFileIn(path, ".git")):
			return filepath.SkipDir
		case info.IsDir():
			return nil
		}
		files, size = append(files, strings.TrimPrefix(path, l.w.Checkout+"/")), size+info.Size()
		if len(files) > maxLocalFiles || size > maxLocalBytes {
			return errTooMuch
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// bringFile keeps a link a link, so that the rules for links hold as in the checkout, and has it lead to the same content.
func (l LocalFiles) bringFile(name string) error {
	from, to := filepath.Join(l.w.Checkout, name), filepath.Join(l.w.Path(), name)
	if exists(to) || obstacle(l.w.Path(), name) != "" {
		return nil
	}
	target, err := filepath.EvalSymlinks(from)
	if err != nil || target == from {
		return copyAll(from, to, false)
	}
	if inside, ok := strings.CutPrefix(target, l.w.Checkout+"/"); ok && !isBelow(".git", inside) {
		files, err := l.filesOf(inside)
		for _, file := range files {
			err = errors.Join(err, l.w.Setup().copyIn(file))
		}
		if err != nil {
			return err
		}
		target, _ = filepath.Rel(filepath.Dir(name), inside) // Both start from the top.
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
}

// keyFolders are those in which git-crypt and transcrypt keep their keys, in a git folder.
func keyFolders() []string { return []string{"git-crypt", "crypt"} }
