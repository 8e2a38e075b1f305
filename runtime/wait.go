package runtime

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
}

// Wait returns when the first of some runs is at rest, or all are, or one needs attention.
func (f *Fleet) Wait(ctx context.Context, spec WaitSpec) (WaitResult, error) {
	ids, err := f.waitedFor(spec.Refs)
	if err != nil {
		return WaitResult{}, err
	}
	var timeout <-chan time.Time
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	updates := f.watch(ctx, f.treesOf(ids))
	runs := map[string]artifacts.Run{}
	var result WaitResult
	for {
		select {
		case <-timeout:
			result.TimedOut = true
			return result, nil
		case update, open := <-updates:
			if !open {
				return result, ctx.Err()
			}
			passWarning(update, spec.Warn)
			if at := slices.IndexFunc(update.Gone, func(id string) bool { return slices.Contains(ids, id) }); at >= 0 {
				return result, errDeleted(update.Gone[at])
			}
			for _, run := range update.Runs {
				runs[run.ID] = run
			}
		}
		var over bool
		if result, over = judge(ids, runs, spec.All); over {
			return result, nil
		}
		// The clock starts after the first look, so that a timeout always has runs to name.
		if timeout == nil && spec.Timeout > 0 {
			timeout = time.After(spec.Timeout)
		}
	}
}

func (f *Fleet) waitedFor(refs []string) ([]string, error) {
	var ids []string
	for _, ref := range refs {
		id, err := f.resolve(ref)
		if err != nil {
			return nil, err
		} else if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		return ids, nil
	}
	live, err := f.runsWhere(func(run artifacts.Run) bool { return !run.AtRest() }, nil)
	if err == nil && len(live) == 0 {
		err = ErrNothingLive
	}
	for _, run := range tops(live) {
		ids = append(ids, run.ID)
	}
	return ids, err
}

// treesOf limits a watcher to some runs and their descendants.
func (f *Fleet) treesOf(ids []string) artifacts.WatchOptions {
	waited := map[string]bool{}
	options := artifacts.WatchOptions{Runs: slices.Clone(ids), Match: func(run artifacts.Run) bool {
		return waited[run.ID] || waited[run.Parent] || slices.ContainsFunc(run.Ancestors, func(id string) bool { return waited[id] })
	}}
	for _, id := range ids {
		waited[id] = true
		// A watcher finds the live ones by itself, but a parked child may have a request too.
		for _, below := range f.site.Store.Descendants(id) {
			if below.Run.Attention != "" {
				options.Runs = append(options.Runs, below.Run.ID)
			}
		}
	}
	return options
}

func judge(ids []string, runs map[string]artifacts.Run, all bool) (result WaitResult, over bool) {
	result = WaitResult{Runs: []artifacts.Run{}, Pending: []artifacts.Run{}}
	attention := false
	needy := slices.DeleteFunc(slices.Collect(maps.Values(runs)), func(run artifacts.Run) bool { return run.Attention == "" })
	for _, id := range ids {
		run := runs[id]
		for _, below := range needy {
			if below.Parent == id || slices.Contains(below.Ancestors, id) {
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
