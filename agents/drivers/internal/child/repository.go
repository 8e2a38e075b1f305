package child

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/config"
)

// RepositoryFolders returns the folders in which a CLI looks for a project's files: the top one, and all from there to the run's.
func RepositoryFolders(spec agents.Spec) (root string, dirs []string) {
	root, dirs = files.ProjectFolders(spec.Launch.Cwd)
	// A project's root may be a .muster folder's, below that of its repository, from which the CLIs read.
	for outer := root; !isRepository(outer) && outer != filepath.Dir(outer); {
		outer = filepath.Dir(outer)
		if isRepository(outer) && !config.SameFile(outer, spec.Env.Get("HOME")) {
			for root != outer {
				root = filepath.Dir(root)
				dirs = append(dirs, root)
			}
		}
	}
	return root, dirs
}

// FindInProject returns a file or folder with one of these names, from the repository's root down to the
// run's folder, or else one that git tracks further down. It is empty if there is none.
func FindInProject(ctx context.Context, spec agents.Spec, names ...string) string {
	root, dirs := RepositoryFolders(spec)
	var patterns []string
	for _, name := range names {
		for _, dir := range dirs {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil && !config.SameFile(dir, spec.Env.Get("HOME")) {
				return path
			}
		}
		patterns = append(patterns, "*/"+name, "*/"+name+"/*", "*/"+filepath.Dir(name))
	}
	// git must not run outside in a sandbox's folder, and whatever is further down runs inside.
	if !isRepository(root) || config.SameFile(root, spec.Env.Get("HOME")) || spec.Launch.Sandbox != nil {
		return ""
	}
	if paths := trackedFiles(ctx, spec.Env, root, patterns); len(paths) > 0 {
		return paths[0]
	}
	return ""
}

func isRepository(dir string) bool {
	git := filepath.Join(dir, ".git")
	return config.SameFile(git, git)
}

func trackedFiles(ctx context.Context, env config.Env, root string, patterns []string) []string {
	program, err := env.LookPath("git")
	if err != nil {
		return nil
	}
	args := append([]string{"-c", "core.fsmonitor=false", "ls-files", "-z", "--"}, patterns...)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = root, env
	output, _ := command.Output() // Where git cannot read the repository, it has not cloned it.
	var paths []string
	for name := range strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == 0 }) {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}
