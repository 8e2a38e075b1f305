package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func serveCommand() command {
	return command{
		name:     "serve",
		operands: []operand{{name: "INVITATION", optional: true}},
		summary:  "Let other machines run agents on this one",
		about: "With no INVITATION, this machine becomes the hub of a grid, and a host in it. " +
			"Until another machine has joined, it prints the muster join line to run there. " +
			"With one from muster hosts invite, or - to read that from standard input, it is only a host.\n\n" +
			"It goes on in the background, and gives runs the keys and logins of this shell. " +
			"A flag that is left out stays as it was the last time. To change one, use --stop first.",
		examples: []string{"muster serve", "muster serve muster1-... --label linux,gpu --slots 8", "muster serve --stop"},
		setup: func(flags *flagSet) action {
			s := declareServeFlags(flags)
			stop := flags.Bool("stop", false, "stop serving; pinned runs work on")
			asJSON := flags.json()
			return onFleetAsItIs(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				if *stop && (len(operands) > 0 || s.given()) {
					return usagef("--stop takes no INVITATION and no other flag; stop first, then serve anew")
				} else if *stop {
					return stopServing(ctx, a, fleet, *asJSON)
				}
				spec, err := s.complete(ctx, a, operands)
				if err != nil {
					return err
				}
				var printErr error
				err = fleet.Grid().Serve(ctx, spec, a.process.Stderr, func(served runtime.Served) {
					printErr = printServed(a, served, spec.Foreground, *asJSON)
				})
				return cmp.Or(err, printErr)
			})
		},
	}
}

// serveFlags are the flags that say how a machine serves.
type serveFlags struct {
	flags             *flagSet
	spec              runtime.ServeSpec
	labels, advertise []string
	slots             int
}

func declareServeFlags(flags *flagSet) *serveFlags {
	s := &serveFlags{flags: flags}
	flags.word(&s.spec.Name, "name", "the `NAME` that --on takes, if not the machine's own", nil)
	flags.StringArrayVar(&s.labels, "label", nil, "a `LABEL` that --on takes too; repeatable, or with commas")
	flags.Var((*decimalValue)(&s.slots), "slots", "take `N` runs at once, if not limits.concurrency; 0 is only a hub")
	flags.word(&s.spec.Listen, "listen", "the `HOST:PORT` that the hub listens on", nil)
	flags.StringArrayVar(&s.advertise, "advertise", nil, "a `HOST:PORT` at which the others reach the hub; repeatable")
	flags.word(&s.spec.NATS, "nats", "use the NATS cluster at this `URL`, and not the built-in server", nil)
	declareCreds(flags, &s.spec.Creds)
	flags.Var((*sizeValue)(&s.spec.MaxStore), "max-store", "the most that the hub stores, as a `SIZE` such as 50GiB")
	flags.BoolVar(&s.spec.Foreground, "foreground", false, "stay in the foreground, as under systemd")
	return s
}

func declareCreds(flags *flagSet, path *string) {
	flags.word(path, "creds", "the `FILE` with this machine's user on a NATS cluster", completeFiles)
}

// given reports whether any of these flags was.
func (s *serveFlags) given() bool {
	return slices.ContainsFunc([]string{"name", "label", "slots", "listen", "advertise", "nats", "creds", "max-store", "foreground"}, s.flags.Changed)
}

func (s *serveFlags) complete(ctx context.Context, a *app, operands []string) (spec runtime.ServeSpec, err error) {
	spec = s.spec
	spec.Labels, spec.Advertise = splitNames(s.labels), splitNames(s.advertise)
	switch {
	case s.slots < 0:
		return spec, usagef("--slots takes 0 or more")
	case s.flags.Changed("label") && len(spec.Labels) == 0:
		return spec, usagef("--label: its value is empty")
	case s.flags.Changed("advertise") && len(spec.Advertise) == 0:
		return spec, usagef("--advertise: its value is empty")
	case s.flags.Changed("slots"):
		spec.Slots = &s.slots
	}
	if len(operands) > 0 {
		spec.Invitation, err = readInvitation(ctx, a, operands)
	}
	return spec, err
}

// readInvitation refuses an empty one, with which serve would start a grid of its own.
func readInvitation(ctx context.Context, a *app, operands []string) (string, error) {
	text, err := a.text(ctx, operands, 0)
	if err != nil {
		return "", err
	}
	// What serve and hosts invite print is a whole command, which may have been piped here.
	words := strings.Fields(text)
	if len(words) > 2 && words[0] == "muster" {
		words = words[2:]
	}
	if len(words) == 0 {
		return "", usagef("the INVITATION is empty; muster hosts invite NAME makes one")
	}
	return strings.Join(words, ""), nil
}

// printInvitation prints the command that takes an invitation up. It is for pasting, so it must not be masked.
func printInvitation(a *app, verb, invitation string) {
	fmt.Fprintln(a.out, "muster", verb, plain.Strip(invitation))
}

func printServed(a *app, served runtime.Served, foreground, asJSON bool) error {
	if asJSON {
		served.Addresses = orEmpty(served.Addresses)
		return a.printJSON(served)
	}
	role := "a host with " + count(served.Slots, "slot")
	if served.Hub {
		role = joinWith(", and ", joinWith(" at ", "the hub", strings.Join(served.Addresses, ", ")), when(served.Slots > 0, role))
	}
	if served.Already {
		a.notef("%s serves already, as %s. Nothing was changed; to change it, first run: muster serve --stop", served.Name, role)
	} else {
		a.notef("%s serves as %s.%s", served.Name, role, when(!foreground, " To end that: muster serve --stop"))
	}
	if served.Invitation != "" {
		a.notef("Within an hour, run this on the machine that you work at. Whoever has it can run code here.")
		printInvitation(a, "join", served.Invitation)
	}
	return nil
}

func stopServing(ctx context.Context, a *app, fleet *runtime.Fleet, asJSON bool) error {
	stopped, err := fleet.Grid().Stop(ctx)
	if err != nil {
		return err
	}
	return a.print(asJSON, map[string]bool{"stopped": stopped}, func() string {
		return cmp.Or(when(stopped, "This machine has stopped serving."), "This machine was not serving.")
	})
}
