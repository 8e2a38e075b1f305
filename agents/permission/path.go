package permission

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	// maxLinks is as many links as Linux follows in one path.
	maxLinks = 40
	// maxPath is longer than any path that the kernel takes, even from the deepest folder.
	maxPath = 16 << 10
)

func commandLine(call artifacts.ToolCall) string {
	return cmp.Or(call.Subject, toolargs.Parse([]byte(call.Args)).Text("command"))
}

func takesPath(tool string) bool {
	return slices.Contains([]string{"read", "grep", "find", "ls", "edit", "write"}, tool)
}

func pathOf(call artifacts.ToolCall, tool string) string {
	args := toolargs.Parse([]byte(call.Args))
	if tool == "grep" || tool == "find" { // Their subject is what they search for.
		return args.Text("path")
	}
	return cmp.Or(call.Subject, args.Text("path"), args.Text("file_path"))
}

// target is the file that a call acts on.
type target struct {
	// paths holds the path as it was given and as its links lead, each in all its spellings.
	paths [][]string
	// files holds the same paths, each as an absolute one. The first is as it was given.
	files   []string
	outside bool
	// inCheckout is set if the run has a worktree, and the file is in the checkout instead.
	inCheckout bool
}

func (p Policy) locate(path string) target {
	if p.home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = p.home + path[1:]
	}
	if !filepath.IsAbs(path) {
		path = p.cwd + "/" + path
	}
	cwd, home := resolve(p.cwd), resolve(p.home)
	given := filepath.Clean(path)
	t := target{files: []string{given, resolve(given)}}
	t.paths = [][]string{append(spellingsOf(given, p.cwd, p.home), p.twinsOf(given)...)}
	if path != given {
		// After a link, .. leads elsewhere for the kernel than for a tool that cleans the path first.
		t.files = slices.Insert(t.files, 1, resolve(path))
	}
	for _, resolved := range t.files[1:] {
		spellings := append(spellingsOf(resolved, cwd, home), p.twinsOf(resolved)...)
		_, inCheckout := within(resolve(p.checkout), resolved)
		_, inWorktree := within(resolve(p.top), resolved)
		t.inCheckout = t.inCheckout || inCheckout && !inWorktree
		if inside, ok := within(cwd, resolved); ok {
			spellings = append(spellings, filepath.Join(p.cwd, inside))
		} else {
			t.outside = true
		}
		t.paths = append(t.paths, spellings)
	}
	return t
}

// twinsOf spells a file of a worktree as the checkout has it, and one of the checkout as the worktree has it.
// A rule holds for both, whichever it names.
func (p Policy) twinsOf(path string) []string {
	if inside, ok := within(resolve(p.top), path); ok {
		return spellingsOf(filepath.Join(p.checkout, inside), "", resolve(p.home))
	}
	if inside, ok := within(resolve(p.checkout), path); ok {
		return spellingsOf(filepath.Join(p.top, inside), p.cwd, "")
	}
	return nil
}

// isIn reports whether the file's links lead to a path, or into it.
func (t target) isIn(dir string) bool {
	return slices.ContainsFunc(t.files[1:], func(path string) bool {
		_, inside := within(dir, path)
		return inside
	})
}

// isNamedBy reports whether a rule allows the file by its full path.
func (t target) isNamedBy(rules config.Rules) bool {
	return t.judge(slices.DeleteFunc(rules, func(rule config.Rule) bool {
		return !strings.HasPrefix(rule.Pattern, "/") && !strings.HasPrefix(rule.Pattern, "~/")
	})) == config.Allow
}

func spellingsOf(path, cwd, home string) []string {
	spellings := []string{path}
	if inside, ok := within(cwd, path); ok {
		spellings = append(spellings, inside, "./"+inside)
	}
	if inside, ok := within(home, path); ok {
		spellings = append(spellings, "~/"+inside)
	}
	return spellings
}

func within(dir, path string) (string, bool) {
	inside, err := filepath.Rel(dir, path)
	return inside, dir != "" && err == nil && filepath.IsLocal(inside)
}

func (t target) judge(rules config.Rules) config.Action {
	action := config.Allow
	for _, spellings := range t.paths {
		action = worst(action, ruling.Best(rules, func(rule config.Rule) bool {
			return ruling.Blanket(rule) || slices.ContainsFunc(spellings, func(path string) bool { return fitsPath(rule.Pattern, path) })
		}).Action)
	}
	return action
}

// fitsPath lets a/**/b fit a/b, and a/* fit the folder a, which grep and ls take.
func fitsPath(pattern, path string) bool {
	return config.Match(pattern, path) || config.Match(pattern, path+"/") || config.Match(strings.ReplaceAll(pattern, "/**/", "/"), path)
}

// resolve follows the links in an absolute path. Unlike filepath.EvalSymlinks it goes on where a file
// is missing, since writing through a dangling link creates the file that it names.
func resolve(path string) string {
	if path == "" {
		return ""
	}
	if len(path) > maxPath {
		return filepath.Clean(path)
	}
	resolved, links := "/", 0
	for rest := path; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, part)
		link, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(link) {
			resolved = "/"
		}
		rest = link + "/" + rest
	}
	return resolved
}
