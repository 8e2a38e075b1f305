package claude

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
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
	return strings.TrimSuffix(own+"@"+message, "@"), err
}

// TakesRole implements agents.Handover.
func (Handover) TakesRole() bool { return true }

// List implements agents.Handover.
func (Handover) List(env config.Env, keep func(string) bool) ([]agents.SavedConversation, []string) {
	live := liveSessions(env)
	return saved.List("claude", saved.Find(filepath.Join(homeOf(env), "projects"), 1), func(file saved.File) (agents.SavedConversation, error) {
		found, err := describe(file, keep)
		found.Live = live[found.Session]
		return found, err
	})
}

func describe(file saved.File, keep func(string) bool) (found agents.SavedConversation, err error) {
	found.Session = strings.TrimSuffix(filepath.Base(file.Path), ".jsonl")
	// A file may have only settings so far, which is no damage.
	missing := saved.ErrDamaged
	for line, err := range file.Head() {
		if err != nil {
			return found, err
		}
		if !json.Valid(line) {
			missing = saved.ErrDamaged
			continue
		}
		missing = saved.ErrUnlisted
		if !bytes.Contains(line, []byte(`"user"`)) {
			continue
		}
		row := child.Decode[row](line)
		if row.Type != "user" {
			continue
		}
		if found.Cwd == "" {
			found.Cwd = row.Cwd
			if row.IsSidechain || strings.HasPrefix(row.Entrypoint, "sdk") || row.Cwd != "" && !keep(row.Cwd) {
				return found, saved.ErrUnlisted
			}
		}
		if typed, ok := row.typed(); ok && !strings.HasPrefix(typed, "/clear") {
			found.Title = cmp.Or(latestTitle(file.Tail()), typed)
			return found, nil
		}
	}
	return found, missing
}

// latestTitle needs only a file's end, where Claude Code repeats these entries.
func latestTitle(tail []byte) string {
	named := child.Decode[struct{ CustomTitle string }](saved.LastLineWith(tail, `"custom-title"`))
	prompted := child.Decode[struct{ LastPrompt string }](saved.LastLineWith(tail, `"last-prompt"`))
	return cmp.Or(named.CustomTitle, prompted.LastPrompt)
}

// liveSessions reads the file that each Claude Code keeps while it runs. One that was killed leaves it behind.
func liveSessions(env config.Env) map[string]bool {
	folder := filepath.Join(homeOf(env), "sessions")
	entries, _ := os.ReadDir(folder) // With none, nothing is live.
	live := map[string]bool{}
	for _, entry := range entries {
		data, _ := files.Read(filepath.Join(folder, entry.Name()), 1<<20) // What cannot be read names no process.
		process := child.Decode[struct {
			PID                  int
			SessionID, ProcStart string
		}](data)
		if process.PID > 0 && isRunning(process.PID, process.ProcStart) {
			live[process.SessionID] = true
		}
	}
	return live
}

// isRunning compares the start time where the system gives one, since a pid is used again.
func isRunning(pid int, started string) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil || started == "" {
		return syscall.Kill(pid, 0) == nil
	}
	const startField = 19 // Counted from the first after the name, which may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return len(fields) > startField && fields[startField] == started
}
