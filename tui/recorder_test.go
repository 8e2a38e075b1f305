package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/rounds"
)

// workshop is the part of the recorder that stands for work, money, workflows and schedules.
type workshop struct {
	diffs     map[string]runtime.Diff
	overlaps  map[string][]runtime.Overlap
	cost      runtime.CostReport
	schedules []runtime.Schedule
	trust     runtime.TrustReport
	flows     []runtime.WorkflowSpec
	// asked counts the reads and the rounds, by name.
	asked map[string]int
}

func (r *recorder) Move(_ context.Context, id, model string) (artifacts.Run, error) {
	return artifacts.Run{}, r.record("move", id, model)
}

func (r *recorder) AllowInProject(_ context.Context, request string) (artifacts.Receipt, error) {
	return artifacts.Receipt{}, r.record("reply", request, "always in the project")
}

func (r *recorder) Review(_ context.Context, id string, comments []runtime.Comment) (artifacts.Run, error) {
	words := []string{"review", id}
	for _, comment := range comments {
		words = append(words, fmt.Sprintf("[%s:%d %q %s]", comment.Path, comment.Line.New, comment.Line.Text, comment.Text))
	}
	return artifacts.Run{}, r.record(words...)
}

func (r *recorder) Apply(_ context.Context, ids []string, _ runtime.ApplySpec) ([]runtime.Applied, error) {
	return []runtime.Applied{{Outcome: runtime.OutcomeApplied, Summary: "applied it"}}, r.record("apply", strings.Join(ids, ","))
}

func (r *recorder) Undo(_ context.Context, ids []string) ([]runtime.Applied, error) {
	return []runtime.Applied{{Outcome: runtime.OutcomeUndone, Summary: "took it back"}}, r.record("undo", strings.Join(ids, ","))
}

func (r *recorder) Discard(_ context.Context, id string) (runtime.Applied, error) {
	return runtime.Applied{Outcome: runtime.OutcomeDiscarded, Summary: "discarded it"}, r.record("discard", id)
}

func (r *recorder) Resolve(_ context.Context, id string) (artifacts.Run, error) {
	return artifacts.Run{}, r.record("resolve", id)
}

func (r *recorder) Changes(_ context.Context, id string, spec runtime.DiffSpec) (runtime.Changes, error) {
	r.asked["diff"]++
	if spec.SinceReview {
		return runtime.Changes{}, errors.New("it has not been sent any comments")
	}
	return runtime.Changes{Diff: r.diffs[id]}, nil
}

// SlashCommands names the agent and the driver in a description, for a test to see whom it was asked about.
func (r *recorder) SlashCommands(_ context.Context, spec runtime.LaunchSpec) ([]agents.SlashCommand, error) {
	return []agents.SlashCommand{{Name: "shop:tidy", Description: "For " + spec.Agent + " on " + spec.Driver}, {Name: "tidy"}, {Name: "compact"}}, nil
}

func (r *recorder) Refresh(context.Context, string) error { return nil }

func (r *recorder) Overlaps(context.Context, []artifacts.Run) (map[string][]runtime.Overlap, error) {
	r.asked["overlaps"]++
	return r.overlaps, nil
}

func (r *recorder) Cost(runtime.CostSpec) (runtime.CostReport, error) {
	r.asked["cost"]++
	return r.cost, nil
}

func (r *recorder) FireSchedules(context.Context) ([]runtime.Firing, error) {
	r.asked["fire"]++
	return nil, r.refusal
}

func (r *recorder) Schedules() ([]runtime.Schedule, error)           { return r.schedules, nil }
func (r *recorder) PreviewTrust(string) (runtime.TrustReport, error) { return r.trust, nil }

func (r *recorder) Workflows(string) ([]runtime.WorkflowInfo, []string, error) {
	return []runtime.WorkflowInfo{
		{Name: "review", Kind: "workflow", Description: "Reviews and fixes until it passes"},
		{Name: "crew", Kind: "team", Description: "An explorer, an executor and a verifier"},
	}, nil, nil
}

