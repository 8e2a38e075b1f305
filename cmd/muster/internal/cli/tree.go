package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// node is a run in its place in a tree.
type node struct {
	run artifacts.Run
	// branch is drawn before its name. It is empty for a run whose parent is not there.
	branch string
	// usage includes that of its descendants.
	usage artifacts.Usage
}

// arrange puts each run under its parent, and keeps their order otherwise.
func arrange(runs []artifacts.Run) []node {
	present, children := map[string]bool{}, map[string][]artifacts.Run{}
	for _, run := range runs {
		present[run.ID], children[run.Parent] = true, append(children[run.Parent], run)
	}
	var nodes []node
	placed := map[string]bool{}
	var place func(run artifacts.Run, branch, trunk string) artifacts.Usage
	place = func(run artifacts.Run, branch, trunk string) artifacts.Usage {
		if placed[run.ID] {
			return artifacts.Usage{}
		}
		at, usage := len(nodes), run.Usage
		nodes, placed[run.ID] = append(nodes, node{run: run, branch: branch}), true
		for i, child := range children[run.ID] {
			// A table collapses runs of spaces, so a dot keeps the indent.
			fork, below := "├ ", "│ "
			if i == len(children[run.ID])-1 {
				fork, below = "└ ", "· "
			}
			usage = addUsage(usage, place(child, trunk+fork, trunk+below))
		}
		nodes[at].usage = usage
		return usage
	}
	for _, run := range runs {
		if !present[run.Parent] {
			place(run, "", "")
		}
	}
	for _, run := range runs {
		place(run, "", "") // Files that name each other as parents must not hide their runs.
	}
	return nodes
}

func addUsage(sum, more artifacts.Usage) artifacts.Usage {
	sum.Input, sum.Output = sum.Input+more.Input, sum.Output+more.Output
	sum.CacheRead, sum.CacheWrite = sum.CacheRead+more.CacheRead, sum.CacheWrite+more.CacheWrite
	if more.CostUSD != nil {
		sum.CostUSD, sum.Estimate = new(*cmp.Or(sum.CostUSD, new(0.0))+*more.CostUSD), sum.Estimate || more.Estimate
	}
	return sum
}

// progress is how many of a workflow's children have passed, such as 3/6, with those that failed, were skipped
// or are parked. In the end it tells only of what went wrong. For any other run it is how far its to-do list is.
func progress(run artifacts.Run) string {
	p := run.Progress
	if p == nil || p.Total == 0 {
		return run.Todos.String()
	}
	skipped := when(p.Skipped > 0, fmt.Sprint(p.Skipped, " skipped"))
	if run.State.Ended() {
		return when(p.Failed > 0, "("+joinWith(", ", fmt.Sprintf("%d of %d ✗", p.Failed, p.Total), skipped)+")")
	}
	return joinWith(", ", fmt.Sprintf("%d/%d", p.Passed(), p.Total), when(p.Failed > 0, fmt.Sprint(p.Failed, " ✗")), skipped, parkedChildren(run))
}

// parkedChildren says what the parked children of a workflow at work wait for, or is empty.
func parkedChildren(run artifacts.Run) string {
	parked := run.Progress.Parked
	if parked.Children == 0 || !run.State.Live() {
		return ""
	}
	until := when(!parked.Until.IsZero(), " at "+clockTime(parked.Until, time.Now()))
	return fmt.Sprintf("%d waiting for %s%s", parked.Children, parked.Awaited(), until)
}

// stepCounts says what has become of a workflow's children. It is empty for any other run.
func stepCounts(run artifacts.Run) string {
	p := run.Progress
	if p == nil || p.Total == 0 {
		return ""
	}
	some := func(n int, word string) string { return when(n > 0, fmt.Sprint(n, " ", word)) }
	return joinWith(", ", fmt.Sprintf("%d of %d done", p.Passed(), p.Total), some(p.Failed, "failed"), some(p.Skipped, "skipped"), some(p.Waiting, "waiting"))
}

// unlaunched gives a line to each step that has no run to be listed by, and is in no lane.
func (d runDetails) unlaunched() string {
	if d.run.Progress == nil {
		return ""
	}
	var rows [][]string
	for _, step := range d.run.Progress.Unlaunched {
		rows = append(rows, []string{step.Label, string(step.State)})
	}
	return table(rows, 0)
}

// lanes gives a line to each lane, with the state of each stage.
func (d runDetails) lanes() string {
	if d.run.Progress == nil {
		return ""
	}
	children := map[string]artifacts.Run{}
	for _, node := range d.tree {
		children[node.run.ID] = node.run
	}
	var rows [][]string
	for _, lane := range d.run.Progress.Lanes {
		var stages []string
		for _, stage := range lane.Stages {
			stages = append(stages, describeStage(stage, children[stage.Run]))
		}
		if lane.MoreStages > 0 {
			stages = append(stages, fmt.Sprintf("%d more", lane.MoreStages))
		}
		rows = append(rows, []string{lane.Key, strings.Join(stages, " → ")})
	}
	if more := d.run.Progress.MoreLanes; more > 0 {
		rows = append(rows, []string{"…", fmt.Sprintf("%d more", more)})
	}
	return table(rows, 0)
}

func describeStage(stage artifacts.Stage, child artifacts.Run) string {
	switch stage.State {
	case artifacts.StageDone:
		return "✓ " + stage.Label
	case artifacts.StageFailed:
		return "✗ " + stage.Label
	case artifacts.StageWaiting:
		return "· " + stage.Label
	case artifacts.StageLaunched:
		return fmt.Sprintf("● %s (%s)", stage.Label, cmp.Or(standing(child), string(stage.State)))
	default:
		return fmt.Sprintf("- %s (%s)", stage.Label, stage.State)
	}
}

func (d runDetails) children(now time.Time) string {
	var rows [][]string
	for _, node := range d.tree[1:] {
		run, why := node.run, workInShort(node.run, nil)
		if run.Error != nil {
			why = joinWith(" · ", why, run.Error.Message)
		}
		rows = append(rows, []string{
			run.ID, node.branch + cmp.Or(run.Name, run.Key, "-"), agentOf(run), standing(run), worked(run, now), cost(node.usage),
			joinWith(" · ", whereabouts(run, now), why),
		})
	}
	return table(rows, 0)
}
