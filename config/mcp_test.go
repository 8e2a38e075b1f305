package config

import (
	"maps"
	"path/filepath"
	"slices"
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
