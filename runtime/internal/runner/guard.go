package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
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
)

// blocks reports whether a limit stops a step. A reply that was paid for has its tools run, and an
// agent that has used its tool calls may still answer.
func blocks(gauge budget.Gauge, next step) bool {
	if gauge.Kind != budget.ToolCalls {
		return next == modelCall && gauge.Reached()
	}
	return next == toolCall && gauge.Reached() || gauge.Used > gauge.Limit
}

// limitsKeep is how long a run goes by the limits that it has read.
const limitsKeep = 250 * time.Millisecond

// limits returns the budgets and the concurrency as the settings have them now. A person changes those
// because of the runs that are under way.
func (r *run) limits() config.Limits {
	launch := r.Status().Launch
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.limitsRead) > limitsKeep {
		// A file that is half edited leaves the limits as they were.
		if settings, err := config.Load(r.site.Paths, launch.Cwd); err == nil {
			r.latestLimits = settings.Limits
		}
		r.limitsRead = time.Now()
	}
	return r.latestLimits
}

// guard parks the run if a limit stops its next step, and tells the agent to wrap up when one is near.
func (r *run) guard(next step) error {
	status := r.journal.status()
	gauges, err := r.site.books.Gauges(status, r.ancestors, r.limits(), time.Now())
	if err != nil {
		return err
	}
	for _, gauge := range gauges {
		if blocks(gauge, next) && (gauge.Run != "" || r.router.Priced(status.Launch.Driver, status.Launch.Model)) {
			return r.parkAt(gauge)
		}
	}
	// A CLI takes a message into its next call only if it has it by then, and one that it gets after its
	// last reply would start another turn.
	if (next == modelCall) != r.makesCalls || next == toolCall {
		return nil
	}
	for _, gauge := range gauges {
		if r.hasComeNear(gauge) {
			if err := r.tellOnce(gauge.Key(), fmt.Sprintf(wrapUp, "The budget is nearly used up: "+gauge.String())); err != nil {
				return err
			}
		}
	}
	if allowed := r.workAllowance(status); allowed > 0 && r.clock.read()-status.AllowedFrom > allowed*9/10 {
		if err := r.tellOnce(fmt.Sprint("time-", status.AllowedFrom), fmt.Sprintf(wrapUp, "Your time is nearly up")); err != nil {
			return err
		}
	}
	if soft := status.Launch.Agent.ToolBudget.Soft; soft > 0 && status.Run.ToolCalls >= soft {
		return r.tellOnce("tool-budget", fmt.Sprintf(wrapUp, fmt.Sprintf("You have made %d tool calls, which is your budget", status.Run.ToolCalls)))
	}
	return nil
}

// hasComeNear reports whether to tell the agent to wrap up. One that starts when a shared limit is near
// already has nothing to wrap up, and would end as done with nothing done. It works until it parks.
func (r *run) hasComeNear(gauge budget.Gauge) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	hadRoom := slices.Contains(r.hadRoom, gauge.Key())
	if !gauge.Near() && !hadRoom {
		r.hadRoom = append(r.hadRoom, gauge.Key())
	}
	return gauge.Near() && (hadRoom || gauge.Run == r.id)
}

// DailyNote tells a person who launches a run that the day's limit is about to park it, or is empty.
func (s Site) DailyNote(limits config.Limits) string {
	gauges, _ := s.books.Gauges(artifacts.Status{}, nil, config.Limits{DailyCost: limits.DailyCost}, time.Now()) // The runner meets the same fault.
	if len(gauges) == 0 || !gauges[0].Near() {
		return ""
	}
	return fmt.Sprintf("the fleet has spent %v today, and this run parks when that is used up (limits.daily_cost)", gauges[0])
}

const wrapUp = "%s. Wrap up: finish the step that you are on, start nothing new, and answer with what is done and what is left."

// parkAt parks the run at a limit, and with it the tree that the limit belongs to.
func (r *run) parkAt(gauge budget.Gauge) error {
	above := gauge.Run
	if above == "" && len(r.ancestors) > 0 {
		above = r.ancestors[0].ID
	}
	if above != "" && above != r.id {
		// Nothing waits for the receipt, since that run parks this one before it gives one.
		if sent, err := r.site.post(above, artifacts.Command{ID: artifacts.NewCommandID(), Verb: artifacts.Park, Why: gauge.Error()}); err == nil {
			sent.Close()
		}
	}
	err := parked(gauge.Error())
	r.halt(err)
	return err
}

