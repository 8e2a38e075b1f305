package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/schema"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// startNewCalls acts on the script's new calls, in order. A script that has returned still has its last
// ones made, since runs.run launches at once.
func (e *engine) startNewCalls(ctx context.Context) error {
	for len(e.fresh) > 0 && (e.end == nil || e.end.Error == "") {
		c := e.fresh[0]
		e.fresh = e.fresh[1:]
		if e.calls[c.op.Call] != c {
			continue // The replay has settled it.
		}
		syncErr := e.journal.sync()
		if err := cmp.Or(ctx.Err(), syncErr); err != nil {
			return err
		}
		var err error
		switch result := e.journal.results[c.op.Call]; {
		case result != nil && result.Digest == c.digest:
			e.settleSoon(ctx, c, *result)
		case c.stage != nil:
			err = e.startChild(ctx, c)
		case c.op.Kind == script.Steer:
			e.steer(ctx, c)
		case c.op.Kind == script.GetState, c.op.Kind == script.SetState:
			err = e.useState(ctx, c)
		default:
			e.settleWith(ctx, c, func() settled { return valueOrError(e.fleet.Evidence(ctx, c.op.Key)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settleWith settles a call with what a background job finds.
func (e *engine) settleWith(ctx context.Context, c *call, find func() settled) {
	e.inBackground(ctx, func() func() error {
		result := find()
		return func() error { return e.settle(ctx, c, result) }
	})
}

func (e *engine) settleSoon(ctx context.Context, c *call, result settled) {
	e.settleWith(ctx, c, func() settled { return result })
}

func valueOrError[T any](value T, err error) settled {
	var text []byte
	if err == nil {
		text, err = json.Marshal(value)
	}
	if err != nil {
		return settled{Delivery: script.Delivery{Error: err.Error()}, Failed: true}
	}
	return settled{Delivery: script.Delivery{Value: text}}
}

// startChild takes up the child that an earlier runner launched for the call, or launches one.
func (e *engine) startChild(ctx context.Context, c *call) error {
	s := c.stage
	id, err := e.takeUp(ctx, c)
	if id == "" && err == nil {
		access := e.fleet.AccessOf(s.child)
		if c.cancelled {
			e.settleSoon(ctx, c, resultOf(s.child.Key, artifacts.Run{State: artifacts.Stopped}, ""))
			return nil
		} else if access != Reader && e.flow.ApprovePlan && !e.journal.approved {
			e.holdForApproval(ctx, c)
			return nil
		}
		writes := func(other script.Child) bool { return e.fleet.AccessOf(other) != Reader }
		crowded := access != Reader && (e.flow.Crowded || e.board.crowded(s.lane, writes))
		child := s.child
		if access == Writer && child.Worktree == nil && s.lane.withheld() {
			child.Worktree = new(true)
		}
		id, err = e.fleet.Launch(ctx, child, Placement{Lane: s.lane.key, Before: s.before(), Crowded: crowded})
	}
	if err != nil {
		// The script hears of this before its next child is launched, so one that gives up launches no more.
		if ctx.Err() != nil || e.end != nil {
			warnErr := e.warn("%s: child %q cannot be launched: %v", c.op.At, s.child.Key, err)
			return cmp.Or(ctx.Err(), warnErr)
		}
		return e.settle(ctx, c, valueOrError(0, fmt.Errorf("child %q cannot be launched: %w", s.child.Key, err)))
	}
	if err := e.journal.append(record{Launched: &launched{Call: c.op.Call, Digest: c.digest, Run: id}}); err != nil {
		return err
	}
	e.board.launch(s, id)
	if c.cancelled {
		e.stop(ctx, id)
	}
	var toApply []string
	if s.isLast() && e.board.applies(s.lane, e.flow) {
		toApply = append([]string{id}, s.before()...)
	}
	key := s.child.Key
	e.settleWith(ctx, c, func() settled { return e.await(ctx, key, id, toApply) })
	return nil
}

// takeUp returns the id of the call's child, if it has one that can go on.
func (e *engine) takeUp(ctx context.Context, c *call) (string, error) {
	earlier := e.journal.launches[c.op.Call]
	if id := e.unrecorded[c.stage.child.Key]; id != "" {
		earlier = launched{Run: id, Digest: c.digest}
	}
	if earlier.Run == "" {
		return "", nil
	} else if earlier.Digest != c.digest {
		e.stop(ctx, earlier.Run) // After a retry of an earlier call, the script asks for something else.
		return "", nil
	}
	if usable, err := e.fleet.TakeUp(ctx, earlier.Run, earlier.retry); !usable {
		return "", err
	}
	return earlier.Run, nil
}

// await is the background job that sees a child to its end, and applies its lane's work.
func (e *engine) await(ctx context.Context, key, id string, toApply []string) settled {
	run, err := e.fleet.Await(ctx, id)
	var branch string
	if err == nil && run.State == artifacts.Done && len(toApply) > 0 && !isBlocked(run) {
		if branch, err = e.fleet.Apply(ctx, toApply); err == nil {
			run.Worktree = nil
		}
	}
	if err != nil {
		run.ID, run.State, run.Error = id, artifacts.Failed, &artifacts.Error{Code: artifacts.CodeRunner, Message: err.Error()}
		if coded, ok := errors.AsType[*artifacts.Error](err); ok {
			run.Error.Code = coded.Code
		}
	}
	return resultOf(key, run, branch)
}

// verdictOf returns the JSON that a run's gate printed, or "".
func verdictOf(run artifacts.Run) string {
	work := run.SeenWork()
	return cmp.Or(work.Gate, work.StaleGate, &artifacts.Gate{}).Verdict
}

// isBlocked reports whether a gate has passed the run, but judged that its work must go no further.
func isBlocked(run artifacts.Run) bool {
	var printed struct{ Verdict string }
	return json.Unmarshal([]byte(verdictOf(run)), &printed) == nil && printed.Verdict == "blocked"
}

func resultOf(key string, run artifacts.Run, branch string) settled {
	result := script.Result{Key: key, OK: run.State == artifacts.Done, Output: run.Output, RunID: run.ID, Worktree: run.Worktree, Branch: branch}
	result.Ignored = run.SeenWork().Ignored
	switch {
	case result.OK && verdictOf(run) != "":
		result.StructuredOutput = json.RawMessage(verdictOf(run))
	case result.OK && json.Valid([]byte(run.Output)) && schema.CheckNesting([]byte(run.Output)) == nil:
		result.StructuredOutput = json.RawMessage(run.Output)
	case result.OK:
	case run.Error != nil:
		result.Error, result.Code = &run.Error.Message, &run.Error.Code
	default:
		result.Error = new("it was " + string(run.State))
	}
	outcome := valueOrError(result, nil)
	outcome.Failed, outcome.Run = outcome.Failed || !result.OK, run.ID
	return outcome
}

// cancel stops a child that the script has no more use for, or skips one that it has only announced.
func (e *engine) cancel(ctx context.Context, key string) {
	c := e.calls["run:"+key]
	if c == nil {
		if s := e.board.stages[key]; s != nil {
			e.board.finish(s, artifacts.StageSkipped)
		}
		return
	}
	c.cancelled = true
	if c.stage.run != "" {
		e.stop(ctx, c.stage.run)
	} else if at := slices.Index(e.held, c); at > 0 {
		e.held, e.fresh = slices.Delete(e.held, at, at+1), append(e.fresh, c)
	}
}

func (e *engine) stop(ctx context.Context, id string) {
	e.inBackground(ctx, func() func() error {
		if err := e.fleet.Stop(ctx, id); err != nil {
			return func() error { return e.warn("could not stop the child %s: %v", id, err) }
		}
		return func() error { return nil }
	})
}

// steer is not a background job, so that a script's steers arrive in its order. The command's id follows from
// the call, so one that a crash kept out of the journal is not sent twice.
func (e *engine) steer(ctx context.Context, c *call) {
	command := artifacts.Command{ID: "script-" + c.digest, Verb: artifacts.Steer, Text: c.op.Text, Mode: c.op.Mode}
	receipt := artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: artifacts.ReceiptFailed, Reason: "the child has not been launched"}
	if s := e.board.stages[c.op.Key]; s != nil && s.run != "" {
		receipt = e.fleet.Steer(ctx, s.run, command)
	}
	e.settleSoon(ctx, c, valueOrError(receipt, nil))
}

// useState is not a background job, so that a script's reads and writes happen in its order. Its outcome is
// in the journal before the next call, so a replay neither reads a later value nor writes an earlier one.
func (e *engine) useState(ctx context.Context, c *call) error {
	var result settled
	var err error
	if c.op.Kind == script.GetState {
		result.Value, err = e.fleet.GetState(c.op.Key)
	} else {
		err = e.fleet.SetState(ctx, c.op.Key, json.RawMessage(c.op.Text))
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case e.end != nil && err != nil:
		return e.warn("%s: %v", c.op.At, err)
	case e.end != nil:
		return nil
	case err != nil:
		result = valueOrError(0, err)
	}
	return e.settle(ctx, c, result)
}
