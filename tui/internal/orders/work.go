package orders

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// The verbs that act on a run's work.
const (
	Review  artifacts.Verb = "review"
	Apply   artifacts.Verb = "apply"
	Land    artifacts.Verb = "land"
	Resolve artifacts.Verb = "resolve"
	Discard artifacts.Verb = "discard"
	Undo    artifacts.Verb = "undo"
	Keep    artifacts.Verb = "keep"
)

// WorkVerbs is the runtime's verbs for work.
type WorkVerbs interface {
	Review(ctx context.Context, ref string, comments []runtime.Comment) (artifacts.Run, error)
	Apply(ctx context.Context, refs []string, spec runtime.ApplySpec) ([]runtime.Applied, error)
	Resolve(ctx context.Context, ref string) (artifacts.Run, error)
	Discard(ctx context.Context, ref string) (runtime.Applied, error)
	Undo(ctx context.Context, refs []string) ([]runtime.Applied, error)
	KeepTry(ctx context.Context, ref string) (runtime.KeptTry, error)
}

// tryRefusal says why a run has no other tries to be compared with.
func tryRefusal(run *artifacts.Run) error {
	if run.Try.Group == "" {
		return fmt.Errorf("%s is not one of several tries; the picker launches them, under More", cells.Line(words.Label(run)))
	}
	return nil
}

// workRefusal says why a verb cannot act on a run's work, as far as the run itself tells.
func workRefusal(run *artifacts.Run, verb artifacts.Verb) error {
	work, label := run.SeenWork(), cells.Line(words.Label(run))
	switch {
	case work.Host != "":
		return fmt.Errorf("%s worked in the worktree of run %s, which holds the work; select that one", label, work.Host)
	case work.State == "" && run.Driver == artifacts.DriverWorkflow:
		return fmt.Errorf("%s is a workflow, whose work is with its children; unfold it and select one", label)
	case work.State == "":
		return fmt.Errorf("%s has no worktree, so its changes are in its folder already", label)
	case verb != Undo && verb != Push && run.Landing.State.Open():
		return fmt.Errorf("%s is in the merge queue; cancel it there first", label)
	case run.State.Live():
		return fmt.Errorf("%s is still at work; wait for it, or park or stop it first", label)
	case verb == Undo && work.Landed != "" && len(work.Missing) == 0:
		return fmt.Errorf("the work of %s has landed; take it back with git revert", label)
	case verb == Undo && work.State.InWorktree() && len(work.Missing) == 0:
		return fmt.Errorf("the work of %s is in its worktree, so there is nothing to take back", label)
	case verb != Undo && !work.State.InWorktree() && len(work.Missing) == 0:
		return fmt.Errorf("the work of %s was %s already", label, work.Outcome())
	case verb == Land && work.Files == 0 && work.Settled:
		return fmt.Errorf("%s has no changes to commit", label)
	case verb == Resolve:
		return runtime.Refusal(*run, artifacts.Resume)
	default:
		return nil
	}
}

func (s *Sender) performWork(ctx context.Context, order ui.Order, target ui.Target) result {
	var done []runtime.Applied
	var did string
	var err error
	switch order.Verb {
	case Review:
		_, err = s.fleet.Review(ctx, target.ID, order.Comments)
		return result{did: "Sent " + words.Count(len(order.Comments), "comment") + " to", err: err}
	case Resolve:
		_, err = s.fleet.Resolve(ctx, target.ID)
		return result{did: "Sent the conflict back to", err: err}
	case Keep:
		kept, err := s.fleet.KeepTry(ctx, target.ID)
		outcome := result{did: "Discarded " + words.Count(len(kept.Discarded), "other") + ", and kept", err: err}
		if len(kept.Notes) > 0 {
			outcome.summary = words.Dots(append([]string{outcome.did + " " + target.Label}, kept.Notes...)...)
		}
		return outcome
	case Apply:
		did = "Applied the work of"
		done, err = s.fleet.Apply(ctx, []string{target.ID}, runtime.ApplySpec{})
	case Undo:
		done, err = s.fleet.Undo(ctx, []string{target.ID})
	case Discard:
		did = "Discarded the work of"
		done = make([]runtime.Applied, 1)
		done[0], err = s.fleet.Discard(ctx, target.ID)
	default:
		err = fmt.Errorf("the dashboard does not know the verb %q", order.Verb)
	}
	if conflict, ok := errors.AsType[*runtime.ConflictError](err); ok && conflict.Resolvable {
		err = fmt.Errorf("%s conflicts with the checkout in %s, so nothing was written; %s sends it back to its agent",
			target.Label, words.Some(conflict.Files, 5), s.keys.Key(keys.Resolve))
	}
	if err != nil || len(done) == 0 {
		return result{err: err}
	}
	summary := target.Label + ": " + done[0].Summary
	if outcome := done[0].Outcome; outcome == runtime.OutcomeApplied || outcome == runtime.OutcomeDiscarded {
		summary += "; " + s.keys.Key(keys.TakeBack) + " takes it back"
	}
	return result{did: did, summary: words.Dots(append([]string{summary}, done[0].Notes...)...)}
}
