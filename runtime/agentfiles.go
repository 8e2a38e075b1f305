package runtime

import (
	"fmt"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// agentFiles finds, makes and checks agents' files.
type agentFiles struct {
	site runner.Site
}

// discover finds the agents that can be named in the folder dir.
func (a agentFiles) discover(dir string) (*agents.Set, error) {
	settings, err := a.site.Settings(dir)
	if err != nil {
		return nil, err
	}
	return agents.Discover(a.site.Paths, settings, settings.Project.Root), nil
}

func (a agentFiles) NewAgentFile(dir, name string) (string, error) {
	known, err := a.discover(dir)
	if err != nil {
		return "", err
	}
	// The template would take that agent's place, with none of its prompt.
	if agent, err := known.Find(name); err == nil && agent.Name == name {
		return "", fmt.Errorf("there is an agent %s already; to change it: muster agents edit %[1]s", name)
	}
	return agents.Create(a.site.Paths, name)
}

func (a agentFiles) AgentFile(dir, name string) (string, error) {
	known, err := a.discover(dir)
	if err != nil {
		return "", err
	}
	return known.File(name)
}

func (a agentFiles) CheckAgentFile(dir, path string) (name string, warnings []string, err error) {
	known, err := a.discover(dir)
	if err != nil {
		return "", nil, err
	}
	agent, warnings, err := known.Check(path)
	return agent.Name, warnings, err
}
