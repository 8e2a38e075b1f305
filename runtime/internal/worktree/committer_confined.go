package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// This file is for committing the work of a sandboxed run. The hooks run its code, so they run in a sandbox. The signer
// and the push need the user's keys, so they run outside, and away from the trial's files.

// HookPaths returns what a sandbox must hold, for the user's hooks to run there.
func HookPaths(ctx context.Context, trial *Worktree) ([]string, error) {
	hooks, err := hooksOf(ctx, trial)
	paths := []string{hooks}
	// A tool such as husky keeps the hooks in a folder below the scripts that they call.
	if inside, _ := filepath.Rel(trial.Checkout, hooks); filepath.IsLocal(inside) && inside != "." && !strings.HasPrefix(inside, ".git/") {
		first, _, _ := strings.Cut(inside, "/")
		paths = append(paths, filepath.Join(trial.Checkout, first))
	}
	entries, _ := os.ReadDir(hooks) // Then there are none.
	for _, entry := range entries {
		// git would pass over a link that leads nowhere.
		if target := physical(filepath.Join(hooks, entry.Name())); entry.Type()&os.ModeSymlink != 0 && !isFolder(target) {
			paths = append(paths, target)
		}
	}
	return paths, err
}

// remake returns a commit with the tree and the message that the hooks have left, and nothing else of theirs.
// It has the author of model and the user's signature.
func (c *Committer) remake(ctx context.Context, model, parent string) (string, error) {
	if err := c.trial.Private().Collect(ctx); err != nil {
		return "", err
	}
	made, err := c.trial.inside().resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return "", err
	}
	show := func(commit, field string) string {
		return c.git + " log -1 --no-show-signature --date=raw --format=format:" + field + " " + commit
	}
	signing := "--no-gpg-sign"
	if c.signs {
		signing = "-S"
	}
	exit, output, err := c.outside(ctx, fmt.Sprintf(`%s | GIT_AUTHOR_NAME=$(%s) GIT_AUTHOR_EMAIL=$(%s) GIT_AUTHOR_DATE=$(%s) %s commit-tree %s -p %s '%s^{tree}'`,
		show(made, "%B"), show(model, "%an"), show(model, "%ae"), show(model, "%ad"), c.git, signing, parent, made))
	if err == nil && exit != 0 {
		err = fmt.Errorf("git commit-tree failed (exit %d)\n%s", exit, output)
	}
	return output[strings.LastIndexByte(output, '\n')+1:], err
}

// runPushHook calls pre-push as git would, for a branch that is new. It is not told the remote's address, which may hold a token.
func (c *Committer) runPushHook(ctx context.Context, push Push, ref string) error {
	if !c.HasPushHook() {
		return nil
	}
	hook := filepath.Join(c.hooks, "pre-push")
	line := strings.Join([]string{push.Commit, push.Commit, ref, strings.Repeat("0", len(push.Commit))}, " ")
	exit, output, err := c.run(ctx, fmt.Sprintf("test ! -x %s || echo %s | %s",
		shellWords([]string{hook}), shellWords([]string{line}), shellWords([]string{hook, push.Remote.Name, push.Remote.Name})))
	if err != nil || exit == 0 {
		return err
	}
	return fmt.Errorf("your pre-push hook, which runs in the sandbox, refused the push; mend what it names below, and try again\n%s", output)
}
