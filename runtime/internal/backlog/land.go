package backlog

import (
	"context"
	"errors"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/landing"
)

// landDeed is what no agent may do through a task.
const landDeed = "have work land"

// CheckMayLand fails for a command of an agent's, which may neither make nor change a task that lands by itself.
func (b *Backlog) CheckMayLand() error { return b.site.RefuseAgent(landDeed) }

func (r *record) mayLand() bool { return r.Land && r.Started && !r.Dropped && !r.Finished }

// submitFinished puts the work of the tasks that are to land in the merge queue. Each goes once, so that a
// person's cancel holds, and again whenever its agent has mended a landing that failed.
func (b *Backlog) submitFinished(ctx context.Context, board *board) error {
	if !slices.ContainsFunc(board.Tasks, (*record).mayLand) {
		return nil
	}
	intake, err := landing.OpenIntake(b.queue)
	if err != nil {
		return err
	}
	for _, task := range board.Tasks {
		if !task.mayLand() || ctx.Err() != nil {
			continue
		}
		done, _ := board.outcomeOf(task.ID)
		run := board.run(task.ID)
		if !done || run == nil || !run.HasUnappliedWork() || task.Submitted && !intake.IsMended(*run) {
			continue
		}
		err := intake.Add(ctx, task.ID)
		if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
			board.setProblem(task, err)
		}
		if err == nil {
			task.Submitted, board.changed = true, true
		}
	}
	return nil
}

// landingOf says in a few words how a task that is done stands on its way to the branch.
func landingOf(task *record, run artifacts.Run) string {
	switch {
	case run.Landing.Blocked:
		return "waits to land: " + run.Landing.Reason
	case run.Landing.State.Open():
		return "in the merge queue"
	case task.Problem != nil:
		return "cannot land: " + task.Problem.Message
	case task.Submitted:
		return "was taken out of the merge queue; to go on: muster land " + run.ID
	default:
		return "about to land"
	}
}
