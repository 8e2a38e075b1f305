// Package durable changes the files that any process may write, and that no log could rebuild.
package durable

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
)

// Locked makes the folder dir, and calls change with the lock that all its writers take.
func Locked(ctx context.Context, dir string, change func() error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return artifacts.WriteError("make "+dir, err)
	}
	lock, err := filelock.Await(ctx, dir, filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	defer filelock.Release(lock)
	return change()
}

// Replace writes a file whole or not at all, and returns once that would outlast a power cut. The caller
// has a lock that keeps other writers of that file away.
func Replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	draft := filepath.Join(dir, "."+filepath.Base(path)+".new")
	for _, step := range []func() error{
		func() error { return os.WriteFile(draft, data, 0o600) },
		func() error { return Flush(draft) },
		func() error { return os.Rename(draft, path) },
		func() error { return Flush(dir) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Save is Replace for a value, as a line of JSON.
func Save[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Replace(path, append(data, '\n'))
}

// Flush returns once a file, or the list of a folder, has reached the disk.
func Flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Load decodes a JSON file that names its format. If there is none, the error is fs.ErrNotExist.
func Load[T any](path string, value *T) error { return LoadUpTo(artifacts.Format, path, value) }

// LoadUpTo is Load for a file that may have a later format, up to newest.
func LoadUpTo[T any](newest int, path string, value *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head struct {
		Format int `json:"format"`
	}
	err = json.Unmarshal(data, &head)
	if head.Format > newest {
		return fmt.Errorf("a newer muster wrote %s (format %d; this one reads up to %d); upgrade muster to use it", path, head.Format, newest)
	}
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); mend it, or move it away to start afresh", path, err)
	}
	return nil
}
