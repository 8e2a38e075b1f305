package picker

import (
	"context"
	"errors"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// Fleet is what the picker asks of the runtime.
type Fleet interface {
	Agents(dir string) ([]runtime.AgentInfo, []string, error)
	Drivers(dir string) ([]runtime.DriverInfo, error)
	Models(dir string) ([]string, error)
	Settings(dir string) (*config.Settings, error)
	LastLaunch(dir string) (runtime.LaunchSpec, bool)
	RememberLaunch(dir string, spec runtime.LaunchSpec) error
	Launch(ctx context.Context, spec runtime.LaunchSpec) (runtime.Launched, error)
}

// catalog is what can be launched in a folder.
type catalog struct {
	agents   []runtime.AgentInfo
	drivers  []runtime.DriverInfo
	models   []string
	warnings []string
	// settled says that the user has chosen a driver before, in the settings or by a launch.
	settled bool
	last    runtime.LaunchSpec
	err     error
}

type catalogMsg struct{ catalog }

func loadCatalog(fleet Fleet, dir string) tea.Cmd {
	return func() tea.Msg {
		var c catalog
		c.last, c.settled = fleet.LastLaunch(dir)
		settings, err := fleet.Settings(dir)
		if err != nil {
			c.err = err
			return catalogMsg{c}
		}
		c.settled = c.settled || settings.Driver != ""
		var errs [3]error
		c.agents, c.warnings, errs[0] = fleet.Agents(dir)
		c.drivers, errs[1] = fleet.Drivers(dir)
		c.models, errs[2] = fleet.Models(dir)
		c.err = errors.Join(errs[:]...)
		return catalogMsg{c}
	}
}

func (c *catalog) agent(name string) runtime.AgentInfo {
	for _, agent := range c.agents {
		if agent.Name == name || slices.Contains(agent.Aliases, name) {
			return agent
		}
	}
	return runtime.AgentInfo{}
}

func (c *catalog) availableDrivers() []string {
	var names []string
	for _, driver := range c.drivers {
		if driver.Available {
			names = append(names, driver.Name)
		}
	}
	return names
}

// hasOwnDriver reports whether the agent runs on another driver than most do, which it must then name itself.
func (c *catalog) hasOwnDriver(name string) bool {
	counts, most := map[string]int{}, 0
	for _, agent := range c.agents {
		counts[agent.Driver]++
		most = max(most, counts[agent.Driver])
	}
	driver := c.agent(name).Driver
	return driver != "" && counts[driver] < most
}

// LaunchedMsg tells how a launch went.
type LaunchedMsg struct {
	runtime.Launched
	Err error
}

func launch(ctx context.Context, fleet Fleet, dir string, spec, memory runtime.LaunchSpec) tea.Cmd {
	return func() tea.Msg {
		launched, err := fleet.Launch(ctx, spec)
		if err == nil {
			if err := fleet.RememberLaunch(dir, memory); err != nil {
				launched.Notes = append(launched.Notes, err.Error())
			}
		}
		return LaunchedMsg{launched, err}
	}
}
