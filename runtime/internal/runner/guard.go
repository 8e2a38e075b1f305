package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/budget"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// step is what an agent is about to do, which decides the limits that it meets.
type step int

const (
	modelCall step = iota
	toolCall
	// toolStarted is a call that a CLI has started without asking, and that is counted already.
	toolStarted
	// reviewCall is a model call of the watchdog, which costs money and is no turn of the agent.
	reviewCall
)

// blocks reports whether a limit stops a step. A reply that was paid for has its tools run, and an
// agent that has used its tool calls may still answer.
func blocks(gauge budget.Gauge, next step) bool {
	if next == reviewCall {
		return (gauge.Kind == budget.Cost || gauge.Kind == budget.Tokens) && gauge.Reached()
	}
	if gauge.Kind != budget.ToolCalls {
		return next == modelCall && gauge.Reached()
	}
	return next == toolCall && gauge.Reached() || gauge.Used > gauge.Limit
}

// holdsFor reports whether a limit applies to a run. One whose model has no price is outside the daily limit.
func holdsFor(gauge budget.Gauge, launch artifacts.Launch, router routing.Router) bool {
	return !gauge.IsDaily() || router.Priced(launch.Driver, launch.Model)
}

// overToolBudget reports whether the agent's own toolBudget blocks a call.
func overToolBudget(status artifacts.Status, call artifacts.ToolCall) bool {
	limit := status.Launch.Agent.ToolBudget
	switch {
	case limit.Hard == 0 || status.Run.ToolCalls < limit.Hard:
		return false
	case limit.Block == nil:
		return call.Name != agents.ToolContactSupervisor
	}
	return slices.Contains(limit.Block, call.Name)
}

// budgetGuard records what a run spends, tells it to wrap up near a limit, and parks it at one. It is
// safe for concurrent use.
type budgetGuard struct {
	site     Site
	log      *liveLog
	messages *messageQueue
	clock    *workClock
	halt     func(error)
	router   routing.Router
	limits   *liveLimits
	workTime time.Duration
	// ancestors are the runs above, whose budgets cover this one too.
	ancestors []artifacts.Launch
	project   string
	mission   *missionGuard

	// noPrice is set once a call has had no price, under a limit on cost.
	noPrice atomic.Pointer[artifacts.Error]
	// warnedOfNoPrice is set once the log says that the run is outside the settings' limits on cost.
	warnedOfNoPrice atomic.Bool
	// hadRoom holds the keys of the limits that the run has seen while they were not near.
	hadRoom sync.Map
}

// allow parks the run if a limit stops its next step, and returns why. Near a limit it tells the agent to wrap up.
func (g *budgetGuard) allow(next step) error {
	if noPrice := g.noPrice.Load(); noPrice != nil && (next == modelCall || next == reviewCall) {
		return g.park(noPrice)
	}
	if err := g.mission.allow(next); err != nil {
		return err
	}
	status := g.log.status()
	gauges, err := g.site.ledgers.Gauges(status, g.ancestors, g.limits.get(), time.Now())
	if err != nil {
		return err
	}
	for _, gauge := range gauges {
		if blocks(gauge, next) && holdsFor(gauge, status.Launch, g.router) {
			g.parkTreeOf(gauge, status.Run.ID)
			return g.park(gauge.Error())
		}
	}
	if next != wrapUpStep(status.Launch) {
		return nil
	}
	return g.tellToWrapUp(status, gauges)
}

// wrapUpStep is the step at which an agent is told to wrap up. A CLI is told as a tool starts: any later,
// the message would miss its next call, or come after its last reply and start another turn.
func wrapUpStep(launch artifacts.Launch) step {
	if asksBeforeCalls(launch) {
		return modelCall
	}
	return toolStarted
}

