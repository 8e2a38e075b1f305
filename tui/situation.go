package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/diff"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/pane"
	"github.com/agent-muster/muster/tui/internal/plans"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/transcript"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// situation is what is on screen and where the focus is, at one moment. It says which actions can act, and on
// which runs. It changes nothing.
type situation struct {
	kit        ui.Kit
	roster     *roster.Model
	pane       *pane.Model
	transcript *transcript.Model
	diff       *diff.Model
	// opened and wide are the model's. narrow says that the window has room for only one pane.
	opened, wide, narrow bool
}

func (m *model) situation() situation {
	return situation{
		kit: m.kit, roster: m.roster, pane: m.pane, transcript: m.transcript, diff: m.diff,
		opened: m.opened, wide: m.wide, narrow: m.width < twoPanes,
	}
}

// refusal says why an action cannot act now. The key bar hides such an action, and its key says why.
func (s situation) refusal(action keys.Action, subject *ui.Subject) error {
	switch plan := s.roster.Plan(); {
	case s.forPlan(action):
		return plans.Refusal(action, plan)
	case action == keys.Hasten, action == keys.Postpone:
		return errors.New("only a task of the backlog can be moved")
	case plan != nil && (action == keys.Open || action == keys.Unfold && (plan.Mission != nil || plan.Task.Mission != "")):
		return nil
	}
	if s.forReview(action, subject) {
		return s.reviewRefusal(action, subject)
	}
	if verb := orders.VerbOf(action); verb != "" {
		return s.orderRefusal(verb, subject)
	}
	switch action {
	case keys.Answer, keys.Inbox, keys.Option:
		return s.answerRefusal(action, subject)
	case keys.Land:
		return s.landRefusal(subject)
	case keys.Talk:
		if subject == nil {
			return orders.ErrNoSelection
		}
		if _, err := orders.Prepare(artifacts.Steer, []artifacts.Run{subject.Run}); err != nil {
			return errors.New(advice.Reword(s.kit.Keys, subject.Run.ID, err))
		}
	case keys.Attach:
		return s.attachRefusal(subject)
	case keys.Preview:
		return previewRefusal(subject)
	case keys.Compare:
		return s.orderRefusal(orders.Keep, subject)
	case keys.Unfold:
		if subject == nil || len(subject.Children) == 0 && subject.Run.Parent == "" && subject.Run.Mission == "" {
			return errors.New("only a run with children unfolds")
		}
	case keys.Unread:
		if !slices.ContainsFunc(s.targets(orders.Archive, subject), func(run artifacts.Run) bool { return run.Unread() || run.Seen }) {
			return errors.New("only a run that is done or has failed can be unread")
		}
	case keys.FoldGroup:
		if s.roster.Filter() != "" {
			return errors.New("a filter looks into every group; " + s.kit.Keys.Key(keys.Back) + " clears it")
		}
	case keys.PriorBlock, keys.NextBlock, keys.UnfoldAll:
		return s.blockRefusal(action, subject)
	case keys.Comment:
		if subject == nil || !s.reviewing() || !s.diff.Shows(subject.Run.ID) {
			return errors.New("a comment goes on a line of the diff, which " + s.kit.Keys.Key(keys.Diff) + " shows")
		}
	case keys.Shell:
		return shellRefusal(subject)
	case keys.Diff, keys.Again, keys.Open, keys.Mark, keys.Copy, keys.CopyID, keys.Editor, keys.Pager:
		if subject == nil {
			return orders.ErrNoSelection
		}
	}
	return nil
}

// errElsewhere refuses what needs the files of a run that is on another machine.
func errElsewhere(run artifacts.Run, consequence string) error {
	return fmt.Errorf("the run is on %s, so %s; apply its work to get the files here", cmp.Or(run.Machine, "another machine"), consequence)
}

func shellRefusal(subject *ui.Subject) error {
	if subject == nil {
		return orders.ErrNoSelection
	} else if subject.Run.Remote != nil {
		return errElsewhere(subject.Run, "no shell opens in its folder")
	}
	if work := subject.Run.SeenWork(); work.State == artifacts.WorkOpen && !work.Place.Filled {
		return errors.New("the run's worktree has no folder yet; it gets one when the run starts")
	}
	return nil
}

func previewRefusal(subject *ui.Subject) error {
	if subject != nil && subject.Run.Remote != nil {
		return errElsewhere(subject.Run, "it has no preview")
	}
	if subject == nil || subject.Run.Worktree == nil {
		return errors.New("only a run with a worktree of its own has a preview")
	}
	return nil
}

