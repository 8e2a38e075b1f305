package artifacts

import (
	"fmt"
	"time"
)

// TroubleLasts is how long after one run has met a shared trouble the next is taken to have met the same.
const TroubleLasts = 5 * time.Minute

// SharedTrouble is the same text for the runs of one tree that one cause has brought to rest: a model that
// fails or is limited, a limit that they share, or the death of their runner. It is "" for any other run.
func (r Run) SharedTrouble() string {
	if r.Error == nil {
		return ""
	}
	root := r.ID
	if len(r.Ancestors) > 0 {
		root = r.Ancestors[0]
	}
	trouble := fmt.Sprintf("%s %s %s", root, r.State, r.Error.Code)
	switch r.Error.Code {
	case CodeProvider, CodeUsageLimit:
		return fmt.Sprintf("%s %s %s", trouble, r.Driver, r.Model)
	case CodeBudget:
		return fmt.Sprintf("%s %s %s", trouble, r.Error.Advice.Run, r.Error.Advice.Limit)
	case CodeRunner, CodeDisk:
		return trouble
	default:
		return ""
	}
}
