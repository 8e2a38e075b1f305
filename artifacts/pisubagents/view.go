package pisubagents

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

const (
	// driver is the driver of every pi-subagents run.
	driver = "pi"
	// workflowAgent stands as the agent of a workflow or a chain.
	workflowAgent = "workflow"

	needsAttention = "needs_attention"
	// flagLingers is how long pi-subagents' attention flag is ignored after a question, since a question sets it too.
	flagLingers = time.Minute
)

// view is a run, with what it was made from.
type view struct {
	artifacts.Run
	entry
	thread *thread
	// requestFiles are the files of the run's Requests, in the same order.
	requestFiles []requestFile
}

// briefView returns a run in brief if its log has been left unread, and otherwise whole.
func (c *catalog) briefView(e entry) artifacts.Run {
	if !e.folder.brief {
		return c.view(e).Run
	}
	v := view{entry: e, thread: newThread(e.id, &tail{})}
	v.describe(c)
	v.Brief, v.Seq = true, 0
	return v.Run
}

// view returns a run whole.
func (c *catalog) view(e entry) view {
	f := e.folder
	if f.brief {
		f.readLog()
	}
	v := view{entry: e, thread: f.folderLog.thread(e.index)}
	if e.kind == hostedChild || !v.thread.begun && !f.unsettled() && f.status.step(e.index).SessionFile != "" {
		v.thread = f.session(e.id, e.index)
	}
	v.describe(c)
	v.Steers = v.steers()
	if v.State.Live() {
		v.takeRequests(c.requestFiles)
		v.describeWork()
	}
	return v
}

func (v *view) describe(c *catalog) {
	s, step, sum := &v.folder.status, v.folder.status.step(v.index), v.thread.sum.Run
	v.Run = artifacts.Run{
		ID: v.id, Source: artifacts.SourcePiSubagents, Driver: driver, Agent: step.Agent, State: v.state(),
		Task: cmp.Or(v.thread.task, step.taskPreview()), Cwd: s.Cwd, Parent: v.parent, Ancestors: v.ancestors, Key: v.key, Lane: v.lane,
		Model: cmp.Or(sum.Model, modelName(step.ResolvedModel.Provider, step.ResolvedModel.Model), step.Model),
		Usage: usageOf(step, sum.Usage), FailedTools: sum.FailedTools, ToolErrors: sum.ToolErrors,
		Turns: cmp.Or(sum.Turns, step.TurnCount), ToolCalls: max(sum.ToolCalls, step.ToolCount),
		Unsupported: v.unsupported(), Seq: seqAt(v.thread.file.offset),
	}
	if step.WorktreePath != "" {
		v.Worktree = &artifacts.Worktree{Path: step.WorktreePath, Branch: step.Branch}
	}
	if v.State == artifacts.Done || v.State == artifacts.Stopped {
		v.Output = v.thread.sum.LastText
	}
	if v.index == noStep {
		v.Agent, v.Task, v.Output, v.Progress = workflowAgent, s.outline(), s.value(), c.progress(v.folder)
	}
	if v.kind == chain && v.State == artifacts.Done {
		v.Output = v.folder.folderLog.thread(len(s.Steps) - 1).sum.LastText
	}
	if v.State.Live() {
		v.PID = s.PID
	} else {
		v.Seq++ // for the closing event
	}
	v.Error = v.fault()
	v.setTimes()
	if v.awaitsTask() {
		v.Seq = 0
	}
}

// awaitsTask reports whether the transcript is held back. Its Launch is read only once, and the whole
// task is not logged until the run has started up.
func (v *view) awaitsTask() bool {
	return v.State.Live() && !v.thread.begun && v.index != noStep && (v.State == artifacts.Queued || time.Since(v.Created) < startingFor)
}

func (v *view) isStep() bool { return v.kind == hostedChild || v.kind == chainStep }

// isStarting reports whether the run is a workflow's detached child whose runner has yet to make its folder.
func (v *view) isStarting() bool {
	return v.kind == hostedChild && v.State.Live() && v.folder.status.step(v.index).Async
}

func (v *view) state() artifacts.State {
	host, step := v.folder.state, v.folder.status.step(v.index)
	own := stateOf(step.Status)
	switch {
	case !v.isStep():
		return host
	case own != "" && !own.Live():
		if own == artifacts.Failed && v.folder.repaired() && !stateOf(v.folder.folderLog.rebuilt.step(v.index).Status).Ended() {
			return artifacts.Lost
		}
		return own
	case !host.Live():
		return host
	case step.Async:
		return artifacts.Queued
	}
	return cmp.Or(own, artifacts.Running)
}

