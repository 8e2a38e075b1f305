package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

// gateLines is how much of a failed gate's output a status shows. The log has more.
const gateLines = 20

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
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				switch {
				case *line && *asJSON:
					return usagef("--line and --json do not go together; choose one")
				case len(operands) > 0:
					return printStatus(ctx, a, fleet, operands[0], *line, *asJSON)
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

func printStatus(ctx context.Context, a *app, fleet *runtime.Fleet, ref string, line, asJSON bool) error {
	run, err := fleet.Get(ref)
	if err == nil && run.Work != nil {
		warnOfSurvey(ctx, a, fleet.Refresh(ctx, run.ID))
		run, err = fleet.Get(run.ID)
	}
	var met []runtime.Overlap
	if err == nil && !line && mayOverlap(run) {
		met = overlapsOf(ctx, a, fleet, run.ID)
		run, err = fleet.Get(run.ID) // The survey may have found its work to be merged.
	}
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(overlappingRun{run, met})
	case line:
		now := time.Now()
		a.printf("%s", joinWith(" ", plain.Line(run.Label()), standing(run), worked(run, now), cost(run.Usage), plain.Line(whereabouts(run, now))))
	default:
		details := detailsOf(fleet, run, a.byName(fleet, met))
		details.ref = a.refOf(run)
		a.printf("%s", describeRun(details, time.Now()))
		a.noteSeen(fleet, run)
	}
	return nil
}

// fleetLine counts runs by how they stand, most urgent first, with the dashboard's glyphs.
func fleetLine(runs []artifacts.Run) string {
	counts := map[string]int{}
	for _, run := range runs {
		run.ResumeAt, run.Attached = time.Time{}, false // Such a run counts by its state.
		counts[standing(run)]++
	}
	var parts []string
	for _, kind := range []struct{ glyph, word string }{
		{"◆", "needs you"},
		{"▲", "stalled"},
		{"●", "running"},
		{"○", "queued"},
		{"‖", "parked"},
		{"◇", "lost"},
		{"✗", "failed"},
		{"✓", "done"},
		{"■", "stopped"},
		{"~", "unreadable"},
	} {
		if n := counts[kind.word]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s %d %s", kind.glyph, n, kind.word))
		}
	}
	return strings.Join(parts, "  ")
}

// runDetails is a run with what else its status shows.
type runDetails struct {
	run artifacts.Run
	// launch is only to be shown, since another machine may have written it.
	launch artifacts.Launch
	// ref is the word for the run in the commands that are suggested.
	ref string
	// tree is the run and then its descendants.
	tree     []node
	overlaps []runtime.Overlap
	// failedGate is the output of the latest gates, if they failed.
	failedGate string
}

// detailsOf leaves out what cannot be read: the run itself says so if its directory is damaged.
func detailsOf(fleet *runtime.Fleet, run artifacts.Run, met []runtime.Overlap) runDetails {
	d := runDetails{run: run, overlaps: met}
	if gate := run.SeenWork().Gate; gate != nil && !gate.Passed {
		d.failedGate, _ = fleet.GateOutput(run.ID)
	}
	if page, err := fleet.EventsAfter(run.ID, 0); err == nil && len(page.Events) > 0 && page.Events[0].Launch != nil {
		d.launch = *page.Events[0].Launch
		// In a grid, the first host chooses the models.
		if at := slices.IndexFunc(page.Events, func(event artifacts.Event) bool { return event.Placed != nil }); at >= 0 {
			d.launch = page.Events[at].Placed.Launch
		}
	}
	d.tree = arrange(append([]artifacts.Run{run}, fleet.Descendants(run)...))
	return d
}

// model names the run's model, and says why it is that one.
func (d runDetails) model() string {
	launch := d.launch
	switch {
	case launch.ModelReason == "":
		return d.run.Model
	case launch.Model == d.run.Model || launch.Model == "":
		return joinWith(" ", joinWith(":", d.run.Model, launch.Thinking), "("+launch.ModelReason+")")
	default:
		return fmt.Sprintf("%s; launched on %s (%s)", d.run.Model, launch.Model, launch.ModelReason)
	}
}

