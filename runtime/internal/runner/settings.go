package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// AbsFolder makes the path of a folder that must exist absolute. An empty one is the process's own.
func (s Site) AbsFolder(dir string) (string, error) {
	path, err := filepath.Abs(s.Paths.Expand(cmp.Or(dir, ".")))
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w; change to one that exists", err)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("the folder %s does not exist; make it, or name another", path)
	case err != nil:
		return "", fmt.Errorf("use the folder: %w", err)
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file, not a folder; name the folder to work in", path)
	}
	return path, nil
}

// Settings reads the settings that hold in the folder dir.
func (s Site) Settings(dir string) (*config.Settings, error) {
	dir, err := s.AbsFolder(dir)
	if err != nil {
		return nil, err
	}
	return config.Load(s.Paths, dir)
}

// Router chooses drivers and models by these settings.
func (s Site) Router(settings *config.Settings) routing.Router {
	return routing.New(s.Paths.State, settings, s.Env)
}
