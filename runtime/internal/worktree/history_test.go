package worktree

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func (r *repo) sh(dir, script string) {
	r.t.Helper()
	shell := exec.Command("sh", "-ec", `git() { command git -c core.hooksPath=/dev/null -c commit.gpgSign=false "$@"; }; `+script)
	shell.Dir, shell.Env = dir, r.env
	if out, err := shell.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestWhatTheAgentDoesWithGitIsChecked(t *testing.T) {
	const commit = "echo work > work; git add work; git commit -qm work; "
	for name, test := range map[string]struct{ script, says string }{
		"commits":                    {commit, ""},
		"commits on a new branch":    {"git switch -qc feature; " + commit, ""},
		"amends its start":           {"echo further > both; git commit -qa --amend --no-edit", ""},
		"uncommits its start":        {"git reset -q HEAD~", ""},
		"stashes and pops":           {"echo work >> both; git stash -q; git stash pop -q", ""},
		"starts from an old commit":  {"git switch -qc feature main~; " + commit, "take back your changes to both, draft"},
		"resets, and edits the file": {"git reset -q --hard main~; echo work >> both; echo mine > draft", "take back your changes to both;"},
		"starts a new history":       {"git switch -q --orphan new; " + commit, "take back your changes to both, draft"},
		"mends that as it is told":   {"git switch -qc feature main~; " + commit + "git merge -q --no-edit muster-k3f9", ""},
		"leaves its commits behind":  {commit + "git switch -q --detach HEAD~", "the changes to work that were committed there"},
		"stashes":                    {"echo work >> both; git stash -q", "pop or drop stash@{0}"},
	} {
		t.Run(name, func(t *testing.T) {
			lines := strings.Repeat("line\n", 10)
			r := newRepo(t, map[string]string{"both": "top\n" + lines})
			r.sh(r.dir, "echo old > both; git stash -q; echo mine > draft")
			r.put(r.dir, "both", "mine\n"+lines)
			r.sh(r.dir, "git add -A; git commit -qm second")
			s := r.space()
			r.sh(s.Path(), test.script)
			_, err := s.Measure(t.Context())
			r.must(err)
			if err := s.History().Check(t.Context()); (err == nil) != (test.says == "") || err != nil && !strings.Contains(err.Error(), test.says) {
				t.Fatalf("got %v, want %q", err, test.says)
			}
		})
	}
}

func TestAGitThatFailsIsNotTakenForAMissingBranch(t *testing.T) {
	r := newRepo(t, nil)
	s := r.space()
	program, err := exec.LookPath("git")
	r.must(err)
	r.put(r.home, "bin/git", "exec:#!/bin/sh\ncase \"$*\" in *rev-parse*refs/heads/*) exit 128;; esac\nexec '"+program+"' \"$@\"\n")
	s = At(r.env.With("PATH", r.home+"/bin"), s.Place)
	if _, err := s.Versions().Keep(t.Context()); !exitedWith(err, 128) || !exitedWith(s.History().Check(t.Context()), 128) {
		t.Fatal("git's failure was not reported")
	}
}

func TestAWorktreeThatIsMadeAgainSparesItsBranch(t *testing.T) {
	r := newRepo(t, nil)
	s := r.space()
	r.sh(s.Path(), "echo work > work; git add work; git commit -qm work")
	tip := r.git("rev-parse", s.Branch())
	r.must(os.RemoveAll(s.Path()))
	r.sh(r.dir, "git worktree prune; git switch -q "+s.Branch())
	if err := s.Fill(t.Context()); err == nil || r.git("rev-parse", "HEAD") != tip {
		t.Fatalf("got %v, want a refusal to move the user's HEAD", err)
	}
	r.git("switch", "--quiet", "main")
	r.must(s.Fill(t.Context()))
	r.git("merge-base", "--is-ancestor", tip, s.Versions().keepRef())
}
