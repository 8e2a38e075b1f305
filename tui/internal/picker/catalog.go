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

// LaunchedMsg tells how a launch went.
type LaunchedMsg struct {
	runtime.Launched
	// Task is set in place of a run, if that was added to the backlog.
	Task *runtime.Task
	Err  error
	// defaults is what became the project's defaults with this launch, or nil.
	defaults *runtime.LaunchSpec
}

// request is all that the form asks for.
type request struct {
	runtime.LaunchSpec
	// schemaFile is read into Schema as the run is launched.
	schemaFile string
	// session names the conversation to adopt, if there is one.
	session string
	// tries, unless 0, is how many runs get the task.
	tries int
	// backlog, after and land make it a task.
	backlog, after string
	land           *bool
	isWorkflow     bool
	flow           runtime.WorkflowSpec
	// defaults, unless nil, become the project's if the launch succeeds.
	defaults *runtime.LaunchSpec
}

func (r request) launch(ctx context.Context, fleet Fleet) (msg LaunchedMsg, err error) {
	if r.schemaFile != "" {
		if r.Schema, err = readSchema(r.schemaFile); err != nil {
			return msg, fmt.Errorf("read the schema: %w", err)
		}
	}
	switch {
	case r.session != "":
		msg.Launched, err = fleet.Adopt(ctx, r.session, r.LaunchSpec)
	case r.isWorkflow:
		r.Agent, r.Task = "", ""
		r.flow.Defaults = r.LaunchSpec
		msg.Launched, err = fleet.LaunchWorkflow(ctx, r.flow)
	case r.tries > 0 && r.isTask():
		err = errors.New("a task in the backlog has one try; clear Tries, or Backlog, After and Land")
	case r.tries > 0:
		msg.Launched, err = r.launchTries(ctx, fleet)
	case r.isTask():
		msg.Task, msg.Notes, err = r.add(ctx, fleet)
	default:
		msg.Launched, err = fleet.Launch(ctx, r.LaunchSpec)
	}
	return msg, err
}

// launchTries returns the first try, and a failure after that as a note, so that the form does not launch them all again.
func (r request) launchTries(ctx context.Context, fleet Fleet) (runtime.Launched, error) {
	all, err := fleet.LaunchTries(ctx, r.LaunchSpec, runtime.TriesSpec{Times: r.tries})
	if len(all) == 0 {
		return runtime.Launched{}, err
	}
	if err != nil {
		all[0].Notes = append(all[0].Notes, err.Error())
	}
	return all[0], nil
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

func launch(ctx context.Context, fleet Fleet, dir string, r request) tea.Cmd {
	return func() tea.Msg {
		launched, err := r.launch(ctx, fleet)
		if err == nil && r.defaults != nil {
			if err := fleet.RememberLaunch(dir, *r.defaults); err != nil {
				launched.Notes = append(launched.Notes, err.Error())
			}
		}
		launched.Err, launched.defaults = err, r.defaults
		return launched
	}
}

// keptMsg tells whether these have become the project's defaults.
type keptMsg struct {
	defaults runtime.LaunchSpec
	err      error
}

func keep(fleet Fleet, dir string, defaults runtime.LaunchSpec) tea.Cmd {
	return func() tea.Msg { return keptMsg{defaults, fleet.RememberLaunch(dir, defaults)} }
}