func (r *recorder) LaunchWorkflow(_ context.Context, spec runtime.WorkflowSpec) (runtime.Launched, error) {
	r.flows = append(r.flows, spec)
	return runtime.Launched{Run: artifacts.Run{ID: fmt.Sprint("w", len(r.flows)), State: artifacts.Queued, Created: noon, Changed: noon}}, r.refusal
}

func (r *recorder) Search(_ context.Context, spec runtime.SearchSpec) (result runtime.SearchResult, _ error) {
	for _, run := range sampleRuns() {
		for at, event := range r.logs[run.ID] {
			var kind, text string
			switch {
			case event.Launch != nil:
				kind, text = "task", event.Launch.Task
			case event.Assistant != nil:
				kind, text = "answer", event.Assistant.Text()
			case event.ToolEnd != nil:
				kind, text = "tool", event.ToolEnd.Output
			}
			if strings.Contains(strings.ToLower(text), strings.ToLower(spec.Text)) {
				offset := int64(at) * eventBytes
				result.Matches = append(result.Matches, runtime.Match{Run: run.ID, Label: run.Label(), Seq: event.Seq, Offset: offset, Kind: kind, Excerpt: text})
			}
		}
	}
	return result, nil
}

// hunkOf numbers lines that each start with their sign.
func hunkOf(start int, lines ...string) runtime.Hunk {
	hunk, before, after := runtime.Hunk{Header: fmt.Sprintf("@@ -%d +%[1]d @@", start)}, start, start
	for _, text := range lines {
		line := runtime.DiffLine{Op: text[:1], Text: text[1:]}
		if line.Op != "+" {
			line.Old, before = before, before+1
		}
		if line.Op != "-" {
			line.New, after = after, after+1
		}
		hunk.Lines = append(hunk.Lines, line)
	}
	return hunk
}

func sampleDiff(start int) runtime.Diff {
	return runtime.Diff{Version: fmt.Sprint(start), Added: 3, Removed: 1, Files: []runtime.FileDiff{
		{Path: "internal/cart/total.go", Change: runtime.FileModified, Added: 3, Removed: 1, Hunks: []runtime.Hunk{hunkOf(start,
			" func Total(items []Item) int {", "-\treturn sum(items)", "+\ttotal := sum(items)",
			"+\t// Rounding comes last, so that the lines of an invoice always add up to what the customer pays.", "+\treturn round(total)", " }")}},
		{Path: "scripts/check.sh", OldPath: "check.sh", Change: runtime.FileRenamed, Summary: "renamed from check.sh, now executable"},
		{Path: "logo.png", Change: runtime.FileAdded, Binary: true, Summary: "new, binary"},
	}}
}

// sampleWork is one run to review, one at work that would conflict with it, one that changed nothing
// and one at its budget.
func sampleWork() []artifacts.Run {
	rounding := sample("w4rk", "rounding", artifacts.Done, 500, "Fix the rounding of the total", 0.31)
	rounding.Output, rounding.Worktree = "The total is now rounded once.", &artifacts.Worktree{Path: "/home/demo/worktrees/shop/w4rk", Branch: "muster/w4rk"}
	rounding.Work = &artifacts.Work{
		State: artifacts.WorkOpen, Files: 3, Added: 3, Removed: 1, Settled: true, Place: artifacts.Place{Filled: true},
		Gate: &artifacts.Gate{Passed: true, Command: "go test ./..."},
	}
	coupons := sample("c9pn", "coupons", artifacts.Running, 450, "Add coupons", 0.12)
	coupons.Work = &artifacts.Work{State: artifacts.WorkOpen, Files: 1, Added: 20, Gate: &artifacts.Gate{Command: "go test ./...", Outcome: "exit 1"}}
	idle := sample("n0ne", "typos", artifacts.Done, 600, "Fix the typos", 0.01)
	idle.Work = &artifacts.Work{Unchanged: true, Settled: true}
	capped := sample("b7dg", "audit", artifacts.Parked, 700, "Audit the checkout", 0.52)
	raise := artifacts.Advice{Verb: artifacts.Resume, Run: "b7dg", Limit: "turns", Used: "40 of 40 turns"}
	capped.Budget.MaxTurns = 40
	capped.Error = raise.RunError(artifacts.CodeBudget, "run b7dg has used 40 of 40 turns", "to go on with a higher limit")
	return []artifacts.Run{rounding, coupons, idle, capped}
}

