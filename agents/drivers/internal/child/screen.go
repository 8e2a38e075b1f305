package child

import (
	"path/filepath"

	"github.com/agent-muster/muster/agents"
)

// Screen returns the CLI as a program for a person's terminal, in the run's folder.
func (c CLI) Screen(spec agents.Spec, args []string) (agents.Program, error) {
	path, err := c.Find(spec.Env)
	return agents.Program{
		Path: path, Args: append([]string{c.Name}, args...), Dir: spec.Launch.Cwd, Env: Environment(spec.Env).With("PWD", spec.Launch.Cwd),
	}, err
}

// WriteFile is Session.WriteFile for a hand-over, which has no session.
func WriteFile(spec agents.Spec, name string, data []byte) (path string, err error) {
	path = filepath.Join(spec.Dir, name)
	return path, writeFile(path, data)
}
