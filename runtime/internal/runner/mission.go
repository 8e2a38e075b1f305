package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/missionfile"
)

// Missions is the files of a fleet's missions, with what they mean for its runs.
type Missions struct {
	missionfile.Folder
	site Site
}

// Missions returns the fleet's missions.
func (s Site) Missions() Missions { return Missions{missionfile.Open(s.Paths.State), s} }

// Gauge returns what a mission has cost, against its budget. The limit is 0 if it has none.
func (m Missions) Gauge(mission missionfile.Record) (budget.Gauge, error) {
	cost, err := m.site.ledgers.CostIn(m.Ledger(mission.Name))
	return budget.Gauge{Kind: budget.Cost, Mission: mission.Name, Used: cost, Limit: mission.MaxCost}, err
}

// Halt says why none of a mission's agents may work now: it is paused, or at its budget. It is nil if they may.
func (m Missions) Halt(mission missionfile.Record) (*artifacts.Error, error) {
	if mission.Paused && !mission.Closed {
		cause := "mission " + mission.Name + " is paused"
		return &artifacts.Error{Code: artifacts.CodeMissionPaused, Cause: cause, Message: cause + "; to go on: muster mission resume " + mission.Name}, nil
	}
	gauge, err := m.Gauge(mission)
	if err != nil || gauge.Limit == 0 || !gauge.Reached() {
		return nil, err //nolint:nilnil // No halt is no error.
	}
	return gauge.Error(), nil
}

// of reads a run's mission. It is zero for a run that has none, or whose mission was deleted by hand.
func (m Missions) of(launch artifacts.Launch) (missionfile.Record, error) {
	if launch.Mission == "" {
		return missionfile.Record{}, nil
	}
	mission, err := m.Load(launch.Mission)
	if errors.Is(err, missionfile.ErrNoMission) {
		return mission, nil
	}
	return mission, err
}

// check says why a run's mission would park it again as soon as it was resumed.
func (m Missions) check(launch artifacts.Launch) error {
	mission, err := m.of(launch)
	if err != nil || mission.Name == "" {
		return err
	}
	halt, err := m.Halt(mission)
	if halt != nil {
		return halt
	}
	return err
}

// missionGuard parks a run when its mission halts, and tells its agent of what is decided while it works.
type missionGuard struct {
	*budgetGuard

	mu sync.Mutex
	// told is how many of the decisions this runner has dealt with.
	told int
}

func (g *missionGuard) allow(next step) error {
	launch := g.log.status().Launch
	mission, err := g.site.Missions().of(launch)
	if err != nil || mission.Name == "" {
		return err
	}
	if next == modelCall {
		halt, err := g.site.Missions().Halt(mission)
		if err != nil {
			return err
		} else if halt != nil {
			g.parkAbove(TopOf(launch), launch.ID, halt)
			return g.park(halt)
		}
	}
	if next != wrapUpStep(launch) || slices.Contains(launch.Unsupported, string(artifacts.Steer)) {
		return nil
	}
	return g.tellDecisions(mission.Decisions, launch)
}

func (g *missionGuard) tellDecisions(decisions []missionfile.Decision, launch artifacts.Launch) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	from := min(max(g.told, launch.Decided), len(decisions))
	fresh := slices.DeleteFunc(slices.Clone(decisions[from:]), func(decision missionfile.Decision) bool { return decision.Run == launch.ID })
	g.told = len(decisions)
	id := fmt.Sprint("decided-", g.told)
	if len(fresh) == 0 || slices.Contains(g.log.status().Commands, id) {
		return nil
	}
	defer g.messages.signal()
	return g.log.record(sayWithID(id, missionfile.Tell(fresh)))
}

// keepDecisions gives a run's mission the answers to its questions, among events that are about to be appended.
func (m Missions) keepDecisions(status artifacts.Status, events []artifacts.Event) error {
	if status.Launch.Mission == "" {
		return nil
	}
	var faults []error
	for _, event := range events {
		question, answer := settledBy(status.Run, event)
		if question == "" {
			continue
		}
		decision := missionfile.Decision{Question: m.site.Conceal(question), Answer: m.site.Conceal(answer), Run: status.Run.ID}
		if err := m.Decide(context.Background(), status.Launch.Mission, decision); err != nil {
			faults = append(faults, fmt.Errorf("the mission's other agents are not told of this answer: %w", err))
		}
	}
	return errors.Join(faults...)
}

// settledBy returns the question that an event answers, with the answer: that of a request, or the one that a run ended with.
func settledBy(run artifacts.Run, event artifacts.Event) (question, answer string) {
	if reply := event.Answer; reply != nil && !reply.Withdrawn {
		for _, request := range run.Requests {
			if request.ID == reply.Request && request.Kind != artifacts.Approval {
				return request.Message, reply.Text
			}
		}
	}
	receipt := event.Receipt
	if run.State == artifacts.Done && receipt != nil && receipt.State == artifacts.ReceiptQueued && receipt.Message != nil && receipt.Message.Origin == artifacts.FromSteer {
		return run.ClosingQuestion(), receipt.Message.Text
	}
	return "", ""
}

// advanceBacklog starts the tasks that are ready, now that a run has come to rest or given up its slot. What
// goes wrong with a task is shown on that task, and muster doctor reports a backlog that cannot be read.
func advanceBacklog(ctx context.Context, site Site) {
	if ctx.Err() == nil { // A runner that is told to end starts nothing.
		_ = site.hooks.Advance(ctx, site)
	}
}
