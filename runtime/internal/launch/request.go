package launch

import (
	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// Request is all that is asked of the launch of an agent. It is plain data, and survives JSON whole.
type Request struct {
	Spec Spec `json:"spec"`
	Position
	// ForkOf is the id of the run whose conversation it starts from.
	ForkOf string `json:"fork_of,omitempty"`
	// Host names a run at rest in whose worktree it goes on, as the stages of a lane do. That overrides the
	// spec's Worktree and Base, and the work stays the host's. If the host has no worktree, it shares its own folder.
	Host string `json:"host,omitempty"`
	// MayShare plans no worktree unless the spec or a sandbox asks for one, for a caller that decides about that itself.
	MayShare bool `json:"may_share,omitempty"`
	// Role is what its team says of its model.
	Role routing.TeamRole `json:"role,omitzero"`
	// TreeDriver and TreeModel are those that its workflow was launched with.
	TreeDriver string    `json:"tree_driver,omitempty"`
	TreeModel  string    `json:"tree_model,omitempty"`
	Overrides  Overrides `json:"overrides,omitzero"`
}

// Position places a run in its tree. The zero Position is that of a top-level run which a person launches.
type Position struct {
	// Parent is the launch of the run above. It is no id, since a workflow is checked before it has a run.
	Parent *artifacts.Launch `json:"parent,omitempty"`
	Key    string            `json:"key,omitempty"`
	Lane   string            `json:"lane,omitempty"`
	// Delegated is set if an agent asks for the launch.
	Delegated bool `json:"delegated,omitempty"`
}

// Overrides change an agent for one run. What is nil or zero stays as the agent's file has it, and an empty list clears.
type Overrides struct {
	Output     *string              `json:"output,omitzero"`
	Reads      []string             `json:"reads,omitzero"`
	Skills     []string             `json:"skills,omitzero"`
	ToolBudget artifacts.ToolBudget `json:"tool_budget,omitzero"`
}

func (o Overrides) apply(agent *agents.Definition, known *agents.Set) error {
	if o.Output != nil {
		agent.Output = *o.Output
	}
	if o.Reads != nil {
		agent.DefaultReads = o.Reads
	}
	if o.ToolBudget.Soft > 0 || o.ToolBudget.Hard > 0 {
		agent.ToolBudget = o.ToolBudget
	}
	if o.Skills != nil {
		agent.Skills = nil
	}
	for _, name := range o.Skills {
		skill, err := known.Skill(name)
		if err != nil {
			return err
		}
		agent.Skills = append(agent.Skills, skill)
	}
	return nil
}
