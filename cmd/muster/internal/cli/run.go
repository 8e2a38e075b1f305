package cli

import (
	"context"

	"github.com/agent-muster/muster/runtime"
)

func runCommand() command {
	return command{
		name:     "run",
		operands: []operand{{name: "AGENT", complete: completeAgents}, {name: "TASK", text: true}},
		summary:  "Launch an agent on a task, and print the run's id",
		about: "The run goes on in the background, and outlives the terminal.\n\n" +
			"With --wait, muster prints the answer in place of the id, and any failed tool calls on standard error. " +
			"It then exits as wait does, with no time limit of its own. Ctrl+C ends the waiting and leaves the run going.",
		examples: []string{
			`muster run worker "Add a cache to the price lookup" --name cache`,
			`muster run scout "Where are sessions checked?" --wait`,
			"git diff | muster run reviewer - --wait",
		},
		setup: func(flags *flagSet) action {
			launch := declareLaunchFlags(flags)
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) (err error) {
				spec := launch.spec
				spec.Agent = operands[0]
				if spec.Task, err = a.text(ctx, operands, 1); err != nil {
					return err
				}
				launched, err := fleet.Launch(ctx, spec)
				if err != nil {
					return err
				}
				return launch.report(ctx, a, fleet, launched)
			})
		},
	}
}

// launchFlags are the flags of every command that launches something.
type launchFlags struct {
	spec       runtime.LaunchSpec
	wait, json *bool
}

func declareLaunchFlags(flags *flagSet) *launchFlags {
	l := &launchFlags{}
	flags.text(&l.spec.Name, "name", "a `NAME` to use in place of the id", nil)
	flags.text(&l.spec.Driver, "driver", "the `DRIVER` that runs the agent", completeDrivers)
	flags.text(&l.spec.Model, "model", "the `MODEL`, as provider/id[:thinking]", completeModels)
	flags.text(&l.spec.Cwd, "cwd", "the `FOLDER` to work in, if not this one", completeFolders)
	flags.duration(&l.spec.Timeout, "timeout", "fail the run once it has worked this long")
	flags.choice(&l.spec.Permissions, "permissions", "ask first, allow only edits, or allow all", "ask", "edits", "all")
	flags.StringArrayVar(&l.spec.Images, "image", nil, "send a picture `FILE` with the task; repeatable")
	flags.completers["image"] = completeFiles
	l.wait = flags.Bool("wait", false, "wait for the run, and print its answer")
	l.json = flags.json()
	return l
}

// report tells of a new run, or with --wait of how it ended.
func (l *launchFlags) report(ctx context.Context, a *app, fleet *runtime.Fleet, launched runtime.Launched) error {
	a.warn(launched.Notes)
	if !*l.wait {
		return a.printNewRun(launched.Run, *l.json)
	}
	a.notef("Waiting for run %s.", title(launched.Run))
	result, err := fleet.Wait(ctx, runtime.WaitSpec{Refs: []string{launched.Run.ID}})
	if err != nil {
		return a.explainInterrupt(ctx, err, launched.Run.ID)
	}
	run, err := fleet.Get(launched.Run.ID)
	if err != nil {
		return err
	}
	if *l.json {
		if err := a.printJSON(run); err != nil {
			return err
		}
	} else if run.Output != "" {
		a.printf("%s", run.Output)
	}
	if failures := failedTools(run); failures != "" {
		a.notef("%s", failures)
	}
	status := waitStatus(result)
	if status != nil {
		a.notef("muster: run %s", outcome(run))
		for _, request := range result.Requests {
			a.notef("%s", describeRequest(request))
		}
		a.notef("%s", nextStep(run))
	}
	return status
}
