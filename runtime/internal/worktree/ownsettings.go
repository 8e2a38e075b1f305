package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// The files of a worktree's own settings.
const (
	configFile      = "config"
	excludeFile     = "exclude"
	userExcludeFile = "exclude.user" // a link to the file that excludeFile takes the place of
	attributesFile  = "attributes"
	rewrittenFile   = "rewritten" // the paths that watchFilter has seen, each with a NUL after it
)

// watchFilter changes nothing, and notes each file that git writes through it.
const watchFilter = "muster-watch"

// ownSettings are git's settings for one worktree alone. They are in git's folder for that worktree, and the
// repository's config includes them for it. extensions.worktreeConfig would serve too, but it changes what
// core.bare and core.worktree mean for the user's other worktrees.
type ownSettings struct{ *Worktree }

// gitDirOf returns git's folder for the working tree at top.
func gitDirOf(top string) string {
	dotGit := filepath.Join(top, ".git")
	text, _ := os.ReadFile(dotGit) // In a main working tree it is the folder itself.
	dir, linked := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), "gitdir: ")
	if !linked {
		return dotGit
	} else if !filepath.IsAbs(dir) {
		return filepath.Join(top, dir)
	}
	return dir
}

// recordName is what git calls the worktree: Name, with a number if that was taken.
func (w *Worktree) recordName() string {
	if name := filepath.Base(gitDirOf(w.Path())); strings.HasPrefix(name, w.Name) {
		return name
	}
	return w.Name
}

func (o ownSettings) path(name string) string {
	return filepath.Join(o.GitDir, "worktrees", o.recordName(), "muster", name)
}

func (o ownSettings) condition() string { return "gitdir:./worktrees/" + o.recordName() }

// bypass returns the options with which git sees the worktree as it would without these settings.
func (o ownSettings) bypass() []string {
	if usersOwn := o.path(userExcludeFile); exists(usersOwn) {
		return []string{"-c", "core.excludesFile=" + usersOwn, "-c", "filter." + watchFilter + ".smudge="}
	}
	return nil
}

// write has git in the worktree ignore some paths and watch others, on top of the user's own rules.
func (o ownSettings) write(ctx context.Context, excluded, watched []string) error {
	usersExclude, err := o.usersFile(ctx, "core.excludesFile", "ignore")
	if err != nil {
		return err
	}
	usersAttributes, err := o.usersFile(ctx, "core.attributesFile", "attributes")
	if err != nil {
		return err
	} else if err := os.MkdirAll(o.path(""), 0o777); err != nil {
		return err
	}
	// Of two lines that match, the later one holds.
	err = errors.Join(
		os.Symlink(usersExclude, o.path(userExcludeFile)),
		os.WriteFile(o.path(excludeFile), []byte(rulesIn(usersExclude)+patterns(excluded, "")), 0o666),
		os.WriteFile(o.path(attributesFile), []byte(patterns(watched, " filter="+watchFilter)+rulesIn(usersAttributes)), 0o666),
		o.writeConfig())
	if err != nil {
		return err
	}
	unlock, err := o.lock(ctx, listLock, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	return o.objects().run(ctx, "config", "--local", "includeIf."+o.condition()+".path", "worktrees/"+o.recordName()+"/muster/"+configFile)
}

func (o ownSettings) writeConfig() error {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	// git puts the file's name, quoted for the shell, in the place of %f.
	record := strings.NewReplacer(`'`, `'\''`, "%", "%%").Replace(o.path(rewrittenFile))
	smudge := `printf '%%s\0' %f >>'` + record + `'; cat`
	config := fmt.Sprintf("[core]\n\texcludesFile = \"%s\"\n\tattributesFile = \"%s\"\n[filter %q]\n\tsmudge = \"%s\"\n",
		quote(o.path(excludeFile)), quote(o.path(attributesFile)), watchFilter, quote(smudge))
	return os.WriteFile(o.path(configFile), []byte(config), 0o666)
}

// usersFile is the file that a setting names, or else git's default for it.
func (o ownSettings) usersFile(ctx context.Context, setting, name string) (string, error) {
	path, err := o.inside().line(ctx, "config", "--path", "--get", setting)
	switch {
	case exitedWith(err, 1):
		return filepath.Join(cmp.Or(o.env.Get("XDG_CONFIG_HOME"), filepath.Join(o.env.Get("HOME"), ".config")), "git", name), nil
	case path == "":
		return os.DevNull, err
	case !filepath.IsAbs(path):
		return filepath.Join(o.Path(), path), err
	}
	return path, err
}

func rulesIn(path string) string {
	rules, _ := os.ReadFile(path) // To git too, a file that cannot be read has none.
	return strings.TrimPrefix(string(rules), "\uFEFF") + "\n"
}

// patterns returns lines for .gitignore or .gitattributes that match these paths.
func patterns(paths []string, suffix string) string {
	const space = "[[:space:]]"
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", space, "\t", space, "\r", space, "\n", space)
	var lines strings.Builder
	for _, path := range paths {
		lines.WriteString("/" + escape.Replace(path) + suffix + "\n")
	}
	return lines.String()
}

// dropInclude takes a condition of ownSettings out of the repository's config. The caller has listLock.
func (g git) dropInclude(ctx context.Context, condition string) {
	config, _ := os.ReadFile(filepath.Join(g.dir, "config")) // If it cannot be read, it cannot be changed.
	if bytes.Contains(config, []byte(`"`+condition+`"`)) {
		_ = g.run(ctx, "config", "--local", "--remove-section", "includeIf."+condition) // One that stays names no file, and git skips it.
	}
}
