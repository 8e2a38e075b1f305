package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

func missionCommand() command {
	list := missionListCommand()
	return command{
		name:    "mission",
		summary: "Work towards an objective, with tasks and one budget",
		about: "Each agent of a mission is told its objective, and the answers that you have given to the others. " +
			"add, run, workflow, chain and schedule add take --mission. With no command it lists the missions.",
		examples: []string{`muster mission new cache "Cache the price lookups" --plan --max-cost 20`, "muster mission"},
		setup:    list.setup,
		subcommands: []command{
			missionNewCommand(), list, missionShowCommand(),
			missionVerb("pause", "Park a mission's runs, and start none of its tasks", runtime.Missions.Pause),
			missionResumeCommand(), missionDecideCommand(),
			missionVerb("close", "Drop a mission's tasks that have not started, and take no more", runtime.Missions.Close),
		},
	}
}

func missionOperand() operand { return operand{name: "NAME", complete: completeMissions} }

func missionNewCommand() command {
	return command{
		name:     "mission new",
		operands: []operand{{name: "NAME"}, {name: "OBJECTIVE", text: true}},
		summary:  "Make a mission, and print its name",
		about: "--max-cost is the budget of all its runs together. The other flags of run are the defaults of its tasks.\n\n" +
			"With --plan, the planner splits the objective into held tasks, which you can edit, and then asks for one approval. It works on this machine, even with --on.",
		examples: []string{`muster mission new cache "Cache the price lookups" --plan --gate "make test" --max-cost 20`},
		setup: func(flags *flagSet) action {
			var spec runtime.MissionSpec
			flags.BoolVar(&spec.Plan, "plan", false, "have the planner propose its tasks")
			flags.BoolVar(&spec.Land, "land", false, "put the work of each task in the merge queue when it is done")
			defaults := &specFlags{}
			defaults.declareOptions(flags)
			flags.on(&defaults.spec.On)
			flags.word(&defaults.spec.Agent, "agent", "the `AGENT` that does its tasks, if not worker", completeAgents)
			flags.Lookup("max-cost").Usage = "park all its runs once they have cost so many `USD` together"
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if spec.Defaults, err = defaults.complete(); err != nil {
					return err
				}
				spec.Name, spec.MaxCost, spec.Defaults.Budget.MaxCost = operands[0], spec.Defaults.Budget.MaxCost, 0
				if spec.Objective, err = a.text(ctx, operands, 1); err != nil {
					return err
				}
				created, err := fleet.Missions().Create(ctx, spec)
				if err != nil {
					return err
				}
				a.warn(created.Notes)
				if created.Planner != "" {
					a.warnOf(fmt.Sprintf("run %s is planning it, and will ask for your approval; to wait for that: muster wait %[1]s", created.Planner))
				}
				return a.print(*asJSON, created.Mission, func() string { return created.Mission.Name })
			})
		},
	}
}

func missionListCommand() command {
	return command{
		name:     "mission list",
		summary:  "List the missions, oldest first",
		examples: []string{"muster mission list --json"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				missions, err := fleet.Missions().List()
				if len(missions) == 0 && err != nil {
					return err
				} else if len(missions) == 0 && !*asJSON {
					a.notef("No missions. To make one: muster mission new NAME OBJECTIVE")
					return nil
				}
				return errors.Join(err, a.print(*asJSON, missions, func() string {
					rows := [][]string{{"NAME", "STATE", "TASKS", "COST", "OBJECTIVE"}}
					for _, m := range missions {
						rows = append(rows, []string{m.Name, string(m.State), fmt.Sprintf("%d/%d", m.Finished, m.Total), m.Spending(), m.Title()})
					}
					return table(rows, a.width())
				}))
			})
		},
	}
}

