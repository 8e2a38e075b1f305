package permission

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestLeaveForAProgramDoesNotCoverWhatItDoesOnTheSide(t *testing.T) {
	p := policy(t, `bash: {"*": ask, "find *": allow, "grep *": allow, "xargs *": allow, "timeout *": allow, "env *": allow, "sed *": allow,
  "sort *": allow, "awk *": allow, "git *": allow, "go test *": allow, "rg *": allow, "> out/*": allow,
  "sudo make *": allow, "sed -i * docs/*": allow, "find . -delete": allow}`, artifacts.Launch{})
	wantLines(t, p, ask,
		"find . -exec rm {} +", `find . -exec grep x {} \; -execdir rm {} \;`, "find . -name x -delete", "find . -fprint ../x", "find . $action",
		"xargs rm", "xargs -r rm grep", "timeout 5 rm x", "env A=1 rm x", "xargs sed -i s/a/b/", "timeout 5 find . -exec rm {} +", "xargs sh -c 'rm x'",
		"sed -i s/a/b/ x", "sed -ni.bak p x", "sed 's/a/b/w ../x' y", "sed '1e rm x' y", "sort -uo ../x y", `awk 'BEGIN {system("rm x")}'`, `awk '{print > "x"}' y`,
		"git diff --output=../x", "git -c core.pager=rm log", "git -C a rebase -x rm main", "git submodule foreach rm x", "go test -exec rm .", "rg --pre rm x",
		"grep a b > out/$name",
	)
	wantLines(t, p, allow,
		"find . -name '*.go'", `find . -exec grep -l x {} \;`, "find . -print0 | xargs -0 grep x", "xargs -I{} grep x {}", "timeout 5s go test ./...",
		"sed -n 1,5p x", "sed -e s/we/be/g x", "sort -u x", "awk '$1 > 5 {print $2}' x", "git log -c", "git grep -c x", "git clean -nx", "git diff $range",
		"sudo make install", "sed -i s/a/b/ docs/x", "find . -delete", "grep a b > out/c",
	)
	wantLines(t, policy(t, `{"*": allow, bash: {"find *": allow}}`, artifacts.Launch{}), allow, "find . -delete -exec rm {} +")
	wantLines(t, policy(t, `bash: {"*": deny, "find *": allow}`, artifacts.Launch{}), deny, "find . -delete", "find . -exec rm {} +")
}

func TestAlwaysCoversOnlyWhatItSays(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("../outside", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	p := policy(t, "{}", artifacts.Launch{Cwd: dir})
	for _, c := range []struct {
		tool, granted, covered string
		others                 []string
	}{
		{"bash", "echo hi > notes.txt", "echo x >> ./notes.txt", []string{"echo x > ../outside", "echo x > main.go", "echo x > $f"}},
		{"bash", "echo hi | tee a", "echo x | tee -a b/c", []string{"echo x | tee ../a", "echo x | tee ~/a", "echo x | tee .git/config"}},
		{"bash", "rm a.o", "rm -f b/*.o", []string{"rm -rf /", "rm -rf $HOME", "rm -rf .git"}},
		{"bash", "cp a b", "cp -r c d", []string{"cp --target-directory=/etc a", "cp -t/etc a"}},
		{"bash", "cd a && touch b", "cd c && touch d", []string{"cd .. && touch b", "cd && touch b", "cd - && touch b"}},
		{"bash", "cd /my/shop && go test .", "cd /my/shop && go test ./a", []string{"cd /other && go test .", "cd /my/shop && go test -exec rm ."}},
		{"bash", "sed -n 1p a", "sed -n 2p b", []string{"sed -i d a"}},
		{"bash", "git diff", "git diff main", []string{"git diff --output=../a"}},
		{"bash", "export A=1; make all", "export A=1; make all", []string{"export PATH=.; make all"}},
		{"write", "a", "b", []string{"../a", "link", ".mcp.json"}},
		{"write", ".git/info/exclude", ".git/info/exclude", []string{".git/info/attributes", ".git/config"}},
	} {
		if p.Scope(call(c.tool, c.granted)) != p.Scope(call(c.tool, c.covered)) {
			t.Errorf("%q does not cover %q", c.granted, c.covered)
		}
		for _, other := range c.others {
			if p.Scope(call(c.tool, c.granted)) == p.Scope(call(c.tool, other)) {
				t.Errorf("%q covers %q", c.granted, other)
			}
		}
	}
}

func wantWrites(t *testing.T, p Policy, want config.Action, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if got := p.Decide(call("write", path)); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestWritingACommandFileIsACommand(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(".git/config", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	under := func(rules, preset string, tools ...string) Policy {
		launch := artifacts.Launch{Driver: "builtin", Cwd: dir, Permissions: preset, Agent: artifacts.Role{Tools: tools}}
		return policy(t, rules, launch).WithCommandFiles(func() []string { return []string{filepath.Join(dir, "tools/hooks"), filepath.Dir(dir)} })
	}
	wantWrites(t, under("{}", PresetEdits), ask,
		".git/config", ".GIT/hooks/pre-commit", "sub/.git", "link", ".muster/config.yaml", ".mcp.json", ".claude/settings.local.json",
		".codex/config.toml", ".pi/extensions/a.ts", ".husky/pre-commit", ".envrc", "tools/hooks/pre-push")
	wantWrites(t, under("{}", PresetEdits), allow, ".gitignore", ".github/CODEOWNERS", "tools/hooks.md", "git/config", ".claude/worktrees/a/main.go")
	wantWrites(t, under("{}", ""), silent, ".git/config")
	wantWrites(t, under("{}", PresetAll), allow, ".git/config")
	wantWrites(t, under("{}", "", "write"), ask, ".git/config")
	wantWrites(t, under(`{"*": allow, bash: {"git push*": deny}}`, ""), ask, ".git/config")
	wantWrites(t, under(`{"*": allow, bash: deny}`, PresetAll), deny, ".git/config")
}

func TestAWriteFromAWorktreeToItsCheckoutAsks(t *testing.T) {
	checkout := filepath.Join(t.TempDir(), "shop")
	// The worktrees may be anywhere, even inside the checkout.
	cwd := filepath.Join(checkout, ".muster/trees/k3x9/app")
	if err := errors.Join(os.MkdirAll(cwd, 0o700), os.Symlink(checkout, filepath.Join(cwd, "back"))); err != nil {
		t.Fatal(err)
	}
	launch := artifacts.Launch{Driver: "pi", Cwd: cwd, Workspace: artifacts.Workspace{Place: &artifacts.Place{Checkout: checkout, Sub: "app"}}}
	for _, preset := range []string{"", PresetEdits, PresetAll} {
		launch.Permissions = preset
		p := policy(t, `{"*": allow, write: {"*.go": allow, "`+checkout+`/notes/*": allow, "`+checkout+`/app/*.lock": deny, ".env": deny}}`, launch)
		wantWrites(t, p, ask, checkout+"/app/main.go", checkout+"/new", "back/new")
		wantWrites(t, p, allow, "main.go", "../README.md", checkout+"/notes/a", checkout+"-other/a")
		wantWrites(t, p, deny, "a.lock", checkout+"/app/.env")
		if got := p.Decide(call("read", checkout+"/new")); got != allow {
			t.Errorf("reading: got %q", got)
		}
	}
}
