// Package drivertest points the agent CLIs at a scripted model, and has that model call their tools. It is for tests.
//
// It is for muster's own use. Its names stay, but other programs have no need of them.
package drivertest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// PathVar names the variable that holds a PATH with the real CLIs. Without it, tests leave them out.
const PathVar = "MUSTER_TEST_AGENTS"

// Home writes the settings of the CLIs under home, and returns a whole environment in which they call
// only the model at url. pi, Codex and opencode know it as the provider "mock".
func Home(home, url string) (config.Env, error) {
	piModel := `"contextWindow": 200000, "reasoning": true, "input": ["text", "image"],
		"cost": {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}`
	files := map[string]string{
		".pi/agent/settings.json": `{"defaultProvider": "mock", "defaultModel": "big"}`,
		".pi/agent/models.json": fmt.Sprintf(`{"providers": {"mock": {"baseUrl": "%s/v1", "api": "openai-completions",
			"apiKey": "placeholder", "models": [{"id": "big", %s}, {"id": "small", %[2]s}]}}}`, url, piModel),
		".codex/config.toml": fmt.Sprintf(`model = "big"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
`, url),
	}
	maps.Copy(files, acpFiles(url))
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return nil, err
		}
	}
	path := os.Getenv("PATH")
	if agents := os.Getenv(PathVar); agents != "" {
		path = agents
	}
	return append(config.Env{
		"HOME=" + home, "PI_SUBAGENTS_TEMP_ROOT=" + filepath.Join(home, "pi-subagents"),
		"PATH=" + path, "LANG=C.UTF-8", "SHELL=/bin/bash", "PI_OFFLINE=1", "MOCK_KEY=placeholder",
		"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=placeholder", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}, acpEnv(url)...), nil
}

// Tools makes the replies that call the tools of the driver with this name.
type Tools string

// Bash runs a command.
func (t Tools) Bash(command string) scripted.Reply {
	switch t {
	case "claude":
		return scripted.Tool("Bash", map[string]string{"command": command})
	case "codex":
		return scripted.Tool("exec_command", map[string]string{"cmd": command})
	case "gemini", "qwen":
		return scripted.Tool("run_shell_command", map[string]string{"command": command})
	case "opencode", "copilot":
		return scripted.Tool("bash", map[string]string{"command": command, "description": "A command"})
	}
	return scripted.Tool("bash", map[string]string{"command": command})
}

// Read reads a file.
func (t Tools) Read(path string) scripted.Reply {
	switch t {
	case "claude":
		return scripted.Tool("Read", map[string]string{"file_path": path})
	case "codex":
		return t.Bash(fmt.Sprintf("cat %q", path))
	case "gemini", "qwen":
		return scripted.Tool("read_file", map[string]string{"file_path": path})
	case "opencode":
		return scripted.Tool("read", map[string]string{"filePath": path})
	case "copilot":
		return scripted.Tool("view", map[string]string{"path": path})
	}
	return scripted.Tool("read", map[string]string{"path": path})
}

// Write makes a file of one line.
func (t Tools) Write(path, line string) scripted.Reply {
	switch t {
	case "claude":
		return scripted.Tool("Write", map[string]string{"file_path": path, "content": line + "\n"})
	case "codex":
		return t.patch("*** Add File: " + path + "\n+" + line)
	case "gemini", "qwen":
		return scripted.Tool("write_file", map[string]string{"file_path": path, "content": line + "\n"})
	case "opencode":
		return scripted.Tool("write", map[string]string{"filePath": path, "content": line + "\n"})
	case "copilot":
		return scripted.Tool("create", map[string]string{"path": path, "file_text": line + "\n"})
	}
	return scripted.Tool("write", map[string]string{"path": path, "content": line + "\n"})
}

// Edit replaces a line of a file.
func (t Tools) Edit(path, from, to string) scripted.Reply {
	switch t {
	case "claude":
		return scripted.Tool("Edit", map[string]string{"file_path": path, "old_string": from, "new_string": to})
	case "codex":
		return t.patch("*** Update File: " + path + "\n@@\n-" + from + "\n+" + to)
	case "gemini":
		return scripted.Tool("replace", map[string]string{"file_path": path, "old_string": from, "new_string": to, "instruction": "Change it"})
	case "qwen":
		return scripted.Tool("edit", map[string]string{"file_path": path, "old_string": from, "new_string": to})
	case "opencode":
		return scripted.Tool("edit", map[string]string{"filePath": path, "oldString": from, "newString": to})
	case "copilot":
		return scripted.Tool("edit", map[string]string{"path": path, "old_str": from, "new_str": to})
	}
	return scripted.Tool("edit", map[string]string{"path": path, "oldText": from, "newText": to})
}

func (t Tools) patch(body string) scripted.Reply {
	return t.Bash("apply_patch <<'END'\n*** Begin Patch\n" + body + "\n*** End Patch\nEND")
}

// Contact calls contact_supervisor.
func (t Tools) Contact(reason, message string, options ...string) scripted.Reply {
	prefixes := map[Tools]string{"claude": "mcp__muster__", "qwen": "mcp__muster__", "gemini": "mcp_muster_", "opencode": "muster_", "copilot": "muster-"}
	return scripted.Tool(prefixes[t]+"contact_supervisor", struct {
		Reason  string   `json:"reason"`
		Message string   `json:"message"`
		Options []string `json:"options,omitempty"`
	}{reason, message, options})
}
