// Package worktree is all that muster does with git. It makes a run's worktree, reads the work in it
// as a git tree, and merges that into a checkout. Merges happen among git's objects, so nothing
// reaches a working tree until it is known to fit.
package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

const (
	// deadline bounds each call of git.
	deadline = 120 * time.Second
	// maxOutput bounds what one call prints, and so a patch.
	maxOutput = 64 << 20
)

// ErrTooLarge is returned for a patch over the limit.
var ErrTooLarge = errors.New("the patch is over the limit of 64 MiB")

var errFlood = errors.New("it printed more than the limit of 64 MiB; if many files are untracked, ignore them")

// git calls git in one folder.
type git struct {
	dir   string
	env   config.Env
	input []byte
	// settings are options for git itself, which come after the overrides.
	settings []string
	// stdin and stdout, if set, take the place of input and of what is returned.
	stdin, stdout *os.File
	// readsAgentsFiles is set where a sandboxed agent wrote the files, and they have left its worktree.
	readsAgentsFiles bool
	// exportsTo is a folder outside the working tree that the call writes to.
	exportsTo string
	// patience, unless it is zero, takes the place of deadline.
	patience time.Duration
}

// newGit drops the variables that would point git at another repository or change what it prints.
func newGit(env config.Env, dir string) git {
	kept := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, isGits := strings.CutPrefix(entry, "GIT_")
		return isGits && !slices.ContainsFunc([]string{"CONFIG_", "AUTHOR_", "COMMITTER_", "EXEC_PATH=", "SSH", "SSL_", "LFS_"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	return git{dir: dir, env: append(kept, "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C")}
}

func (g git) with(name, value string) git {
	g.env = g.env.With(name, value)
	return g
}

func (g git) withInput(input []byte) git {
	g.input = input
	return g
}

// overrides are the settings of the user's that must not hold.
func overrides() (args []string) {
	for _, setting := range []string{
		"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.untrackedCache=false", "core.splitIndex=false",
		"core.ignoreStat=false", "core.safecrlf=false", "core.quotePath=false", "core.fsync=committed", "core.fsyncMethod=batch",
		"color.ui=false", "diff.suppressBlankEmpty=false", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false",
		"merge.renames=true", "merge.directoryRenames=false", "merge.default=text", "merge.conflictStyle=merge",
		"apply.ignoreWhitespace=no", "i18n.commitEncoding=UTF-8",
	} {
		args = append(args, "-c", setting)
	}
	return args
}

// exitError is a call that git itself ended as failed.
type exitError struct {
	command, reason string
	code            int
}

func (e *exitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.reason) }

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == code
}

// bounded is a buffer that refuses to grow past maxOutput.
type bounded struct {
	data []byte
	full bool
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.full = len(b.data)+len(data) > maxOutput; b.full {
		return 0, errFlood
	}
	b.data = append(b.data, data...)
	return len(data), nil
}

// output returns what git printed, even if it failed.
func (g git) output(ctx context.Context, args ...string) ([]byte, error) {
	return g.dispatch(ctx, args)
}

// start runs git, as the command of another program if wrapper has that one's argv.
func (g git) start(ctx context.Context, wrapper, args []string) ([]byte, error) {
	program, err := g.env.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("a worktree needs git 2.38 or later: %w", err)
	}
	patience := cmp.Or(g.patience, deadline)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %v", patience))
	defer cancel()
	var stdout, stderr bounded
	argv := slices.Concat(wrapper, []string{program}, overrides(), g.settings, args)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = g.dir, g.env, &stdout, &stderr
	if g.input != nil {
		command.Stdin = bytes.NewReader(g.input)
	} else if g.stdin != nil {
		command.Stdin = g.stdin
	}
	if g.stdout != nil {
		command.Stdout = g.stdout
	}
	// With no terminal nothing can prompt, and on SIGTERM git removes its lock files.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = 10 * time.Second
	if wrapper == nil {
		err = command.Run()
	} else {
		command.Dir = "/" // It goes to the folder itself, where a link cannot lead out.
		err = keeper.RunTethered(command)
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return stdout.data, nil
	case stdout.full && args[0] == "diff":
		return nil, ErrTooLarge
	case stdout.full || stderr.full:
		err = errFlood
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case exited:
		reason := strings.TrimSpace(string(stderr.data[:min(len(stderr.data), 2000)]))
		return stdout.data, &exitError{command: args[0], reason: cmp.Or(reason, exit.Error()), code: exit.ExitCode()}
	}
	return nil, fmt.Errorf("git %s in %s: %w", args[0], g.dir, err)
}

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

// steps makes calls in order, up to one that fails.
func (g git) steps(ctx context.Context, calls ...[]string) error {
	for _, args := range calls {
		if err := g.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// fields is for calls with -z.
func (g git) fields(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return splitFields(out), err
}

// splitFields leaves out the empty ones.
func splitFields(data []byte) []string {
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

func joinFields(fields []string) []byte { return []byte(strings.Join(fields, "\x00") + "\x00") }

// resolve returns the object that a name stands for, or "" if there is none.
func (g git) resolve(ctx context.Context, name string) (string, error) {
	id, err := g.line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name)
	if exitedWith(err, 1) {
		return "", nil
	}
	return id, err
}

func (g git) treeOf(ctx context.Context, commit string) (string, error) {
	return g.line(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// commit makes a commit in muster's own name.
func (g git) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		g = g.with(role+"_NAME", "muster").with(role+"_EMAIL", "muster@localhost")
	}
	return g.commitAsUser(ctx, tree, message, parents...)
}

func (g git) commitAsUser(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		if parent != "" && !slices.Contains(args, parent) {
			args = append(args, "-p", parent)
		}
	}
	return g.withInput([]byte(message+"\n")).line(ctx, args...)
}

// scratchIndex returns a git with an index of its own, that index's path, and a function that removes it.
func (g git) scratchIndex() (scratch git, path string, remove func(), err error) {
	folder, remove, err := temporaryFolder()
	if err != nil {
		return g, "", nil, err
	}
	path = filepath.Join(folder, "index")
	return g.with("GIT_INDEX_FILE", path), path, remove, nil
}
