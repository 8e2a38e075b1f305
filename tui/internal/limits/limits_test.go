package limits

import (
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestAmountsAreReadAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		limit       Limit
		typed, want string
	}{
		{Cost, "$2.50", "$2.5"},
		{Cost, "0.01", "$0.01"},
		{Tokens, "500k", "500000"},
		{Tokens, "1.5M", "1500000"},
		{Turns, "40", "40"},
		{Cost, "2,50", ""},
		{Cost, "NaN", ""},
		{Cost, "inf", ""},
		{Cost, "0", ""},
		{Turns, "-1", ""},
		{ToolCalls, "1.5", ""},
	} {
		var budget artifacts.Budget
		if err := c.limit.Set(&budget, c.typed); c.limit.Get(budget) != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s %q gives %q and %v, want %q", c.limit.Label(), c.typed, c.limit.Get(budget), err, c.want)
		}
	}
}
