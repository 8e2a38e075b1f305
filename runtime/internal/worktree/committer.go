package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// SignWithin is how long a signer may take to show that it works.
const SignWithin = 30 * time.Second

// RunCommand runs a shell command at the top of a trial. Its exit status is negative if it was cut.
type RunCommand func(ctx context.Context, command string) (exit int, output string, err error)

// HookError says that one of the user's hooks refused a commit.
type HookError struct {
	// OfMessage is set if the files passed, and the message did not.
	OfMessage bool
	Output    string
}

func (e *HookError) Error() string {
	what := "the commit"
	if e.OfMessage {
		what = "the commit's message"
	}
	return strings.TrimSpace(fmt.Sprintf("a git hook refused %s\n%s", what, e.Output))
}

// Committer makes the commits of a Draft as the user would: with git commit, their hooks and their signature.
// It works in a trial, and all that the user has set git to start goes through one RunCommand.
type Committer struct {
	trial *Worktree
	// run is for the hooks, and outside for the signer and the push. They differ only for sandboxed work.
	run, outside RunCommand
	// git begins each command.
	git   string
	hooks string
	signs bool
}

// NewCommitter returns the committer for a trial that is filled.
func NewCommitter(ctx context.Context, trial *Worktree, run, outside RunCommand) (*Committer, error) {
	hooks, err := hooksOf(ctx, trial)
	if err != nil {
		return nil, err
	}
	c, user := &Committer{trial: trial, run: run, outside: outside, hooks: hooks}, Drafter{trial}.asUser(ctx)
	signs, err := user.line(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign")
	c.signs = signs == "true"
	own := []string{"-c", "core.hooksPath=" + c.hooks, "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	c.git = "git " + shellWords(slices.Concat(user.settings, own))
	return c, err
}

// shellWords quotes arguments for a shell, each as one word.
func shellWords(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// hooksOf returns the folder of the user's hooks.
func hooksOf(ctx context.Context, trial *Worktree) (string, error) {
	hooks := filepath.Join(trial.GitDir, "hooks")
	paths, err := Drafter{trial}.asUser(ctx).fields(ctx, "config", "-z", "--path", "--get-all", "core.hooksPath")
	// The last is muster's own, from overrides. A relative path starts from the checkout: the hooks in the
	// trial are those that the agent left.
	if len(paths) > 1 {
		hooks = paths[len(paths)-2]
	}
	if !filepath.IsAbs(hooks) {
		hooks = filepath.Join(trial.Checkout, hooks)
	}
	return hooks, err
}

// HasHooks reports whether a commit runs any hook.
func (c *Committer) HasHooks() bool {
	return slices.ContainsFunc([]string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"}, func(name string) bool {
		return exists(filepath.Join(c.hooks, name))
	})
}

// CheckSigner signs a commit that is thrown away, if the user signs theirs. Hooks may rightly take
// minutes, so only this can tell a signer that waits for a person.
func (c *Committer) CheckSigner(ctx context.Context, within time.Duration) error {
	if !c.signs {
		return nil
	}
	brief, stop := context.WithTimeout(ctx, within)
	defer stop()
	exit, output, err := c.outside(brief, c.git+" commit-tree -S -m 'Try the signer' "+c.trial.Tree+" >/dev/null")
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		exit, output, err = -1, fmt.Sprintf("it gave no signature in %v", within), nil
	}
	if err == nil && exit != 0 {
		err = fmt.Errorf("commit.gpgSign is set, and the signer does not work without a terminal; unlock its key in an agent, then try again\n%s", output)
	}
	return err
}

// Commit makes the commits, and returns the last with its tree. That is another than the draft's if a hook
// changed files. A hook's refusal is a *HookError.
func (c *Committer) Commit(ctx context.Context, draft Draft) (commit, tree string, err error) {
	inside := c.trial.inside()
	commit = draft.Onto
	drafted := draft.Onto
	for _, next := range draft.Commits {
		tree, err := c.withHooksChanges(ctx, drafted, commit, next)
		if err != nil {
			return "", "", err
		} else if err := c.Reset(ctx, commit, tree); err != nil {
			return "", "", err
		} else if err := c.commitLike(ctx, next); err != nil {
			return "", "", err
		}
		drafted = next
		if c.trial.Sandboxed {
			commit, err = c.remake(ctx, next, commit)
		} else {
			commit, err = inside.resolve(ctx, "HEAD^{commit}")
		}
		if err != nil {
			return "", "", err
		}
	}
	if err := inside.run(ctx, "merge-base", "--is-ancestor", draft.Onto, commit); err != nil {
		return "", "", fmt.Errorf("a git hook has moved HEAD away from the new commit: %w", err)
	}
	tree, err = inside.treeOf(ctx, commit)
	if err == nil && c.trial.Sandboxed {
		err = c.Reset(ctx, commit, tree)
	}
	return commit, tree, err
}

// withHooksChanges returns the tree of the draft next, with what hooks changed as they made made of drafted.
// If the two conflict it is as drafted, and the hooks change it again.
func (c *Committer) withHooksChanges(ctx context.Context, drafted, made, next string) (string, error) {
	if drafted == made {
		return next, nil
	}
	tree, conflicts, err := c.trial.merge(ctx, drafted, made, next)
	if len(conflicts) > 0 {
		return next, nil
	}
	return tree, err
}

// Reset puts the trial on a commit, with a tree staged and in its files. Whatever a gate has left goes,
// unless git ignores it, so that no hook commits it.
func (c *Committer) Reset(ctx context.Context, commit, tree string) error {
	if err := c.trial.Private().drop(); err != nil {
		return err
	}
	return c.trial.inside().steps(ctx,
		[]string{"update-ref", "--no-deref", "HEAD", commit},
		[]string{"read-tree", "--reset", "-u", tree},
		[]string{"clean", "--quiet", "--force", "-d"})
}

// commitLike commits what is staged, with the author and the message of another commit.
func (c *Committer) commitLike(ctx context.Context, model string) error {
	// git writes this file after pre-commit has passed, and before the hooks that read the message.
	messageFile := filepath.Join(gitDirOf(c.trial.Path()), "COMMIT_EDITMSG")
	if c.trial.Sandboxed {
		messageFile = filepath.Join(privateGitOf(c.trial.Path()), "COMMIT_EDITMSG")
	}
	if err := os.RemoveAll(messageFile); err != nil {
		return err
	}
	exit, output, err := c.run(ctx, c.git+" commit --quiet --allow-empty --cleanup=whitespace --reuse-message="+model)
	switch {
	case err != nil || exit == 0:
		return err
	case exit == 1:
		return &HookError{OfMessage: exists(messageFile), Output: output}
	case exit < 0:
		return fmt.Errorf("git commit was cut by limits.gate_timeout, so a hook or the signer waits for something\n%s", output)
	default:
		return fmt.Errorf("git commit failed (exit %d)\n%s", exit, output)
	}
}