// checkBudget says why a run would park again as soon as it was resumed.
func (s Site) checkBudget(status artifacts.Status, settings *config.Settings) error {
	ancestors, err := s.ancestors(status.Launch)
	if err != nil {
		return err
	}
	priced := routing.New(s.Paths.State, settings, s.Env).Priced(status.Launch.Driver, status.Launch.Model)
	if status.Launch.Budget.MaxCost > 0 && !priced {
		return routing.ErrNoPrice(routing.Shown(status.Launch.Driver, status.Launch.Model))
	}
	gauges, err := s.books.Gauges(status, ancestors, settings.Limits, time.Now())
	for _, gauge := range gauges {
		if (blocks(gauge, modelCall) || parkedAtLimit(status.Run) && blocks(gauge, toolCall)) && (gauge.Run != "" || priced) {
			return gauge.Error()
		}
	}
	return err
}

func (r *run) tellOnce(key, text string) error {
	prefix := artifacts.OncePrefix + key + "@"
	defer r.signalSteered()
	return r.journal.update(func(status artifacts.Status) []artifacts.Event {
		if slices.ContainsFunc(status.Told, func(id string) bool { return strings.HasPrefix(id, prefix) }) {
			return nil
		}
		id := fmt.Sprint(prefix, status.Run.Seq)
		return []artifacts.Event{Queue(artifacts.Message{ID: id, Origin: artifacts.FromMuster, Mode: artifacts.ModeSteer, Text: text})}
	})
}

// workAllowance is how long the run works before it parks, or 0. A timeout of its own replaces it.
func (r *run) workAllowance(status artifacts.Status) time.Duration {
	if status.Launch.Timeout > 0 || r.isWorkflow {
		return 0
	}
	return r.settings.Limits.WorkTime
}

// overToolBudget reports whether the agent's own toolBudget blocks a call.
func overToolBudget(status artifacts.Status, call artifacts.ToolCall) bool {
	limit := status.Launch.Agent.ToolBudget
	if limit.Hard == 0 || status.Run.ToolCalls < limit.Hard {
		return false
	}
	return slices.Contains(limit.Block, call.Name) || limit.Block == nil && call.Name != agents.ToolContactSupervisor
}

// account enters a model call in the ledgers and, unless it was cut, notes that its model works.
func (r *run) account(usage artifacts.CallUsage) error {
	launch := r.journal.status().Launch
	trees := launch.Ancestors
	if launch.HasChildren() {
		trees = append(slices.Clip(trees), r.id)
	}
	spend := artifacts.Spend{Time: time.Now().UTC(), Run: r.id, Project: r.project, Agent: launch.Agent.Name, Driver: launch.Driver, CallUsage: usage}
	if err := r.site.Store.RecordSpend(spend, trees); err != nil {
		return err
	}
	if usage.Cut {
		return nil // Nor does it show that the model has no price: a CLI may name that only as a call ends.
	}
	_ = r.router.Answered(launch.Driver, launch.Model, usage.NearLimit) // A setback that stays only changes an order.
	if usage.CostUSD != nil || usage.Tokens() == 0 {
		return nil
	}
	if slices.ContainsFunc(append([]artifacts.Launch{launch}, r.ancestors...), func(l artifacts.Launch) bool { return l.Budget.MaxCost > 0 }) {
		r.mu.Lock()
		r.unpriced = routing.NoPrice(usage.Model)
		r.mu.Unlock()
	} else if limits := r.limits(); limits.DailyCost > 0 || limits.MaxCost > 0 {
		var err error
		r.outsideDaily.Do(func() {
			err = r.journal.record(notice(artifacts.NoticeWarning, "%s has no known price, so this run is outside limits.daily_cost and limits.max_cost", usage.Model))
		})
		return err
	}
	return nil
}

// beforeModelCall stops a run whose next call must not be made, or not on this model.
func (r *run) beforeModelCall() error {
	r.mu.Lock()
	unpriced, open := r.unpriced, r.openModel
	r.mu.Unlock()
	if unpriced != nil {
		err := parked(unpriced)
		r.halt(err)
		return err
	}
	if err := r.guard(modelCall); err != nil {
		return err
	}
	if status := r.journal.status(); open != candidateOf(status.Launch) && len(status.OpenCalls) == 0 && len(status.Run.Requests) == 0 {
		r.cut(errCutForMove)
		return errCutForMove
	}
	return nil
}

// guardCLI holds a CLI to the limits after the fact, since it makes its calls without asking.
func (r *run) guardCLI(event artifacts.Event) {
	r.mu.Lock()
	afterReply := r.afterReply
	if event.Usage == nil && event.Notice == nil {
		r.afterReply = event.Assistant != nil
	}
	r.mu.Unlock()
	// Each of these halts or cuts the turn itself.
	switch {
	case event.ToolStart != nil:
		if r.guard(toolStarted) == nil {
			_ = r.beforeModelCall()
		}
	// The usage of a reply that may be the answer cuts nothing: the next event shows whether it was.
	case event.ToolEnd != nil, event.Usage != nil && !afterReply:
		_ = r.beforeModelCall()
	}
}
