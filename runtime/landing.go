package runtime

import "github.com/agent-muster/muster/runtime/internal/landing"

type (
	// MergeQueue commits the work of runs on a branch, one after another, each behind its gates.
	MergeQueue = landing.Queue
	// LandSpec says how runs land.
	LandSpec = landing.Spec
	// LandItem is a run in the merge queue, or one that has left it lately.
	LandItem = landing.Item
)

// MergeQueue returns the fleet's merge queue.
func (f *Fleet) MergeQueue() *MergeQueue { return f.queue }
