package worktree

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const tenLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

func (r *repo) draft(w *Worktree, spec DraftSpec) (Draft, error) {
	r.t.Helper()
	_, err := w.Measure(r.t.Context())
	r.must(err)
	if spec.Onto == "" {
		spec.Onto = r.git("rev-parse", "HEAD")
	}
	spec.Message = "The rest"
	return Drafter{w}.Draft(r.t.Context(), spec)
}

// logs checks the subjects and the files of the commits from HEAD to a tip, oldest first.
func (r *repo) logs(tip, want string) {
	r.t.Helper()
	got := strings.Join(strings.Fields(r.git("log", "--reverse", "--format=%s:", "--name-only", "HEAD.."+tip)), " ")
	if got != want {
		r.t.Fatalf("the commits are %q, want %q", got, want)
	}
}

func TestADraftHasTheAgentsCommitsAndNothingThatTheDiffLacks(t *testing.T) {
	r := newRepo(t, map[string]string{"list": tenLines})
	r.put(r.dir, "list", strings.Replace(tenLines, "1\n", "private\n", 1))
	r.put(r.dir, "credentials", "private\n")
	w := r.space()
	r.put(w.Path(), "list", strings.NewReplacer("10\n", "ten\n", "1\n", "private\n").Replace(tenLines))
	r.put(w.Path(), "token", "private\n")
	r.gitIn(w.Path(), "add", "--force", "list", "token", "credentials")
	r.gitIn(w.Path(), "commit", "--author=Agent <agent@example.com>", "--message=Spell ten\n\n# Why")
	r.gitIn(w.Path(), "rm", "token")
	r.gitIn(w.Path(), "commit", "--message=Drop the token")
	r.put(w.Path(), "new", "new\n")
	r.git("commit", "--allow-empty", "--message=later")

	draft, err := r.draft(w, DraftSpec{})
	r.must(err)
	r.logs(draft.Commits[1], "Spell ten: list The rest: new")
	if log := r.git("log", "--no-ext-diff", "--patch", draft.Commits[1]); strings.Contains(log, "private") || !strings.Contains(log, "Agent <agent@example.com>") {
		t.Fatalf("the commits are\n%s", log)
	}
	squashed, err := r.draft(w, DraftSpec{Squash: true})
	r.must(err)
	r.logs(squashed.Commits[0], "The rest: list new")

	r.put(w.Path(), "new", "newer\n")
	update, err := r.draft(w, DraftSpec{Onto: draft.Commits[1], Since: &draft.Of})
	r.must(err)
	r.logs(update.Commits[0], "Spell ten: list The rest: new The rest: new")
}

func TestWorkThatChangesUncommittedLinesFitsOnceThoseAreCommitted(t *testing.T) {
	r := newRepo(t, map[string]string{"list": "one\n"})
	r.put(r.dir, "list", "private\n")
	w := r.space()
	r.put(w.Path(), "list", "private, and more\n")
	buildsOn := func() string {
		_, err := r.draft(w, DraftSpec{})
		r.conflicts(err, "list")
		files, err := Drafter{w}.BuildsOnUncommitted(t.Context(), r.git("rev-parse", "HEAD"), []string{"list"})
		r.must(err)
		return fmt.Sprint(files)
	}
	if got := buildsOn(); got != "[list]" {
		t.Fatalf("it builds on %s", got)
	}
	r.git("commit", "--all", "--message=mine")
	_, err := r.draft(w, DraftSpec{})
	r.must(err)
	r.put(r.dir, "list", "other\n")
	r.git("commit", "--all", "--message=changed again")
	if got := buildsOn(); got != "[]" {
		t.Fatalf("it builds on %s", got)
	}
}

func (r *repo) committer(w *Worktree, draft Draft) *Committer {
	r.t.Helper()
	trial := w.Trial(draft.Tree)
	r.must(trial.Fill(r.t.Context()))
	run := func(ctx context.Context, line string) (int, string, error) {
		command := exec.CommandContext(ctx, "sh", "-c", line)
		command.Dir, command.Env, command.WaitDelay = trial.Path(), r.env, time.Second
		output, _ := command.CombinedOutput()
		return command.ProcessState.ExitCode(), string(output), ctx.Err()
	}
	committer, err := NewCommitter(r.t.Context(), trial, run, run)
	r.must(err)
	return committer
}

func TestCommitsGoThroughTheUsersHooksAndSigner(t *testing.T) {
	r := newRepo(t, map[string]string{"hooks/pre-commit": "exec:#!/bin/sh\necho no; exit 1\n"})
	r.git("config", "core.hooksPath", "hooks")
	r.git("config", "gpg.program", filepath.Join(r.home, "signer"))
	w := r.space()
	r.put(w.Path(), "hooks/pre-commit", "exec:#!/bin/sh\n")
	draft, err := r.draft(w, DraftSpec{})
	r.must(err)
	committer := r.committer(w, draft)
	refuses := func(want HookError) {
		t.Helper()
		_, _, err := committer.Commit(t.Context(), draft)
		if got, ok := errors.AsType[*HookError](err); !ok || *got != want {
			t.Fatalf("got %v, want %v", err, &want)
		}
	}
	refuses(HookError{Output: "no\n"})
	r.put(r.dir, "hooks/pre-commit", "exec:#!/bin/sh\necho made >made; git add made\n")
	r.put(r.dir, "hooks/commit-msg", "exec:#!/bin/sh\ncat \"$1\"; exit 3\n")
	refuses(HookError{OfMessage: true, Output: "The rest\n"})
	r.put(r.dir, "hooks/commit-msg", "exec:#!/bin/sh\n")

	r.put(r.home, "signer", "exec:#!/bin/sh\nexec sleep 2\n")
	if err := committer.CheckSigner(t.Context(), 100*time.Millisecond); err == nil || !strings.Contains(err.Error(), "no signature in") {
		t.Fatalf("a signer that waits gave %v", err)
	}
	r.put(r.home, "signer", "exec:#!/bin/sh\nexit 1\n")
	if err := committer.CheckSigner(t.Context(), SignWithin); err == nil || !strings.Contains(err.Error(), "does not work") {
		t.Fatalf("a broken signer gave %v", err)
	}
	if _, _, err := committer.Commit(t.Context(), draft); err == nil || errors.As(err, new(*HookError)) {
		t.Fatalf("a broken signer gave %v", err)
	}
	r.put(r.home, "signer", "exec:#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n")
	r.must(committer.CheckSigner(t.Context(), SignWithin))
	commit, tree, err := committer.Commit(t.Context(), draft)
	r.must(err)
	r.logs(commit, "The rest: hooks/pre-commit made")
	if text := r.git("cat-file", "commit", commit); tree == draft.Tree || !strings.Contains(text, "gpgsig signature") {
		t.Fatalf("the commit is\n%s", text)
	}
}
