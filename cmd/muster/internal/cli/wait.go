package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func waitCommand() command {
	return command{
		name:     "wait",
		operands: []operand{{name: "ID", optional: true, repeated: true, complete: completeAwaited}},
		summary:  "Wait until a run comes to rest or needs you",
		about: "With no ID it waits on the runs that are live when it starts. It prints how each run stands, and its answer. " +
			"A run that will resume by itself is not at rest, nor is a task that waits its turn. Ctrl+C ends the waiting and leaves the runs going.\n\n" +
			"The exit status is 0 if the runs are done, 1 if one came to rest in another state, 3 if one needs attention, and 124 on a timeout.",
		examples: []string{"muster wait cache", "muster wait --all --timeout 2h"},
		setup: func(flags *flagSet) action {
			spec := runtime.WaitSpec{Timeout: 30 * time.Minute}
			flags.BoolVar(&spec.All, "all", false, "wait for every run, not only the first")
			flags.duration(&spec.Timeout, "timeout", "give up after this long; 0 is never")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, operands []string) error {
				spec.Refs, spec.Warn = operands, a.warnOf
				result, err := fleet.Wait(ctx, spec)
				if errors.Is(err, runtime.ErrNothingLive) {
					a.notef("No run is live, so there is nothing to wait for.")
				} else if err != nil {
					return a.explainInterrupt(ctx, err, operands...)
				}
				if err := a.printWaitResult(result, *asJSON); err != nil {
					return err
				}
				return waitStatus(result)
			})
		},
	}
}

func completeAwaited(a *app) []candidate {
	isWaiting := func(task runtime.Task) bool { return task.State == runtime.TaskWaiting }
	return append(completeRuns(isLive)(a), completeTasks(isWaiting)(a)...)
}

func (a *app) printWaitResult(result runtime.WaitResult, asJSON bool) error {
	if result.TimedOut {
		var titles []string
		for _, run := range result.Pending {
			titles = append(titles, title(run))
		}
		a.notef("muster: %s", joinWith("; ", "timed out",
			when(len(titles) > 0, "still at work: "+strings.Join(titles, ", ")),
			when(len(result.Unstarted) > 0, "not started: "+strings.Join(result.Unstarted, ", "))))
	}
	if asJSON {
		result.Runs, result.Requests, result.Pending = orEmpty(result.Runs), orEmpty(result.Requests), orEmpty(result.Pending)
		return a.printJSON(result)
	}
	for _, run := range result.Runs {
		a.printf("%s", outcome(run))
		for _, text := range []string{run.Output, remarks(run, a.refOf(run))} {
			if text != "" {
				a.printf("%s", indent(text))
			}
		}
	}
	for _, request := range result.Requests {
		a.printf("%s", describeRequest(request, a.askerOf(request)))
	}
	return nil
}

// waitStatus is nil if all that was waited for is done. A run at rest with an open request counts as not done,
// and not as needing attention.
func waitStatus(result runtime.WaitResult) error {
	switch {
	case result.TimedOut:
		return exitError(exitTimeout)
	case slices.ContainsFunc(result.Runs, isLive):
		return exitError(exitAttention)
	case slices.ContainsFunc(result.Runs, func(run artifacts.Run) bool { return run.State != artifacts.Done }):
		return exitError(exitFailed)
	default:
		return nil
	}
}

// explainInterrupt says that Ctrl+C ended only the waiting. Any other error is returned as it is.
func (a *app) explainInterrupt(ctx context.Context, err error, refs ...string) error {
	if ctx.Err() == nil {
		return err
	}
	if len(refs) == 1 {
		a.notef("\nRun %s goes on. To wait again: muster wait %[1]s. To end it: muster stop %[1]s", refs[0])
	} else {
		a.notef("\nThe runs go on. To see them: muster list")
	}
	return exitError(exitInterrupted)
}

// nextStep says what can be done about a run that is not done.
func nextStep(run artifacts.Run, ref string) string {
	switch {
	case !run.AtRest():
		return fmt.Sprintf("The run goes on. To wait again: muster wait %s", ref)
	case run.State == artifacts.Parked && run.Error != nil && run.Error.Code == artifacts.CodeBudget:
		return fmt.Sprintf("To see what it did: muster log %s", ref) // The error says which limit to raise.
	case runtime.Refusal(run, artifacts.Resume) == nil:
		return fmt.Sprintf("To see why: muster log %s. To go on: muster resume %[1]s", ref)
	default:
		return fmt.Sprintf("To see what it did: muster log %s", ref)
	}
}
