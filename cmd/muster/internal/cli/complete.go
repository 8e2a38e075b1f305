package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

// candidate is a word that a shell may offer.
type candidate struct{ word, about string }

// completer gives the words that may stand in some place. It has no way to fail, since an error
// would land in the middle of the line being typed.
type completer func(*app) []candidate

// These candidates tell the script to let the shell complete a path.
const (
	anyFile   = ":files"
	anyFolder = ":folders"
)

// orFile is the last of some candidates, and stands for anyFile if none of the others matches.
const orFile = ":or-file"

const maxAbout = 60

// completeCommand serves the completion scripts. It is given the words up to the cursor, after
// "--", and prints a candidate and its description to a line, with a tab between.
func completeCommand() command {
	return command{
		name:     "__complete",
		operands: []operand{{name: "WORD", repeated: true}},
		summary:  "Print the completions of the last word",
		examples: []string{"muster __complete -- steer ca"},
		setup: func(*flagSet) action {
			return func(_ context.Context, a *app, words []string) error {
				for _, c := range complete(a, words[:len(words)-1], words[len(words)-1]) {
					fmt.Fprintf(a.out, "%s\t%s\n", plain.Line(c.word), clip(plain.Line(c.about), maxAbout))
				}
				return nil
			}
		},
	}
}

func complete(a *app, before []string, typed string) []candidate {
	cmd, words := pick(before)
	flags, _ := cmd.prepare()
	split := flags.split(words)
	name, _, hasValue := strings.Cut(typed, "=")

	var source completer
	var prefix string
	switch flag := flags.named(name); {
	case split.wantsValue != nil:
		source = flags.completers[split.wantsValue.Name]
	case hasValue && flag != nil:
		source, prefix = flags.completers[flag.Name], name+"="
	case strings.HasPrefix(typed, "-"):
		source = completeFlags(flags)
	case len(before) == 0:
		source = func(a *app) []candidate { return append(completeCommands(a), completeRuns(isLive)(a)...) }
	case len(cmd.subcommands) > 0 && len(words) == 0:
		source = completeSubcommands(cmd)
	default:
		if o, ok := cmd.operandAt(len(split.operands)); ok {
			source = o.complete
		}
	}
	if source == nil {
		return nil
	}
	var matches []candidate
	for _, c := range source(a) {
		switch {
		case c.word == anyFile, c.word == anyFolder:
			return []candidate{c}
		case c.word == orFile && len(matches) == 0:
			return completeFiles(a)
		case c.word == orFile:
			return matches
		}
		if c.word = prefix + c.word; strings.HasPrefix(c.word, typed) {
			matches = append(matches, c)
		}
	}
	return matches
}

func oneOf(words ...string) completer {
	return func(*app) (found []candidate) {
		for _, word := range words {
			found = append(found, candidate{word: word})
		}
		return found
	}
}

func completeFiles(*app) []candidate   { return []candidate{{word: anyFile}} }
func completeFolders(*app) []candidate { return []candidate{{word: anyFolder}} }

func completeCommands(*app) (found []candidate) {
	for _, cmd := range commands() {
		found = append(found, candidate{cmd.name, cmd.summary})
	}
	return found
}

func completeSubcommands(parent command) completer {
	return func(*app) (found []candidate) {
		for _, cmd := range parent.subcommands {
			found = append(found, candidate{cmd.word(), cmd.summary})
		}
		return found
	}
}

func completeFlags(flags *flagSet) completer {
	return func(*app) (found []candidate) {
		flags.VisitAll(func(flag *pflag.Flag) {
			_, usage := pflag.UnquoteUsage(flag)
			found = append(found, candidate{"--" + flag.Name, usage})
		})
		return found
	}
}

// fromFleet makes candidates of what the fleet lists for the current folder.
func fromFleet[T any](a *app, list func(*runtime.Fleet, string) ([]T, error), offer func(T) []candidate) (found []candidate) {
	fleet, err := a.fleet()
	if err != nil {
		return nil
	}
	dir, _ := workingDir()       // Without a folder there are still the runs and the user's agents.
	items, _ := list(fleet, dir) // The command itself will report what is wrong.
	for _, item := range items {
		found = append(found, offer(item)...)
	}
	return found
}

func anyRun(artifacts.Run) bool     { return true }
func isLive(run artifacts.Run) bool { return !run.AtRest() }

func accepts(verb artifacts.Verb) func(artifacts.Run) bool {
	return func(run artifacts.Run) bool { return runtime.Refusal(run, verb) == nil }
}

// completeRuns offers the ids and names of the listed runs that suit.
func completeRuns(suits func(artifacts.Run) bool) completer {
	return completeListed(runtime.Filter{}, suits)
}

func completeListed(filter runtime.Filter, suits func(artifacts.Run) bool) completer {
	list := func(fleet *runtime.Fleet, _ string) ([]artifacts.Run, error) { return fleet.List(filter) }
	return func(a *app) []candidate {
		return fromFleet(a, list, func(run artifacts.Run) []candidate {
			if !suits(run) {
				return nil
			}
			about := standing(run) + ": " + run.Title()
			return slices.Compact([]candidate{{run.Label(), about}, {run.ID, about}})
		})
	}
}

func completeRequests(a *app) []candidate {
	list := func(fleet *runtime.Fleet, _ string) ([]artifacts.Request, error) { return fleet.Requests() }
	return fromFleet(a, list, func(request artifacts.Request) []candidate { return []candidate{{request.ID, request.Message}} })
}

// completeOptions offers the numbers of the open requests' options. It is not told which request is meant,
// so it describes them only if there is just one.
func completeOptions(a *app) []candidate {
	var requests []artifacts.Request
	if fleet, err := a.fleet(); err == nil {
		requests, _ = fleet.Requests() // The command itself will report what is wrong.
	}
	var found []candidate
	for _, request := range requests {
		for i, choice := range request.Choices() {
			if i == len(found) {
				found = append(found, candidate{strconv.Itoa(i + 1), when(len(requests) == 1, choice)})
			}
		}
	}
	return found
}

func completeAgents(a *app) []candidate {
	list := func(fleet *runtime.Fleet, dir string) ([]runtime.AgentInfo, error) {
		agents, _, err := fleet.Agents(dir)
		return agents, err
	}
	return fromFleet(a, list, func(agent runtime.AgentInfo) []candidate { return []candidate{{agent.Name, agent.Description}} })
}

func completeModels(a *app) []candidate {
	return fromFleet(a, (*runtime.Fleet).Models, func(name string) []candidate { return []candidate{{word: name}} })
}

func completeDrivers(a *app) []candidate {
	return fromFleet(a, (*runtime.Fleet).Drivers, func(driver runtime.DriverInfo) []candidate { return []candidate{{driver.Name, driver.Hint}} })
}