func (d runDetails) pool() string {
	if len(d.launch.Pool) < 2 {
		return ""
	}
	var names []string
	for _, candidate := range d.launch.Pool {
		names = append(names, cmp.Or(candidate.Model, "default"))
	}
	return strings.Join(names, " → ")
}

func (d runDetails) cost() string {
	if len(d.tree) == 1 {
		return cost(d.run.Usage)
	}
	return cost(d.tree[0].usage) + " with its children"
}

func (d runDetails) budget() string {
	var limits []string
	add := func(set bool, format string, used, limit any) {
		if set {
			limits = append(limits, fmt.Sprintf(format, used, limit))
		}
	}
	budget, usage := d.run.Budget, d.tree[0].usage
	add(budget.MaxCost > 0, "%s of %s", cost(usage), artifacts.Dollars(budget.MaxCost))
	add(budget.MaxTokens > 0, "%s of %s tokens", shortCount(usage.Tokens()), shortCount(budget.MaxTokens))
	add(budget.MaxTurns > 0, "%d of %d turns", d.run.Turns+d.run.CutCalls, budget.MaxTurns)
	add(budget.MaxToolCalls > 0, "%d of %d tool calls", d.run.ToolCalls, budget.MaxToolCalls)
	return strings.Join(limits, ", ")
}

func describeRun(d runDetails, now time.Time) string {
	run, usage := d.run, d.tree[0].usage
	effort := worked(run, now)
	if run.Driver != artifacts.DriverWorkflow {
		effort += fmt.Sprintf(", %s, %s", count(run.Turns, "turn"), count(run.ToolCalls, "tool call"))
	}
	facts := [][]string{
		{"Run", title(run)},
		{"State", joinWith(" ", standing(run), progress(run))},
		{"Machine", when(run.Remote != nil, joinWith(", ", cmp.Or(run.Machine, "none yet"), newsAge(run, now)))},
		{"Waits for", remoteOf(run).Waiting},
		{"Steps", stepCounts(run)},
		{"Stalled", run.Stall},
		{"Doing", run.Activity},
		{"Agent", agentOf(run)},
		{"Driver", run.Driver},
		{"Model", d.model()},
		{"Pool", d.pool()},
		{"Folder", folderOf(run)},
		{"Sandbox", when(run.Sandbox, "yes")},
		{"Preview", run.Preview},
		{"Fork of", run.ForkOf},
		{"Parent", joinWith(", as ", run.Parent, run.Key)},
		{"Worked", effort},
		{"Tokens", fmt.Sprintf("%d in, %d out, %d from the cache", usage.Input+usage.CacheWrite, usage.Output, usage.CacheRead)},
		{"Cost", d.cost()},
		{"Budget", d.budget()},
	}
	if run.State == artifacts.Unreadable {
		facts = facts[:2] // The zeros in the rest would be no facts.
	}
	facts = append(facts, workFacts(run, d.overlaps)...)
	sections := []string{table(slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" }), 0)}
	add := func(heading, body string) {
		if body != "" {
			sections = append(sections, heading+":\n"+indent(body))
		}
	}
	add("Task", run.Task)
	add("To do", strings.Join(run.Todos.Lines(), "\n"))
	add("Lanes", d.lanes())
	add("Not launched", d.unlaunched())
	add("Children", d.children(now))
	add("Ignored files of its children", d.ignoredOfChildren())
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
	add("Findings", findingsOf(run.Findings))
	add("Gate", lastLines(plain.Text(d.failedGate), gateLines))
	if run.State == artifacts.Done {
		add("Answer", run.Output)
	} else {
		add("Partial answer", run.Output)
	}
	if remarks := remarks(run, d.ref); remarks != "" {
		sections = append(sections, remarks)
	}
	for _, node := range d.tree {
		for _, request := range node.run.Requests {
			sections = append(sections, describeRequest(request, node.run))
		}
	}
	return strings.Join(sections, "\n\n")
}
