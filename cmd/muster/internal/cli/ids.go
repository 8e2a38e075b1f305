package cli

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

const (
	// gridIDLength is that of an id in a grid, of which at least leastPrefix characters are shown.
	gridIDLength, leastPrefix = 12, 4
	// foreignPrefix is how much is shown of an id of pi-subagents.
	foreignPrefix = 8
)

func hasGridID(run artifacts.Run) bool {
	return run.Source == artifacts.SourceMuster && len(run.ID) == gridIDLength
}

// rivalsOf returns the sorted ids and names of every run, listed or not, which a prefix must not lead to.
// It reads nothing unless a run has a grid's id.
func rivalsOf(fleet *runtime.Fleet, shown []artifacts.Run) (rivals []string) {
	if !slices.ContainsFunc(shown, hasGridID) {
		return nil
	}
	all, err := fleet.List(runtime.Filter{All: true})
	if err != nil {
		return nil
	}
	for _, run := range all {
		rivals = append(rivals, run.ID, run.Name)
	}
	slices.Sort(rivals)
	return slices.Compact(rivals)
}

// shortIDs cuts long ids to a prefix that commands still take, where that is unique. With no rivals, a grid's ids stay whole.
func shortIDs(runs []artifacts.Run, rivals []string) map[string]string {
	prefix := func(run artifacts.Run) string { return run.ID[:min(len(run.ID), foreignPrefix)] }
	sharers, names := map[string]int{}, map[string]string{}
	for _, run := range runs {
		sharers[prefix(run)]++
	}
	for _, run := range runs {
		switch {
		case hasGridID(run) && len(rivals) > 0:
			names[run.ID] = uniquePrefix(run.ID, rivals)
		case sharers[prefix(run)] == 1 && run.Source != artifacts.SourceMuster:
			names[run.ID] = prefix(run)
		default:
			names[run.ID] = run.ID
		}
	}
	return names
}

// uniquePrefix looks only at an id's neighbours in the sorted list, since no other shares more with it.
func uniquePrefix(id string, sorted []string) string {
	at, _ := slices.BinarySearch(sorted, id)
	length := leastPrefix
	for _, other := range sorted[max(at-1, 0):min(at+2, len(sorted))] {
		for other != id && length < len(id) && length <= len(other) && other[:length] == id[:length] {
			length++
		}
	}
	return id[:length]
}
