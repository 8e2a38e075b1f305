package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

func statusCommand() command {
	return command{
		name:     "status",
		operands: []operand{{name: "ID", optional: true, complete: completeRuns(anyRun)}},
		summary:  "Show one run, or the fleet on one line",
		about:    "With --line and no ID it counts the runs that list shows, for tmux or a prompt, and prints nothing if there are none.",
		examples: []string{"muster status cache", "muster status cache --json", "muster status --line"},
		setup: func(flags *flagSet) action {
			line := flags.Bool("line", false, "print one line")
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				switch {
				case *line && *asJSON:
					return usagef("--line and --json do not go together; choose one")
				case len(operands) > 0:
					return printStatus(a, fleet, operands[0], *line, *asJSON)
				case !*line:
					return usagef("ID is missing; for the whole fleet, use muster list or muster status --line")
				}
				runs, err := fleet.List(runtime.Filter{})
				if len(runs) > 0 {
					a.printf("%s", fleetLine(runs))
				}
				return err
			})
		},
	}
}

func printStatus(a *app, fleet *runtime.Fleet, ref string, line, asJSON bool) error {
	run, err := fleet.Get(ref)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(run)
	case line:
		a.printf("%s %s %s %s", plain.Line(run.Label()), standing(run), shortDuration(run.WorkedAt(time.Now())), cost(run.Usage))
	default:
		a.printf("%s", describeRun(run, time.Now()))
	}
	return nil
}

// fleetLine counts runs by how they stand, most urgent first.
func fleetLine(runs []artifacts.Run) string {
	counts := map[string]int{}
	for _, run := range runs {
		counts[standing(run)]++
	}
	var parts []string
	for _, kind := range []struct{ glyph, word string }{
		{"◆", "needs you"},
		{"◆", "stalled"},
		{"●", "running"},
		{"○", "queued"},
		{"‖", "parked"},
		{"✗", "lost"},
		{"✗", "failed"},
		{"✓", "done"},
		{"■", "stopped"},
		{"?", "unreadable"},
	} {
		if n := counts[kind.word]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s %d %s", kind.glyph, n, kind.word))
		}
	}
	return strings.Join(parts, "  ")
}

func describeRun(run artifacts.Run, now time.Time) string {
	usage := run.Usage
	facts := [][]string{
		{"Run", title(run)},
		{"State", standing(run)},
		{"Doing", run.Activity},
		{"Agent", run.Agent},
		{"Driver", run.Driver},
		{"Model", run.Model},
		{"Folder", run.Cwd},
		{"Fork of", run.ForkOf},
		{"Worked", fmt.Sprintf("%s, %s, %s", shortDuration(run.WorkedAt(now)), count(run.Turns, "turn"), count(run.ToolCalls, "tool call"))},
		{"Tokens", fmt.Sprintf("%d in, %d out, %d from the cache", usage.Input+usage.CacheWrite, usage.Output, usage.CacheRead)},
		{"Cost", cost(usage)},
	}
	sections := []string{table(slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" }), 0)}
	add := func(heading, body string) {
		if body != "" {
			sections = append(sections, heading+":\n"+indent(body))
		}
	}
	add("Task", run.Task)
	var steers [][]string
	for _, steer := range run.Steers {
		state := string(steer.State)
		if steer.Reason != "" {
			state += ": " + steer.Reason
		}
		steers = append(steers, []string{steer.ID, state, steer.Text})
	}
	add("Steers", table(steers, 0))
	if run.Error != nil {
		add(fmt.Sprintf("Error (%s)", run.Error.Code), run.Error.Message)
	}
	if run.State == artifacts.Done {
		add("Answer", run.Output)
	} else {
		add("Partial answer", run.Output)
	}
	if failures := failedTools(run); failures != "" {
		sections = append(sections, failures)
	}
	for _, request := range run.Requests {
		sections = append(sections, describeRequest(request))
	}
	return strings.Join(sections, "\n\n")
}
