package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/landing"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// examineLandGates has the shell read each of land.gates, and runs none.
func (d Doctor) examineLandGates(ctx context.Context, e *examination, settings *config.Settings) {
	if err := settings.Land.Check(); err != nil {
		e.add(SeverityFault, "land.gates", err.Error(), "")
	} else if err := work.CheckGates(settings.Land.Gates); err != nil {
		e.add(SeverityFault, "land.gates", err.Error(), "mend it in config.yaml; as it is, nothing lands")
		return
	}
	for _, gate := range settings.Land.Gates {
		// A program that is named by its path may be in the work, or be made by worktree.setup.
		program, _, _ := strings.Cut(strings.TrimSpace(gate), " ")
		if err := d.checkHook(ctx, gate); err != nil && (filepath.IsAbs(program) || !strings.Contains(program, "/")) {
			e.add(SeverityWarning, "land.gates", gate+": "+err.Error(), "mend it in config.yaml, or every run will be sent back for it")
		} else {
			e.add(SeverityOK, "land.gates", gate, "")
		}
	}
}

func (d Doctor) examineMergeQueue(e *examination) {
	const subject = "merge queue"
	health, err := landing.Examine(landing.New(d.site, d.runs, d.work))
	switch {
	case err != nil:
		e.add(SeverityFault, subject, err.Error(), "")
	case health.Unattended > 0:
		e.add(SeverityWarning, subject, "its process was ended, and git may find the index of your checkout locked", "any other command starts it again, such as muster land")
	case health.Open > 0:
		e.add(SeverityOK, subject, fmt.Sprintf("%d on the way", health.Open), "")
	}
	if health.CrashFile != "" {
		e.add(SeverityWarning, subject, "its process has met a fault", "read "+health.CrashFile+", and then delete it")
	}
}
