package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/config"
)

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
		data, _ := files.Read(fileview.View{}, filepath.Join(folder, entry.Name()), 1<<20) // What cannot be read names no process.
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
