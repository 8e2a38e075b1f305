package assist

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"github.com/agent-muster/muster/config"
)

const (
	// fileMark, at the start of a word, opens the list of files.
	fileMark = "@"
	// maxFiles is how many of a folder's files are offered, and listTimeout how long they are looked for.
	maxFiles    = 100_000
	listTimeout = 5 * time.Second
)

// listFiles lists what git does not ignore in a folder, or outside a repository all that is not hidden.
func listFiles(to *list, env config.Env, dir string) tea.Cmd {
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
		defer cancel()
		// The repository's settings could name a program as its monitor, or to fetch with.
		git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		git.Dir, git.Env = dir, env.With("GIT_ALLOW_PROTOCOL", "none")
		out, err := git.Output()
		if err != nil {
			return listedMsg{list: to, names: walk(ctx, dir)}
		}
		paths := slices.Compact(strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }))
		return listedMsg{list: to, names: paths[:min(len(paths), maxFiles)]}
	}
}

func walk(ctx context.Context, dir string) (paths []string) {
	// What cannot be read is not offered.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil, len(paths) == maxFiles:
			return fs.SkipAll
		case err != nil:
			return fs.SkipDir
		case path == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir():
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func findFiles(typed string, among []string) (paths []string) {
	for _, match := range fuzzy.Find(strings.ReplaceAll(typed, "\x00", ""), among) {
		paths = append(paths, match.Str)
	}
	return paths
}
