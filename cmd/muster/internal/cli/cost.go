package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

const (
	// barWidth is how many cells the costliest row's bar takes.
	barWidth = 24
	// topRows is how many projects, agents and models the overview shows.
	topRows = 8
)

func costCommand() command {
	return command{
		name:    "cost",
		summary: "Show what the fleet has spent",
		about: "It shows today against limits.daily_cost, the last hour, and the sums by day, project, agent and model. Pruning runs changes none of them. " +
			"A sum with ~ includes what a subscription may cover, and calls with no known price are counted apart.",
		examples: []string{"muster cost", "muster cost --days 7 --by model"},
		setup: func(flags *flagSet) action {
			spec, by := runtime.CostSpec{Days: 30}, ""
			flags.Var(countValue[int]{&spec.Days}, "days", "cover the last `N` days, today included")
			flags.choice(&by, "by", "show only this table, with all its rows", "day", "project", "agent", "model")
			asJSON := flags.json()
			return onFleet(func(_ context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				report, err := fleet.Cost(spec)
				if err != nil {
					return err
				}
				return a.print(*asJSON, report, func() string { return describeCost(report, by) })
			})
		},
	}
}

func describeCost(report runtime.CostReport, by string) string {
	today := rowCost(report.Today)
	if report.DailyLimitUSD != nil {
		today += fmt.Sprintf(" of %s, %s left", artifacts.Dollars(*report.DailyLimitUSD), artifacts.Dollars(*report.LeftUSD))
	}
	total := report.Total
	facts := [][]string{
		{"Today", today},
		{"Rate", artifacts.Dollars(report.LastHourUSD) + " in the last hour"},
		{"Total", fmt.Sprintf("%s in %s: %s, %s tokens", rowCost(total), count(len(report.Days), "day"), count(total.Calls, "call"), shortCount(total.Tokens))},
	}
	if total.Unpriced > 0 {
		facts = append(facts, []string{"Unpriced", count(total.Unpriced, "call") + ", outside these sums and the daily limit"})
	}
	sections := []string{table(facts, 0)}
	// The chart begins with the first day on which anything was spent.
	first := slices.IndexFunc(report.Days, func(day runtime.CostRow) bool { return day != runtime.CostRow{Name: day.Name} })
	if first < 0 {
		return sections[0]
	}
	for i, rows := range [][]runtime.CostRow{report.Days[first:], report.Projects, report.Agents, report.Models} {
		switch kind := []string{"day", "project", "agent", "model"}[i]; {
		case by != "" && by != kind:
		case by == "" && kind != "day" && len(rows) > topRows:
			sections = append(sections, costChart(kind, rows[:topRows])+fmt.Sprintf("\n… and %d more: muster cost --by %s", len(rows)-topRows, kind))
		default:
			sections = append(sections, costChart(kind, rows))
		}
	}
	return strings.Join(sections, "\n\n")
}

func costChart(kind string, rows []runtime.CostRow) string {
	dearest := slices.MaxFunc(rows, func(a, b runtime.CostRow) int { return cmp.Compare(a.CostUSD, b.CostUSD) }).CostUSD
	cells := [][]string{{strings.ToUpper(kind), "COST", "CALLS", "TOKENS", ""}}
	for _, row := range rows {
		cells = append(cells, []string{cmp.Or(row.Name, "-"), rowCost(row), strconv.Itoa(row.Calls), shortCount(row.Tokens), bar(row.CostUSD, dearest)})
	}
	return table(cells, 0)
}

// bar draws in eighths of a cell, and shows something of any sum above 0.
func bar(sum, dearest float64) string {
	if sum <= 0 {
		return ""
	}
	eighths := max(1, int(math.Round(sum/dearest*barWidth*8)))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func rowCost(row runtime.CostRow) string {
	if row.CostUSD == 0 && row.Unpriced > 0 {
		return "-"
	}
	return when(row.EstimateUSD > 0, "~") + artifacts.Dollars(row.CostUSD)
}
