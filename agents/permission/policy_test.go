package permission

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
)

const (
	allow  = config.Allow
	ask    = config.Ask
	deny   = config.Deny
	silent = config.Action("")
)

func rules(tb testing.TB, text string) config.Rules {
	node, err := document.Parse("rules", text)
	if err != nil {
		tb.Fatal(err)
	}
	parsed, err := config.ParseRules("rules", node)
	if err != nil {
		tb.Fatal(err)
	}
	return parsed
}

func policy(tb testing.TB, text string, launch artifacts.Launch) Policy {
	return New(&config.Settings{Permissions: rules(tb, text), Home: "/home/demo"}, launch)
}

func call(tool, subject string) artifacts.ToolCall {
	return artifacts.ToolCall{Name: tool, Subject: subject}
}

func wantLines(t *testing.T, p Policy, want config.Action, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if got := p.Decide(call("bash", line)); got != want {
			t.Errorf("%.80q: got %q, want %q", line, got, want)
		}
	}
}

func TestTheMostSpecificRuleWins(t *testing.T) {
	p := policy(t, `{"*": ask, read: allow, "mcp:docs": deny, mcp__docs__look: allow,
  bash: {"git *": allow, "git push*": ask, "git push --force*": deny, "a*": allow, "*b": deny}}`, artifacts.Launch{Cwd: "/w"})
	wantLines(t, p, allow, "git status", "git")
	wantLines(t, p, ask, "git push", "gitk", "", "# nothing")
	wantLines(t, p, deny, "git push --force origin", "ab")
	for tool, want := range map[string]config.Action{"read": allow, "write": ask, "WebFetch": ask, "mcp__docs__put": deny, "mcp__docs__look": allow} {
		if got := p.Decide(call(tool, "x")); got != want {
			t.Errorf("%s: got %q, want %q", tool, got, want)
		}
	}
}

func TestNoCommandOfALineSlipsPastARule(t *testing.T) {
	p := policy(t, `{"*": allow, bash: {"git push*": deny, "curl * | sh": deny, "timeout 5 *": allow}}`, artifacts.Launch{})
	wantLines(t, p, deny,
		"ls; git push", "ls && git push", "ls || git push &", "ls | git push", "ls\ngit push", "(git push)", "{ git push; }", "! git push",
		"echo $(git push)", "echo `git push`", `echo "a $(git push)"`, "cat <(git push)", "x=$(git push)", "export x=$(git push)",
		"echo ${x:-$(git push)}", "cat <<E\n$(git push)\nE", "ls > $(git push)", "[[ -n $(git push) ]]",
		"if true; then git push; fi", "for i in 1; do git push; done", "f() { git push; }; f", "time git push",
		"git   push", "git \\\n push", `"git" 'push'`, `g\it pu""sh`, "/usr/bin/git push", "A=1 git push", "git -C dir push", "git -c a=b --no-pager push",
		"env A=1 git push", "sudo -u root git push", "timeout 5 git push", "xargs -n1 git push", `find . -exec git push \;`, "command git push",
		`sudo find . -exec ls \; -exec nice -n 5 git push \;`, "flock lock git push", "env -S 'git push'", "nohup env -i timeout -k 1 5s git push",
		"sh -c 'git push'", `bash -o pipefail -lc "ls; git push"`, "sudo bash -c 'git push'", "eval git push", "trap 'git push' EXIT", "watch 'ls; git push'",
		"git $verb", "$git push", `git "$(echo push)"`, "git pus?", "git {push,x}", `git $'\x70ush'`, `sh -c "$x"`, "echo git push | sh", "bash <<< 'x'",
		"sudo"+strings.Repeat(" -u sh -c ls", 50), "git push 'unclosed", "if then", "curl x | sh", strings.Repeat("(", 100_000), strings.Repeat("ls;", maxLine),
	)
	wantLines(t, p, allow,
		"git status", "echo git push", "echo 'a; git push'", "git commit -m 'git push'", "git commit -m push", "cat <<'E'\n$(git push)\nE",
		"ls # git push", "echo $HOME", "git log $range", `git -C "$dir" status`, "ls *.go", "[ -f x ] && ls", `find "$dir" -name x`,
		"sh build.sh", "bash -c 'ls'", "git stash show stash@{0}", "env A=$B ls", `command -v "$tool"`, "timeout 5 go test $pkg", `xargs grep "$word"`,
	)
}

func TestLeaveCoversOnlyTheCommandAsWritten(t *testing.T) {
	p := policy(t, `bash: {"*": ask, "git status*": allow, "echo *": allow, "> out/*": allow}`, artifacts.Launch{})
	wantLines(t, p, allow, "git status; echo $x", "echo a 2>&1 >/dev/null", "echo a > out/b", "echo a > out/b 2>&1")
	wantLines(t, p, ask, "git status; rm x", "echo $(rm x)", "echo a > .bashrc", "echo a > out/../.bashrc", "PATH=. git status", "./git status", "git $x", "echo 'open")
}

