package picker

import (
	"slices"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

// The values of the option Machine that name no machine and no label.
const anyHost, here = "any", "here"

// mostChoices is how many machines and labels the arrow keys go through. With more, the option is typed.
const mostChoices = 10

// grid is what the picker knows of the other machines.
type grid struct {
	isMember bool
	// places are the values of the option Machine: the hosts, any, and then the labels.
	places []string
	// drivers are those that some host can use.
	drivers []string
}

func gridOf(machines []runtime.Machine, isMember bool) grid {
	g := grid{isMember: isMember}
	var labels []string
	for _, machine := range machines {
		if !machine.Desk && machine.Slots > 0 {
			g.places, labels, g.drivers = append(g.places, machine.Name), append(labels, machine.Labels...), append(g.drivers, machine.Drivers...)
		}
	}
	slices.Sort(labels)
	slices.Sort(g.drivers)
	g.places, g.drivers = slices.Concat(g.places, []string{anyHost}, slices.Compact(labels)), slices.Compact(g.drivers)
	return g
}

func (f *form) machineOption() *option {
	machine := text("Machine", func(r *request) *string { return &r.On }, fixed("this one"))
	machine.suggestions = func() []string { return f.catalog.grid.places }
	machine.when = func() bool { return f.catalog.grid.isMember && !f.adoption.isChosen() }
	return machine
}

// offerIn makes the option Machine one to choose from, or one to type.
func (g grid) offerIn(machine *option) {
	machine.choices = nil
	if len(g.places) <= mostChoices {
		machine.choices = machine.suggestions
	}
}

// leaves reports whether the run is to go to another machine, whose drivers and models count in place of this one's.
func (f *form) leaves() bool {
	on := strings.TrimSpace(f.machine.field.Value())
	return f.machine.when() && on != "" && !strings.EqualFold(on, here)
}
