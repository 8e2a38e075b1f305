package runner

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
)

// Folder is where a run works.
func Folder(status artifacts.Status) string { return status.Launch.Cwd }

// enterWorkspace makes the run's folder ready. It comes once in a runner's life, before the driver opens.
func (r *run) enterWorkspace(context.Context) error { return nil }

// noteWork is told that a tool call has ended. It must not block.
func (r *run) noteWork(artifacts.ToolResult) {}

// checkWork judges the work of an agent that says it has finished. It reports true if it has queued a
// message that sends the agent back.
func (r *run) checkWork(context.Context) (again bool, err error) { return false, nil }

// leaveWorkspace records the work as the run comes to rest, once its processes are gone. It may change the state.
func (r *run) leaveWorkspace(change artifacts.StateChange) artifacts.StateChange { return change }
