package worktree

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What builds, tests, package managers and editors leave behind. It is asked only of paths that git ignores.
const (
	byProductFolders = " node_modules bower_components vendor target build dist out bin obj _build deps Pods DerivedData" +
		" __pycache__ venv env site-packages coverage htmlcov logs dist-newstyle zig-out elm-stuff CMakeFiles" +
		" .venv .tox .nox .eggs .hypothesis .gradle .build .bundle .cache .next .nuxt .output .svelte-kit .astro .angular .turbo .vite" +
		" .yarn .pnpm-store .nyc_output .terraform .dart_tool .stack-work .direnv .idea .vs .git "
	byProductEndings = " .o .a .so .dylib .dll .exe .obj .lo .la .d .class .jar .pyc .pyo .beam .elc .hi .rlib .test .prof .out .map .tsbuildinfo" +
		" .log .pid .lock .tmp .swp .swo .orig .aux .gcda .gcno .coverage .eslintcache .DS_Store "
)

func isListed(list, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(list, " "+word+" ")
}

// isByProductFolder goes by a folder's name, or by the file with which a cache or a virtualenv marks itself.
func isByProductFolder(path string) bool {
	name := filepath.Base(path)
	hasEnding := func(ending string) bool { return strings.HasSuffix(name, ending) }
	holds := func(mark string) bool { return exists(filepath.Join(path, mark)) }
	return isListed(byProductFolders, name) ||
		slices.ContainsFunc([]string{"_cache", "-cache", ".egg-info", ".dSYM"}, hasEnding) ||
		slices.ContainsFunc([]string{"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"}, holds)
}

// isByProductFile goes by a file's ending, and takes a binary that can be run for a compiler's.
func isByProductFile(path string, entry fs.DirEntry) bool {
	if isListed(byProductEndings, filepath.Ext(path)) || strings.HasSuffix(path, "~") {
		return true
	}
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512)) // What cannot be read is not known to be one.
	return bytes.IndexByte(start, 0) >= 0
}

// filesBelow returns the files and links at or below name in root, and apart from them the folders of
// by-products, which it does not enter.
func filesBelow(root, name string) (files, passed []string) {
	// Files come and go under an agent at work, so the walk goes on after an error.
	_ = filepath.WalkDir(filepath.Join(root, name), func(path string, entry fs.DirEntry, _ error) error {
		relative, _ := filepath.Rel(root, path)
		switch {
		case entry == nil || relative == ".":
		case entry.IsDir() && isByProductFolder(path):
			passed = append(passed, relative)
			return filepath.SkipDir
		case (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink) && !isByProductFile(path, entry):
			files = append(files, relative)
		}
		return nil
	})
	return files, passed
}

// OnlyIn names the files in a folder that are no by-products, and that the checkout does not have as they are.
func OnlyIn(folder, checkout string) []string {
	files, _ := filesBelow(folder, "")
	return slices.DeleteFunc(files, func(name string) bool { return isSame(name, folder, checkout) })
}