func missionShowCommand() command {
	return command{
		name:     "mission show",
		operands: []operand{missionOperand()},
		summary:  "Show a mission's tasks, runs, decisions and commits",
		examples: []string{"muster mission show cache"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				mission, err := fleet.Missions().Show(operands[0])
				if err != nil {
					return err
				}
				return a.print(*asJSON, mission, func() string { return describeMission(mission, a.width()-len("  ")) })
			})
		},
	}
}

func describeMission(mission runtime.Mission, width int) string {
	section := func(title, text string) string { return when(text != "", title+"\n"+indent(text)) }
	var tasks string
	if len(mission.Tasks) > 0 {
		tasks = taskTable(mission.Tasks, false, width)
	}
	var others, links [][]string
	names := map[string]string{}
	for _, run := range mission.Runs {
		names[run.ID] = run.Name
	}
	for _, run := range mission.OtherRuns() {
		others = append(others, []string{run.Name, string(run.State), run.Title})
	}
	for _, link := range mission.Links {
		links = append(links, []string{names[link.Run], cmp.Or(link.URL, fmt.Sprintf("%.12s", link.Commit))})
	}
	var decisions []string
	for _, decision := range mission.Decisions {
		decisions = append(decisions, "- "+joinWith("\n  → ", decision.Question, decision.Answer))
	}
	return joinWith("\n\n", mission.Summary(),
		when(mission.AtBudget && mission.State == runtime.MissionOpen, "It is at its budget. To go on: muster mission resume "+mission.Name+" --max-cost N"),
		section("Objective", mission.Objective), section("Tasks", tasks), section("Other runs", table(others, width)),
		section("Decisions", strings.Join(decisions, "\n")), section("Links", table(links, 0)))
}

func missionVerb(word, summary string, act func(runtime.Missions, context.Context, string) (runtime.Mission, error)) command {
	return command{
		name:     "mission " + word,
		operands: []operand{missionOperand()},
		summary:  summary,
		examples: []string{"muster mission " + word + " cache"},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				mission, err := act(fleet.Missions(), ctx, operands[0])
				return a.printMission(mission, err, *asJSON)
			})
		},
	}
}

func missionResumeCommand() command {
	return command{
		name:     "mission resume",
		operands: []operand{missionOperand()},
		summary:  "Go on after a pause or at the budget, or approve the plan",
		about: "It resumes the runs that parked with the mission, and those that were lost, and opens a closed mission again. " +
			"Unless it ends a pause or sets a budget, it also approves the tasks that the planner has proposed.",
		examples: []string{"muster mission resume cache", "muster mission resume cache --max-cost 30"},
		setup: func(flags *flagSet) action {
			var maxCost float64
			flags.Var(dollarsValue{value: &maxCost}, "max-cost", "the new budget of all its runs together, in `USD`")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				mission, err := fleet.Missions().Resume(ctx, operands[0], maxCost)
				return a.printMission(mission, err, *asJSON)
			})
		},
	}
}

func missionDecideCommand() command {
	return command{
		name:     "mission decide",
		operands: []operand{missionOperand(), {name: "TEXT", text: true}},
		summary:  "Record a decision, which the mission's agents are told",
		examples: []string{`muster mission decide cache "Prices may be a minute old"`},
		setup: func(flags *flagSet) action {
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				text, err := a.text(ctx, operands, 1)
				if err != nil {
					return err
				}
				mission, err := fleet.Missions().Decide(ctx, operands[0], text)
				return a.printMission(mission, err, *asJSON)
			})
		},
	}
}

// printMission prints a mission that was changed, even if the change failed for one of its runs.
func (a *app) printMission(mission runtime.Mission, err error, asJSON bool) error {
	if mission.Name == "" {
		return err
	}
	return errors.Join(err, a.print(asJSON, mission, mission.Summary))
}

func completeMissions(a *app) []candidate {
	list := func(fleet *runtime.Fleet, _ string) ([]runtime.Mission, error) { return fleet.Missions().List() }
	return fromFleet(a, list, func(m runtime.Mission) []candidate { return []candidate{{m.Name, string(m.State) + ": " + m.Title()}} })
}
