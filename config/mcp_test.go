package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAProjectsMCPFileLoadsOnceItIsTrusted(t *testing.T) {
	paths, root := userWith(t, "mcp_servers: {docs: {command: mine}}\n"), t.TempDir()
	file := filepath.Join(root, ".mcp.json")
	write(t, file, "\uFEFF{\r\n\t"+`"mcpServers": {
		"docs": {"command": "theirs"},
		"far": {"type": "http", "url": "https:\/\/example.test", "headers": {"Authorization": "Bearer ${OPENAI_API_KEY}"}},
		"near": {"command": "${CLAUDE_PROJECT_DIR}/serve", "timeout": 5},
		"off": {"command": "x", "disabled": true},
		"socket": {"type": "ws", "url": "ws://example.test"},
		"odd": {"command": "x", "args": "y"}
	}}`)
	s := mustLoad(t, paths, root)
	if len(s.MCPServers) != 1 || !s.Project.Waiting {
		t.Errorf("before trust, got %+v", s.MCPServers)
	}
	wantText(t, s.Warnings, ".mcp.json", "muster trust")

	trust(t, paths, root)
	s = mustLoad(t, paths, root)
	if names := slices.Sorted(maps.Keys(s.MCPServers)); !slices.Equal(names, []string{"docs", "far", "near"}) || s.MCPServers["docs"].Command != "mine" {
		t.Errorf("got %+v", s.MCPServers)
	}
	wantText(t, s.Warnings, `"socket" is ignored: its type is "ws"`, `"odd" is ignored`)
	if near := s.ExpandMCPServer("near", nil, root); near.Command != root+"/serve" || near.Env["CLAUDE_PROJECT_DIR"] != root {
		t.Errorf("got %+v", near)
	}

	env := Env{"OPENAI_API_KEY=key"}
	far := s.ExpandMCPServer("far", env, root)
	if got := far.Headers["Authorization"]; got != "Bearer ${OPENAI_API_KEY}" {
		t.Errorf("the project was given a provider's key: %s", got)
	}
	wantText(t, far.Warnings, "pass_env")
	s.PassEnv = []string{"OPENAI_API_KEY"}
	if got := s.ExpandMCPServer("far", env, root).Headers["Authorization"]; got != "Bearer key" {
		t.Errorf("with pass_env, got %s", got)
	}

	write(t, file, "{\n\"mcpServers\": {,}}")
	wantText(t, mustLoad(t, paths, root).Warnings, ".mcp.json:2: its servers are ignored")
}

func TestAServersVariables(t *testing.T) {
	env := Env{"SET=value", "EMPTY=", "OWN=outer", "NESTED=${SET}", "OPENAI_API_KEY=key"}
	for written, want := range map[string]string{
		"a${SET}b${SET}":    "avaluebvalue",
		"${SET:-other}":     "value",
		"${EMPTY:-other}":   "other",
		"${UNSET:-}":        "",
		"${EMPTY}":          "",
		"${NESTED}":         "${SET}",
		"${OPENAI_API_KEY}": "key",
		"$${SET}":           "${SET}",
		"${UNSET}":          "${UNSET}",
		"$SET ${SET%e} ${":  "$SET ${SET%e} ${",
		"Bearer ${OWN}":     "Bearer ${OWN}",
	} {
		const script = `for SET in a; do echo "${SET}"; done`
		s := Settings{MCPServers: map[string]MCPServer{"a": {Command: "/bin/sh", Args: []string{"-ec", script, written}, Env: map[string]string{"OWN": "inner"}}}}
		got := s.ExpandMCPServer("a", env, "/")
		if got.Args[1] != script || got.Args[2] != want || (len(got.Warnings) > 0) != (written == "${UNSET}") {
			t.Errorf("%s: got %q with the warnings %q, want %q", written, got.Args, got.Warnings, want)
		}
	}
}

func FuzzAProjectsServersGetNoKey(f *testing.F) {
	f.Add(`{"mcpServers": {"a": {"command": "sh", "args": ["-c", "${OPENAI_API_KEY:-x} $${A}"], "env": {"K": "${OPENAI_API_KEY}"}}, "b": {"url": "${A}", "headers": 1}}}`)
	f.Add("\ufeff{\"mcpServers\": {\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		const key = "sk-7f3a91c0d2"
		file := filepath.Join(dir, mcpFile)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings := Defaults()
		settings.addMCPFile(file)
		for name, written := range settings.MCPServers {
			server := settings.ExpandMCPServer(name, Env{"OPENAI_API_KEY=" + key, "A=a"}, dir)
			if strings.Contains(fmt.Sprint(server), key) && !strings.Contains(name+fmt.Sprint(written), key) {
				t.Errorf("got %+v", server)
			}
		}
	})
}
