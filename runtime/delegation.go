package runtime

import (
	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

func delegationTools(*Fleet, runner.Parent) []agents.Tool { return nil }
