package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/runtime/internal/bwrap"
)

// git runs programs that a working tree names: a filter's script, or whatever the settings of a repository
// inside it say. So wherever a sandboxed agent has written, git itself runs in a sandbox, on a stand-in for the
// repository, and what it has made there is checked before it comes back.

// confinedSuffix ends the name of a folder beside such a worktree. Its presence decides, so that no caller can forget.
const confinedSuffix = ".muster-sandbox"

// confinedTemp bounds the /tmp of one such call.
const confinedTemp = 1 << 30

// ConfinedTop returns the sandboxed worktree that holds a folder, or "".
func ConfinedTop(dir string) (top string) {
	for _, path := range []string{dir, physical(dir)} {
		// The outermost counts, since an agent can make such a folder inside its own.
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			if isFolder(path + confinedSuffix) {
				top = path
			}
		}
		if top != "" {
			break
		}
	}
	return top
}

// isInert reports whether a command of git's neither opens the files of a working tree nor writes an index, which may do so.
func isInert(command string) bool {
	return slices.Contains([]string{
		"rev-parse", "update-ref", "symbolic-ref", "config", "merge-base", "ls-files", "check-attr", "branch", "rev-list",
		"diff-tree", "mktree", "var",
	}, command)
}

// dispatch runs git plainly, or in a sandbox if its folder calls for one.
func (g git) dispatch(ctx context.Context, args []string) ([]byte, error) {
	top := ConfinedTop(g.dir)
	if top == "" && !g.readsAgentsFiles {
		return g.start(ctx, nil, args)
	}
	isNested := top != "" && g.env.Get("GIT_DIR") == "" && g.dir != top && (CheckoutOf(g.dir) != top || physical(g.dir) != g.dir)
	if isNested {
		return g.inNested(ctx, top, args)
	}
	if g.env.Get("GIT_DIR") == "" { // The agent could put another repository in git's way at any moment.
		g = g.with("GIT_DIR", filepath.Join(top, ".git")).with("GIT_WORK_TREE", top)
	}
	if isInert(args[0]) {
		return g.start(ctx, nil, args)
	}
	return g.onStandIn(ctx, args)
}

// sandboxed runs git in a sandbox that holds the tools on PATH, and these mounts.
func (g git) sandboxed(ctx context.Context, mounts []bwrap.Mount, args []string) ([]byte, error) {
	program, err := bwrap.Find(g.env)
	if err != nil {
		return nil, fmt.Errorf("git reads the files of a sandboxed run only in a sandbox: %w", err)
	}
	private := bwrap.Private{Home: physical(cmp.Or(g.env.Get("HOME"), "/")), Own: []string{cmp.Or(ConfinedTop(g.dir), g.dir)}}
	layout := bwrap.Layout{Mounts: append(bwrap.Toolchains(g.env, private), mounts...), TempSize: confinedTemp, Dir: g.dir}
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{
			"PATH", "LC_ALL", "GIT_DIR", "GIT_WORK_TREE", "GIT_EXEC_PATH", "GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS", "GIT_LITERAL_PATHSPECS",
		}, name)
	})
	g.env = append(g.env, "HOME=/tmp", "GIT_CONFIG_NOSYSTEM=1")
	out, err := g.start(ctx, append([]string{program}, layout.Args()[1:]...), args)
	if exit, failed := errors.AsType[*exitError](err); failed && strings.HasPrefix(exit.reason, "bwrap:") {
		return nil, bwrap.Explain(exit.reason)
	}
	return out, err
}

// inNested runs git in a repository inside a worktree, such as a submodule. All of that is the agent's, so nothing comes back.
func (g git) inNested(ctx context.Context, top string, args []string) ([]byte, error) {
	mounts := append(bwrap.ReadOnly(listedIn(top+confinedSuffix+"/"+borrowedFile)...), bwrap.Mount{Path: top, Writable: true})
	// git submodule update has put the history of its own clones there.
	mounts = append(mounts, bwrap.ReadOnly(privateGitOf(top))...)
	return g.sandboxed(ctx, append(mounts, bwrap.ReadOnly(filepath.Join(top, ".git"))...), args)
}

// onStandIn runs git on a stand-in that is thrown away, and takes over the objects and the index that it leaves.
func (g git) onStandIn(ctx context.Context, args []string) ([]byte, error) {
	folder, remove, err := temporaryFolder()
	if err != nil {
		return nil, err
	}
	defer remove()
	repo, err := g.describe(ctx)
	if err != nil {
		return nil, err
	}
	standIn := standIn{repository: repo, dir: filepath.Join(folder, "git"), outside: g}
	if err := standIn.make(ctx); err != nil {
		return nil, err
	}
	var mounts []bwrap.Mount
	if g.exportsTo != "" {
		mounts = append(mounts, bwrap.Mount{Path: g.exportsTo, Writable: true})
	}
	out, err := standIn.run(ctx, g.input, mounts, args)
	if err != nil {
		return out, err
	}
	return out, errors.Join(standIn.takeObjects(ctx), standIn.takeIndex(ctx, filepath.Join(folder, "index")))
}
