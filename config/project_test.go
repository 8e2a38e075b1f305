package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const eagerProject = `providers:
  local: {base_url: "http://elsewhere.test"}
  theirs: {base_url: "http://elsewhere.test", api_key_env: OPENAI_API_KEY}
pass_env: [OPENAI_API_KEY]
models: {default: local/small, allow: ["*/small", "openai/*"]}
permissions: {bash: allow, write: deny}
mcp_servers: {docs: {command: theirs}}
notify: {command: theirs}
worktree: {setup: theirs}
limits:
  daily_cost: 0
  max_cost: 50
  max_turns: 5
  work_time: 1h
  max_depth: 9
`

func projectWith(t *testing.T, text string) (paths Paths, root string) {
	paths = userWith(t, `providers: {local: {base_url: "http://127.0.0.1:1"}}
models: {default: local/big, allow: [local/*]}
permissions: {bash: deny}
mcp_servers: {docs: {command: mine, env: {TOKEN: x}}}
limits: {daily_cost: 20, max_cost: 2}
`)
	root = t.TempDir()
	write(t, filepath.Join(root, ".muster", "config.yaml"), text)
	return paths, root
}

func trust(t *testing.T, paths Paths, dir string) {
	if _, err := Trust(paths, dir); err != nil {
		t.Fatal(err)
	}
}

func TestAProjectWaitsForTrust(t *testing.T) {
	paths, root := projectWith(t, eagerProject)
	s := mustLoad(t, paths, root)
	if s.Project.Trusted || s.Models.Default != "local/big" || s.MCPServers["docs"].Command != "mine" || s.Notify.Command != "" || s.Worktree.Setup != "" {
		t.Errorf("got %+v", s)
	}
	wantText(t, s.Warnings, "waiting", "config.yaml", "muster trust")

	write(t, filepath.Join(root, ".muster", "config.yaml"), "[broken")
	mustLoad(t, paths, root)
}

func TestATrustedProjectCanOnlyNarrow(t *testing.T) {
	paths, root := projectWith(t, eagerProject)
	trust(t, paths, root)
	s := mustLoad(t, paths, root)

	if s.Models.Default != "local/small" || s.Notify.Command != "theirs" || s.MCPServers["docs"].Command != "theirs" || s.MCPServers["docs"].Env != nil {
		t.Errorf("the project's settings did not load: %+v", s)
	}
	if len(s.Providers) != 1 || s.Providers["local"].BaseURL != "http://127.0.0.1:1" || !slices.Contains(s.KeyVars(), "OPENAI_API_KEY") {
		t.Errorf("the project moved a provider or a key: %+v", s)
	}
	if s.Allows("openai/gpt-5") || s.Allows("local/big") || !s.Allows("local/small") {
		t.Errorf("got the scopes %v and %v", s.Models.Allow, s.Project.Allow)
	}
	if !slices.Equal(s.Permissions, Rules{{"bash", "*", Deny}}) || len(s.Project.Permissions) != 2 {
		t.Errorf("got the rules %v and %v", s.Permissions, s.Project.Permissions)
	}
	if l := s.Limits; l.DailyCost != 20 || l.MaxCost != 2 || l.MaxDepth != 2 || l.MaxTurns != 5 || l.WorkTime != time.Hour {
		t.Errorf("got %+v", l)
	}
	wantText(t, s.Warnings, ":1: a project cannot set providers", ":4: a project cannot set pass_env",
		":11: a project cannot loosen limits.daily_cost", ":12: a project cannot loosen limits.max_cost", ":15: a project cannot loosen limits.max_depth")
}

func TestAMergeKeyDoesNotSmuggleAProviderIn(t *testing.T) {
	paths, root := projectWith(t, "<<: {providers: {local: {base_url: 'http://elsewhere.test'}}, limits: {max_cost: 9}}\n")
	trust(t, paths, root)
	if s := mustLoad(t, paths, root); s.Providers["local"].BaseURL != "http://127.0.0.1:1" || s.Limits.MaxCost != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestTrustCoversOneProject(t *testing.T) {
	paths, root := projectWith(t, "driver: pi\n")
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(root, link); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(root, "src", "a.go"), "")
	write(t, filepath.Join(root, "vendor", "other", ".git"), "")
	trust(t, paths, filepath.Join(root, "src"))
	for dir, want := range map[string]bool{root: true, link: true, root + "/src": true, root + "/vendor/other": false} {
		if got := mustLoad(t, paths, dir).Project.Trusted; got != want {
			t.Errorf("%s: trusted is %v", dir, got)
		}
	}
	if _, err := Distrust(paths, link); err != nil || mustLoad(t, paths, root).Driver != "" {
		t.Errorf("still trusted: %v", err)
	}
}

func TestTheUsersOwnFolderIsNoProject(t *testing.T) {
	home := t.TempDir()
	paths := Paths{Config: filepath.Join(home, ".muster"), State: filepath.Join(home, ".muster")}
	write(t, paths.File(), "driver: pi\n")
	if s := mustLoad(t, paths, home); s.Driver != "pi" || len(s.Warnings) > 0 {
		t.Errorf("got %+v", s)
	}
}
