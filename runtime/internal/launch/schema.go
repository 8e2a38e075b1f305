package launch

import (
	"encoding/json"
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
	launch.Agent.Prompt = WithSchema(launch.Agent.Prompt, launch.Schema)
	return nil
}

// WithSchema returns an agent's prompt with the word that its answer must match a schema.
func WithSchema(prompt string, answer json.RawMessage) string {
	return strings.TrimSpace(prompt + "\n\n" + schema.Instruction(answer))
}
