package runtime

import (
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/routing"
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
func (f *Fleet) Agents(dir string) ([]AgentInfo, []string, error) {
	dir, err := f.folder(dir)
	if err != nil {
		return nil, nil, err
	}
	settings, err := config.Load(f.site.Paths, dir)
	if err != nil {
		return nil, nil, err
	}
	known := agents.Discover(f.site.Paths, settings, dir)
	infos := []AgentInfo{}
	for _, agent := range known.All() {
		route, err := f.router(settings).ChooseUsable(routing.Ask{Agent: agent})
		info := AgentInfo{
			Name: agent.Name, Description: agent.Description, Driver: route.Driver, Model: route.Model,
			Tools: agent.Tools, Source: agent.Source, Path: agent.Path, Available: err == nil, Aliases: agent.Aliases,
			OwnDriver: agent.Driver != "" || agent.DriverUnder(settings, f.site.Env) != settings.Driver,
		}
		if err != nil {
			info.Problem = err.Error()
		}
		infos = append(infos, info)
	}
	return infos, slices.Concat(settings.Warnings, known.Warnings()), nil
}

// Models lists the built-in driver's models that are allowed and have their key, as provider/id.
func (f *Fleet) Models(dir string) ([]string, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return settings.UsableModels(f.site.Env), nil
}

// DriverInfo is a driver that a launch may name.
type DriverInfo struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	// Hint says how to make it available.
	Hint string `json:"hint,omitempty"`
}

// Drivers lists the drivers that can run any agent. It runs no program.
func (f *Fleet) Drivers(dir string) ([]DriverInfo, error) {
	settings, err := f.Settings(dir)
	if err != nil {
		return nil, err
	}
	return f.driverInfos(settings), nil
}

func (f *Fleet) driverInfos(settings *config.Settings) (infos []DriverInfo) {
	for _, name := range config.GeneralDrivers() {
		info := DriverInfo{Name: name, Available: true}
		if _, err := f.router(settings).ChooseUsable(routing.Ask{Driver: name}); err != nil {
			info.Available, info.Hint = false, err.Error()
		}
		infos = append(infos, info)
	}
	return infos
}
