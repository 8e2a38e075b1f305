package gridfile

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/rules"
)

// Bounds is what the desk has allowed the run at the top. A host reads launches in logs that other hosts
// have written, and holds them to this.
type Bounds struct {
	Top         string                  `json:"top"`
	Permissions string                  `json:"permissions,omitempty"`
	Rules       [][]artifacts.Rule      `json:"rules,omitempty"`
	Sandbox     bool                    `json:"sandbox,omitempty"`
	Command     []string                `json:"command,omitempty"`
	Gates       []string                `json:"gates,omitempty"`
	GateOptions []artifacts.GateOptions `json:"gate_options,omitempty"`
}

// BoundsOf returns those of a launch that a desk has made.
func BoundsOf(launch artifacts.Launch) Bounds {
	return Bounds{
		Top: launch.ID, Permissions: launch.Permissions, Rules: launch.Agent.Permissions, Sandbox: launch.Sandbox != nil,
		Command: launch.Agent.Command, Gates: launch.Workspace.Gates, GateOptions: launch.Workspace.GateOptions,
	}
}

// Hold returns the launch of the run at the top, or of one below it, within the bounds. The host fills in a sandbox.
func (b Bounds) Hold(launch artifacts.Launch) artifacts.Launch {
	if b.Sandbox && launch.Sandbox == nil {
		launch.Sandbox = &artifacts.Sandbox{}
	}
	narrowestFirst := []string{"ask", "", "edits", "all"}
	if !slices.Contains(narrowestFirst[:slices.Index(narrowestFirst, b.Permissions)+1], launch.Permissions) {
		launch.Permissions = b.Permissions
	}
	launch.Agent.Permissions = rules.Join(launch.Agent.Permissions, b.Rules)
	if launch.ID == b.Top {
		launch.Agent.Command, launch.Workspace.Gates, launch.Workspace.GateOptions = b.Command, b.Gates, b.GateOptions
	}
	return launch
}
