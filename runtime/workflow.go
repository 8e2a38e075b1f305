package runtime

import (
	"encoding/json"

	"github.com/agent-muster/muster/agents"
)

func workflowDriver(*Fleet) agents.Driver { return nil }

// serveScript does the work of a script's process, and reports whether args name one.
func serveScript([]string) (bool, error) { return false, nil }

func checkSchema(json.RawMessage) error { return nil }
