package tools

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/fileview"
)

// rule is a line of a .gitignore.
type rule struct {
	// dir is the folder that the rule is relative to, with a slash at its end.
	dir     string
	pattern string
	// anchored is set if pattern is for the path from dir, not for a name at any depth.
	anchored, negated, onlyDirs bool
}

// readRules reads an ignore file whose rules apply from dir. One that cannot be read has none, as for git.
func readRules(view fileview.View, file, dir string) []rule {
	data, err := files.Read(view, file, maxFile)
	if err != nil {
		return nil
	}
	// Braces are plain text to git, and alternatives to the matcher.
	escape := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)
	var rules []rule
	for line := range strings.Lines(strings.TrimPrefix(string(data), bom)) {
		trimmed := strings.TrimRight(line, " \r\n")
		if strings.HasSuffix(trimmed, `\`) && strings.HasPrefix(line[len(trimmed):], " ") {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		r := rule{dir: strings.TrimSuffix(dir, "/") + "/"}
		trimmed, r.negated = strings.CutPrefix(trimmed, "!")
		trimmed, r.onlyDirs = strings.CutSuffix(trimmed, "/")
		r.anchored = strings.Contains(trimmed, "/")
		r.pattern = escape.Replace(strings.TrimPrefix(trimmed, "/"))
		if strings.HasSuffix(r.pattern, "/**") {
			r.pattern += "/*" // What is inside, but not the folder itself.
		}
		rules = append(rules, r)
	}
	return rules
}

func ignored(rules []rule, file string, isDir bool) bool {
	for _, r := range slices.Backward(rules) {
		name := path.Base(file)
		if r.anchored {
			name = strings.TrimPrefix(file, r.dir)
		}
		if (isDir || !r.onlyDirs) && doublestar.MatchUnvalidated(r.pattern, name) {
			return !r.negated
		}
	}
	return false
}

// rulesAbove returns the rules that reach dir from the folders above it in its repository.
func rulesAbove(view fileview.View, dir string) []rule {
	var rules []rule
	for {
		if _, err := view.Lstat(filepath.Join(dir, ".git")); err == nil {
			return append(readRules(view, filepath.Join(dir, ".git", "info", "exclude"), dir), rules...)
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil
		}
		dir = parent
		rules = append(readRules(view, filepath.Join(dir, ".gitignore"), dir), rules...)
	}
}

// visitor is given an entry, and its path from the root of the walk. fs.SkipAll ends the walk.
type visitor func(file, relative string, entry fs.DirEntry) error

// walk visits what git would not ignore under root, in order, and follows no links. root itself is visited
// even if it is ignored, since it was asked for. It returns how many folders could not be read.
func walk(ctx context.Context, view fileview.View, root string, visit visitor) (unreadable int, err error) {
	info, err := view.Stat(root)
	if err != nil {
		return 0, err
	}
	var descend func(dir, prefix string, rules []rule) error
	descend = func(dir, prefix string, rules []rule) error {
		entries, err := view.ReadDir(dir)
		if err != nil {
			unreadable++
		}
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" }) {
			rules = slices.Concat(rules, readRules(view, filepath.Join(dir, ".gitignore"), dir))
		}
		for _, entry := range entries {
			file := filepath.Join(dir, entry.Name())
			if entry.Name() == ".git" || ignored(rules, file, entry.IsDir()) {
				continue
			}
			err := ctx.Err()
			if err == nil {
				err = visit(file, prefix+entry.Name(), entry)
			}
			if err == nil && entry.IsDir() {
				err = descend(file, prefix+entry.Name()+"/", rules)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if info.IsDir() {
		err = descend(root, "", rulesAbove(view, root))
	} else {
		err = visit(root, info.Name(), fs.FileInfoToDirEntry(info))
	}
	if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return unreadable, err
}
