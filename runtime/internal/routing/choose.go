// Package routing decides which driver and which models a run uses.
package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
)

// Router chooses by one set of settings, keys and setbacks.
type Router struct {
	Health
	// findModel resolves a name of the catalogue, and has the parameters of Settings.ResolveModel.
	findModel func(name, preferProvider string, env config.Env) (config.Model, error)
}

// New returns the router for a state folder. It contacts no provider, and so suits a listing.
func New(state string, settings *config.Settings, env config.Env) Router {
	return Router{Health: Health{State: state, Settings: settings, Env: env}, findModel: settings.ResolveModel}
}

// ForCheck returns a router that looks in a provider's own list before it refuses a model as unknown.
func (r Router) ForCheck(ctx context.Context) Router {
	r.findModel = func(name, preferProvider string, env config.Env) (config.Model, error) {
		return r.Settings.FindModel(ctx, name, preferProvider, env)
	}
	return r
}

// ForLaunch is ForCheck, and also saves what it finds, which the run's own process has to know.
func (r Router) ForLaunch(ctx context.Context) Router {
	r.findModel = func(name, preferProvider string, env config.Env) (config.Model, error) {
		model, err := r.Settings.FindModel(ctx, name, preferProvider, env)
		if err != nil {
			return model, err
		}
		return model, r.Settings.SaveFoundModels()
	}
	return r
}

// Ask is all that has a say in a run's driver and model.
type Ask struct {
	// Driver and Model are the launch's own, or the step's.
	Driver, Model string
	Role          TeamRole
	Agent         agents.Definition
	// TreeDriver and TreeModel are those that the run's workflow was launched with.
	TreeDriver, TreeModel string
	// Parent is the current launch of a child's parent.
	Parent *artifacts.Launch
	// Source is the current launch of the run whose conversation this one goes on from.
	Source *artifacts.Launch
	// Sees asks for models that take images, and Priced for those whose price is known.
	Sees, Priced bool
}

// TeamRole is what a team says about the model of one of its roles.
type TeamRole struct {
	Model, Thinking string
	Fallbacks       []string
}

// Route is the driver and the models of a run.
type Route struct {
	Driver string
	// Model is empty where a CLI's own default applies.
	Model, Thinking string
	// Reason says where the model was named.
	Reason string
	// Pool holds the model and then its fallbacks.
	Pool []artifacts.Candidate
	// Notes tell the user what was picked for them, and what was left out.
	Notes []string
	// LeftOut holds those of the notes that tell what was left out.
	LeftOut []string
}

// Choose is the one rule for a run's driver and models. With an error, the route still has the driver.
func (r Router) Choose(ask Ask) (Route, error) {
	route, err := r.chooseDriver(ask)
	if err != nil {
		return route, err
	} else if config.DriverNamed(route.Driver).Opaque && ask.Model == "" {
		return route, nil
	}
	name, err := r.chooseModel(ask, &route)
	if err != nil {
		return route, err
	}
	var chosen artifacts.Candidate
	if name != "" {
		if chosen, err = r.Resolve(route.Driver, name, ask.parentModel(route.Driver)); err != nil {
			return route, fmt.Errorf("%w (the model is from %s)", err, route.Reason)
		}
	}
	usual := cmp.Or(ask.Role.Thinking, ask.Agent.Thinking, r.Settings.Models.Thinking)
	if ask.Source != nil {
		usual = ask.Source.Thinking
	}
	if err := r.fillPool(ask, &route, chosen, usual); err != nil {
		return route, err
	}
	route.Model, route.Thinking = route.Pool[0].Model, route.Pool[0].Thinking
	if name := r.Settings.Models.Compaction; name != "" && config.DriverNamed(route.Driver).UsesCatalogue {
		// The run cannot look for a new model itself. If this one is unknown, it says so when it compacts.
		_, _ = r.Resolve(route.Driver, name, route.Model)
	}
	return route, nil
}

// ChooseUsable is Choose, with an error also for a route that is not Usable.
func (r Router) ChooseUsable(ask Ask) (Route, error) {
	route, err := r.Choose(ask)
	if err == nil {
		err = r.Usable(route, ask.Agent)
	}
	return route, err
}

// parentModel is the parent's current model, if a child on this driver can use it.
func (a Ask) parentModel(driver string) string {
	if a.Parent == nil || a.Parent.Driver != driver {
		return ""
	}
	return a.Parent.Model
}

// chooseModel returns the name from the first place that has one, and notes the place in the route.
func (r Router) chooseModel(ask Ask, route *Route) (string, error) {
	type place struct{ name, reason string }
	var places []place
	if ask.Source != nil {
		places = append(places, place{ask.Source.Model, "the run whose conversation it goes on from"})
	}
	agent := place{ask.Agent.Model, "the agent's file"}
	if ask.Agent.ModelOverridden {
		agent.reason = "agents.overrides"
	}
	if owner := ask.Agent.ModelOwner(); owner != "" && owner != route.Driver && !r.serves(route.Driver, agent.name) {
		route.Notes = append(route.Notes, fmt.Sprintf("agent %s names the model %s for %s; that is ignored on %s", ask.Agent.Name, agent.name, owner, route.Driver))
		agent.name = ""
	}
	places = append(places, place{ask.Model, "the launch"}, place{ask.Role.Model, "the team's role"}, agent)
	// A name for one driver means nothing to another.
	if ask.TreeDriver == "" || ask.TreeDriver == route.Driver {
		places = append(places, place{ask.TreeModel, "the workflow's --model"})
	}
	if ask.Parent != nil && config.DriverNamed(route.Driver).UsesCatalogue {
		places = append(places, place{r.Settings.Models.Subagent, "models.subagent"})
	}
	places = append(places, place{ask.parentModel(route.Driver), "its parent"},
		place{r.Settings.Drivers[route.Driver].Default, "drivers." + route.Driver + ".default"})
	for _, place := range places {
		if !NamesNone(place.name) {
			route.Reason = place.reason
			return place.name, nil
		}
	}
	if !config.DriverNamed(route.Driver).UsesCatalogue {
		route.Reason = "the CLI's own default"
		return "", nil
	}
	name, reason, err := r.Settings.DefaultModel(r.Env)
	route.Reason = reason
	if err == nil && r.Settings.Models.Default == "" {
		route.Notes = append(route.Notes, fmt.Sprintf("picked the model %s: %s", name, reason))
	}
	return name, err
}

