package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// startOf returns the commit that a run's worktree began at, or "" if it has none.
func startOf(status artifacts.Status) string {
	if status.Run.Worktree == nil {
		return ""
	}
	return status.Run.SeenWork().Place.Start
}

// diffFor returns the Diff of a spec, which goes back to the commit start unless it is told otherwise.
func (s Site) diffFor(spec agents.Spec, start string) func(ctx context.Context, since, within string) (string, error) {
	return func(ctx context.Context, since, within string) (string, error) {
		policy, withheld := s.policyOf(spec), 0
		within = inRealFolder(within, spec.Launch.Cwd)
		changes := worktree.Changes{Since: cmp.Or(since, start), Shows: func(path string) bool {
			if relative, err := filepath.Rel(within, path); within != "" && (err != nil || !filepath.IsLocal(relative)) {
				return false
			}
			// A diff must not show what a rule keeps from being read.
			action := policy.Decide(artifacts.ToolCall{Name: agents.ToolRead, Subject: path})
			if action == config.Ask || action == config.Deny {
				withheld++
				return false
			}
			return true
		}}
		folder := inRealFolder(spec.Launch.Cwd, spec.Launch.Cwd)
		if spec.Sandbox != nil { // The agent above could have made a link of a folder below that.
			folder = spec.Sandbox.Worktree
		}
		patch, err := changes.Patch(ctx, s.Env, folder)
		if withheld > 0 {
			patch = fmt.Appendf(patch, "[Changed files that are left out, since you may not read them unasked: %d]\n", withheld)
		}
		return string(patch), err
	}
}

// inRealFolder spells a path as git does, without the links that lead to the run's folder. The file itself may be gone.
func inRealFolder(path, folder string) string {
	physical, err := filepath.EvalSymlinks(folder)
	relative, notRelative := filepath.Rel(folder, path)
	if err != nil || notRelative != nil {
		return path
	}
	return filepath.Join(physical, relative)
}
