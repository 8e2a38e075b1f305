// Package rules joins the permission rules of a run with those that it is held to from above.
package rules

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
)

// Join returns own, and then each list of above that own lacks. It changes neither.
func Join(own, above [][]artifacts.Rule) [][]artifacts.Rule {
	joined := slices.Clip(own)
	for _, list := range above {
		isSame := func(other []artifacts.Rule) bool { return slices.Equal(other, list) }
		if !slices.ContainsFunc(joined, isSame) {
			joined = append(joined, list)
		}
	}
	return joined
}
