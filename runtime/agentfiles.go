package runtime

import (
	"fmt"

	"github.com/agent-muster/muster/agents"
)

// discover finds the agents that can be named in the folder dir.
func (f *Fleet) discover(dir string) (*agents.Set, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return agents.Discover(f.site.Paths, settings, settings.Project.Root), nil
}

// NewAgentFile writes the file of a new agent of the user's, from a template, and returns its path.
func (f *Fleet) NewAgentFile(dir, name string) (string, error) {
	known, err := f.discover(dir)
	if err != nil {
		return "", err
	}
	// The template would take that agent's place, with none of its prompt.
	if agent, err := known.Find(name); err == nil && agent.Name == name {
		return "", fmt.Errorf("there is an agent %s already; to change it: muster agents edit %[1]s", name)
	}
	return agents.Create(f.site.Paths, name)
}

// AgentFile returns the path of an agent's file, even if that is broken. A bundled agent is first
// copied to the user's folder, where the copy takes its place.
func (f *Fleet) AgentFile(dir, name string) (string, error) {
	known, err := f.discover(dir)
	if err != nil {
		return "", err
	}
	return known.File(name)
}

// CheckAgentFile returns the name of a file's agent and what in the file has no effect, or else its
// first fault, with the line.
func (f *Fleet) CheckAgentFile(dir, path string) (name string, warnings []string, err error) {
	known, err := f.discover(dir)
	if err != nil {
		return "", nil, err
	}
	agent, warnings, err := known.Check(path)
	return agent.Name, warnings, err
}
