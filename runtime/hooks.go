package runtime

import (
	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// hooks gives a runner what it needs to have children.
type hooks struct{}

func (hooks) Workflow(site runner.Site) agents.Driver { return flowDriver{fleet: &Fleet{site: site}} }

func (hooks) Delegation(site runner.Site, parent runner.Parent) []agents.Tool {
	return delegationTools(&Fleet{site: site}, parent)
}
