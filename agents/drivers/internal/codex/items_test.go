package codex

import "testing"

func TestCommandIsTakenOutOfItsShell(t *testing.T) {
	for line, want := range map[string]string{
		`/bin/bash -lc 'cat a.txt'`:                       `cat a.txt`,
		`/bin/zsh -c pwd`:                                 `pwd`,
		`/bin/bash -lc "echo 'it''s' \""'$HOME"; exit 3'`: `echo 'it''s' "$HOME"; exit 3`,
		`/bin/bash -lc "tr '\\0' \x"`:                     `tr '\0' \x`,
		`/bin/bash -lc 'echo "$1"' sh extra`:              `/bin/bash -lc 'echo "$1"' sh extra`,
		`python -c 'print(1)'`:                            `python -c 'print(1)'`,
		`/bin/bash -lc 'open`:                             `/bin/bash -lc 'open`,
		`./bash -c 'git status'`:                          `./bash -c 'git status'`,
	} {
		if got := commandCall("c", line).Subject; got != want {
			t.Errorf("%s gave %s, want %s", line, got, want)
		}
	}
}
