package runs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// ErrNothingLive is returned by a Wait that names no run, if none is live.
var ErrNothingLive = errors.New("no run is queued or running, so there is nothing to wait for")

// WaitSpec says what to wait for.
type WaitSpec struct {
	// Refs names the runs. With none, they are those that are not at rest when the wait starts.
	Refs []string
	// All waits for every one of them, not only for the first.
	All bool
	// Timeout ends the wait. Zero never does.
	Timeout time.Duration
	// Warn, if set, is told of a fault that the wait gets by with, such as the lack of file events.
	Warn func(string)
}

// WaitResult is how a wait ended.
type WaitResult struct {
	// Runs are those that are at rest or need attention, and Requests their open ones. A run takes on
	// the attention and the requests of its descendants.
	Runs     []artifacts.Run     `json:"runs"`
	Requests []artifacts.Request `json:"requests"`
	TimedOut bool                `json:"timed_out"`
	// Pending are those that are still at work.
	Pending []artifacts.Run `json:"pending"`
	// Unstarted names the tasks that had yet to start when the time ran out.
	Unstarted []string `json:"unstarted,omitempty"`
}

// Wait returns when the first of some runs is at rest, or all are, or one needs attention.
func (w Watcher) Wait(ctx context.Context, spec WaitSpec) (WaitResult, error) {
	ids, err := w.waitedFor(spec.Refs)
	if err != nil {
		return WaitResult{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tracker, err := w.TrackTrees(ctx, ids, spec.Warn)
	if err != nil {
		return WaitResult{}, err
	}
	// The clock starts after the first look, so that a timeout always has runs to name.
	limited := ctx
	if spec.Timeout > 0 {
		var stop context.CancelFunc
		limited, stop = context.WithTimeout(ctx, spec.Timeout)
		defer stop()
	}
	var result WaitResult
	var deleted error
	err = tracker.Until(limited, nil, func() (over bool) {
		for _, id := range tracker.Latest.Gone {
			if slices.Contains(ids, id) {
				deleted = errDeleted(id)
				return true
			}
		}
		result, over = assess(ids, tracker.Runs, spec.All)
		return over
	})
	if err != nil && ctx.Err() == nil {
		result.TimedOut = true
		return result, nil
	}
	return result, cmp.Or(deleted, err)
}

func (w Watcher) waitedFor(refs []string) ([]string, error) {
	var ids []string
	for _, ref := range refs {
		id, err := w.set.Resolve(ref)
		if err != nil {
			return nil, err
		} else if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		return ids, nil
	}
	live, err := w.set.Where(func(run artifacts.Run) bool { return !run.AtRest() }, nil)
	if err == nil && len(live) == 0 {
		err = ErrNothingLive
	}
	for _, run := range withoutChildren(live) {
		ids = append(ids, run.ID)
	}
	return ids, err
}

// assess sorts the runs that are waited for, and reports whether the wait is over.
func assess(ids []string, runs map[string]artifacts.Run, all bool) (result WaitResult, over bool) {
	result = WaitResult{Runs: []artifacts.Run{}, Pending: []artifacts.Run{}}
	attention := false
	needy := slices.DeleteFunc(slices.Collect(maps.Values(runs)), func(run artifacts.Run) bool { return run.Attention == "" })
	for _, id := range ids {
		run := runs[id]
		for _, below := range needy {
			if isBelow(below, id) {
				run.Requests, run.Stall = slices.Concat(run.Requests, below.Requests), cmp.Or(run.Stall, below.Stall)
				if run.Attention != artifacts.AttentionRequest {
					run.Attention = below.Attention
				}
			}
		}
		if !run.AtRest() && run.Attention == "" {
			result.Pending = append(result.Pending, run)
			continue
		}
		result.Runs = append(result.Runs, run)
		attention = attention || !run.AtRest()
	}
	result.Requests = requestsOf(result.Runs)
	return result, attention || len(result.Pending) == 0 || !all && len(result.Runs) > 0
}
