package artifacts

// Need says why a run cannot go on without a person. It is empty if it can, or has nothing left to do.
type Need string

// The needs.
const (
	NeedRequest  Need = "request"  // a question or an approval is open
	NeedStalled  Need = "stalled"  // it has gone silent, or repeats a call that fails
	NeedFailed   Need = "failed"   // it failed, and nobody has seen that
	NeedLost     Need = "lost"     // its runner died
	NeedBudget   Need = "budget"   // it parked at a limit
	NeedParked   Need = "parked"   // it parked itself for another reason, and will not resume by itself
	NeedConflict Need = "conflict" // its work conflicts with the checkout
	NeedLanding  Need = "landing"  // the merge queue has given up on it, or something of the user's is in its way
	NeedQuestion Need = "question" // its answer ends by asking something
)

// Needs says why the run cannot go on without a person. A child's failure, loss or question is its
// parent's to deal with, and so is a limit that it shares with its parent.
func (r Run) Needs() Need {
	switch {
	case r.Archived, r.Attached:
		return ""
	case r.Attention == AttentionRequest:
		return NeedRequest
	case r.Attention == AttentionStalled:
		return NeedStalled
	case !r.AtRest():
		return ""
	case r.Landing.NeedsPerson():
		return NeedLanding
	case r.Landing.State.Open() && r.State.Ended():
		return ""
	case r.Conflicts && r.State.Ended():
		return NeedConflict
	case r.State == Parked && r.Error != nil && r.Error.Code != CodeMissionPaused:
		return r.needWhileParked()
	case r.Parent != "":
		return ""
	case r.State == Lost:
		return NeedLost
	case r.workIsDecided():
		return ""
	case r.State == Failed && !r.Seen:
		return NeedFailed
	case r.State == Done && r.ClosingQuestion() != "":
		return NeedQuestion
	default:
		return ""
	}
}

func (r Run) needWhileParked() Need {
	atLimit := r.Error.Code == CodeBudget
	switch {
	case atLimit && (r.Parent == "" || r.Error.Advice.Run == r.ID && r.Error.Advice.Limit != ""):
		return NeedBudget
	case r.Parent == "":
		return NeedParked
	default:
		return ""
	}
}

// workIsDecided reports whether a person has taken the run's changes, or thrown them away.
func (r Run) workIsDecided() bool {
	return r.Work != nil && r.Work.Files+len(r.Work.Ignored) > 0 && r.Work.State != "" && r.Work.State != WorkOpen
}

// AwaitsReview reports whether the run has ended with unapplied work, which is not in the merge queue, and needs nothing else of a person.
func (r Run) AwaitsReview() bool {
	return r.State.Ended() && r.HasUnappliedWork() && !r.Archived && r.Needs() == "" && !r.Landing.State.Open()
}

// Unread reports whether the run has an answer or a failure that nobody has seen.
func (r Run) Unread() bool { return (r.State == Done || r.State == Failed) && !r.Seen && !r.Archived }
