package runner

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/ports"
)

// noticesOfServers tells of each server that is about to end with the run.
func noticesOfServers(keeper *lazyKeeper, status artifacts.Status) (notices []artifacts.Event) {
	const most = 5
	started := keeper.started.Load()
	if started == nil || status.Run.ToolCalls == 0 && !config.DriverNamed(status.Launch.Driver).Opaque {
		return nil
	}
	advice := ""
	if status.Run.Worktree != nil {
		advice = "; to have the project's server without it: muster preview " + status.Run.ID
	}
	for _, server := range ports.Servers(started.PID()) {
		// A CLI may listen for its own ends.
		if cli := config.DriverNamed(status.Launch.Driver).Program; len(notices) < most && (cli == "" || !strings.Contains(server.Name, cli)) {
			notices = append(notices, notice(artifacts.NoticeInfo, "the server on port %d (%s) has ended with the run%s", server.Port, server.Name, advice))
		}
	}
	return notices
}
