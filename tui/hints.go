package tui

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/plans"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// hints is the key bar.
func (m *model) hints(subject *ui.Subject) []keys.Hint {
	if m.dialog != nil {
		return m.assist.Hints(typing{m}.field(), m.dialog.Hints())
	}
	return m.situation().hints(subject)
}

// hints lists what can act now, the likeliest first.
func (s situation) hints(subject *ui.Subject) []keys.Hint {
	var hints []keys.Hint
	offer := func(action keys.Action, label string, wanted bool) {
		if wanted && !s.forPlan(action) && s.refusal(action, subject) == nil {
			hints = append(hints, keys.Hint{Action: action, Label: label})
		}
	}
	if plan := s.roster.Plan(); plan != nil && len(s.roster.Marked()) == 0 {
		hints = plans.Hints(plan)
	}
	var run artifacts.Run
	if subject != nil {
		run = subject.Run
	}
	marked := !s.opened && len(s.roster.Marked()) > 0
	atRest := subject != nil && !run.State.Live() && !marked
	_, atLimit := advice.AtLimit(&run)
	changed, inDiff := run.SeenWork().Files > 0 && !marked, s.opened && s.reviewing()
	offer(keys.NextMatch, "next match", s.searching())
	offer(keys.PriorMatch, "previous", s.searching())
	offer(keys.Comment, "comment", inDiff)
	offer(keys.SendComments, "send comments", !marked)
	offer(keys.Answer, "answer", true)
	offer(keys.SinceReview, "since review", inDiff && s.diff.Reviewed(run.ID) && !s.diff.SinceReview(run.ID))
	offer(keys.SinceReview, "all changes", inDiff && s.diff.SinceReview(run.ID))
	offer(keys.Mark, "viewed", inDiff && s.showsDiff(subject))
	offer(keys.Inbox, "inbox", len(s.roster.Requests()) > 1 && !inDiff)
	offer(keys.Open, "open", !s.opened && s.narrow)
	offer(keys.Back, "back", s.opened)
	offer(keys.Back, "unmark", marked)
	offer(keys.Diff, "own changes", inDiff && s.diff.Comparing(run.ID))
	offer(keys.Compare, "compare", !marked)
	offer(keys.Diff, "diff", changed && !inDiff)
	offer(keys.Preview, "preview", run.Preview != "")
	offerWork(offer, subject, marked, inDiff)
	s.offerViews(offer, subject, inDiff)
	offer(keys.Steer, "steer", !atRest)
	offer(keys.Park, "park", true)
	offer(keys.Resume, "raise the limit", atLimit && !marked)
	offer(keys.Resume, "resume", !atLimit || marked)
	offer(keys.Move, "other model", !run.ResumeAt.IsZero() && !marked)
	offer(keys.Steer, "resume with text", atRest)
	offer(keys.Talk, "talk", s.opened && !inDiff)
	offer(keys.Attach, "attach", s.opened && !inDiff && !isOurs(run))
	offer(keys.Stop, "stop", true)
	offer(keys.Archive, "archive", marked || atRest && !run.Archived && !inDiff && !run.Landing.State.Open())
	offer(keys.Archive, "bring back", run.Archived && !marked)
	offer(keys.FoldGroup, "unfold", s.roster.OnFoldedGroup())
	s.offerBrowsing(offer, inDiff)
	offer(keys.Retarget, "retarget", !atRest && !marked)
	offer(keys.Fork, "fork", !marked)
	offer(keys.Again, "again", atRest)
	offer(keys.Rename, "rename", !marked)
	offer(keys.Quit, "quit", true)
	offer(keys.Help, "help", true)
	return hints
}

// offerWork offers what can become of the work of the selected run, or of the marked ones.
func offerWork(offer offerFunc, subject *ui.Subject, marked, inDiff bool) {
	var run artifacts.Run
	var conflicts bool
	if subject != nil {
		run = subject.Run
		conflicts = slices.ContainsFunc(subject.Overlaps, func(o ui.Overlap) bool { return o.With == "" && len(o.Conflicts) > 0 })
	}
	changed, queued := run.SeenWork().Files > 0 && !marked, run.Landing.State.Open()
	offer(keys.Queue, "queue", run.Landing.State != "")
	offer(keys.FixPull, "send back", !marked && isFaulted(run.PullRequest))
	offer(keys.PullRequest, "push", !marked && !run.State.Live() && run.PullRequest != nil)
	offer(keys.Resolve, "resolve", changed && conflicts)
	offer(keys.Apply, "apply", marked || changed && !conflicts)
	offer(keys.Land, "land", marked || changed && run.HasUnappliedWork() && !queued)
	offer(keys.Discard, "discard", marked || changed)
	offer(keys.PullRequest, "pull request", changed && !inDiff && run.PullRequest == nil && !queued)
	offer(keys.TakeBack, "undo", changed)
}

// isFaulted reports whether the checks or a reviewer have found fault with a pull request.
func isFaulted(pull *artifacts.PullRequest) bool {
	return pull != nil && (pull.Checks == artifacts.ChecksFailing || pull.Review == artifacts.ReviewChanges)
}

// offerFunc adds a hint to the key bar, if it is wanted and its action can act.
type offerFunc func(action keys.Action, label string, wanted bool)

// offerViews offers the ways to look at the open run.
func (s situation) offerViews(offer offerFunc, subject *ui.Subject, inDiff bool) {
	offer(keys.NextBlock, "next file", inDiff && s.diff.Files() > 1)
	offer(keys.Widen, "widen", s.opened && !s.wide)
	offer(keys.Widen, "narrow", s.opened && s.wide)
	offer(keys.MoreContext, "context", inDiff)
	offer(keys.Unfold, "fold", inDiff && s.showsDiff(subject))
	offer(keys.Filter, "search", inDiff && s.showsDiff(subject))
	offer(keys.Editor, "edit", inDiff && s.showsDiff(subject))
	offer(keys.Shell, "shell", inDiff)
}

// offerBrowsing offers what does not depend on the selected run's state.
func (s situation) offerBrowsing(offer offerFunc, inDiff bool) {
	offer(keys.New, "new", !s.searching())
	offer(keys.Unfold, "unfold", !s.opened)
	offer(keys.Filter, "filter", !s.opened && !s.roster.Empty())
	offer(keys.Filter, "search", s.opened && !inDiff)
	offer(keys.UnfoldAll, "unfold", s.opened && !inDiff)
	offer(keys.Open, "open", !s.opened && !s.narrow)
	offer(keys.Cost, "cost", !s.roster.Empty())
	offer(keys.Find, "search all", !s.roster.Empty())
}
