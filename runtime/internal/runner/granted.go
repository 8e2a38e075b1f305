package runner

import (
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grants"
)

// grantsOf returns the grants that hold for a launch. A child in the worktree of a run above it has that run's.
func (s Site) grantsOf(launch artifacts.Launch) grants.Book {
	root := config.ProjectRoot(launch.Cwd)
	for _, id := range launch.Ancestors {
		above, err := s.hosted.load(s.Store, id)
		if err == nil && above.Run.Worktree != nil && config.SameFile(above.Run.Worktree.Path, root) {
			return s.grantsOf(above.Launch)
		}
	}
	return grants.Of(s.Paths.State, root)
}

// isGranted reports whether "always" was the answer to a call like this one: in this run, or saved for its project.
func (b *requestBroker) isGranted(status artifacts.Status, call artifacts.ToolCall) bool {
	covers := b.policy.Scope(call)
	if slices.ContainsFunc(status.Granted, func(granted artifacts.ToolCall) bool { return b.policy.Scope(granted) == covers }) {
		return true
	}
	if !b.saved.Has(covers) {
		return false
	}
	if _, told := b.toldOf.LoadOrStore(covers, true); told {
		return true
	}
	notice := &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: "allowed without asking, as saved for this project: " + covers}
	// A log that cannot be written ends the run, so the call is not to go ahead.
	return b.log.update(func(artifacts.Status) []artifacts.Event { return []artifacts.Event{{Notice: notice}} }) == nil
}
