package runtime

import "github.com/agent-muster/muster/runtime/internal/workflow/schema"

// CheckSchema says why a launch would refuse a JSON Schema, so that its caller can name the file.
func CheckSchema(text []byte) error {
	_, err := schema.Parse(text)
	return err
}
