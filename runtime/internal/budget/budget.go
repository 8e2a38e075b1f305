// Package budget weighs what runs have used against their limits.
package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// nearShare is the share of a limit from which an agent is told to wrap up.
const nearShare = 0.8

// Kind is what a limit counts. It is also the end of the name of its flag.
type Kind string

// The kinds of limit.
const (
	Cost      Kind = "cost"
	Tokens    Kind = "tokens"
	Turns     Kind = "turns"
	ToolCalls Kind = "tool-calls"
)

// Gauge is one limit, and how much of it is used.
type Gauge struct {
	Kind Kind
	// Run is the run that the limit belongs to. It is empty for a mission's limit, and for the fleet's daily one.
	Run         string
	Mission     string
	Used, Limit float64
	// Step is about how much the next call will use.
	Step float64
}

// IsDaily reports whether this is the fleet's daily limit.
func (g Gauge) IsDaily() bool { return g.Run == "" && g.Mission == "" }

// Reached reports whether nothing is left. Sums of prices are not exact, so nearly nothing counts too.
func (g Gauge) Reached() bool { return g.Used >= g.Limit*(1-1e-9) }

// Near reports whether it is time to wrap up.
func (g Gauge) Near() bool {
	return g.Used > 0 && (g.Used >= nearShare*g.Limit || g.Used+g.Step >= g.Limit)
}

// Key tells a limit apart from others, and from the same limit once it is raised.
func (g Gauge) Key() string { return fmt.Sprintf("%s-%s-%g", cmp.Or(g.Run, "day"), g.Kind, g.Limit) }

// String says how much is used, as in "$0.82 of $1.00".
func (g Gauge) String() string {
	if g.Kind == Cost {
		return artifacts.Dollars(g.Used) + " of " + artifacts.Dollars(g.Limit)
	}
	return fmt.Sprintf("%.0f of %.0f %s", g.Used, g.Limit, strings.ReplaceAll(string(g.Kind), "-", " "))
}

// Error says why a run parks at this limit, and how to go on.
func (g Gauge) Error() *artifacts.Error {
	if g.IsDaily() {
		resumeAll := artifacts.Advice{Verb: artifacts.Resume}
		return resumeAll.RunError(artifacts.CodeBudget, fmt.Sprintf("the fleet has spent %v today", g), "raise limits.daily_cost or wait until tomorrow, then")
	}
	if g.Mission != "" {
		cause := fmt.Sprintf("mission %s has used %v", g.Mission, g)
		next := fmt.Sprintf("; to go on with a higher limit: muster mission resume %s --max-cost N", g.Mission)
		return &artifacts.Error{Code: artifacts.CodeBudget, Message: cause + next, Cause: cause}
	}
	raise := artifacts.Advice{Verb: artifacts.Resume, Run: g.Run, Limit: string(g.Kind), Used: g.String()}
	return raise.RunError(artifacts.CodeBudget, fmt.Sprintf("run %s has used %v", g.Run, g), "to go on with a higher limit")
}

// Ledgers keeps running totals of the records of spending, and reads only what was added since. The
// runs of one runner share it.
type Ledgers struct {
	store *artifacts.Store

	mu     sync.Mutex
	totals map[account]total
}

// account is the calls of a ledger from a time on, in Unix seconds.
type account struct {
	ledger string
	from   int64
}

type total struct {
	offset int64
	cost   float64
	tokens int64
}

// NewLedgers returns the ledgers of a store.
func NewLedgers(store *artifacts.Store) *Ledgers {
	return &Ledgers{store: store, totals: map[account]total{}}
}

func (l *Ledgers) total(of account) (sum total, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sum = l.totals[of]
	sum.offset, err = artifacts.ReadLedger(of.ledger, sum.offset, func(spend artifacts.Spend) bool {
		if spend.Time.Unix() < of.from {
			return true
		}
		sum.tokens += spend.Tokens()
		if spend.CostUSD != nil {
			sum.cost += *spend.CostUSD
		}
		return true
	})
	l.totals[of] = sum
	return sum, err
}

// CostIn sums the calls of a ledger.
func (l *Ledgers) CostIn(ledger string) (float64, error) {
	sum, err := l.total(account{ledger: ledger})
	return sum.cost, err
}

// spentToday sums the calls since midnight in now's time zone, which two ledgers may share.
func (l *Ledgers) spentToday(now time.Time) (cost float64, err error) {
	return l.spentSince(time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location()), now)
}

func (l *Ledgers) spentSince(midnight, now time.Time) (cost float64, err error) {
	for _, ledger := range slices.Compact([]string{l.store.DayLedger(midnight), l.store.DayLedger(now)}) {
		sum, err := l.total(account{ledger: ledger, from: midnight.Unix()})
		if err != nil {
			return 0, err
		}
		cost += sum.cost
	}
	return cost, nil
}

// Gauges returns every limit that holds for a run: its own, its ancestors' and the day's.
func (l *Ledgers) Gauges(run artifacts.Status, ancestors []artifacts.Launch, limits config.Limits, now time.Time) ([]Gauge, error) {
	usual := artifacts.Budget{MaxCost: limits.MaxCost, MaxTokens: limits.MaxTokens, MaxTurns: limits.MaxTurns, MaxToolCalls: limits.MaxToolCalls}
	own := total{tokens: run.Run.Usage.Tokens()}
	if cost := run.Run.Usage.CostUSD; cost != nil {
		own.cost = *cost
	}
	modelCalls := run.Run.Turns + run.Run.CutCalls
	calls := float64(max(modelCalls, 1))
	var gauges []Gauge
	add := func(kind Kind, id string, used, limit, step float64) {
		if limit > 0 {
			gauges = append(gauges, Gauge{Kind: kind, Run: id, Used: used, Limit: limit, Step: step})
		}
	}

	for _, launch := range append([]artifacts.Launch{run.Launch}, ancestors...) {
		budget, used := launch.Budget.Over(usual), own
		if launch.HasChildren() && (budget.MaxCost > 0 || budget.MaxTokens > 0) {
			var err error
			used, err = l.total(account{ledger: l.store.TreeLedger(launch.ID)})
			if err != nil {
				return nil, err
			}
		}
		add(Cost, launch.ID, used.cost, budget.MaxCost, own.cost/calls)
		add(Tokens, launch.ID, float64(used.tokens), float64(budget.MaxTokens), float64(own.tokens)/calls)
	}
	if run.Launch.Driver != artifacts.DriverWorkflow {
		budget := run.Launch.Budget.Over(usual)
		add(Turns, run.Run.ID, float64(modelCalls), float64(budget.MaxTurns), 1)
		add(ToolCalls, run.Run.ID, float64(run.Run.ToolCalls), float64(budget.MaxToolCalls), 0)
	}
	if limits.DailyCost > 0 {
		today, err := l.spentToday(now)
		if err != nil {
			return nil, err
		}
		add(Cost, "", today, limits.DailyCost, 0)
	}
	grid, err := l.gridGauge(now)
	add(Cost, "", grid.Used, grid.Limit, 0)
	return gauges, err
}
