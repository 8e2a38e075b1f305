package cli

import (
	"context"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// launchFlags are the flags of every command that launches something.
type launchFlags struct {
	*specFlags
	wait, json *bool
}

func declareLaunchFlags(flags *flagSet) *launchFlags {
	return &launchFlags{declareSpecFlags(flags), flags.Bool("wait", false, "wait for the run, and print its answer"), flags.json()}
}

// specFlags are the flags that describe a launch, be it now or on a schedule.
type specFlags struct {
	spec                 runtime.LaunchSpec
	schema               string
	worktree, shared     bool
	watched, unwatched   bool
	confined, unconfined bool
}

func declareSpecFlags(flags *flagSet) *specFlags {
	l := &specFlags{}
	flags.text(&l.spec.Name, "name", "a `NAME` to use in place of the id", nil)
	l.declareOptions(flags)
	flags.text(&l.spec.Mission, "mission", "make it part of the mission of this `NAME`", completeMissions)
	return l
}

// declareOptions declares the flags that many launches can have in common.
func (l *specFlags) declareOptions(flags *flagSet) {
	flags.text(&l.spec.Driver, "driver", "the `DRIVER` that runs the agent", completeDrivers)
	flags.text(&l.spec.Model, "model", "the `MODEL`, as provider/id[:thinking]", completeModels)
	flags.text(&l.spec.Cwd, "cwd", "the `FOLDER` to work in, if not this one", completeFolders)
	flags.duration(&l.spec.Timeout, "timeout", "fail the run once it has worked this long")
	flags.choice(&l.spec.Permissions, "permissions", "ask first, allow only edits, or allow all", "ask", "edits", "all")
	flags.StringArrayVar(&l.spec.Images, "image", nil, "send a picture `FILE` with the task; repeatable")
	flags.completers["image"] = completeFiles
	flags.BoolVar(&l.worktree, "worktree", false, "work in a git worktree of its own")
	flags.BoolVar(&l.shared, "no-worktree", false, "work in the folder itself, even beside another writer")
	flags.word(&l.spec.Base, "base", "start the worktree from this `REF`, not from the checkout as it stands", nil)
	flags.StringArrayVar(&l.spec.Gates, "gate", nil, "a `COMMAND` that must pass before the run is done; repeatable")
	flags.BoolVar(&l.watched, "watchdog", false, "have a second model check the work")
	flags.BoolVar(&l.unwatched, "no-watchdog", false, "do without it, whatever the settings say")
	flags.BoolVar(&l.confined, "sandbox", false, "confine all that it starts, in a worktree")
	flags.BoolVar(&l.unconfined, "no-sandbox", false, "run unconfined, whatever the settings say")
	declareBudgetFlags(flags, &l.spec.Budget)
	flags.word(&l.schema, "schema", "a JSON Schema `FILE` that the answer must match", completeFiles)
}

// complete returns the launch that the flags describe, with the files that they name read.
func (l *specFlags) complete() (spec runtime.LaunchSpec, err error) {
	spec = l.spec
	if l.shared && (l.worktree || spec.Base != "") {
		return spec, usagef("--no-worktree goes with neither --worktree nor --base; choose one")
	} else if l.shared || l.worktree {
		spec.Worktree = &l.worktree
	}
	if l.watched && l.unwatched {
		return spec, usagef("--watchdog and --no-watchdog do not go together; choose one")
	} else if l.watched || l.unwatched {
		spec.Watchdog = &l.watched
	}
	if l.confined && l.unconfined {
		return spec, usagef("--sandbox and --no-sandbox do not go together; choose one")
	} else if l.confined || l.unconfined {
		spec.Sandbox = &l.confined
	}
	if l.schema != "" {
		if spec.Schema, err = readJSONFile(l.schema); err != nil {
			return spec, fmt.Errorf("--schema: %w", err)
		}
		if err := runtime.CheckSchema(spec.Schema); err != nil {
			return spec, fmt.Errorf("--schema: %s: %w", l.schema, err)
		}
	}
	return spec, nil
}

func declareBudgetFlags(flags *flagSet, budget *artifacts.Budget) {
	flags.Var(dollarsValue{value: &budget.MaxCost}, "max-cost", "park the run once it has cost so many `USD`")
	flags.Var(countValue[int64]{&budget.MaxTokens}, "max-tokens", "park it after `N` tokens, such as 500k or 2m")
	flags.Var(countValue[int]{&budget.MaxTurns}, "max-turns", "park it after `N` model calls")
	flags.Var(countValue[int]{&budget.MaxToolCalls}, "max-tool-calls", "park it after `N` tool calls")
}

// report tells of a new run, or with --wait of how it ended.
func (l *launchFlags) report(ctx context.Context, a *app, fleet *runtime.Fleet, launched runtime.Launched) error {
	a.warn(launched.Notes)
	if !*l.wait {
		return a.printNewRun(launched.Run, *l.json)
	}
	a.notef("Waiting for run %s.", title(launched.Run))
	result, err := fleet.Wait(ctx, runtime.WaitSpec{Refs: []string{launched.Run.ID}, Warn: a.warnOf})
	if err != nil {
		return a.explainInterrupt(ctx, err, launched.Run.ID)
	}
	run, err := fleet.Get(launched.Run.ID)
	if err != nil {
		return err
	}
	run.Attention, run.Stall = result.Runs[0].Attention, result.Runs[0].Stall // They may be a child's.
	if *l.json {
		if err := a.printJSON(run); err != nil {
			return err
		}
	} else if run.Output != "" {
		a.printAnswer(run.Output)
	}
	if remarks := joinWith("\n", remarks(run, a.refOf(run)), a.childrenToReview(fleet, run)); remarks != "" {
		a.notef("%s", remarks)
	}
	a.noteSeen(fleet, run)
	status := waitStatus(result)
	if status != nil {
		a.notef("muster: run %s", outcome(run))
		for _, request := range result.Requests {
			a.notef("%s", describeRequest(request, a.askerOf(request)))
		}
		a.notef("%s", nextStep(run, a.refOf(run)))
	}
	return status
}