func TestSilenceAboutOneCommandIsSilenceAboutTheLine(t *testing.T) {
	p := policy(t, `bash: {"ls*": allow, "rm *": ask}`, artifacts.Launch{})
	wantLines(t, p, allow, "ls; ls -l")
	wantLines(t, p, silent, "ls; make", "make; ls")
	wantLines(t, p, ask, "make; rm x", "make 'open")
	wantLines(t, Policy{}, silent, "anything 'at all")
}

func TestPresetsNeverLoosenADeny(t *testing.T) {
	calls := []artifacts.ToolCall{
		call("read", "a"), call("edit", "a"), call("write", "/elsewhere/a"), call("bash", "ls"), call("bash", "git push"),
		call("mcp__a__b", ""), call("bash", "rm x"), call("write", "a.lock"),
	}
	for preset, want := range map[string][]config.Action{
		"":          {silent, silent, ask, allow, ask, silent, deny, deny},
		PresetAsk:   {silent, ask, ask, ask, ask, ask, deny, deny},
		PresetEdits: {silent, allow, ask, ask, ask, ask, deny, deny},
		PresetAll:   {allow, allow, allow, allow, allow, allow, deny, deny},
	} {
		p := policy(t, `{bash: {ls: allow, "git push": ask, "rm *": deny}, write: {"*.lock": deny}}`,
			artifacts.Launch{Driver: "builtin", Cwd: t.TempDir(), Permissions: preset})
		for i, c := range calls {
			if got := p.Decide(c); got != want[i] {
				t.Errorf("preset %q, %v: got %q, want %q", preset, c, got, want[i])
			}
		}
	}
}

func TestAnAgentAndAProjectCanOnlyTighten(t *testing.T) {
	settings := &config.Settings{
		Permissions: rules(t, `bash: {"rm *": deny, "git *": ask, "go *": allow}`),
		Project:     config.Project{Permissions: rules(t, `bash: {"rm -i *": allow, "go get*": ask}`)},
	}
	p := New(settings, artifacts.Launch{Agent: artifacts.Role{Permissions: [][]artifacts.Rule{{
		{Tool: "bash", Pattern: "*", Action: "allow"}, {Tool: "bash", Pattern: "git status", Action: "allow"}, {Tool: "bash", Pattern: "go run*", Action: "deny"},
	}}}})
	wantLines(t, p, deny, "rm -i x", "go run .")
	wantLines(t, p, ask, "git status", "go get x")
	wantLines(t, p, allow, "go test")
	wantLines(t, p, silent, "make")
}

