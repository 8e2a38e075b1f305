package mission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
)

// Review announces the missions that have become done or have run out of money, and closes the requests of plans that were dealt with.
func (m *Missions) Review(ctx context.Context) error {
	var records []missionfile.Record
	for _, name := range m.files.Names() {
		// One that cannot be read is reported where it is listed.
		if record, err := m.files.Load(name); err == nil && (!record.Closed || m.isLive(record.Planner)) {
			records = append(records, record)
		}
	}
	if len(records) == 0 {
		return nil
	}
	tasks, err := m.tasks.List()
	if err != nil {
		return err
	}
	tasksOf := byMission(tasks)
	var faults []error
	for _, record := range records {
		faults = append(faults, m.review(ctx, record, tasksOf[record.Name]))
	}
	return errors.Join(faults...)
}

func (m *Missions) review(ctx context.Context, record missionfile.Record, tasks []backlog.Task) error {
	mission, err := m.outline(record, tasks)
	if err != nil {
		return err
	}
	m.settlePlan(ctx, mission, record.Planner)
	isBlocked := func(task backlog.Task) bool { return task.State == backlog.Blocked }
	isAtWork := func(task backlog.Task) bool { return m.isLive(task.Run) }
	switch {
	case mission.State == Done && record.Announced != mission.Finished:
		return m.announce(ctx, mission, eventDone, func(stored *missionfile.Record) (isNews bool) {
			isNews, stored.Announced = stored.Announced < mission.Finished, mission.Finished
			return isNews
		})
	case mission.State == Open && mission.AtBudget && record.AnnouncedBudget != record.MaxCost && slices.ContainsFunc(tasks, isBlocked):
		if slices.ContainsFunc(tasks, isAtWork) {
			return nil // Its end brings another review, which knows whether it has finished.
		}
		// If the last call of a run has used the budget up, no run parks to tell of that.
		return m.announce(ctx, mission, eventAtBudget, func(stored *missionfile.Record) (isNews bool) {
			isNews, stored.AnnouncedBudget = stored.AnnouncedBudget != record.MaxCost, record.MaxCost
			return isNews
		})
	default:
		return nil
	}
}

func (m *Missions) isLive(id string) bool {
	status, err := m.site.Store.Load(id)
	return err == nil && status.Run.State.Live()
}

// The events of a mission.
const (
	eventDone     = "mission_done"
	eventAtBudget = "mission_at_budget"
)

// notification is what notify.command reads.
type notification struct {
	Event   string  `json:"event"`
	Message string  `json:"message"`
	Mission Mission `json:"mission"`
}

// announce tells of an event, unless claim finds that another process has.
func (m *Missions) announce(ctx context.Context, mission Mission, event string, claim func(*missionfile.Record) bool) error {
	mission, err := m.withRuns(mission)
	if err != nil {
		return err
	}
	isNews := false
	err = m.files.Change(ctx, mission.Name, func(record *missionfile.Record) error {
		isNews = claim(record)
		return nil
	})
	if err != nil || !isNews {
		return err
	}
	settings, err := m.site.Settings(mission.Cwd)
	if err != nil {
		return fmt.Errorf("announce mission %s: %w", mission.Name, err)
	}
	message := mission.Summary()
	if event == eventAtBudget {
		message += "; its tasks wait for a higher budget"
	}
	data, err := json.Marshal(notification{Event: event, Message: message, Mission: mission})
	if err == nil {
		m.site.Notifier().Notify(settings, data)
	}
	return err
}
