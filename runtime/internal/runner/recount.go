package runner

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// recount returns the event, if one is needed, that adds to a workflow's progress the children which
// ended while its script could not be told.
func (f Family) recount(status artifacts.Status) []artifacts.Event {
	told := status.Run.Progress
	if told == nil {
		return nil
	}
	latest := map[string]artifacts.State{} // A retry may have launched a key again.
	for _, child := range f.site.Store.Children(status.Run.ID) {
		latest[child.Run.Key] = child.Run.State
	}
	ended, failed := 0, 0
	for _, state := range latest {
		if state.Ended() {
			ended++
			if state != artifacts.Done {
				failed++
			}
		}
	}
	now := *told
	now.Total = max(now.Total, len(latest))
	now.Done = min(now.Total, max(now.Done, ended+now.Skipped))
	now.Failed = max(now.Failed, failed)
	now.Parked = artifacts.Parking{} // They now wait for the workflow.
	// A step may have been launched since the last event.
	now.Waiting = max(0, min(now.Waiting, now.Total-now.Skipped-len(latest)))
	now.Unlaunched = slices.DeleteFunc(slices.Clone(now.Unlaunched), func(step artifacts.Stage) bool { return latest[step.Label] != "" })
	if reflect.DeepEqual(&now, told) {
		return nil
	}
	return []artifacts.Event{{Progress: &now}}
}

// RecountAbove tells a workflow that is at rest of the end of its child. It gives up in silence, since
// the count is only shown, and the workflow's next runner makes it anew.
func (f Family) RecountAbove(ctx context.Context, child artifacts.Run) {
	if above, err := f.site.Store.Load(child.Parent); err != nil || above.Run.Progress == nil || above.Run.State.Ended() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if owner, err := f.site.Hold(ctx, child.Parent); err == nil {
		defer owner.Release()
		if events := f.recount(owner.Status()); events != nil {
			_ = owner.Append(events...)
		}
	}
}
