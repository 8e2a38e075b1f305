// Package limits writes and reads the limits of a budget as people type them.
package limits

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Limit is one of a budget's limits.
type Limit int

// The limits.
const (
	Cost Limit = iota
	Tokens
	Turns
	ToolCalls
)

// maxValue is far above any budget, and far below where a number loses digits.
const maxValue = 1e12

// All lists the limits in the order of a form.
func All() []Limit { return []Limit{Cost, Tokens, Turns, ToolCalls} }

func (l Limit) noun() string { return [...]string{"cost", "tokens", "turns", "tool calls"}[l] }

// Label names the limit in a form.
func (l Limit) Label() string { return "Max " + l.noun() }

// Name is the limit's name in artifacts.Advice.
func (l Limit) Name() string { return [...]string{"cost", "tokens", "turns", "tool-calls"}[l] }

// Get writes the limit as Set reads it, or "" if the budget leaves it out.
func (l Limit) Get(budget artifacts.Budget) string {
	value := [...]float64{budget.MaxCost, float64(budget.MaxTokens), float64(budget.MaxTurns), float64(budget.MaxToolCalls)}[l]
	switch text := strconv.FormatFloat(value, 'f', -1, 64); {
	case value == 0:
		return ""
	case l == Cost:
		return "$" + text
	default:
		return text
	}
}

// Set reads an amount such as $2.50, 40 or 500k.
func (l Limit) Set(budget *artifacts.Budget, text string) error {
	number, example := strings.TrimPrefix(text, "$"), "dollars, such as 2.50"
	if l != Cost {
		number, example = strings.NewReplacer("k", "e3", "m", "e6").Replace(strings.ToLower(text)), "a whole number, such as 40 or 500k"
	}
	value, err := strconv.ParseFloat(number, 64)
	if inRange := value > 0 && value <= maxValue; err != nil || !inRange || l != Cost && value != math.Trunc(value) {
		return fmt.Errorf("%q is no limit on %s; give %s", text, l.noun(), example)
	}
	switch l {
	case Cost:
		budget.MaxCost = value
	case Tokens:
		budget.MaxTokens = int64(value)
	case Turns:
		budget.MaxTurns = int(value)
	default:
		budget.MaxToolCalls = int(value)
	}
	return nil
}

// Describe lists the limits that a budget names.
func Describe(budget artifacts.Budget) string {
	var parts []string
	for _, limit := range All() {
		if text := limit.Get(budget); text != "" && limit != Cost {
			parts = append(parts, text+" "+limit.noun())
		} else {
			parts = append(parts, text)
		}
	}
	return words.Dots(parts...)
}
