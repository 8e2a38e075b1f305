package artifacts

import (
	"encoding/json"
	"time"
)

// DriverWorkflow is the driver of a run that is a workflow, and the name of its agent.
const DriverWorkflow = "workflow"

// Workflow is what the launch of a workflow decided. It holds a copy of the script, so a resume does
// not depend on files that may have changed.
type Workflow struct {
	Name string `json:"name"`
	// File is where errors say that the script is from.
	File   string          `json:"file"`
	Script string          `json:"script"`
	Goal   string          `json:"goal,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
	// Own marks a script of muster's own, which may call more than the script API.
	Own bool `json:"own,omitempty"`
	// Team is the name of the workflow's team, and Roles are that team's. A child may name one as its agent.
	Team  string     `json:"team,omitempty"`
	Roles []TeamRole `json:"roles,omitempty"`
	// ApprovePlan has the supervisor approve before the first writer starts.
	ApprovePlan bool `json:"approve_plan,omitempty"`
	// Scheduled sends the work of its lanes to one branch, and not to the checkout.
	Scheduled bool `json:"scheduled,omitempty"`
	// Crowded marks a nested workflow beside which others write. In is the run in whose worktree the
	// children of one go on, because it is a stage of that run's lane.
	Crowded  bool          `json:"crowded,omitempty"`
	In       string        `json:"in,omitempty"`
	Children ChildDefaults `json:"children,omitzero"`
}

// ChildDefaults are the flags of a workflow's launch that hold for the children which do not say otherwise.
type ChildDefaults struct {
	Driver       string          `json:"driver,omitempty"`
	Model        string          `json:"model,omitempty"`
	Worktree     *bool           `json:"worktree,omitempty"`
	Base         string          `json:"base,omitempty"`
	Gates        []string        `json:"gates,omitempty"`
	GateOptions  []GateOptions   `json:"gate_options,omitempty"`
	Schema       json.RawMessage `json:"schema,omitempty"`
	MaxTurns     int             `json:"max_turns,omitempty"`
	MaxToolCalls int             `json:"max_tool_calls,omitempty"`
	Watchdog     *bool           `json:"watchdog,omitempty"`
}

// TeamRole is a role of a team: an agent, with what the team changes about it.
type TeamRole struct {
	Name      string   `json:"name"`
	Agent     string   `json:"agent"`
	Model     string   `json:"model,omitempty"`
	Thinking  string   `json:"thinking,omitempty"`
	Fallbacks []string `json:"fallbacks,omitempty"`
	// Skills, unless nil, replace the agent's.
	Skills []string `json:"skills"`
	// Concurrency, unless 0, is how many of the role's steps work at once.
	Concurrency int `json:"concurrency,omitempty"`
}

// Progress is how far a workflow is. Each one replaces the last, and its size is bounded.
type Progress struct {
	// Name is the workflow's.
	Name string `json:"name,omitempty"`
	// Total counts the children that the script has launched or announced so far. Done counts those that
	// have ended or were skipped, and Failed those of them that ended badly.
	Total  int `json:"total"`
	Done   int `json:"done"`
	Failed int `json:"failed,omitempty"`
	// Skipped counts those of Done that were skipped, and Waiting those of Total that are yet to be launched.
	Skipped int `json:"skipped,omitempty"`
	Waiting int `json:"waiting,omitempty"`
	// Unlaunched has the first steps that have no run and are in no lane: those that wait, were skipped or could not be launched.
	Unlaunched []Stage `json:"unlaunched,omitempty"`
	// Parked tells of the children that are parked while the workflow runs.
	Parked Parking `json:"parked,omitzero"`
	// Lanes are in the script's order. MoreLanes counts those that were left out to bound the size.
	Lanes     []Lane `json:"lanes,omitempty"`
	MoreLanes int    `json:"more_lanes,omitempty"`
}

// Passed counts the children that have ended well.
func (p Progress) Passed() int { return max(0, p.Done-p.Failed-p.Skipped) }

// Parking is the children of a workflow that are parked for one reason: the commonest, if there are several.
type Parking struct {
	Children int `json:"children"`
	// Code is that of their errors. It is empty if someone parked them.
	Code ErrorCode `json:"code,omitempty"`
	// Until is when the first of them resumes by itself, if one will.
	Until time.Time `json:"until,omitzero"`
}

// Awaited says what the children wait for, as in "a usage limit to end".
func (p Parking) Awaited() string {
	switch {
	case p.Code == CodeUsageLimit:
		return "a usage limit to end"
	case p.Code == CodeBudget:
		return "a higher limit"
	case !p.Until.IsZero():
		return "their next try"
	default:
		return "a resume"
	}
}

// Lane is stages of a workflow that follow one another.
type Lane struct {
	Key    string  `json:"key"`
	Stages []Stage `json:"stages"`
	// MoreStages counts those that were left out to bound the size.
	MoreStages int `json:"more_stages,omitempty"`
}

// Stage is one step of a lane.
type Stage struct {
	// Label is the stage's label, or its key within the lane.
	Label string     `json:"label"`
	State StageState `json:"state"`
	// Run is the id of the stage's child, once it has one.
	Run string `json:"run,omitempty"`
}

// StageState is where a stage stands for the script.
type StageState string

// The states of a stage.
const (
	StageWaiting StageState = "waiting"
	// StageLaunched has a child, whose own state says whether it is queued, running or at rest.
	StageLaunched StageState = "launched"
	StageDone     StageState = "done"
	StageFailed   StageState = "failed"
	// StageSkipped will not be launched, because of a failure before it.
	StageSkipped StageState = "skipped"
)
