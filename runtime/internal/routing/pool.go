package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

var errBlind = errors.New("cannot see images")

// pool gathers the models that will do for one run.
type pool struct {
	Router
	ask   Ask
	route *Route
	// thinking is the level of a model that names none.
	thinking string
	// blind tells of the models that were passed over because they cannot see.
	blind []string
}

// add says why a model will not do. One that only cannot see is passed over.
func (p *pool) add(candidate artifacts.Candidate) error {
	if slices.ContainsFunc(p.route.Pool, func(other artifacts.Candidate) bool { return other.Model == candidate.Model }) {
		return nil
	}
	if config.DriverNamed(p.route.Driver).UsesCatalogue {
		if err := p.unfit(candidate.Model, p.ask); errors.Is(err, errBlind) {
			p.blind = append(p.blind, err.Error())
			return nil
		} else if err != nil {
			return err
		}
	}
	candidate.Thinking = cmp.Or(candidate.Thinking, p.thinking)
	p.route.Pool = append(p.route.Pool, candidate)
	return nil
}

func (p *pool) addNamed(name, current string) error {
	candidate, err := p.Resolve(p.route.Driver, name, current)
	if err != nil {
		return err
	}
	return p.add(candidate)
}

// fillPool gives a route its pool. The chosen model must do; a fallback that will not is left out, with a note.
func (r Router) fillPool(ask Ask, route *Route, chosen artifacts.Candidate, thinking string) error {
	p := &pool{Router: r, ask: ask, route: route, thinking: thinking}
	usesCatalogue := config.DriverNamed(route.Driver).UsesCatalogue
	standIn := "the first of the pool that can see"
	// models.vision stands in for a model that was not named for this very run.
	if vision := r.Settings.Models.Vision; usesCatalogue && ask.Sees && vision != "" && (NamesNone(ask.Model) || r.unfit(chosen.Model, ask) != nil) {
		if err := p.addNamed(vision, chosen.Model); err != nil {
			return fmt.Errorf("models.vision: %w", err)
		} else if len(route.Pool) > 0 {
			standIn = "models.vision"
		}
	}
	if err := p.add(chosen); err != nil && len(route.Pool) == 0 {
		route.Model = chosen.Model
		return err
	}
	for _, name := range r.fallbacks(ask, route.Driver) {
		if err := p.addNamed(name, chosen.Model); err != nil {
			note := fmt.Sprintf("the fallback %s is left out: %v", name, err)
			route.Notes, route.LeftOut = append(route.Notes, note), append(route.LeftOut, note)
		}
	}
	blind := strings.Join(p.blind, "; ")
	if usesCatalogue {
		full := len(route.Pool) + r.Settings.Models.AutoFallback.Max
		for _, name := range r.tail(chosen.Model) {
			if len(route.Pool) < full {
				_ = p.add(artifacts.Candidate{Model: name}) // Nobody named it, so nobody misses it.
			}
		}
	}

	if len(route.Pool) == 0 {
		return fmt.Errorf("no model can take the image: %s; set models.vision, or vision: true on a model that can", blind)
	} else if first := route.Pool[0].Model; first != chosen.Model {
		route.Reason = standIn
		route.Notes = append(route.Notes, fmt.Sprintf("picked the model %s for the image: %s", first, standIn))
	}
	return nil
}

func (r Router) fallbacks(ask Ask, driver string) []string {
	usual := r.Settings.Drivers[driver].Fallbacks
	if config.DriverNamed(driver).UsesCatalogue {
		usual = r.Settings.Models.Fallbacks
	}
	return slices.DeleteFunc(slices.Concat(ask.Role.Fallbacks, ask.Agent.FallbackModels, usual, []string{ask.parentModel(driver)}), NamesNone)
}

// tail returns the models that models.auto_fallback draws from, the best first.
func (r Router) tail(chosen string) []string {
	auto := r.Settings.Models.AutoFallback
	if auto.Max == 0 {
		return nil
	}
	near := r.nearProviders()
	rank := func(name string) int {
		switch provider := providerOf(name); {
		case slices.Contains(near, provider):
			return 2
		case auto.Order == config.SameProviderFirst && provider == providerOf(chosen):
			return 0
		}
		return 1
	}
	names := r.Settings.UsableModels(r.Env)
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

// unfit says why a model of the built-in driver cannot serve a run.
func (r Router) unfit(name string, ask Ask) error {
	model, err := r.Settings.Model(name)
	if err == nil {
		_, err = model.Key(r.Env)
	}
	switch {
	case err != nil:
		return err
	case ask.Sees && !model.Sees:
		return fmt.Errorf("%s %w", name, errBlind)
	case ask.Priced && model.Price == nil:
		return ErrNoPrice(name)
	}
	return nil
}

// ErrNoPrice is the refusal of a cost limit on a model whose price is unknown.
func ErrNoPrice(model string) error { return errors.New(NoPrice(model).Message) }

// NoPrice is the same as the error of a run that parks for it.
func NoPrice(model string) *artifacts.Error {
	cause := fmt.Sprintf("--max-cost cannot hold on %s, which has no known price", model)
	return &artifacts.Error{Code: artifacts.CodeBudget, Cause: cause, Message: cause + "; give it a price in config.yaml, or use --max-tokens"}
}

// Priced reports whether the cost of a run on this model can be told. A CLI has to report it first.
func (r Router) Priced(driver, name string) bool {
	if !config.DriverNamed(driver).UsesCatalogue {
		return !config.DriverNamed(driver).Opaque
	}
	model, err := r.Settings.Model(name)
	return err == nil && model.Price != nil
}
