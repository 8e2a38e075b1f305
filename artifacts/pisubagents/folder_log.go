package pisubagents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// noStep is the index of the thread of a workflow or a chain itself, as against one of its steps.
const noStep = -1

// folderLog is what a folder's log adds up to.
type folderLog struct {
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

func newFolderLog(run string, file *tail) folderLog {
	return folderLog{run: run, file: file, threads: map[int]*thread{}}
}

func (l *folderLog) thread(index int) *thread {
	if l.threads[index] == nil {
		run := l.run
		if index != noStep && l.rebuilt.isChain() {
			run = stepID(run, index)
		}
		l.threads[index] = newThread(run, l.file)
	}
	return l.threads[index]
}

// stepID names a step that has no id of its own.
func stepID(run string, index int) string { return fmt.Sprintf("%s:%d", run, index) }

func (l *folderLog) take(text []byte, at int64) {
	r, ok := parseRecord(text)
	if !ok {
		return
	}
	index := cmp.Or(r.SubagentStepIndex, r.StepIndex, r.Index, r.Event.Index)
	if index < 0 || index >= maxSteps {
		return
	}
	l.rebuilt.LastUpdate = max(l.rebuilt.LastUpdate, r.TS, r.ObservedAt)
	switch kind := strings.TrimPrefix(r.Type, "subagent."); {
	case strings.HasPrefix(kind, "steer."):
		l.takeSteer(strings.TrimPrefix(kind, "steer."), r)
	case strings.HasPrefix(kind, "step."):
		l.takeStep(strings.TrimPrefix(kind, "step."), index, r)
		index = noStep
	case strings.HasPrefix(kind, "run."), strings.HasPrefix(kind, "workflow."), kind == "child-status":
		l.takeRun(kind, r)
		index = noStep
	}
	l.thread(index).take(r, line{at: at, size: len(text)})
}

func (l *folderLog) takeRun(kind string, r *record) {
	s := &l.rebuilt
	switch kind {
	case "run.started":
		s.Mode, s.State, s.Cwd, s.PID, s.StartedAt = r.Mode, "running", r.Cwd, r.PID, r.TS
	case "workflow.started":
		s.Mode, s.State, s.StartedAt = modeWorkflow, "running", r.TS
	case "run.paused", "run.stopped", "run.timed_out":
		s.TimedOut = kind == "run.timed_out"
		for _, thread := range l.threads {
			thread.ending = true
		}
	case "run.completed", "workflow.completed":
		s.State, s.EndedAt, l.closed = cmp.Or(r.Status, r.State), r.TS, true
	case "run.repaired_stale":
		s.State, s.EndedAt, s.Error, l.closed, l.repaired = "failed", r.TS, r.Message.Remark, true, true
	}
}

func (l *folderLog) takeStep(change string, index int, r *record) {
	for len(l.rebuilt.Steps) <= index {
		l.rebuilt.Steps = append(l.rebuilt.Steps, step{Status: "pending"})
	}
	step := &l.rebuilt.Steps[index]
	step.Agent = cmp.Or(r.Agent, step.Agent)
	if change == "started" {
		step.Status, step.StartedAt = "running", r.TS
	} else if stateOf(change) != "" {
		step.Status, step.EndedAt = change, r.TS
	}
}

func (l *folderLog) takeSteer(change string, r *record) {
	targets := r.Targets
	for _, index := range r.AcceptedIndexes {
		targets = append(targets, steerTarget{Index: index})
	}
	if change != "requested" {
		targets = []steerTarget{{Index: r.Index, State: change, Reason: r.Reason}}
	}
	for _, target := range targets {
		at := slices.IndexFunc(l.steers, func(old steer) bool { return old.id == r.RequestID && old.index == target.Index })
		if at < 0 {
			l.steers = latest(append(l.steers, steer{id: r.RequestID, index: target.Index, sent: r.time()}))
			at = len(l.steers) - 1
		}
		steer := &l.steers[at]
		steer.advance(target)
		if change == "requested" || l.rebuilt.Mode == modeWorkflow {
			// On any other event, the remark is the runner's and not the steer's text.
			steer.text = cmp.Or(r.Message.Remark, steer.text)
		} else if thread := l.threads[target.Index]; change == "delivered" && thread != nil && len(thread.heard) > 0 {
			last := thread.heard[len(thread.heard)-1]
			steer.text, steer.mode, thread.lines[last.line].id = last.Text, last.Mode, steer.id
		}
	}
}
