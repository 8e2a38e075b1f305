package mission

import (
	"context"

	"github.com/agent-muster/muster/runtime/internal/work"
)

// Pruner deletes old runs, but for those that are needed, each for a reason.
type Pruner func(ctx context.Context, spec work.PruneSpec, needed map[string]string) (work.Pruned, error)

// Prune calls prune once the missions and the backlog have noted what must outlive the runs.
func (m *Missions) Prune(ctx context.Context, spec work.PruneSpec, prune Pruner) (pruned work.Pruned, err error) {
	if !spec.DryRun {
		if err := m.remember(ctx); err != nil {
			return pruned, err
		}
	}
	err = m.tasks.Prune(ctx, spec.DryRun, func(needed map[string]string) (err error) {
		pruned, err = prune(ctx, spec, needed)
		return err
	})
	return pruned, err
}

func (m *Missions) remember(ctx context.Context) error {
	for _, name := range m.files.Names() {
		runs, err := m.runsOf(name)
		if err == nil {
			err = m.files.Remember(ctx, name, runs...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
