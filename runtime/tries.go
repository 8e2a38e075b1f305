package runtime

import (
	"context"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/tries"
)

type (
	// TriesSpec says how a task is tried.
	TriesSpec = tries.Spec
	// Way is one way to try a task.
	Way = tries.Way
	// KeptTry is the try that stays for review, and what became of the others.
	KeptTry = tries.Kept
)

// LaunchTries runs one task several ways, each in a worktree. It checks them all first. If one then
// fails to start, it returns the earlier ones with the error.
func (f *Fleet) LaunchTries(ctx context.Context, task LaunchSpec, spec TriesSpec) ([]Launched, error) {
	return f.tries.Launch(ctx, task, spec)
}

// Tries returns all the tries of the task that a run is one try of, in their order.
func (f *Fleet) Tries(ref string) ([]artifacts.Run, error) { return f.tries.Of(ref) }

// KeepTry leaves one try for review. It stops the others and discards their work, which Undo brings back.
func (f *Fleet) KeepTry(ctx context.Context, ref string) (KeptTry, error) {
	return f.tries.Keep(ctx, ref)
}
