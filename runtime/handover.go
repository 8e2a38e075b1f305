package runtime

import (
	"context"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/handover"
)

type (
	// Terminal is where a person types and reads.
	Terminal = handover.Terminal
	// Conversation is one that a person started in an agent CLI.
	Conversation = agents.SavedConversation
)

// Attach parks a run, and opens its conversation in its CLI's own screen. It returns once the person has
// left, and their turns are in the run's log. A screen that was killed is an error, and its turns are kept too.
func (f *Fleet) Attach(ctx context.Context, ref string, terminal Terminal) (artifacts.Run, error) {
	return f.handover.Attach(ctx, ref, terminal)
}

// Conversations lists those that were started by hand in the project of the folder dir, or with all in any,
// latest first. It runs no program, and names in a warning each file that it cannot read.
func (f *Fleet) Conversations(dir string, all bool) (found []Conversation, warnings []string) {
	return f.handover.Conversations(dir, all)
}

// Adopt makes a run from a copy of a conversation. The spec's task is its first message, and with none the run is parked.
func (f *Fleet) Adopt(ctx context.Context, session string, spec LaunchSpec) (Launched, error) {
	return f.handover.Adopt(ctx, session, spec)
}
