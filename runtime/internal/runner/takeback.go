package runner

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// TakeBackAbandoned takes back the runs whose minder died with their screen, as in a power cut.
func TakeBackAbandoned(ctx context.Context, site Site) {
	ids, _ := site.Store.LiveIDs() // The command that follows meets the same fault.
	for _, id := range ids {
		path := site.Store.AttachFile(id)
		if _, err := os.Stat(path); err == nil && !filelock.Held(path) {
			_ = site.Settle(ctx, id, "") // It falls to the run's next owner otherwise.
		}
	}
}

// takeBack records the turns, the changes and the cost of a person who has left a run's screen.
func takeBack(site Site, owner *artifacts.Owner) error {
	r, done := restingRun(context.Background(), site, owner)
	defer done()
	path := site.Store.AttachFile(r.id)
	var v visit
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err == nil && !hasTurnsSince(r, v.Offset) {
		var turns []artifacts.Event
		turns, err = drivers.HandoverOf(r.Status().Launch.Driver).Retell(r.personsSpec(), v.Since)
		if err := recordTurns(r, turns); err != nil {
			return err
		}
	}
	var events []artifacts.Event
	if err != nil {
		events = append(events, notice(artifacts.NoticeWarning, "the transcript may lack what was done while the run was attached: %v", err))
	}
	r.entered = true
	r.leaveWorkspace()
	change := stateAfter(v.Before, err != nil || hasTurnsSince(r, v.Offset))
	// Nothing is announced, since the person was there.
	if err := owner.Append(append(events, artifacts.Event{State: &change})...); err != nil {
		return err
	}
	_ = os.Remove(path) // The next attach overwrites one that stays.
	return nil
}

// hasTurnsSince reports whether the log has a person's turns after offset. They end with a handle.
func hasTurnsSince(r *run, offset int64) bool {
	for page := (artifacts.Page{End: offset, More: true}); page.More; {
		page, _ = r.site.Store.EventsAfter(r.id, page.End) // Its owner has just read it.
		if slices.ContainsFunc(page.Events, func(event artifacts.Event) bool { return event.Handle != nil }) {
			return true
		}
	}
	return false
}

// recordTurns appends a person's turns in one write, so that they are in the log once however this process ends.
func recordTurns(r *run, turns []artifacts.Event) error {
	if len(turns) == 0 {
		return nil
	}
	status := r.Status()
	var closing []artifacts.Event
	// The conversation has gone past an open question. An answer that the agent has yet to hear still waits.
	if len(status.Answered) == 0 {
		closing = closeTurn(status, false)
	}
	if status.Run.Usage.Estimate && lastCallWasEstimated(r) {
		for _, event := range turns {
			if usage := event.Usage; usage != nil && usage.CostUSD != nil {
				usage.Estimate = true
			}
		}
	}
	if err := r.owner.Append(slices.Concat(closing, turns, sharedWorkAfter(r, turns))...); err != nil {
		return err
	}
	project := config.ProjectRoot(status.Launch.Cwd)
	for _, event := range turns {
		if event.Usage != nil {
			if err := recordSpend(r.site, status.Launch, project, *event.Usage); err != nil {
				return err
			}
		}
	}
	return nil
}

// lastCallWasEstimated stands in for what a CLI's file does not say: whether a subscription pays.
func lastCallWasEstimated(r *run) (estimated bool) {
	for event, err := range r.log.history() {
		if err == nil && event.Usage != nil && !event.Usage.Cut {
			estimated = event.Usage.Estimate
		}
	}
	return estimated
}

// sharedWorkAfter counts the edits among new turns, for a run that has no worktree to measure.
func sharedWorkAfter(r *run, turns []artifacts.Event) []artifacts.Event {
	status := r.Status()
	if status.Run.Worktree != nil {
		return nil
	}
	work, edited := status.Run.SeenWork(), map[string]bool{}
	for _, event := range turns {
		if event.ToolEnd == nil {
			continue
		}
		if file := EditedFile(*event.ToolEnd, status.Launch.Cwd); file != "" {
			countEdit(&work, file, event.ToolEnd.Diff, edited[file] || r.edits.timesOf(file, r.site.Store, status) > 0)
			edited[file] = true
		}
	}
	if len(edited) == 0 {
		return nil
	}
	work.Unchanged, work.Gate = false, nil
	return []artifacts.Event{WorkEvent(work)}
}

// stateAfter is parked, unless the person only looked at a run that had ended. A budget stays used up.
func stateAfter(before artifacts.StateChange, tookTurns bool) artifacts.StateChange {
	atLimit := before.To == artifacts.Parked && before.Error != nil && before.Error.Code == artifacts.CodeBudget
	if atLimit || before.To.Ended() && !tookTurns {
		return before
	}
	return artifacts.StateChange{To: artifacts.Parked}
}
