// Package routing decides which driver and which models a run uses.
package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
)

// Ask is all that has a say in a run's driver and model.
type Ask struct {
	// Driver and Model are the launch's own.
	Driver, Model string
	Agent         agents.Definition
}

// Route is the driver and the model of a run.
type Route struct {
	Driver string
	// Model is empty where a CLI's own default applies.
	Model, Thinking string
	// Reason says where the model was named.
	Reason string
	// Notes tell the user what was picked for them.
	Notes []string
}

// Choose is the one rule for a run's driver and model. With an error, the route still has the driver.
func Choose(ask Ask, settings *config.Settings, env config.Env) (Route, error) {
	route, err := chooseDriver(ask, settings, env)
	if err != nil || route.Driver == drivers.Command {
		return route, err
	}
	name := cmp.Or(ask.Model, ask.Agent.Model, settings.Drivers[route.Driver].Default)
	if name == "" && route.Driver == drivers.Builtin {
		if name, route.Reason, err = settings.DefaultModel(env); err != nil {
			return route, err
		}
		if settings.Models.Default == "" {
			route.Notes = append(route.Notes, fmt.Sprintf("picked the model %s: %s", name, route.Reason))
		}
	}
	if name != "" {
		route.Model, route.Thinking, err = Resolve(route.Driver, name, "", settings, env)
	}
	route.Thinking = cmp.Or(route.Thinking, ask.Agent.Thinking, settings.Models.Thinking)
	return route, err
}

func chooseDriver(ask Ask, settings *config.Settings, env config.Env) (Route, error) {
	if name := cmp.Or(ask.Driver, ask.Agent.Driver, settings.Driver); name != "" {
		if names := drivers.Names(); !slices.Contains(names, name) {
			return Route{}, fmt.Errorf("there is no driver %q; the drivers are %s%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
		}
		return Route{Driver: name}, nil
	}
	// Settings for the built-in driver's models, or one named by provider, show which driver is meant.
	if settings.Models.Default != "" || len(settings.Providers) > 0 || strings.Contains(cmp.Or(ask.Model, ask.Agent.Model), "/") {
		return Route{Driver: drivers.Builtin}, nil
	}
	// A CLI was installed on purpose, and is often paid for already. A key may only happen to be there.
	for _, name := range []string{drivers.Claude, drivers.Codex, drivers.Pi} {
		if installed, _ := drivers.Installed(name, env); installed {
			return Route{Driver: name, Notes: []string{fmt.Sprintf(
				"picked the driver %s, which is installed; to choose another, use --driver or set driver in config.yaml", name)}}, nil
		}
	}
	return Route{Driver: drivers.Builtin}, nil
}

// Resolve turns a model's name into what a run records. On the built-in driver, a bare id prefers the
// provider of the model current.
func Resolve(driver, name, current string, settings *config.Settings, env config.Env) (model, thinking string, err error) {
	model, thinking = config.SplitModel(name)
	switch driver {
	case drivers.Command:
		return "", "", errors.New("the command driver has no model to choose; put it in the agent's command")
	case drivers.Builtin:
		provider, _, _ := strings.Cut(current, "/")
		found, err := settings.ResolveModel(name, provider, env)
		return found.Name(), thinking, err
	}
	if strings.HasPrefix(model, "-") {
		return "", "", fmt.Errorf("the model %q looks like a flag; give one of %s's own names for a model", model, driver)
	}
	return model, thinking, nil
}

// Usable says why a route cannot be launched, as far as that can be told without running a program.
func Usable(route Route, agent agents.Definition, settings *config.Settings, env config.Env) error {
	switch route.Driver {
	case drivers.Builtin:
		model, err := settings.Model(route.Model)
		if err == nil {
			_, err = model.Key(env)
		}
		return err
	case drivers.Command:
		if len(agent.Command) == 0 {
			return errors.New("it names no command; add command: [program, args…] to its file")
		}
		_, err := env.LookPath(agent.Command[0])
		return err
	}
	if installed, hint := drivers.Installed(route.Driver, env); !installed {
		return errors.New(hint)
	}
	return nil
}