// forPlan reports whether an action is for the task or the mission that is selected. Marked runs come first.
func (s situation) forPlan(action keys.Action) bool {
	return s.roster.Plan() != nil && plans.Takes(action) && len(s.markedFor(orders.VerbOf(action))) == 0
}

func (s situation) orderRefusal(verb artifacts.Verb, subject *ui.Subject) error {
	_, err := orders.Prepare(verb, s.targets(verb, subject))
	if err == nil && verb == orders.Review && s.diff.Unsent(subject.Run.ID) == 0 {
		return errors.New("there are no comments to send; " + s.kit.Keys.Key(keys.Comment) + " puts one on a line of the diff")
	}
	if err != nil && subject != nil {
		return errors.New(advice.Reword(s.kit.Keys, subject.Run.ID, err))
	}
	return err
}

func (s situation) answerRefusal(action keys.Action, subject *ui.Subject) error {
	switch {
	case action == keys.Answer && s.endedWithQuestion(subject):
		return s.orderRefusal(artifacts.Steer, subject)
	case len(s.roster.Requests()) == 0:
		return errors.New("no run is waiting for an answer")
	case action == keys.Answer && subject != nil && len(subject.Requests) > 0:
		asking, _ := s.roster.Run(subject.Requests[0].Run)
		return runtime.Refusal(asking, artifacts.Reply)
	default:
		return nil
	}
}

func (s situation) blockRefusal(action keys.Action, subject *ui.Subject) error {
	switch tab := s.pane.Tab(); {
	case subject == nil:
		return orders.ErrNoSelection
	case tab == ui.Tab(s.transcript):
		return nil
	case tab != ui.Tab(s.diff) || action == keys.UnfoldAll:
		return errors.New("only the transcript has blocks")
	case s.reviewing() && !s.diff.Shows(subject.Run.ID):
		return errors.New("the diff has no file to go to")
	default:
		return nil
	}
}

// endedWithQuestion reports whether a steer would go to the selected run alone, and answer its question.
func (s situation) endedWithQuestion(subject *ui.Subject) bool {
	return subject != nil && subject.Run.Needs() == artifacts.NeedQuestion && len(s.markedFor(artifacts.Steer)) == 0
}

// markedFor returns the marked runs if the verb takes many and the fleet has the focus.
func (s situation) markedFor(verb artifacts.Verb) []artifacts.Run {
	if s.opened || !orders.ForMany(verb) {
		return nil
	}
	return s.roster.Marked()
}

// targets is the marked runs, or else the selected one.
func (s situation) targets(verb artifacts.Verb, subject *ui.Subject) []artifacts.Run {
	if marked := s.markedFor(verb); len(marked) > 0 {
		return marked
	}
	if subject == nil {
		return nil
	}
	return []artifacts.Run{subject.Run}
}

// reviewing reports whether the diff is on screen.
func (s situation) reviewing() bool {
	return s.pane.Tab() == ui.Tab(s.diff) && (s.opened || !s.narrow)
}

// forReview reports whether an action belongs to the review. Some do only while a diff has the focus.
func (s situation) forReview(action keys.Action, subject *ui.Subject) bool {
	switch action {
	case keys.Widen, keys.SinceReview, keys.SideBySide, keys.MoreContext, keys.LessContext, keys.NextHunk, keys.PriorHunk:
		return true
	case keys.UnfoldAll:
		return s.showsDiff(subject)
	case keys.Mark, keys.Unfold, keys.Filter, keys.Editor:
		return s.opened && s.showsDiff(subject)
	default:
		return false
	}
}

func (s situation) showsDiff(subject *ui.Subject) bool {
	return subject != nil && s.reviewing() && s.diff.Shows(subject.Run.ID)
}

func (s situation) reviewRefusal(action keys.Action, subject *ui.Subject) error {
	switch {
	case subject == nil:
		return orders.ErrNoSelection
	case action == keys.Widen && s.narrow:
		return errors.New("in a window this narrow, an open run has the whole width already")
	case action == keys.Widen, action == keys.SinceReview:
		return nil
	case !s.showsDiff(subject):
		return errors.New("that key acts on the diff, which " + s.kit.Keys.Key(keys.Diff) + " shows")
	case action == keys.Editor && subject.Run.Remote != nil:
		return errElsewhere(subject.Run, "its files cannot be edited")
	case action == keys.Editor:
		_, _, err := s.diff.Place()
		return err
	default:
		return nil
	}
}

func (s situation) searching() bool {
	tab, searches := s.pane.Tab().(interface{ Query() string })
	return s.opened && searches && tab.Query() != ""
}
