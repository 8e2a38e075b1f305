package runner

import (
	"fmt"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/budget"
)

func TestWhichStepsALimitStops(t *testing.T) {
	for _, test := range []struct {
		kind budget.Kind
		used float64
		// want is for a model call, a tool call, and a tool call that has started.
		want [3]bool
	}{
		{budget.Cost, 9, [3]bool{}},
		{budget.Cost, 10, [3]bool{true, false, false}},
		{budget.Turns, 11, [3]bool{true, false, false}},
		{budget.ToolCalls, 9, [3]bool{}},
		{budget.ToolCalls, 10, [3]bool{false, true, false}},
		{budget.ToolCalls, 11, [3]bool{true, true, true}},
	} {
		gauge := budget.Gauge{Kind: test.kind, Used: test.used, Limit: 10}
		got := [3]bool{blocks(gauge, modelCall), blocks(gauge, toolCall), blocks(gauge, toolStarted)}
		equal(t, fmt.Sprint("what is stopped at ", gauge), got, test.want)
	}
}

func TestWhoIsToldToWrapUp(t *testing.T) {
	for name, test := range map[string]struct {
		owner      string
		first, now float64
		want       bool
	}{
		"its own limit has room":              {"self", 1, 7, false},
		"its own limit was near at the start": {"self", 8, 9, true},
		"a shared limit has come near":        {"parent", 1, 8, true},
		"a shared limit was near already":     {"parent", 8, 9, false},
	} {
		var guard budgetGuard
		guard.hasComeNear(budget.Gauge{Run: test.owner, Used: test.first, Limit: 10}, "self")
		equal(t, name, guard.hasComeNear(budget.Gauge{Run: test.owner, Used: test.now, Limit: 10}, "self"), test.want)
	}
}

func TestWhatAToolBudgetBlocks(t *testing.T) {
	for name, test := range map[string]struct {
		budget artifacts.ToolBudget
		tool   string
		want   bool
	}{
		"no budget":              {artifacts.ToolBudget{}, agents.ToolBash, false},
		"room is left":           {artifacts.ToolBudget{Hard: 4}, agents.ToolBash, false},
		"it is used up":          {artifacts.ToolBudget{Hard: 3}, agents.ToolBash, true},
		"a question":             {artifacts.ToolBudget{Hard: 3}, agents.ToolContactSupervisor, false},
		"a tool that is named":   {artifacts.ToolBudget{Hard: 3, Block: []string{agents.ToolRead}}, agents.ToolRead, true},
		"a tool that is unnamed": {artifacts.ToolBudget{Hard: 3, Block: []string{agents.ToolRead}}, agents.ToolBash, false},
	} {
		status := artifacts.Status{Run: artifacts.Run{ToolCalls: 3}, Launch: artifacts.Launch{Agent: artifacts.Role{ToolBudget: test.budget}}}
		equal(t, name, overToolBudget(status, artifacts.ToolCall{Name: test.tool}), test.want)
	}
}
