package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config/suggest"
)

// Find returns the agent with a name or an alias. Case matters only where it tells two names apart.
func (s *Set) Find(name string) (Definition, error) {
	agent, err := s.one(name)
	switch {
	case err != nil:
		return Definition{}, err
	case agent.err != nil:
		return Definition{}, fmt.Errorf("agent %s cannot be launched: %w", agent.Name, agent.err)
	case agent.disabled:
		return Definition{}, fmt.Errorf("agent %s is not enabled; see agents.enabled in config.yaml, and its own disabled field", agent.Name)
	}
	return agent.Definition, nil
}

// Knows reports whether the name is an agent's, even one that is broken, turned off or waiting for trust.
func (s *Set) Knows(name string) bool {
	return len(s.matches(name)) > 0 || slices.ContainsFunc(s.waiting, func(path string) bool { return strings.EqualFold(nameOfFile(path), name) })
}

// All returns the agents that can be launched, in the order of their names.
func (s *Set) All() []Definition {
	var all []Definition
	for _, agent := range s.agents {
		if agent.err == nil && !agent.disabled {
			all = append(all, agent.Definition)
		}
	}
	return all
}

// Warnings tells of files that were skipped or wait for trust, and of settings that had no effect.
func (s *Set) Warnings() []string { return s.warnings }

// Broken gives the fault of each enabled agent whose file or override cannot be read. Warnings has them too.
func (s *Set) Broken() []string {
	var faults []string
	for _, agent := range s.agents {
		if agent.err != nil && !agent.disabled {
			faults = append(faults, agent.err.Error())
		}
	}
	return faults
}

// Disabled names the agents that are turned off.
func (s *Set) Disabled() []string {
	var names []string
	for _, agent := range s.agents {
		if agent.disabled {
			names = append(names, agent.Name)
		}
	}
	return names
}

// one also returns an agent that is broken or disabled.
func (s *Set) one(name string) (*parsedAgent, error) {
	matches := s.matches(name)
	if enabled := slices.DeleteFunc(slices.Clone(matches), func(agent *parsedAgent) bool { return agent.disabled }); len(enabled) > 0 {
		matches = enabled
	}
	switch len(matches) {
	case 0:
		return nil, s.unknown(name)
	case 1:
		return matches[0], nil
	}
	var names []string
	for _, agent := range matches {
		names = append(names, agent.Name)
	}
	return nil, fmt.Errorf("agent %q is ambiguous; name one of %s", name, strings.Join(names, ", "))
}

func (s *Set) unknown(name string) error {
	if i := slices.IndexFunc(s.waiting, func(path string) bool { return strings.EqualFold(nameOfFile(path), name) }); i >= 0 {
		return fmt.Errorf("agent %q is waiting: read %s, then run `muster trust` to load this project's files", name, s.waiting[i])
	}
	hint := cmp.Or(suggest.Hint(name, s.names()), "; `muster agents` lists them.")
	if len(s.waiting) > 0 {
		return fmt.Errorf("unknown agent %q%s This project's own agents load after `muster trust`", name, hint)
	}
	return fmt.Errorf("unknown agent %q%s", name, strings.TrimSuffix(hint, "."))
}

// matches returns the agents that name fits best: as their name, in another case, or as an alias.
func (s *Set) matches(name string) []*parsedAgent {
	same := func(other string) bool { return strings.EqualFold(other, name) }
	for _, fits := range []func(*parsedAgent) bool{
		func(agent *parsedAgent) bool { return agent.fullName() == name },
		func(agent *parsedAgent) bool { return same(agent.fullName()) },
		func(agent *parsedAgent) bool { return same(agent.Name) || slices.ContainsFunc(agent.Aliases, same) },
		// A broken file's name may be among what could not be read.
		func(agent *parsedAgent) bool { return agent.err != nil && same(nameOfFile(agent.Path)) },
	} {
		if found := slices.DeleteFunc(slices.Clone(s.agents), func(agent *parsedAgent) bool { return !fits(agent) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

func (s *Set) names() []string {
	var names, aliases []string
	for _, agent := range s.agents {
		if !agent.disabled {
			names, aliases = append(names, agent.fullName()), append(aliases, agent.Aliases...)
		}
	}
	return append(names, aliases...)
}
