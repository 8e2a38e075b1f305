package pisubagents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// whole is the index of the thread of a workflow or a chain itself, as against one of its steps.
const whole = -1

// journal is what a folder's log adds up to.
type journal struct {
	run     string
	file    *tail
	threads map[int]*thread
	steers  []steer
	// rebuilt is the status as far as the log tells it, for when status.json is damaged.
	rebuilt status
	// closed is set by the event after which nothing more happens.
	closed bool
	// repaired is set if a pi found the runner dead, and recorded the run as failed.
	repaired bool
}

func newJournal(run string, file *tail) journal {
	return journal{run: run, file: file, threads: map[int]*thread{}}
}

func (j *journal) thread(index int) *thread {
	if j.threads[index] == nil {
		run := j.run
		if index != whole && j.rebuilt.isChain() {
			run = stepID(run, index)
		}
		j.threads[index] = newThread(run, j.file)
	}
	return j.threads[index]
}

// stepID names a step that has no id of its own.
func stepID(run string, index int) string { return fmt.Sprintf("%s:%d", run, index) }

func (j *journal) take(text []byte, at int64) {
	r, ok := parseRecord(text)
	if !ok {
		return
	}
	index := cmp.Or(r.SubagentStepIndex, r.StepIndex, r.Index, r.Event.Index)
	if index < 0 || index >= maxSteps {
		return
	}
	j.rebuilt.LastUpdate = max(j.rebuilt.LastUpdate, r.TS, r.ObservedAt)
	switch kind := strings.TrimPrefix(r.Type, "subagent."); {
	case strings.HasPrefix(kind, "steer."):
		j.takeSteer(strings.TrimPrefix(kind, "steer."), r)
	case strings.HasPrefix(kind, "step."):
		j.takeStep(strings.TrimPrefix(kind, "step."), index, r)
		index = whole
	case strings.HasPrefix(kind, "run."), strings.HasPrefix(kind, "workflow."), kind == "child-status":
		j.takeRun(kind, r)
		index = whole
	}
	j.thread(index).take(r, line{at: at, size: len(text)})
}

func (j *journal) takeRun(kind string, r *record) {
	s := &j.rebuilt
	switch kind {
	case "run.started":
		s.Mode, s.State, s.Cwd, s.PID, s.StartedAt = r.Mode, "running", r.Cwd, r.PID, r.TS
	case "workflow.started":
		s.Mode, s.State, s.StartedAt = modeWorkflow, "running", r.TS
	case "run.paused", "run.stopped", "run.timed_out":
		s.TimedOut = kind == "run.timed_out"
		for _, thread := range j.threads {
			thread.ending = true
		}
	case "run.completed", "workflow.completed":
		s.State, s.EndedAt, j.closed = cmp.Or(r.Status, r.State), r.TS, true
	case "run.repaired_stale":
		s.State, s.EndedAt, s.Error, j.closed, j.repaired = "failed", r.TS, r.Message.Remark, true, true
	}
}

func (j *journal) takeStep(change string, index int, r *record) {
	for len(j.rebuilt.Steps) <= index {
		j.rebuilt.Steps = append(j.rebuilt.Steps, step{Status: "pending"})
	}
	step := &j.rebuilt.Steps[index]
	step.Agent = cmp.Or(r.Agent, step.Agent)
	if change == "started" {
		step.Status, step.StartedAt = "running", r.TS
	} else if stateOf(change) != "" {
		step.Status, step.EndedAt = change, r.TS
	}
}

func (j *journal) takeSteer(change string, r *record) {
	targets := r.Targets
	for _, index := range r.AcceptedIndexes {
		targets = append(targets, steerTarget{Index: index})
	}
	if change != "requested" {
		targets = []steerTarget{{Index: r.Index, State: change, Reason: r.Reason}}
	}
	for _, target := range targets {
		at := slices.IndexFunc(j.steers, func(old steer) bool { return old.id == r.RequestID && old.index == target.Index })
		if at < 0 {
			j.steers = latest(append(j.steers, steer{id: r.RequestID, index: target.Index, sent: r.time()}))
			at = len(j.steers) - 1
		}
		steer := &j.steers[at]
		steer.advance(target)
		if change == "requested" || j.rebuilt.Mode == modeWorkflow {
			// On any other event, the remark is the runner's and not the steer's text.
			steer.text = cmp.Or(r.Message.Remark, steer.text)
		} else if thread := j.threads[target.Index]; change == "delivered" && thread != nil && len(thread.heard) > 0 {
			last := thread.heard[len(thread.heard)-1]
			steer.text, steer.mode, thread.lines[last.line].id = last.Text, last.Mode, steer.id
		}
	}
}
