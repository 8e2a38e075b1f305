package picker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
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
	Workflows(dir string) ([]runtime.WorkflowInfo, []string, error)
	LaunchWorkflow(ctx context.Context, spec runtime.WorkflowSpec) (runtime.Launched, error)
	EventsAfter(id string, offset int64) (artifacts.Page, error)
}

// catalog is what can be launched in a folder.
type catalog struct {
	agents    []runtime.AgentInfo
	workflows []runtime.WorkflowInfo
	drivers   []runtime.DriverInfo
	models    []string
	warnings  []string
	// settled says that the user has chosen a driver before, in the settings or by a launch.
	settled bool
	last    runtime.LaunchSpec
	// again is the original launch of the run that the user is repeating, if any.
	again *artifacts.Launch
	err   error
}

// catalogMsg names the run that it was read for, or none.
type catalogMsg struct {
	catalog
	of string
}

// loadCatalog reads the catalog. If again is a run's id, it also reads that run's launch.
func loadCatalog(fleet Fleet, dir, again string) tea.Cmd {
	return func() tea.Msg {
		var c catalog
		if again != "" {
			// A log that cannot be read leaves the form with what the list knows of the run.
			if page, _ := fleet.EventsAfter(again, 0); len(page.Events) > 0 {
				c.again = page.Events[0].Launch
			}
		}
		c.last, c.settled = fleet.LastLaunch(dir)
		settings, err := fleet.Settings(dir)
		if err != nil {
			c.err = err
			return catalogMsg{c, again}
		}
		c.settled = c.settled || settings.Driver != ""
		var errs [4]error
		c.agents, c.warnings, errs[0] = fleet.Agents(dir)
		c.drivers, errs[1] = fleet.Drivers(dir)
		c.models, errs[2] = fleet.Models(dir)
		var warnings []string
		c.workflows, warnings, errs[3] = fleet.Workflows(dir)
		c.warnings = append(c.warnings, warnings...)
		c.err = errors.Join(errs[:]...)
		return catalogMsg{c, again}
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

// LaunchedMsg tells how a launch went.
type LaunchedMsg struct {
	runtime.Launched
	Err error
}

// request is all that the form asks for.
type request struct {
	runtime.LaunchSpec
	// schemaFile is read into Schema as the run is launched.
	schemaFile string
	isWorkflow bool
	flow       runtime.WorkflowSpec
}

func (r request) launch(ctx context.Context, fleet Fleet) (_ runtime.Launched, err error) {
	if r.schemaFile != "" {
		if r.Schema, err = readSchema(r.schemaFile); err != nil {
			return runtime.Launched{}, fmt.Errorf("read the schema: %w", err)
		}
	}
	if !r.isWorkflow {
		return fleet.Launch(ctx, r.LaunchSpec)
	}
	r.Agent, r.Task = "", ""
	r.flow.Defaults = r.LaunchSpec
	return fleet.LaunchWorkflow(ctx, r.flow)
}

func readSchema(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > runtime.MaxText {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", path, runtime.MaxText>>20)
	}
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}

func launch(ctx context.Context, fleet Fleet, dir string, r request, memory runtime.LaunchSpec) tea.Cmd {
	return func() tea.Msg {
		launched, err := r.launch(ctx, fleet)
		if err == nil {
			if err := fleet.RememberLaunch(dir, memory); err != nil {
				launched.Notes = append(launched.Notes, err.Error())
			}
		}
		return LaunchedMsg{launched, err}
	}
}