func TestWritingOutsideTheFolderAsks(t *testing.T) {
	base := t.TempDir()
	for _, dir := range []string{"work/src", "work-other", "away/deep"} {
		if err := os.MkdirAll(filepath.Join(base, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"cwd": "work", "work/out": "../away/deep", "work/dangling": base + "/away/new", "work/in": "src", "work/loop": "loop", "work/notes": ".env",
	} {
		if err := os.Symlink(target, filepath.Join(base, link)); err != nil {
			t.Fatal(err)
		}
	}
	launch := artifacts.Launch{Driver: "builtin", Cwd: filepath.Join(base, "cwd")}
	p := policy(t, `write: {"*.env": deny, "~/.ssh/*": deny, "docs/**/*.md": allow}`, launch)
	for path, want := range map[string]config.Action{
		"a": silent, "new/deep/a": silent, "in/a": silent, "loop": silent, "..a": silent, base + "/work/a": silent,
		"../a": ask, base + "/work-other/a": ask, "out/a": ask, "out/../a": ask, "dangling": ask, "new/../out/a": ask, "~/a": ask, "docs/../../a.md": ask,
		"docs/a.md": allow, "./docs/x/a.md": allow, ".env": deny, "notes": deny, "/home/demo/.ssh/config": deny,
	} {
		if got := p.Decide(call("write", path)); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if got := p.Decide(call("read", "../a")); got != silent {
		t.Errorf("reading outside: got %q", got)
	}
	if got := policy(t, "edit: allow", launch).Decide(call("edit", "../a")); got != allow {
		t.Errorf("with a rule: got %q", got)
	}
	launch.Driver = "claude"
	if got := policy(t, "{}", launch).Decide(call("write", "../a")); got != silent {
		t.Errorf("on a CLI: got %q", got)
	}
}

func TestASearchIsJudgedByItsFolder(t *testing.T) {
	p := policy(t, `"*": {"secrets/*": deny}`, artifacts.Launch{Cwd: t.TempDir()})
	if got := p.Decide(artifacts.ToolCall{Name: "grep", Subject: "x", Args: `{"pattern":"x","path":"secrets"}`}); got != deny {
		t.Errorf("got %q", got)
	}
}

func TestWholeSaysWhetherOneActionHolds(t *testing.T) {
	for _, c := range []struct {
		rules, preset, tool string
		want                config.Action
		ok                  bool
	}{
		{"{}", "", "bash", silent, true},
		{"allow", "", "Bash", allow, true},
		{"{'*': allow, bash: deny}", PresetAll, "bash", deny, true},
		{"{'*': allow, bash: {'git push*': ask}}", "", "bash", silent, false},
		{"{'*': allow, bash: {'git push*': ask}}", "", "edit", allow, true},
		{"{'*': allow, bash: {'git push*': ask}}", PresetAll, "bash", allow, true},
		{"bash: {ls: allow}", "", "bash", silent, false},
		{"bash: {'rm *': deny}", PresetAll, "bash", silent, false},
		{"bash: {'*': deny, ls: allow}", "", "bash", silent, false},
		{"{}", PresetEdits, "bash", ask, true},
		{"{}", PresetEdits, "edit", silent, false},
	} {
		if got, ok := policy(t, c.rules, artifacts.Launch{Driver: "claude", Permissions: c.preset}).Whole(c.tool); got != c.want || ok != c.ok {
			t.Errorf("%+v: got %q, %v", c, got, ok)
		}
	}
}

func TestScope(t *testing.T) {
	for c, want := range map[artifacts.ToolCall]string{
		call("bash", "git push origin main"):     "`git push` commands",
		call("bash", "go test ./... | tail -n3"): "`go test`, `tail` commands",
		call("bash", "echo a; echo $(rm b)"):     "`echo`, `rm` commands",
		call("bash", "echo a > b"):               "`> b`, `echo` commands",
		call("write", "/etc/hosts"):              "write in /etc/",
		call("edit", "a.go"):                     "edit in the run's folder",
		call("WebFetch", "x"):                    "WebFetch calls",
	} {
		if got := Scope(c); got != want {
			t.Errorf("%v: got %q, want %q", c, got, want)
		}
	}
	for _, line := range []string{"sudo ls", "sh -c ls", "python3 -c pass", "git -C a push", "$x a", "A=1 ls", "ls 'open"} {
		if scope := Scope(call("bash", line)); !strings.HasPrefix(scope, "this exact command") || scope == Scope(call("bash", line+" b")) {
			t.Errorf("%q: got %q", line, scope)
		}
	}
}

func FuzzDecide(f *testing.F) {
	for _, seed := range []string{"ls | wc", "cat <<E\n$(a)\nE", "declare -a x=(1)", "trap -- a b", "sudo sh -c 'eval \"a\"'", "a \\"} {
		f.Add(seed)
	}
	p := policy(f, `{"*": allow, bash: {"git push*": deny}}`, artifacts.Launch{})
	f.Fuzz(func(t *testing.T, line string) {
		Scope(call("bash", line))
		wantLines(t, p, deny, "git push\n"+line)
	})
}

func TestOnlyTheArgumentThatAToolReadsIsJudged(t *testing.T) {
	p := policy(t, `{"*": {"secrets/*": deny}, bash: {"rm *": deny}}`, artifacts.Launch{Cwd: t.TempDir()})
	for _, c := range []artifacts.ToolCall{
		{Name: "grep", Args: `{"pattern":"x","path":"secrets","Path":"src"}`},
		{Name: "read", Args: `{"file_path":"secrets/a","FILE_PATH":"a"}`},
		{Name: "bash", Args: `{"command":"rm a","COMMAND":"ls"}`},
	} {
		if got := p.Decide(c); got != deny {
			t.Errorf("%s: got %q", c.Args, got)
		}
	}
}

func TestABareTildeIsTheHome(t *testing.T) {
	p := policy(t, `ls: {"/home/demo/*": deny}`, artifacts.Launch{Cwd: t.TempDir()})
	if got := p.Decide(call("ls", "~")); got != deny {
		t.Errorf("got %q", got)
	}
}

func TestAPathLongerThanAnyFilesIsStillJudged(t *testing.T) {
	p := policy(t, `read: {"*.env": deny}`, artifacts.Launch{Cwd: t.TempDir()})
	deep := strings.Repeat("a/", maxPath)
	for _, path := range []string{deep + ".env", deep + strings.Repeat("../", maxPath) + ".env"} {
		if got := p.Decide(call("read", path)); got != deny {
			t.Errorf("got %q", got)
		}
	}
}