// serves reports whether a driver is known to have a model, and the key to it.
func (r Router) serves(driver, name string) bool {
	if !config.DriverNamed(driver).UsesCatalogue {
		return false
	}
	found, err := r.Resolve(driver, name, "")
	return err == nil && r.unfit(found.Model, Ask{}) == nil
}

// NamesNone reports whether a name leaves the choice of a model to the next place.
func NamesNone(name string) bool { return name == "" || name == "inherit" || name == "false" }

func (r Router) chooseDriver(ask Ask) (Route, error) {
	settings := r.Settings
	name := cmp.Or(ask.Driver, ask.Agent.Driver, ask.TreeDriver, ask.Agent.DriverUnder(settings, r.Env))
	if ask.Source != nil {
		if asked := cmp.Or(ask.Driver, ask.Agent.Driver); asked != "" && asked != ask.Source.Driver {
			return Route{}, fmt.Errorf("a conversation on %s cannot go on on %s; give it a fresh context, or the same driver", ask.Source.Driver, asked)
		}
		name = ask.Source.Driver
	} else if name == "" && ask.Parent != nil && ask.Parent.Driver != artifacts.DriverWorkflow {
		name = ask.Parent.Driver
	}
	if name != "" {
		if names := drivers.Names(); !slices.Contains(names, name) {
			return Route{}, fmt.Errorf("there is no driver %q; the drivers are %s%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
		}
		return Route{Driver: name}, nil
	}
	// Settings for the built-in driver's models, or one named by provider, show which driver is meant.
	if settings.Models.Default != "" || len(settings.Providers) > 0 || strings.Contains(cmp.Or(ask.Model, ask.Role.Model, ask.Agent.Model, ask.TreeModel), "/") {
		return Route{Driver: drivers.Builtin}, nil
	}
	// A CLI was installed on purpose, and is often paid for already. A key may only happen to be there.
	for _, name := range preferredCLIs() {
		if installed, _ := drivers.Installed(name, r.Env); installed && (!config.DriverNamed(name).LastResort || !r.hasOwnModel()) {
			return Route{Driver: name, Notes: []string{fmt.Sprintf(
				"picked the driver %s, which is installed; to choose another, use --driver or set driver in config.yaml", name)}}, nil
		}
	}
	return Route{Driver: drivers.Builtin}, nil
}

// hasOwnModel reports whether the built-in driver has a key for some model.
func (r Router) hasOwnModel() bool {
	_, _, err := r.Settings.DefaultModel(r.Env)
	return !errors.Is(err, config.ErrNoModel)
}

// preferredCLIs lists the drivers that may be picked because they are installed, the first choice first.
func preferredCLIs() []string {
	names := slices.DeleteFunc(config.DriverNames(), func(name string) bool { return config.DriverNamed(name).Preference == 0 })
	slices.SortStableFunc(names, func(a, b string) int { return config.DriverNamed(a).Preference - config.DriverNamed(b).Preference })
	return names
}

// Resolve turns a model's name into what a run records. On the built-in driver, a bare id prefers the
// provider of the model current.
func (r Router) Resolve(driver, name, current string) (artifacts.Candidate, error) {
	model, thinking := config.SplitModel(name)
	switch {
	case config.DriverNamed(driver).Opaque:
		return artifacts.Candidate{}, fmt.Errorf("the %s driver has no model to choose; put it in the agent's command", driver)
	case config.DriverNamed(driver).UsesCatalogue:
		found, err := r.findModel(name, providerOf(current), r.Env)
		return artifacts.Candidate{Model: found.Name(), Thinking: found.Level}, err
	case strings.HasPrefix(model, "-"):
		return artifacts.Candidate{}, fmt.Errorf("the model %q looks like a flag; give one of %s's own names for a model", model, driver)
	}
	return artifacts.Candidate{Model: model, Thinking: thinking}, nil
}

// Usable says why a route cannot be launched, as far as that can be told without running a program.
func (r Router) Usable(route Route, agent agents.Definition) error {
	if err := agent.CheckTools(route.Driver); err != nil {
		return err
	}
	switch driver := config.DriverNamed(route.Driver); {
	case driver.UsesCatalogue:
		return r.unfit(route.Model, Ask{})
	case driver.RunsCommand:
		if len(agent.Command) == 0 {
			return errors.New("it names no command; add command: [program, args…] to its file")
		}
		_, err := r.Env.LookPath(agent.Command[0])
		return err
	}
	if installed, hint := drivers.Installed(route.Driver, r.Env); !installed {
		return errors.New(hint)
	}
	return nil
}
