package pisubagents

import (
	"cmp"
	"slices"

	"github.com/agent-muster/muster/artifacts"
)

// Bounds on the lanes that a workflow's progress shows.
const (
	keptLanes  = 50
	keptStages = 20
)

// progress says how far a workflow or a chain is.
func (c *catalog) progress(f *folder) *artifacts.Progress {
	s := &f.status
	progress := &artifacts.Progress{}
	count := func(state artifacts.StageState) {
		progress.Total++
		if state != artifacts.StageWaiting && state != artifacts.StageLaunched {
			progress.Done++
		}
		switch state {
		case artifacts.StageFailed:
			progress.Failed++
		case artifacts.StageSkipped:
			progress.Skipped++
		case artifacts.StageWaiting:
			progress.Waiting++
		default:
		}
	}
	launched := map[string]artifacts.Stage{}
	for _, step := range s.Steps {
		stage := c.stageOf(step)
		launched[step.WorkflowKey] = stage
		count(stage.State)
	}
	labels := map[string]string{}
	for _, node := range s.WorkflowGraph.Nodes {
		labels[node.ID] = node.Label
	}
	for _, phase := range s.WorkflowGraph.Phases {
		if s.Mode != modeWorkflow {
			break // A chain's phases are only headings.
		}
		lane := artifacts.Lane{Key: phase.Title}
		blocked := f.state.Ended()
		for _, key := range phase.NodeIDs {
			stage, ok := launched[key]
			if !ok {
				stage.State = artifacts.StageWaiting
				if blocked {
					stage.State = artifacts.StageSkipped
				}
				count(stage.State)
			}
			stage.Label, blocked = cmp.Or(labels[key], key), blocked || stage.State == artifacts.StageFailed
			lane.Stages = append(lane.Stages, stage)
		}
		lane.Stages, lane.MoreStages = keepFirst(lane.Stages, keptStages)
		progress.Lanes = append(progress.Lanes, lane)
	}
	progress.Lanes, progress.MoreLanes = keepFirst(progress.Lanes, keptLanes)
	return progress
}

// stageOf trusts a child's own folder, since its step lags and calls a paused child failed.
func (c *catalog) stageOf(step step) artifacts.Stage {
	stage, state := artifacts.Stage{State: artifacts.StageLaunched}, stateOf(step.Status)
	if validID(step.RunID) {
		stage.Run = step.RunID
	}
	if home := c.folders[step.RunID]; home != nil && home.state != "" {
		state = home.state
	}
	if state == artifacts.Done {
		stage.State = artifacts.StageDone
	} else if state.Ended() {
		stage.State = artifacts.StageFailed
	}
	return stage
}

func keepFirst[T any](list []T, count int) (kept []T, more int) {
	return slices.Clip(list[:min(len(list), count)]), max(0, len(list)-count)
}
