package launch

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
)

// planSchema checks the schema of a launch that has one, and adds it to the agent's prompt, which every driver passes on.
func planSchema(launch *artifacts.Launch) error {
	if len(launch.Schema) == 0 {
		return nil
	}
	if _, err := schema.Parse(launch.Schema); err != nil {
		return err
	}
	launch.Agent.Prompt = strings.TrimSpace(launch.Agent.Prompt + "\n\n" + schema.Instruction(launch.Schema))
	return nil
}
