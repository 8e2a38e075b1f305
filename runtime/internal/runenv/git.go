package runenv

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agent-muster/muster/config"
)

const gitTimeout = 30 * time.Second

// Forecast returns what will stay unmoved in a worktree that is not made yet. copied has the patterns of worktree.copy.
func (c Copy) Forecast(env config.Env, copied []string) Unmoved {
	env = Unattended(env)
	c.willHave = func(name string) bool {
		for part := name; part != "."; part = filepath.Dir(part) {
			if slices.ContainsFunc(copied, func(pattern string) bool { return doublestar.MatchUnvalidated(filepath.Clean(pattern), part) }) {
				return true
			}
		}
		return name == "." || git(env, c.Checkout, "check-ignore", "--", name) == ""
	}
	_, unmoved := c.Move(env)
	return unmoved
}

// CommandFiles lists the files and folders that make git, muster or an agent CLI run commands in dir, and
// that settings or variables have put where no name gives them away.
func CommandFiles(env config.Env, paths config.Paths, dir string) []string {
	files := []string{
		paths.State, paths.Config, paths.File(), filepath.Join(paths.Config, "agents"), filepath.Join(paths.Config, "workflows"),
		paths.Claude, paths.Pi, paths.Opencode, paths.Copilot, paths.Gemini, env.Get("CODEX_HOME"), env.Get("QWEN_HOME"),
		env.Get("BASH_ENV"), env.Get("GIT_CONFIG_GLOBAL"),
	}
	absolute := func(base, path string) string {
		if path = paths.Expand(path); !filepath.IsAbs(path) {
			return filepath.Join(base, path)
		}
		return path
	}
	// Git runs from the top of the working tree, and names its files from there.
	top := strings.TrimSuffix(git(env, dir, "rev-parse", "--show-toplevel"), "\n")
	for line := range strings.Lines(git(env, dir, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks")) {
		files = append(files, strings.TrimSuffix(line, "\n"))
	}
	settings := strings.Split(git(env, dir, "config", "--list", "--show-origin", "--null"), "\x00")
	for i := 0; i+1 < len(settings); i += 2 {
		origin, isFile := strings.CutPrefix(settings[i], "file:")
		key, value, _ := strings.Cut(settings[i+1], "\n")
		// An included file counts even before it exists.
		if isFile && strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path") {
			files = append(files, absolute(filepath.Dir(absolute(top, origin)), value))
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return !filepath.IsAbs(path) })
}

// git returns what a query prints. One that fails, as outside a repository, has nothing to tell.
func git(env config.Env, dir string, args ...string) string {
	program, err := env.LookPath("git")
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	command.Dir, command.Env = dir, env
	output, _ := command.Output()
	return string(output)
}
