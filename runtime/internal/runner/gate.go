package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// GateFile is the file in a run's directory with the commands and the output of its latest round of gates.
	GateFile = "gate.log"
	// gateRetries is how often an agent is sent back to a gate that fails.
	gateRetries = 2
)

// gateRunner runs a launch's gates in order, up to the first that fails.
type gateRunner struct {
	log        *liveLog
	changeWork workChanger
	logFile    string
	// run runs the gate at an index in the run's folder.
	run func(ctx context.Context, index int, command string) (ShellResult, error)
	// tree reads the work in the run's worktree. It returns "" if there is none, or it cannot be read.
	tree func(ctx context.Context) string
}

func (g gateRunner) check(ctx context.Context, answer *string) error {
	workspace := g.log.status().Launch.Workspace
	commands := workspace.Gates
	judge := slices.IndexFunc(workspace.GateOptions, func(how artifacts.GateOptions) bool { return how.PrintsJSON })
	if judge >= 0 { // Such a gate judges the answer, which it can read only from its file.
		if err := saveAnswer(g.log, *answer); err != nil {
			return err
		}
	}
	var verdict string
	var transcript strings.Builder
	for i, command := range commands {
		if err := g.log.record(notice(artifacts.NoticeProgress, "gate: %s", command)); err != nil {
			return err
		}
		result, err := g.run(ctx, i, command)
		if err == nil && result.Passed && i == judge {
			verdict, err = takeVerdict(ctx, &result, workspace.GateOptions[i].Schema)
		}
		if err != nil {
			return withCode(artifacts.CodeGate, fmt.Errorf("run the gate %s: %w", command, err))
		}
		fmt.Fprintf(&transcript, "$ %s\n%s\n[%s]\n", command, result.Output, result.Outcome)
		if result.Unmoved != "" {
			fmt.Fprintf(&transcript, "[%s]\n", result.Unmoved)
		}
		if err := os.WriteFile(g.logFile, []byte(transcript.String()), 0o600); err != nil {
			return err
		}
		gate := artifacts.Gate{Passed: result.Passed, Command: command, Outcome: result.Outcome, Unmoved: result.Unmoved, Verdict: verdict}
		if !gate.Passed || i == len(commands)-1 {
			gate.Tree = g.tree(ctx) // A gate may leave files of its own.
		}
		if !gate.Passed {
			return g.fail(gate, result.Output, transcript.String())
		}
		if err := g.pass(gate, i == len(commands)-1, transcript.String()); err != nil {
			return err
		}
	}
	return nil
}

// pass tells of a gate that has passed. Only the last one marks the work as passed.
func (g gateRunner) pass(gate artifacts.Gate, isLast bool, round string) error {
	passed := notice(artifacts.NoticeInfo, "gate passed: %s", gate.Command)
	passed.Notice.GatePassed = true
	if gate.Unmoved != "" {
		passed.Notice.Text += "; " + gate.Unmoved
	}
	if !isLast {
		return g.log.record(passed)
	}
	return g.recordGate(gate, round, passed)
}

// fail sends the agent back with a gate's output, or fails the run once its rounds are used up.
func (g gateRunner) fail(gate artifacts.Gate, output, round string) error {
	run := g.log.status().Run
	gate.Failures = 1
	if last := run.SeenWork().Gate; last != nil {
		gate.Failures += last.Failures
	}
	summary := fmt.Sprintf("gate failed: %s (%s)", gate.Command, gate.Outcome)
	if gate.Failures <= gateRetries {
		message := say(fmt.Sprintf(
			"Your work did not pass a check. Fix the cause and finish again; the check will then run again.\n\n$ %s\n%s\n[%s]",
			gate.Command, output, gate.Outcome))
		return sentBackUnless(g.recordGate(gate, round, notice(artifacts.NoticeWarning, "%s", summary), message))
	}
	if err := g.recordGate(gate, round, notice(artifacts.NoticeWarning, "%s\n%s", summary, output)); err != nil {
		return err
	}
	return &artifacts.Error{Code: artifacts.CodeGate, Message: fmt.Sprintf(
		"%s, %d times in a row; muster log %s shows its output, and muster resume %[3]s tries again", summary, gate.Failures, run.ID)}
}

// recordGate ends a round. Other machines get only the log, so in a grid the notice carries what GateFile has.
func (g gateRunner) recordGate(gate artifacts.Gate, round string, told artifacts.Event, more ...artifacts.Event) error {
	if g.log.status().Launch.Grid != nil {
		told.Notice.GateOutput = round
	}
	return g.changeWork(func(work *artifacts.Work) { work.Gate = &gate }, append([]artifacts.Event{told}, more...)...)
}

// currentTree is gateRunner.tree.
func (r *run) currentTree(ctx context.Context) string {
	if r.Status().Run.Worktree == nil {
		return ""
	} else if _, err := r.measure(ctx); err != nil {
		return ""
	}
	return r.Status().Run.SeenWork().Place.Tree
}

// excuseSavedAnswer has the gates count for a worktree that was just measured, if all that has changed
// since them is the file that muster saved the answer to.
func (r *run) excuseSavedAnswer(ctx context.Context, wt *worktree.Worktree) {
	status := r.Status()
	tested, name := status.Run.SeenWork().Gate, status.Launch.Agent.Output
	if tested == nil || tested.Tree == "" || name == "" {
		return
	}
	since := *wt
	since.Base = tested.Tree
	if paths, err := since.Changed(ctx, wt.Tree); err == nil && slices.Equal(paths, []string{filepath.Join(wt.Sub, name)}) {
		gate := *tested
		gate.Tree = wt.Tree
		_ = r.changeWork(func(work *artifacts.Work) { work.Gate = &gate }) // A write that fails halts the run.
	}
}
