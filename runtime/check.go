package runtime

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config/suggest"
)

// maxName is the longest name of a run, in characters.
const maxName = 100

// checkText returns a task, a steer or a reply as it is stored.
func checkText(what, text string) (string, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("the %s is empty; write what the agent should be told", what)
	case len(text) > MaxText:
		return "", fmt.Errorf("the %s is over the limit of %d MiB; put it in a file, and tell the agent to read that", what, MaxText>>20)
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError)), nil
}

func (f *Fleet) checkName(name string) error {
	switch {
	case name == "":
		return nil
	case utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("the name is longer than %d characters; choose a shorter one", maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return fmt.Errorf("the name %q holds a control character; choose a plain one", name)
	case strings.HasPrefix(name, "-") || strings.TrimSpace(name) != name:
		return fmt.Errorf("the name %q begins with a dash, or has space around it; choose one that can be typed as an argument", name)
	case f.site.Store.Has(name):
		return fmt.Errorf("the name %q is the id of a run; choose another", name)
	}
	for _, namesake := range f.site.Store.Named(name) {
		if status, err := f.site.Store.Load(namesake.ID); err == nil && !status.Run.State.Ended() {
			return fmt.Errorf("the name %q belongs to run %s, which is %s; choose another, or stop that run", name, namesake.ID, status.Run.State)
		}
	}
	return nil
}

func checkOptions(spec LaunchSpec) error {
	presets := []string{"ask", "edits", "all"}
	switch {
	case spec.Timeout < 0:
		return errors.New("the timeout is negative; give one such as 30m, or 0 for none")
	case spec.Permissions != "" && !slices.Contains(presets, spec.Permissions):
		return fmt.Errorf("the permissions %q are not ask, edits or all%s", spec.Permissions, suggest.Hint(spec.Permissions, presets))
	}
	return nil
}

func checkBudget(budget artifacts.Budget) error {
	if !(budget.MaxCost >= 0) || math.IsInf(budget.MaxCost, 0) || budget.MaxTokens < 0 || budget.MaxTurns < 0 || budget.MaxToolCalls < 0 {
		return errors.New("a budget must be a number above 0; leave it out to go by the settings")
	}
	return nil
}
