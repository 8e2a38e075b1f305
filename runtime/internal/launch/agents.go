package launch

import (
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// AgentInfo is an agent as it would be launched. Its JSON is what "muster agents --json" prints.
type AgentInfo struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Driver      string `json:"driver"`
	Model       string `json:"model"`
	// Tools has muster's names. Nil means all.
	Tools     []string `json:"tools"`
	Source    string   `json:"source"`
	Path      string   `json:"path"`
	Available bool     `json:"available"`
	Aliases   []string `json:"aliases,omitempty"`
	// OwnDriver is set if the agent's file, or the folder that it is in, chose Driver.
	OwnDriver bool `json:"own_driver"`
	// Problem says why an agent is not available.
	Problem string `json:"problem,omitempty"`
}

// Agents lists the agents that can be named in the folder dir, and tells of the files and settings
// that were passed over. It runs no program.
func Agents(site runner.Site, dir string) ([]AgentInfo, []string, error) {
	dir, err := site.AbsFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	settings, err := config.Load(site.Paths, dir)
	if err != nil {
		return nil, nil, err
	}
	known := agents.Discover(site.Paths, settings, dir)
	infos := []AgentInfo{}
	for _, agent := range known.All() {
		route, err := site.Router(settings).ChooseUsable(routing.Ask{Agent: agent})
		info := AgentInfo{
			Name: agent.Name, Description: agent.Description, Driver: route.Driver, Model: route.Model,
			Tools: agent.Tools, Source: agent.Source, Path: agent.Path, Available: err == nil, Aliases: agent.Aliases,
			OwnDriver: agent.Driver != "" || agent.DriverUnder(settings, site.Env) != settings.Driver,
		}
		if err != nil {
			info.Problem = err.Error()
		}
		infos = append(infos, info)
	}
	return infos, slices.Concat(settings.Warnings, known.Warnings()), nil
}

// IsAgent reports whether a word names an agent in the folder dir, whether or not that can be launched.
func IsAgent(site runner.Site, dir, word string) (bool, error) {
	dir, err := site.AbsFolder(dir)
	if err != nil {
		return false, err
	}
	settings, err := config.Load(site.Paths, dir)
	if err != nil {
		return false, err
	}
	return agents.Discover(site.Paths, settings, dir).Knows(word), nil
}
