package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
)

// Over returns the spec with all that it leaves out taken from another.
func (s Spec) Over(other Spec) Spec {
	s.Agent, s.Task = cmp.Or(s.Agent, other.Agent), cmp.Or(s.Task, other.Task)
	// Going through JSON covers every field, since one that is left out is not written.
	var merged Spec
	for _, layer := range []Spec{other, s} {
		data, _ := json.Marshal(layer)    // Only a schema that is no JSON fails, and the plan refuses that.
		_ = json.Unmarshal(data, &merged) // See above.
	}
	if len(s.Schema) > 0 {
		merged.Schema = s.Schema
	}
	return merged
}

// planMission makes a run one of a mission's: the one that it names, or its parent's.
func (l *Launcher) planMission(p *Plan, name string, parent *artifacts.Launch) error {
	if parent != nil {
		name = parent.Mission
	}
	if name == "" {
		return nil
	}
	mission, err := l.site.Missions().Load(name)
	if err != nil && parent != nil && parent.Grid != nil {
		return nil // The mission is kept on the machine that launched the run above.
	} else if err != nil {
		return err
	}
	p.Launch.Mission, p.Launch.Briefing, p.Launch.Decided = name, mission.Briefing(), len(mission.Decisions)
	p.costIsBounded = mission.MaxCost > 0
	return nil
}

// checkMission refuses a top-level run of a mission that is closed, paused or at its budget. A child parks with its parent instead.
func (l *Launcher) checkMission(launch artifacts.Launch) error {
	if launch.Mission == "" || launch.Parent() != "" {
		return nil
	}
	mission, err := l.site.Missions().Load(launch.Mission)
	if err != nil {
		return err
	} else if mission.Closed {
		return ErrClosed(mission.Name)
	}
	halt, err := l.site.Missions().Halt(mission)
	if halt != nil {
		return halt
	}
	return err
}

// ErrClosed is the refusal of more work for a mission that is closed.
func ErrClosed(mission string) error {
	return fmt.Errorf("mission %s is closed; to open it again: muster mission resume %[1]s", mission)
}

// joinMission comes before a run is made, so that no crash leaves a run that its mission does not know.
func (l *Launcher) joinMission(ctx context.Context, launch artifacts.Launch) error {
	if launch.Mission == "" || launch.Parent() != "" {
		return nil
	}
	return l.site.Missions().Remember(ctx, launch.Mission, missionfile.Run{ID: launch.ID})
}
