package steps

import (
	_ "embed"
	"encoding/json"
	"fmt"
)

//go:embed steps.js
var scheduler string

// Compile returns the script that carries out a plan. The zero Team sets no limits.
func Compile(plan Plan, team Team) string {
	compiled := struct {
		Steps []Step `json:"steps"`
		// Limit and RoleLimits bound the steps at work. 0 is no bound.
		Limit      int            `json:"limit"`
		RoleLimits map[string]int `json:"roleLimits"`
		Worktrees  bool           `json:"worktrees"`
	}{plan.Steps, plan.Concurrency, map[string]int{}, team.Worktrees}
	if plan.isChain {
		compiled.Steps = linked(plan.Steps)
	}
	if compiled.Limit == 0 || team.Concurrency > 0 && team.Concurrency < compiled.Limit {
		compiled.Limit = team.Concurrency
	}
	for _, role := range team.Roles {
		compiled.RoleLimits[role.Name] = role.Concurrency
	}
	text, _ := json.Marshal(compiled) // It holds only texts, numbers, flags and JSON that was checked.
	if plan.isChainFile {
		return fmt.Sprintf("const plan = %s;\n%s", text, chainFileRunner)
	}
	return fmt.Sprintf("const plan = %s;\n%s", text, scheduler)
}
