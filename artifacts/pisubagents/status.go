package pisubagents

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// millis is one of their times: Unix milliseconds, which may be fractional, or 0 for none.
type millis float64

func (m millis) time() time.Time {
	// A later time than this cannot be written as JSON.
	const year9999 = 253370764800000
	if m <= 0 || m > year9999 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// The modes of a run that matter here. Any other with several steps is a chain of an older version.
const (
	modeWorkflow = "workflow"
	modeChain    = "chain"
	modeParallel = "parallel"
)

// status is what muster reads of status.json.
type status struct {
	LifecycleArtifactVersion       int
	Mode, State, Cwd, Error        string
	StartedAt, EndedAt, LastUpdate millis
	TimedOut                       bool
	ActivityState                  string

	PID                       int
	BootID, PIDNamespaceScope string

	// SessionID is the path of the launching session's file.
	SessionID                        string
	IsNested                         bool
	ParentWorkflowRunID, WorkflowKey string

	Steps    []step
	Steering *struct{ Recent []recentSteer }
	Workflow struct {
		Value json.RawMessage
		Trace []struct{ Key, GeneratedLaneKey string }
	}
	WorkflowGraph struct {
		Nodes  []struct{ ID, Label string }
		Phases []struct {
			Title   string
			NodeIDs []string
		}
	}
}

// step is one agent's part of a run.
type step struct {
	Agent, Status, Error           string
	SessionName, SessionFile       string
	RunID, WorkflowKey, Label      string
	Async, TimedOut                bool
	StartedAt, EndedAt, DurationMs millis

	Model         string
	ResolvedModel struct{ Provider, Model string }
	ContextLimit  int64
	Tokens        struct{ Input, Output, Window int64 }
	TotalCost     struct{ CostUSD float64 }

	ActivityState, CurrentTool, CurrentToolArgs string
	TurnCount, ToolCount                        int
	WorktreePath, Branch                        string
}

type recentSteer struct {
	ID, MessagePreview string
	Targets            []steerTarget
}

type steerTarget struct {
	Index         int
	State, Reason string
}

// stateOf translates the state of a run or a step. It gives "" for one that it does not know.
func stateOf(theirs string) artifacts.State {
	switch theirs {
	case "queued", "pending":
		return artifacts.Queued
	case "running":
		return artifacts.Running
	case "complete", "completed":
		return artifacts.Done
	case "paused":
		return artifacts.Parked
	case "stopped":
		return artifacts.Stopped
	case "failed", "partial", "rejected":
		return artifacts.Failed
	}
	return ""
}

// isChain reports whether one runner hosts several steps, and writes all their events to one log.
func (s *status) isChain() bool {
	return s.Mode == modeChain || s.Mode == modeParallel || s.Mode != modeWorkflow && len(s.Steps) > 1
}

// isEarly reports whether the run is of a version with no stop, no modes of steer and no word of delivery.
func (s *status) isEarly() bool { return s.LifecycleArtifactVersion == 1 && s.Steering == nil }

func (s *status) step(index int) step {
	if index < 0 || index >= len(s.Steps) {
		return step{}
	}
	return s.Steps[index]
}

func (s *status) laneOf(key string) string {
	for _, mark := range s.Workflow.Trace {
		if mark.Key == key && mark.GeneratedLaneKey != "" {
			return mark.GeneratedLaneKey
		}
	}
	return ""
}

// outline stands for the task of a workflow, whose script is not in its directory.
func (s *status) outline() string {
	var labels []string
	for _, node := range s.WorkflowGraph.Nodes {
		if strings.HasSuffix(node.ID, "."+node.Label) {
			node.Label = node.ID // A stage with no label of its own says more with its lane.
		}
		labels = append(labels, node.Label)
	}
	if len(labels) == 0 || s.isChain() {
		labels = labels[:0]
		for _, step := range s.Steps {
			labels = append(labels, cmp.Or(step.Label, step.WorkflowKey, step.Agent))
		}
	}
	labels = slices.DeleteFunc(labels, func(label string) bool { return label == "" })
	return cmp.Or(strings.Join(labels, ", "), "A workflow of pi-subagents")
}

// value is what a workflow's script returned: its text, or else its JSON.
func (s *status) value() string {
	var text string
	if json.Unmarshal(s.Workflow.Value, &text) != nil {
		return string(s.Workflow.Value)
	}
	return text
}

// taskPreview is the start of the task, which is all that a status has of it.
func (s step) taskPreview() string { return strings.TrimPrefix(s.SessionName, s.Agent+": ") }

func (s step) ended() millis {
	if s.EndedAt == 0 && s.DurationMs > 0 {
		return s.StartedAt + s.DurationMs
	}
	return s.EndedAt
}

func modelName(provider, model string) string {
	if provider == "" || model == "" {
		return model
	}
	return provider + "/" + model
}
