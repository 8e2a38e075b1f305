package agents

import (
	"context"
	"net"
	"path/filepath"

	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/config"
)

// Sandbox is where a run's programs start, if it has one. Its driver is outside, so whatever the driver itself
// reads, writes or calls at the agent's word goes through here.
type Sandbox struct {
	Files fileview.View
	// Worktree is the top of the run's worktree, which has the same path inside.
	Worktree string
	// Env is for the programs inside. It has no key, and its HOME is the run's own.
	Env config.Env
	// Listen listens on a free port of the loopback inside.
	Listen func() (net.Listener, error)
	// Dial reaches a host outside, if the run may.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Files returns the files as the run's agent sees them.
func (s Spec) Files() fileview.View {
	if s.Sandbox == nil {
		return fileview.View{}
	}
	return s.Sandbox.Files
}

// FilesOf returns the view for a path that a person has named. In a sandbox's worktree, that may have become a link since.
func (s Spec) FilesOf(path string) fileview.View {
	if s.Sandbox != nil {
		if inside, err := filepath.Rel(s.Sandbox.Worktree, path); err == nil && filepath.IsLocal(inside) {
			return s.Sandbox.Files
		}
	}
	return fileview.View{}
}

// CommandEnv is the environment of the programs that the run starts. Outside a sandbox it has the keys too.
func (s Spec) CommandEnv() config.Env {
	if s.Sandbox == nil {
		return s.Env
	}
	return s.Sandbox.Env
}
