package artifacts

import "time"

// Grid is what the launch of a run in a grid of machines adds.
type Grid struct {
	// On is a machine's name, labels with commas between them, or "any".
	On string `json:"on"`
	// Project is the project's folder on the machine that launched the run. It is only a label for the costs.
	Project string `json:"project"`
	// Checkout is the top of the repository there. The agent is told of it, since its task may name paths in it.
	Checkout string `json:"checkout,omitempty"`
	// Driver, Model and Watchdog are as they were asked for. The first host makes its choice from them, and sets Routed.
	Driver   string `json:"driver,omitempty"`
	Model    string `json:"model,omitempty"`
	Watchdog *bool  `json:"watchdog,omitempty"`
	Routed   bool   `json:"routed,omitempty"`
}

// Placed says that a machine has taken the run over.
type Placed struct {
	Machine string `json:"machine"`
	// Epoch counts the run's owners.
	Epoch int64 `json:"epoch"`
	// Launch replaces the earlier one. It has this machine's paths, and its choice of driver and models.
	Launch Launch `json:"launch"`
}

// Remote is what is known here of a run that another machine has.
type Remote struct {
	// Folder is where the run works on that machine. It is no path here.
	Folder string `json:"folder,omitempty"`
	// Waiting says what the run or its commands wait for, such as "box, which is away". It is empty if they do not.
	Waiting string `json:"waiting,omitempty"`
	// Heard is set while the machine or the hub is out of reach. It is how old the news of the run is.
	Heard time.Time `json:"heard,omitzero"`
}

func (s *Status) applyPlaced(placed Placed) {
	launch, run := placed.Launch, &s.Run
	launch.ID = s.Launch.ID
	s.Launch = launch
	run.Machine, run.Cwd, run.Driver, run.Unsupported = placed.Machine, launch.Cwd, launch.Driver, launch.Unsupported
	if run.Turns == 0 {
		run.Model = launch.Model
	}
	if launch.Watchdog != nil && run.Findings == nil {
		run.Watchdog, run.Findings = Watch{Verdict: VerdictPending}, []Finding{}
	}
	pending := make([]Message, len(s.Pending))
	for i, message := range s.Pending {
		if message.Origin == FromTask {
			message.Images = launch.Images
		}
		pending[i] = message
	}
	if len(pending) > 0 {
		s.Pending = pending
	}
}
