package gridfile

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/agent-muster/muster/artifacts"
)

// ReplaceJSON swaps a file whole, and does not sync it. It is for what the hub can tell again.
func ReplaceJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Replace(path, data)
}

// Replace is ReplaceJSON for bytes.
func Replace(path string, data []byte) error {
	draft := path + "." + artifacts.NewCommandID()
	err := os.WriteFile(draft, data, 0o600)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // There may be none.
	}
	return err
}

// ReadJSON decodes a file.
func ReadJSON[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	} else if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}
