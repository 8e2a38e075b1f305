package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/agent-muster/muster/runtime"
)

const treeFlags = "--max-cost, --max-tokens and --timeout bound the whole tree. The other flags of run are its children's defaults."

func workflowCommand() command {
	return command{
		name:     "workflow",
		operands: []operand{{name: "NAME|FILE", optional: true, complete: completeWorkflows}, {name: "GOAL", optional: true, text: true}},
		summary:  "Launch a workflow, and print its id",
		about: "FILE is a script, a team's workflow file or a .chain.md file, and needs no trust. With --team and only a GOAL of several words, it is the team's default workflow. " +
			"With nothing, it lists the workflows and teams.\n\n" + treeFlags,
		examples: []string{
			"muster workflow",
			`muster workflow implement "Add a cache" --gate "make test" --max-cost 5`,
			`muster workflow ./audit.js --args '{"areas": ["api", "ui"]}' --wait`,
			"muster workflow release --team core --check",
		},
		setup: func(flags *flagSet) action {
			w := &workflowFlags{}
			declareScriptFlags(flags, &w.spec)
			w.declare(flags)
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if len(operands) == 0 && w.spec.Team == "" {
					if flags.NFlag() > 1 || flags.NFlag() == 1 && !*w.launch.json {
						return usagef("NAME|FILE is missing; muster workflow lists the names")
					}
					return listWorkflows(a, fleet, *w.launch.json)
				}
				if len(operands) == 1 && w.spec.Team != "" && !namesWorkflow(operands[0]) {
					operands = []string{"", operands[0]}
				}
				if len(operands) > 0 {
					w.spec.Workflow = operands[0]
				}
				if w.spec.Goal, err = a.text(ctx, operands, 1); err != nil {
					return err
				}
				return w.start(ctx, a, fleet)
			})
		},
	}
}

// namesWorkflow tells a workflow from a goal, which is a sentence. One word is always taken for a name, so
// that a typo launches nothing.
func namesWorkflow(word string) bool {
	_, err := os.Stat(word)
	return word != "-" && (err == nil || len(strings.Fields(word)) == 1)
}

func chainCommand() command {
	return command{
		name:     "chain",
		operands: []operand{{name: "STEPS", text: true}},
		summary:  "Launch steps in order, each given the results before it",
		about: "A step is a task in double quotes, for worker or for the @agent or @team before it. Steps joined by -> follow one another, and those joined by & run side by side.\n\n" +
			treeFlags,
		examples: []string{
			`muster chain '@scout "Map the price code" -> "Add a cache" -> @reviewer "Review it"'`,
			`muster chain '@planner "Plan the API" -> "Write the server" & "Write the client"' --approve-plan`,
		},
		setup: func(flags *flagSet) action {
			w := &workflowFlags{}
			w.declare(flags)
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				if w.spec.Chain, err = a.text(ctx, operands, 0); err != nil {
					return err
				} else if strings.TrimSpace(w.spec.Chain) == "" {
					return usagef("STEPS is empty")
				}
				return w.start(ctx, a, fleet)
			})
		},
	}
}

// workflowFlags are the flags of both workflow and chain.
type workflowFlags struct {
	spec   runtime.WorkflowSpec
	launch *launchFlags
	check  *bool
}

func (w *workflowFlags) declare(flags *flagSet) {
	w.check = flags.Bool("check", false, "only validate it, and print its steps")
	declareApprovePlan(flags, &w.spec)
	w.launch = declareLaunchFlags(flags)
	flags.on(&w.launch.spec.On)
}

func declareScriptFlags(flags *flagSet, spec *runtime.WorkflowSpec) {
	flags.Var((*jsonValue)(&spec.Args), "args", "the script's args, as `JSON` or @FILE")
	flags.word(&spec.Team, "team", "the `TEAM` that plays the roles", completeTeams)
}

func declareApprovePlan(flags *flagSet, spec *runtime.WorkflowSpec) {
	flags.BoolVar(&spec.ApprovePlan, "approve-plan", false, "ask for approval before the first writer starts")
}

func (w *workflowFlags) start(ctx context.Context, a *app, fleet *runtime.Fleet) (err error) {
	if w.spec.Defaults, err = w.launch.complete(); err != nil {
		return err
	}
	if *w.check {
		check, err := fleet.CheckWorkflow(ctx, w.spec)
		if err != nil {
			return err
		}
		a.warn(check.Warnings)
		check.Steps, check.Warnings = orEmpty(check.Steps), orEmpty(check.Warnings)
		return a.print(*w.launch.json, check, func() string { return describeCheck(check, a.width()) })
	}
	launched, err := fleet.LaunchWorkflow(ctx, w.spec)
	if err != nil {
		return err
	}
	return w.launch.report(ctx, a, fleet, launched)
}

func describeCheck(check runtime.WorkflowCheck, width int) string {
	if len(check.Steps) == 0 {
		return check.Name + " is valid"
	}
	rows := [][]string{{"STEP", "AGENT", "AFTER", "TASK"}}
	for _, step := range check.Steps {
		who := cmp.Or(step.Agent, "team "+step.Team)
		if step.Role != "" && step.Agent != "" && step.Role != step.Agent {
			who += " as " + step.Role
		}
		name := joinWith(" ", step.ID, when(step.Group != "", "["+step.Group+"]"), when(step.Verify, "(verify)"))
		rows = append(rows, []string{name, who, cmp.Or(strings.Join(step.DependsOn, ", "), "-"), step.Task})
	}
	return table(rows, width)
}

func listWorkflows(a *app, fleet *runtime.Fleet, asJSON bool) error {
	infos, warnings, err := fleet.Workflows(".")
	if err != nil {
		return err
	}
	a.warn(warnings)
	return a.print(asJSON, orEmpty(infos), func() string {
		rows := [][]string{{"NAME", "KIND", "SOURCE", "DESCRIPTION"}}
		for _, info := range infos {
			rows = append(rows, []string{info.Name, info.Kind, info.Source, info.Description})
		}
		return table(rows, a.width())
	})
}

func completeWorkflows(a *app) []candidate {
	return append(completeKind(a, "workflow"), candidate{word: orFile})
}

func completeTeams(a *app) []candidate {
	return append(completeKind(a, "team"), candidate{word: orFile})
}

func completeKind(a *app, kind string) []candidate {
	list := func(fleet *runtime.Fleet, dir string) ([]runtime.WorkflowInfo, error) {
		infos, _, err := fleet.Workflows(dir)
		return infos, err
	}
	return fromFleet(a, list, func(info runtime.WorkflowInfo) []candidate {
		if info.Kind != kind {
			return nil
		}
		return []candidate{{info.Name, info.Description}}
	})
}
