package claude

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/config"
)

// Handover is Claude Code's agents.Handover.
type Handover struct{}

// ourEntrypoint is how Claude Code marks the entries of a session that a program leads.
const ourEntrypoint = "sdk-cli"

func homeOf(env config.Env) string {
	return cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude"))
}

// sessionFile looks in every project, since a folder's name there cannot be worked out from its path.
func sessionFile(env config.Env, session string) (string, error) {
	projects := filepath.Join(homeOf(env), "projects")
	folders, _ := os.ReadDir(projects) // With none, there is no file.
	for _, folder := range folders {
		path := filepath.Join(projects, folder.Name(), session+".jsonl")
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("claude no longer has the conversation %s in %s", session, projects)
}

// Screen repeats the run's tools, since any others of one turn would stay on offer for good. It names
// a permission mode, since Claude Code's own default may allow more than the run was launched with.
func (Handover) Screen(spec agents.Spec) (agents.Program, agents.Bookmark, error) {
	session, _, _ := strings.Cut(spec.Handle, "@")
	file, err := sessionFile(spec.Env, session)
	if err != nil {
		return agents.Program{}, agents.Bookmark{}, err
	}
	end, err := saved.End(file)
	if err != nil {
		return agents.Program{}, end, err
	}
	launch, mode := spec.Launch, "manual"
	if launch.Permissions == permission.PresetEdits || launch.Permissions == permission.PresetAll {
		mode = "acceptEdits"
	}
	args := append([]string{"--resume=" + session, "--permission-mode=" + mode}, toolArgs(launch.Agent)...)
	// Any other session has kept the role, in its snapshot of the system prompt.
	if launch.AdoptedFrom != "" && launch.Agent.Prompt != "" {
		role, err := child.WriteFile(spec, "role.md", []byte(spec.Launch.Agent.Prompt))
		if err != nil {
			return agents.Program{}, end, err
		}
		args = append(args, "--system-prompt-snapshot=off", promptFlag(launch.Agent)+role)
	}
	if !usesMCP(launch.Agent) {
		args = append(args, "--strict-mcp-config")
	}
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	if child.IsWhole(launch.Agent) {
		spec.Env = withTodoTools(spec.Env)
	}
	// Otherwise /exit offers to move the conversation to a daemon, which would work on beside the run and outside its budgets.
	spec.Env = spec.Env.With("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1")
	program, err := New().Screen(spec, args)
	return program, end, err
}

// Copy writes a new session beside the old one. Claude Code's own fork has no file before its first message.
func (Handover) Copy(_ context.Context, spec agents.Spec) (string, error) {
	session, message, _ := strings.Cut(spec.Handle, "@")
	source, err := sessionFile(spec.Env, session)
	if err != nil {
		return "", err
	}
	own := saved.NewID()
	changes := map[string]string{"sessionId": own, "session_id": own, "entrypoint": ourEntrypoint}
	err = saved.CopyTo(filepath.Join(filepath.Dir(source), own+".jsonl"), source, func(line []byte) ([]byte, bool) {
		return saved.Replace(line, changes), message != "" && child.Decode[struct{ UUID string }](line).UUID == message
	})
	return handleOf(own, message), err
}

// TakesRole implements agents.Handover.
func (Handover) TakesRole() bool { return true }
