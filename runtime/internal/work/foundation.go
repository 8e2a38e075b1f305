package work

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// Foundation returns the runs whose work a run started from, and that is still in their worktrees alone, each after those that it builds on.
func (m *Manager) Foundation(status artifacts.Status) []artifacts.Run {
	var open []artifacts.Run
	for _, id := range status.Launch.BuildsOn {
		if under, err := m.runs.Load(id); err == nil && under.Run.HasUnappliedWork() { // One that was pruned had none.
			open = append(open, under.Run)
		}
	}
	return open
}

// Foundation is Manager.Foundation for work that is held.
func (s *Submission) Foundation() []artifacts.Run { return s.manager.Foundation(s.Status()) }

// checkFoundation refuses work that would be applied without what it builds on. Those among the
// others that are named are applied by now, or were to come after it.
func (m *Manager) checkFoundation(ref string, named []string) error {
	status, err := m.Host(ref)
	if err != nil || !status.Run.HasUnappliedWork() {
		return err
	}
	var labels []string
	for _, run := range m.Foundation(status) {
		labels = append(labels, run.Label())
	}
	if len(labels) == 0 {
		return nil
	}
	rest := slices.DeleteFunc(slices.Clone(named[slices.Index(named, ref):]), func(other string) bool { return slices.Contains(labels, other) })
	return fmt.Errorf("run %s builds on the work of %s, which must be applied first: muster apply %s",
		status.Run.Label(), strings.Join(labels, ", "), strings.Join(slices.Concat(labels, rest), " "))
}