func (g *budgetGuard) tellToWrapUp(status artifacts.Status, gauges []budget.Gauge) error {
	tell := func(key, why string) error {
		return g.messages.sayOnce(key, why+". Wrap up: finish the step that you are on, start nothing new, and answer with what is done and what is left.")
	}
	for _, gauge := range gauges {
		if g.hasComeNear(gauge, status.Run.ID) {
			if err := tell(gauge.Key(), "The budget is nearly used up: "+gauge.String()); err != nil {
				return err
			}
		}
	}
	if allowed := workAllowance(status.Launch, g.workTime); allowed > 0 && g.clock.read()-status.AllowedFrom > allowed*9/10 {
		if err := tell(fmt.Sprint("time-", status.AllowedFrom), "Your time is nearly up"); err != nil {
			return err
		}
	}
	if soft := status.Launch.Agent.ToolBudget.Soft; soft > 0 && status.Run.ToolCalls >= soft {
		return tell("tool-budget", fmt.Sprintf("You have made %d tool calls, which is your budget", status.Run.ToolCalls))
	}
	return nil
}

// hasComeNear reports whether a limit is near that is the run's own, or that had room earlier. An agent that
// starts near a shared limit is not told to wrap up, since it would end as done with nothing done.
func (g *budgetGuard) hasComeNear(gauge budget.Gauge, self string) bool {
	if !gauge.Near() {
		g.hadRoom.Store(gauge.Key(), true)
		return false
	}
	_, hadRoom := g.hadRoom.Load(gauge.Key())
	return hadRoom || gauge.Run == self
}

func (g *budgetGuard) park(why *artifacts.Error) error {
	err := parked(why)
	g.halt(err)
	return err
}

// parkTreeOf parks the run above that a limit belongs to. For the daily limit, that is the top-level run.
func (g *budgetGuard) parkTreeOf(gauge budget.Gauge, self string) {
	above := gauge.Run
	if gauge.IsDaily() && len(g.ancestors) > 0 {
		above = g.ancestors[0].ID
	}
	g.parkAbove(above, self, gauge.Error())
}

func (g *budgetGuard) parkAbove(above, self string, why *artifacts.Error) {
	if above == "" || above == self {
		return
	}
	// Nothing waits for the receipt, since that run parks this one before it gives one.
	sent, err := g.site.post(above, artifacts.Command{ID: artifacts.NewCommandID(), Verb: artifacts.Park, Why: why})
	if err == nil {
		sent.Close()
	}
}

// account enters a model call in the ledgers.
func (g *budgetGuard) account(usage artifacts.CallUsage) error {
	launch := g.log.status().Launch
	if err := recordSpend(g.site, launch, g.project, usage); err != nil {
		return err
	}
	mission, err := g.site.Missions().of(launch)
	if err != nil {
		return err
	}
	// A cut call does not show that the model has no price: a CLI may name that only as a call ends.
	if usage.CostUSD != nil || usage.Tokens() == 0 || usage.Cut {
		return nil
	}
	if mission.MaxCost > 0 {
		g.noPrice.Store(routing.NoPrice(usage.Model))
	}
	return g.noteNoPrice(launch, usage.Model)
}

func recordSpend(site Site, launch artifacts.Launch, project string, usage artifacts.CallUsage) error {
	trees := launch.Ancestors
	if launch.HasChildren() {
		trees = append(slices.Clip(trees), launch.ID)
	}
	spend := artifacts.Spend{Time: time.Now().UTC(), Run: launch.ID, Project: project, Agent: launch.Agent.Name, Driver: launch.Driver, CallUsage: usage}
	err := site.Store.RecordSpend(spend, trees)
	if launch.Mission == "" {
		return err
	}
	missionErr := spend.AppendTo(site.Missions().Ledger(launch.Mission))
	if errors.Is(missionErr, fs.ErrNotExist) { // The mission was deleted by hand.
		return err
	}
	return errors.Join(err, missionErr)
}

// noteNoPrice has the run park before its next call if a launch limits its cost, and warns if only the settings do.
func (g *budgetGuard) noteNoPrice(launch artifacts.Launch, model string) error {
	limitsCost := func(launch artifacts.Launch) bool { return launch.Budget.MaxCost > 0 }
	if limitsCost(launch) || slices.ContainsFunc(g.ancestors, limitsCost) {
		g.noPrice.Store(routing.NoPrice(model))
		return nil
	}
	if limits := g.limits.get(); limits.DailyCost == 0 && limits.MaxCost == 0 {
		return nil
	}
	if !g.warnedOfNoPrice.CompareAndSwap(false, true) {
		return nil
	}
	return g.log.record(notice(artifacts.NoticeWarning, "%s has no known price, so this run is outside limits.daily_cost and limits.max_cost", model))
}
