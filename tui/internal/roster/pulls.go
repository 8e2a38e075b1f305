package roster

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/words"
)

// isPolled reports whether a run's pull request may have news: it is open, or its merge has yet to be acted on.
func isPolled(run *artifacts.Run) bool {
	pull := run.PullRequest
	return pull != nil && (pull.State == artifacts.PullOpen || pull.State == artifacts.PullMerged && run.AtRest() && run.HasUnappliedWork())
}

// Polled returns the ids of the runs whose pull requests may have news.
func (f *forest) Polled() []string {
	var ids []string
	for id, e := range f.runs {
		if isPolled(&e.Run) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// SetFollowed has a run's row say whether this dashboard follows its pull request.
func (f *forest) SetFollowed(id string, followed bool) {
	if f.followed == nil {
		f.followed = map[string]bool{}
	}
	f.followed[id] = followed
}

// pullLines is the line under a row that tells of its pull request, if it has one.
func (p *painter) pullLines(e *entry) []string {
	if e.PullRequest == nil {
		return nil
	}
	line := proof.PullRequest(p.kit, e.PullRequest)
	if p.forest.followed[e.ID] {
		line = words.Join("  ", line, p.kit.Muted.Of("followed"))
	}
	return []string{line}
}
