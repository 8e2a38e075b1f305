package missionfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/durable"
)

const (
	stateFile = "state.json"
	// maxState bounds the keys and the values of a mission's state together, as JSON.
	maxState = 256 << 10
)

type state struct {
	Format int                        `json:"format"`
	Values map[string]json.RawMessage `json:"values"`
}

// State returns what the mission's scripts have stored.
func (f Folder) State(name string) (map[string]json.RawMessage, error) {
	var stored state
	if err := durable.Load(f.path(name, stateFile), &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if stored.Values == nil {
		return map[string]json.RawMessage{}, nil
	}
	return stored.Values, nil
}

// SetState stores a value under a key, or with no value removes the key.
func (f Folder) SetState(ctx context.Context, name, key string, value json.RawMessage) error {
	return f.locked(ctx, name, func(Record) error {
		values, err := f.State(name)
		if err != nil {
			return err
		}
		values[key] = value
		if len(value) == 0 {
			delete(values, key)
		}
		size := 0
		for key, value := range values {
			size += len(key) + len(value)
		}
		if size > maxState && len(value) > 0 {
			return fmt.Errorf("the state of mission %s would be over the limit of %d KiB; store less, or set a key to undefined to remove it", name, maxState>>10)
		}
		return saveAs(f, name, stateFile, state{artifacts.Format, values})
	})
}
