package runs

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
)

// CheckText returns a task, a steer or a reply as it is stored.
func CheckText(what, text string) (string, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("the %s is empty; write what the agent should be told", what)
	case len(text) > MaxText:
		return "", fmt.Errorf("the %s is over the limit of %d MiB; put it in a file, and tell the agent to read that", what, MaxText>>20)
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError)), nil
}

// CheckBudget refuses a limit that is negative or not a number.
func CheckBudget(budget artifacts.Budget) error {
	if !(budget.MaxCost >= 0) || math.IsInf(budget.MaxCost, 0) || budget.MaxTokens < 0 || budget.MaxTurns < 0 || budget.MaxToolCalls < 0 {
		return errors.New("a budget must be a number above 0; leave it out to go by the settings")
	}
	return nil
}

// MaxText is the longest task, steer or reply, in bytes.
const MaxText = 1 << 20
