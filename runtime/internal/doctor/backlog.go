package doctor

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/runtime/internal/backlog"
)

// maxBlocked is how many blocked tasks are named.
const maxBlocked = 10

// examineBacklog reports the files of tasks and missions that cannot be read, and the tasks that are blocked.
func (d Doctor) examineBacklog(e *examination) {
	tasks, _, err := d.missions.Overview()
	if err != nil {
		for damage := range strings.SplitSeq(err.Error(), "\n") {
			e.add(SeverityFault, "backlog", damage, "")
		}
	}
	blocked := 0
	for _, task := range tasks {
		if task.State != backlog.Blocked {
			continue
		}
		blocked++
		if blocked <= maxBlocked {
			e.add(SeverityWarning, "backlog", task.Summary(), "")
		}
	}
	if blocked > maxBlocked {
		e.add(SeverityWarning, "backlog", fmt.Sprintf("%d more tasks are blocked", blocked-maxBlocked), "to see them: muster backlog")
	}
}