// usageOf prefers the sum of the replies, which has the cache and a running cost, unless some were not logged.
func usageOf(step step, usage artifacts.Usage) artifacts.Usage {
	if step.Tokens.Input+step.Tokens.Output > usage.Input+usage.Output {
		usage.Input, usage.Output = step.Tokens.Input, step.Tokens.Output
		usage.Window = cmp.Or(step.Tokens.Window, usage.Window)
		usage.CostUSD = cmp.Or(knownCost(step.TotalCost.CostUSD), usage.CostUSD)
	}
	usage.CostUSD = cmp.Or(usage.CostUSD, knownCost(step.TotalCost.CostUSD))
	usage.WindowLimit = step.ContextLimit
	return usage
}

func (v *view) fault() *artifacts.Error {
	f, step := v.folder, v.folder.status.step(v.index)
	reason := cmp.Or(f.status.Error, step.Error)
	if v.isStep() {
		reason = cmp.Or(step.Error, reason)
	}
	switch {
	case v.State == artifacts.Unreadable && f.status.State != "":
		return &artifacts.Error{Code: artifacts.CodeNewerFormat, Message: fmt.Sprintf("its state, %.40q, is of a newer pi-subagents; upgrade muster to use it", f.status.State)}
	case v.State == artifacts.Unreadable:
		return &artifacts.Error{Code: artifacts.CodeDamaged, Message: fmt.Sprintf("its directory is damaged: %v; look in %s", f.damage, f.dir)}
	case v.State == artifacts.Lost && f.status.Mode == modeWorkflow:
		return &artifacts.Error{Code: artifacts.CodeRunner, Message: "the pi that ran it is gone"}
	case v.State == artifacts.Lost:
		return &artifacts.Error{Code: artifacts.CodeRunner, Message: "its runner died; " + howToResume(v.Run)}
	case v.State != artifacts.Failed:
		return nil
	case f.status.TimedOut || step.TimedOut:
		return &artifacts.Error{Code: artifacts.CodeTimeout, Message: cmp.Or(reason, "it ran past its deadline")}
	}
	return &artifacts.Error{Code: artifacts.CodeDriver, Message: cmp.Or(reason, "pi-subagents gave no reason; look in "+f.dir)}
}

func (v *view) setTimes() {
	s, step := &v.folder.status, v.folder.status.step(v.index)
	began, ended := s.StartedAt, cmp.Or(s.EndedAt, max(s.LastUpdate, v.folder.folderLog.rebuilt.LastUpdate))
	if v.isStep() {
		began, ended = cmp.Or(step.StartedAt, began), cmp.Or(step.ended(), ended)
	}
	v.Created = cmp.Or(began.time(), v.folder.made)
	v.Changed = v.Created
	if !v.State.Live() && ended.time().After(v.Created) {
		v.Changed = ended.time()
	}
	// A paused run that is stopped later gets a new end in its status, but did no more work.
	until := v.Changed
	if closed := v.folder.folderLog.rebuilt.EndedAt.time(); !closed.IsZero() && closed.Before(until) {
		until = closed
	}
	if !v.isStep() || step.StartedAt > 0 {
		v.Worked = max(0, until.Sub(v.Created)-v.thread.waited)
	}
}

// describeWork says what a live run is doing, and runs its clock unless it waits for a reply.
func (v *view) describeWork() {
	s, step, sum := &v.folder.status, v.folder.status.step(v.index), &v.thread.sum
	v.Activity = sum.Run.Activity
	if len(sum.OpenCalls) == 0 && step.CurrentTool != "" {
		v.Activity = oneLine(step.CurrentTool + " " + step.CurrentToolArgs)
	} else if v.State == artifacts.Running && v.awaitsTask() {
		v.Activity = "starting"
	}
	since := v.Created.Add(v.thread.waited)
	if len(v.Requests) > 0 {
		v.Attention, v.Worked = artifacts.AttentionRequest, max(0, v.Requests[0].Asked.Sub(since))
		return
	}
	if v.State == artifacts.Running {
		v.WorkingSince = since
	}
	flagged := step.ActivityState == needsAttention || v.kind == single && s.ActivityState == needsAttention
	asking := len(sum.Run.Requests) > 0 || step.CurrentTool == supervisorTool || time.Since(v.thread.answered) < flagLingers
	if flagged && !asking {
		v.Attention, v.Stall = artifacts.AttentionStalled, cmp.Or(sum.Run.Stall, "pi-subagents says that it needs attention")
	}
}
