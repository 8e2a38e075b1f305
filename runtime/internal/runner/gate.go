package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

const (
	// GateFile is the file in a run's directory with the commands and the output of its latest round of gates.
	GateFile = "gate.log"
	// gateRetries is how often an agent is sent back to a gate that fails.
	gateRetries = 2
)

// checkWork judges the work of an agent that says it has finished. It reports true if it has queued a
// message that sends the agent back.
func (r *run) checkWork(ctx context.Context) (again bool, err error) {
	launch := r.Status().Launch
	if r.isWorkflow {
		return false, nil
	}
	// This comes first, since a gate may leave files of its own.
	rule := r.settings.Worktree.NoChanges
	unchanged := rule != "off" && IsWriter(launch) && r.changedNothing(ctx)
	if again, err = r.checkGates(ctx, launch.Workspace.Gates); again || err != nil || !unchanged {
		return again, err
	}
	flag := func(work *artifacts.Work) { work.Unchanged = true }
	if err := r.changeWork(flag, notice(artifacts.NoticeWarning, "the agent finished without changing a file")); err != nil || rule != "fail" {
		return false, err
	}
	sendBack := artifacts.Advice{Verb: artifacts.Resume, Run: r.id, NeedsText: true}
	return false, sendBack.RunError(artifacts.CodeNoChanges, "the agent finished without changing a file (worktree.no_changes)", "to send it back")
}

func (r *run) checkGates(ctx context.Context, gates []string) (again bool, err error) {
	var log strings.Builder
	for i, command := range gates {
		if err := r.journal.record(notice(artifacts.NoticeProgress, "gate: %s", command)); err != nil {
			return false, err
		}
		result, err := r.shell().Run(ctx, Folder(r.Status()), command)
		if err != nil {
			return false, fmt.Errorf("%wrun the gate %s: %w", &artifacts.Error{Code: artifacts.CodeGate}, command, err)
		}
		fmt.Fprintf(&log, "$ %s\n%s\n[%s]\n", command, result.Output, result.Outcome)
		if err := os.WriteFile(filepath.Join(r.owner.Dir(), GateFile), []byte(log.String()), 0o600); err != nil {
			return false, err
		}
		gate := artifacts.Gate{Passed: result.Passed, Command: command, Outcome: result.Outcome}
		if !gate.Passed {
			return r.failGate(gate, result.Output)
		}
		passed := notice(artifacts.NoticeInfo, "gate passed: %s", command)
		passed.Notice.GatePassed = true
		if i < len(gates)-1 {
			err = r.journal.record(passed)
		} else {
			err = r.changeWork(func(work *artifacts.Work) { work.Gate = &gate }, passed)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// failGate sends the agent back with a gate's output, or fails the run once its rounds are used up.
func (r *run) failGate(gate artifacts.Gate, output string) (again bool, err error) {
	gate.Failures = 1
	if last := r.Status().Run.SeenWork().Gate; last != nil {
		gate.Failures += last.Failures
	}
	note := func(work *artifacts.Work) { work.Gate = &gate }
	summary := fmt.Sprintf("gate failed: %s (%s)", gate.Command, gate.Outcome)
	if gate.Failures <= gateRetries {
		return true, r.changeWork(note, notice(artifacts.NoticeWarning, "%s", summary), say(fmt.Sprintf(
			"Your work did not pass a check. Fix the cause and finish again; the check will then run again.\n\n$ %s\n%s\n[%s]",
			gate.Command, output, gate.Outcome)))
	}
	if err := r.changeWork(note, notice(artifacts.NoticeWarning, "%s\n%s", summary, output)); err != nil {
		return false, err
	}
	return false, &artifacts.Error{Code: artifacts.CodeGate, Message: fmt.Sprintf(
		"%s, %d times in a row; muster log %s shows its output, and muster resume %[3]s tries again", summary, gate.Failures, r.id)}
}
