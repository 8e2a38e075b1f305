package mission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Review announces the missions that have become done, and closes the requests of plans that were dealt with.
func (m *Missions) Review(ctx context.Context) error {
	records := map[string]missionfile.Record{}
	var names []string
	for _, name := range m.files.Names() {
		// One that cannot be read is reported where it is listed.
		if record, err := m.files.Load(name); err == nil && (!record.Closed || m.isLive(record.Planner)) {
			records[name], names = record, append(names, name)
		}
	}
	missions, err := m.list(names)
	faults := []error{err}
	for _, mission := range missions {
		m.settlePlan(ctx, mission, records[mission.Name].Planner)
		if mission.State == Done && records[mission.Name].Announced != mission.Finished {
			faults = append(faults, m.announce(ctx, mission))
		}
	}
	return errors.Join(faults...)
}

func (m *Missions) isLive(id string) bool {
	status, err := m.site.Store.Load(id)
	return err == nil && status.Run.State.Live()
}

// Pruner deletes old runs, but for those that are needed, each for a reason.
type Pruner func(ctx context.Context, spec work.PruneSpec, needed map[string]string) (work.Pruned, error)

// Prune calls prune once the missions and the backlog have noted what must outlive the runs.
func (m *Missions) Prune(ctx context.Context, spec work.PruneSpec, prune Pruner) (pruned work.Pruned, err error) {
	if !spec.DryRun {
		if err := m.remember(ctx); err != nil {
			return pruned, err
		}
	}
	err = m.tasks.Prune(ctx, spec.DryRun, func(needed map[string]string) (err error) {
		pruned, err = prune(ctx, spec, needed)
		return err
	})
	return pruned, err
}

func (m *Missions) remember(ctx context.Context) error {
	for _, name := range m.files.Names() {
		runs, err := m.runsOf(name)
		if err == nil {
			err = m.files.Remember(ctx, name, runs...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// notification is what notify.command reads.
type notification struct {
	Event   string  `json:"event"`
	Message string  `json:"message"`
	Mission Mission `json:"mission"`
}

// announce tells that a mission is done, unless another process has.
func (m *Missions) announce(ctx context.Context, mission Mission) error {
	isNews := false
	err := m.files.Change(ctx, mission.Name, func(record *missionfile.Record) error {
		isNews, record.Announced = record.Announced < mission.Finished, mission.Finished
		return nil
	})
	if err != nil || !isNews {
		return err
	}
	settings, err := m.site.Settings(mission.Cwd)
	if err != nil {
		return fmt.Errorf("announce that mission %s is done: %w", mission.Name, err)
	}
	data, err := json.Marshal(notification{Event: "mission_done", Message: mission.Summary(), Mission: mission})
	if err == nil {
		m.site.Notify(settings, data)
	}
	return err
}

// Summary says in a line how the mission stands, safe to show.
func (m Mission) Summary() string {
	text := fmt.Sprintf("mission %s (%s) is %s: %d of %s finished", plain.Line(m.Name), m.Title(), m.State, m.Finished, count(m.Total, "task"))
	links := map[string]int{}
	for _, link := range m.Links {
		links[link.Kind]++
	}
	for _, part := range []struct {
		count int
		noun  string
	}{{links["commit"], "commit"}, {links["pull_request"], "pull request"}, {len(m.Decisions), "decision"}} {
		if part.count > 0 {
			text += ", " + count(part.count, part.noun)
		}
	}
	return text + ", " + m.Spending()
}

// Title is a few words made from the objective, safe to show.
func (m Mission) Title() string { return artifacts.Run{Task: m.Objective, Agent: m.Name}.Title() }

func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}
