// Package cost adds up what the fleet has spent.
package cost

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// The days that a report covers: by default, and at most.
const (
	usualDays = 30
	maxDays   = 3660
)

// ledgerPatience is how long a report waits for the other machines of a grid.
const ledgerPatience = 3 * time.Second

// Spec chooses what a report covers.
type Spec struct {
	// Days is how many days, today included. Zero is 30.
	Days int
	// Dir is the folder whose settings give the daily limit.
	Dir string
}

// CostRow is what was spent on one day, project, agent or model.
//
//nolint:revive // The promised fields of Report spell this name.
type CostRow struct {
	Name    string  `json:"name"`
	CostUSD float64 `json:"cost_usd"`
	// EstimateUSD is the part of the cost that a subscription may cover.
	EstimateUSD float64 `json:"estimate_usd"`
	Tokens      int64   `json:"tokens"`
	Calls       int     `json:"calls"`
	// Unpriced counts the calls whose price is unknown. They are outside the cost, and the daily limit.
	Unpriced int `json:"unpriced_calls"`
}

// Report is what the fleet has spent. It comes from a record of its own, so pruning runs leaves it whole.
type Report struct {
	Total CostRow `json:"total"`
	Today CostRow `json:"today"`
	// LastHourUSD is the rate of spend.
	LastHourUSD float64 `json:"last_hour_usd"`
	// DailyLimitUSD and LeftUSD are nil without limits.daily_cost.
	DailyLimitUSD *float64 `json:"daily_limit_usd"`
	LeftUSD       *float64 `json:"left_usd"`
	// Days has every day of the report, oldest first. The other lists have the dearest first.
	Days     []CostRow `json:"days"`
	Projects []CostRow `json:"projects"`
	Agents   []CostRow `json:"agents"`
	Models   []CostRow `json:"models"`
}

func (r *CostRow) add(spend artifacts.Spend) {
	r.Tokens += spend.Tokens()
	if spend.Tokens() > 0 {
		r.Calls++ // A CLI may report a turn's cost apart from its calls.
	}
	if spend.CostUSD == nil {
		r.Unpriced++
		return
	}
	r.CostUSD += *spend.CostUSD
	if spend.Estimate {
		r.EstimateUSD += *spend.CostUSD
	}
}

type rowsByName map[string]CostRow

func (rows rowsByName) add(name string, spend artifacts.Spend) {
	row := rows[name]
	row.Name = name
	row.add(spend)
	rows[name] = row
}

func (rows rowsByName) dearestFirst() []CostRow {
	sorted := slices.AppendSeq([]CostRow{}, maps.Values(rows))
	slices.SortFunc(sorted, func(a, b CostRow) int {
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Name, b.Name))
	})
	return sorted
}

// Sum reports what muster's own runs have spent.
func Sum(site runner.Site, spec Spec) (Report, error) {
	if spec.Days < 0 || spec.Days > maxDays {
		return Report{}, fmt.Errorf("a report covers from 1 to %d days, not %d", maxDays, spec.Days)
	}
	settings, err := site.Settings(spec.Dir)
	if err != nil {
		return Report{}, err
	}
	FetchLedgers(context.Background(), site)
	now, count := time.Now(), cmp.Or(spec.Days, usualDays)
	noon := time.Date(now.Year(), now.Month(), now.Day(), 12, 0, 0, 0, time.Local) // Unlike midnight, every day has one.
	first := noon.AddDate(0, 0, 1-count).Format(time.DateOnly)
	report := Report{Total: CostRow{Name: "total"}}
	days, projects, agents, models := rowsByName{}, rowsByName{}, rowsByName{}, rowsByName{}
	// The last hour may reach into the day before.
	for spend, err := range site.Store.Spending(noon.AddDate(0, 0, -count)) {
		if err != nil {
			return Report{}, err
		}
		if spend.CostUSD != nil && now.Sub(spend.Time).Abs() < time.Hour { // A clock that was set back leaves calls in the future.
			report.LastHourUSD += *spend.CostUSD
		}
		if day := spend.Time.Local().Format(time.DateOnly); day >= first {
			report.Total.add(spend)
			days.add(day, spend)
			projects.add(spend.Project, spend)
			agents.add(spend.Agent, spend)
			models.add(cmp.Or(spend.Model, spend.Driver), spend)
		}
	}
	for back := count - 1; back >= 0; back-- {
		day := noon.AddDate(0, 0, -back).Format(time.DateOnly)
		report.Today = days[day]
		report.Today.Name = day
		report.Days = append(report.Days, report.Today)
	}
	report.Projects, report.Agents, report.Models = projects.dearestFirst(), agents.dearestFirst(), models.dearestFirst()
	if limit := settings.Limits.DailyCost; limit > 0 {
		report.DailyLimitUSD, report.LeftUSD = &limit, new(max(0, limit-report.Today.CostUSD))
	}
	return report, nil
}

// FetchLedgers brings what the other machines of a grid have spent up to date.
func FetchLedgers(ctx context.Context, site runner.Site) {
	if grid := runner.GridOf(site); grid.Exists() {
		ctx, cancel := context.WithTimeout(ctx, ledgerPatience)
		defer cancel()
		_, _ = grid.Ask(ctx, gridfile.Errand{Kind: gridfile.Ledgers}) // Without the hub, the copies that are here count.
	}
}
