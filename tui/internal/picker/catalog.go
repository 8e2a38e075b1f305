package picker

import (
	"context"
	"errors"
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
	LaunchTries(ctx context.Context, task runtime.LaunchSpec, spec runtime.TriesSpec) ([]runtime.Launched, error)
	AddTask(ctx context.Context, spec runtime.TaskSpec) (runtime.ChangedTasks, error)
	Workflows(dir string) ([]runtime.WorkflowInfo, []string, error)
	LaunchWorkflow(ctx context.Context, spec runtime.WorkflowSpec) (runtime.Launched, error)
	Conversations(dir string, all bool) ([]runtime.Conversation, []string)
	Adopt(ctx context.Context, session string, spec runtime.LaunchSpec) (runtime.Launched, error)
	EventsAfter(id string, offset int64) (artifacts.Page, error)
	KnownMachines() (machines []runtime.Machine, isMember bool)
	OwnLaunch(id string) *artifacts.Launch
}

// catalog is what can be launched in a folder.
type catalog struct {
	agents    []runtime.AgentInfo
	workflows []runtime.WorkflowInfo
	drivers   []runtime.DriverInfo
	models    []string
	warnings  []string
	// defaults fill the form for each launch.
	defaults runtime.LaunchSpec
	// driver and worktrees are the settings driver and worktree.default.
	driver, worktrees string
	// sandboxed is the setting sandbox.enabled.
	sandboxed bool
	grid      grid
	// again is the original launch of the run that the user is repeating, if any.
	again *artifacts.Launch
	err   error
}

// catalogMsg names the run that it was read for, or none.
type catalogMsg struct {
	catalog
	of repeated
}

// loadCatalog reads the catalog. If a run is repeated, it also reads that run's launch.
func loadCatalog(fleet Fleet, dir string, again repeated) tea.Cmd {
	return func() tea.Msg {
		var c catalog
		if again.id != "" {
			c.again = again.launch(fleet)
		}
		c.grid = gridOf(fleet.KnownMachines())
		c.defaults, _ = fleet.LastLaunch(dir) // A project may have none.
		settings, err := fleet.Settings(dir)
		if err != nil {
			c.err = err
			return catalogMsg{c, again}
		}
		c.driver, c.worktrees, c.sandboxed = settings.Driver, settings.Worktree.Default, settings.Sandbox.Enabled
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

// settled reports whether the user has chosen a driver, in the settings or for the project.
func (c *catalog) settled() bool { return c.driver != "" || c.defaults.Driver != "" }

// bare reports whether nothing is set up that could run an agent.
func (c *catalog) bare() bool { return len(c.drivers) > 0 && len(c.availableDrivers()) == 0 }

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
