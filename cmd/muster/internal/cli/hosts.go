package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/runtime"
)

func hostsCommand() command {
	return command{
		name:        "hosts",
		summary:     "List the machines of the grid, and add or remove one",
		about:       "With no command it asks the hub for the hosts, which run agents, and the desks, which direct them.",
		examples:    []string{"muster hosts", "muster hosts invite gpu"},
		subcommands: []command{hostsInviteCommand(), hostsDrainCommand(), hostsRemoveCommand()},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				machines, err := fleet.Grid().Machines(ctx)
				if err != nil {
					return err
				}
				return a.print(*asJSON, withLabels(machines), func() string { return table(machineRows(machines, time.Now()), a.width()) })
			})
		},
	}
}

// withLabels makes every list one that JSON prints as [], never as null.
func withLabels(machines []runtime.Machine) []runtime.Machine {
	for i := range machines {
		machines[i].Labels = orEmpty(machines[i].Labels)
	}
	return orEmpty(machines)
}

func takesRuns(machine runtime.Machine) bool { return !machine.Desk && machine.Slots > 0 }

func machineRows(machines []runtime.Machine, now time.Time) [][]string {
	rows := [][]string{{"NAME", "STATE", "RUNS", "HEARD", "LABELS", "DRIVERS", "VERSION"}}
	for _, machine := range machines {
		runs, heard := "-", "never"
		if !machine.Desk {
			runs = fmt.Sprintf("%d/%d", machine.Running, machine.Slots)
		}
		if !machine.Heard.IsZero() {
			heard = ago(machine.Heard, now)
		}
		rows = append(rows, []string{
			machine.Name, machineState(machine), runs, heard,
			cmp.Or(strings.Join(machine.Labels, ","), "-"), cmp.Or(strings.Join(machine.Drivers, ","), "-"), cmp.Or(machine.Version, "-"),
		})
	}
	return rows
}

func machineState(machine runtime.Machine) string {
	switch {
	case machine.Desk:
		return "desk"
	case !machine.Online:
		return "away"
	case machine.Draining:
		return "draining"
	default:
		return "online"
	}
}

func hostsInviteCommand() command {
	return command{
		name:     "hosts invite",
		operands: []operand{{name: "NAME"}},
		summary:  "Print the line that adds a machine to the grid",
		about:    "Run that line on the new machine within an hour. It works once. A desk can run code on every host, so pass it on as you would a password.",
		examples: []string{"muster hosts invite gpu", "muster hosts invite tablet --desk"},
		setup: func(flags *flagSet) action {
			desk := flags.Bool("desk", false, "invite a machine that directs runs, and hosts none")
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				invitation, err := fleet.Grid().Invite(ctx, operands[0], *desk)
				if err != nil {
					return err
				} else if *asJSON {
					return a.printJSON(map[string]string{"invitation": invitation})
				}
				a.notef("Within an hour, run this on %s:", operands[0])
				printInvitation(a, cmp.Or(when(*desk, "join"), "serve"), invitation)
				return nil
			})
		},
	}
}

func hostsDrainCommand() command {
	return command{
		name:     "hosts drain",
		operands: []operand{{name: "NAME", complete: completeMembers(takesRuns)}},
		summary:  "Park a host's runs, and move those that can move",
		about:    "The host gets no more runs until it stops and serves again. Pinned runs stay parked on it.",
		examples: []string{"muster hosts drain box"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				name := operands[0]
				if err := fleet.Grid().Drain(ctx, name); err != nil {
					return err
				}
				return a.print(*asJSON, map[string]string{"draining": name}, func() string {
					return name + " is draining, and gets no more runs until it serves anew. muster hosts counts those that it still has."
				})
			})
		},
	}
}

func hostsRemoveCommand() command {
	return command{
		name:     "hosts remove",
		operands: []operand{{name: "NAME", complete: completeMembers(func(runtime.Machine) bool { return true })}},
		summary:  "Cut a machine off from the grid for good",
		about: "A host's runs go on elsewhere, the pinned ones too. So you vouch that it is off: if it is only out of reach, two machines do the same work. " +
			"It asks first, and with no terminal needs --yes.",
		examples: []string{"muster hosts remove box", "muster hosts remove tablet --yes"},
		setup: func(flags *flagSet) action {
			yes := flags.BoolP("yes", "y", false, "do not ask")
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				name := operands[0]
				if !*yes {
					if err := confirmRemoval(ctx, a, fleet.Grid(), name); err != nil {
						return err
					}
				}
				if err := fleet.Grid().Remove(ctx, name); err != nil {
					return err
				}
				return a.print(*asJSON, map[string]string{"removed": name}, func() string {
					return name + " is removed. It needs a new invitation to come back."
				})
			})
		},
	}
}

func confirmRemoval(ctx context.Context, a *app, grid runtime.Grid, name string) error {
	machines, err := grid.Machines(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(machines, func(machine runtime.Machine) bool { return strings.EqualFold(machine.Name, name) })
	if at < 0 {
		return fmt.Errorf("the grid has no machine called %.80q; muster hosts lists them", name)
	}
	if machine := machines[at]; !machine.Desk {
		a.notef("The runs of %s will go on elsewhere, so you vouch that it is off. If it is still at work, two machines do the same work.%s",
			name, when(machine.Online, "\nIt is online now. To move its runs safely first: muster hosts drain "+name))
	}
	if !a.canAsk() {
		return usagef("there is no terminal to ask on; to remove %s, add --yes", name)
	}
	return a.confirm(ctx, "Remove "+name+" from the grid?")
}

// knownMachines waits for no hub, since a shell waits for it.
func knownMachines(fleet *runtime.Fleet, _ string) ([]runtime.Machine, error) {
	return fleet.Grid().KnownMachines(), nil
}

func completeMembers(suits func(runtime.Machine) bool) completer {
	return func(a *app) []candidate {
		return fromFleet(a, knownMachines, func(machine runtime.Machine) []candidate {
			if !suits(machine) {
				return nil
			}
			return []candidate{{machine.Name, machineState(machine)}}
		})
	}
}
