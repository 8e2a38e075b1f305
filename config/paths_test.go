package config

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestFindPaths(t *testing.T) {
	for _, c := range []struct {
		env           Env
		config, state string
	}{
		{Env{"HOME=/h"}, "/h/.config/muster", "/h/.local/state/muster"},
		{Env{"HOME=/h", "XDG_CONFIG_HOME=/c", "XDG_STATE_HOME=/s"}, "/c/muster", "/s/muster"},
		{Env{"HOME=/h", "XDG_CONFIG_HOME=relative"}, "/h/.config/muster", "/h/.local/state/muster"},
		{Env{"MUSTER_HOME=/m/", "XDG_CONFIG_HOME=/c"}, "/m", "/m"},
		{Env{"HOME=/h", "MUSTER_HOME=~/m"}, "/h/m", "/h/m"},
	} {
		if got, err := FindPaths(c.env); err != nil || got.Config != c.config || got.State != c.state {
			t.Errorf("%v: got %+v, %v", c.env, got, err)
		}
	}
	_, err := FindPaths(nil)
	wantText(t, err, "set HOME or MUSTER_HOME")
}

func TestLookPathPassesOverRelativeEntries(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	program := filepath.Join(dir, "tool")
	if err := os.WriteFile(program, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if got, err := (Env{"PATH=/none:" + dir}).LookPath("tool"); got != program || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := (Env{"PATH=.::"}).LookPath("tool"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"*", "", true},
		{"a", "ab", false},
		{"a*a", "a", false},
		{"router/*", "router/a/b", true},
		{"*b*d", "abcbd", true},
		{"[a]?", "[a]?", true},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}