func sampleCost() runtime.CostReport {
	row := func(name string, cost float64) runtime.CostRow {
		return runtime.CostRow{Name: name, CostUSD: cost, Tokens: int64(cost * 300_000), Calls: int(cost * 20)}
	}
	report := runtime.CostReport{
		Total: row("total", 61.2), Today: row("2026-03-02", 4.5), LastHourUSD: 1.8, DailyLimitUSD: new(20.0), LeftUSD: new(15.5),
		Projects: []runtime.CostRow{row(shop, 48), row("/home/demo/site", 13.2)}, Agents: []runtime.CostRow{row("worker", 52.2), row("scout", 9)},
		Models: []runtime.CostRow{row("local/big", 61.2), {Name: "local/own", Calls: 3, Unpriced: 3, Tokens: 9000}},
	}
	for back := 29; back > 0; back-- {
		report.Days = append(report.Days, row(noon.AddDate(0, 0, -back).Format("2006-01-02"), float64(back%7*(back%3))*0.7))
	}
	report.Today.Unpriced = 3
	report.Days = append(report.Days, report.Today)
	return report
}

// fillWork adds the sample's work and its next schedule to the fleet.
func (d *desk) fillWork() {
	total := []string{"internal/cart/total.go"}
	d.fleet.diffs["w4rk"] = sampleDiff(12)
	d.fleet.overlaps = map[string][]runtime.Overlap{
		"w4rk": {{With: "c9pn", Files: total, Conflicts: total}, {Files: []string{"logo.png"}}}, "c9pn": {{With: "w4rk", Files: total, Conflicts: total}},
	}
	d.schedule("nightly", noon.Add(10*time.Hour))
	d.update(sampleWork()...)
	run := sampleWork()[0]
	d.log(run.ID,
		artifacts.Event{Launch: &artifacts.Launch{Task: run.Task}},
		artifacts.Event{Work: &artifacts.WorkChange{Worktree: run.Worktree}},
		artifacts.Event{Model: &artifacts.ModelChange{Model: "local/big", Reason: "local/small has reached its usage limit", Fallback: true}},
		artifacts.Event{Budget: &artifacts.Budget{MaxCost: 2}}, said(run.Output),
		artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: "gate passed: go test ./...", GatePassed: true}},
		artifacts.Event{Work: &artifacts.WorkChange{Work: *run.Work, Worktree: run.Worktree}},
		artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done, Output: run.Output}})
}

func (d *desk) schedule(name string, next time.Time) {
	d.fleet.schedules = []runtime.Schedule{{Name: name, Next: &next}}
	d.send(rounds.SchedulesChangedMsg{})
}

func (r *recorder) LaunchTries(_ context.Context, task runtime.LaunchSpec, spec runtime.TriesSpec) ([]runtime.Launched, error) {
	return []runtime.Launched{{}}, r.record("tries", task.Task, fmt.Sprint(spec.Times))
}

func (r *recorder) Tries(string) ([]artifacts.Run, error) { return nil, nil }

func (r *recorder) KeepTry(_ context.Context, id string) (runtime.KeptTry, error) {
	return runtime.KeptTry{Run: id}, r.record("keep", id)
}

func (r *recorder) Preview(_ context.Context, id string) (string, error) {
	return "", r.record("preview", id)
}

func (r *recorder) StopPreview(_ context.Context, id string) (bool, error) {
	return true, r.record("stop preview", id)
}

func (r *recorder) PreviewOutput(string) (string, error) { return "listening\n", nil }
