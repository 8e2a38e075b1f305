package artifacts

// LandingState is where a run stands in the merge queue.
type LandingState string

// The states in the merge queue.
const (
	LandingWaiting  LandingState = "waiting"   // for its turn, for its agent to finish, or for the user to move something
	LandingTesting  LandingState = "testing"   // its gates and hooks are running
	LandingSentBack LandingState = "sent_back" // its agent is mending what kept it from landing
	LandingLanded   LandingState = "landed"
	LandingFailed   LandingState = "failed" // it needs a person
)

// Open reports whether the queue is still at work on a run in this state.
func (s LandingState) Open() bool {
	return s == LandingWaiting || s == LandingTesting || s == LandingSentBack
}

// Landing is how a run stands in the merge queue. It is zero for a run that is not there, or has landed.
type Landing struct {
	State LandingState `json:"state"`
	// Reason is one line on why it is in that state. It may be empty.
	Reason string `json:"reason,omitempty"`
	// Blocked is set while it waits for the user to move something out of its way.
	Blocked bool `json:"blocked,omitempty"`
}

// NeedsPerson reports whether the landing cannot go on by itself.
func (l Landing) NeedsPerson() bool { return l.Blocked || l.State == LandingFailed }
