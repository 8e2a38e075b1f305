package tools

import (
	"context"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
)

const noChanges = "Nothing has changed. If the work is committed, give since: the branch that it left, such as main, or a commit such as HEAD~1."

func (w Workspace) diffTool() Tool {
	return define(agents.ToolDiff, "Show the git diff of the work in this repository, new files included. By default that is all that is not committed, "+
		"or in a run's worktree all that has changed since it was made.",
		toolparams.List{
			toolparams.Optional("since", "string", "A branch, tag or commit, such as main or HEAD~1, to see all changes since the work left it"),
			toolparams.Optional("path", "string", "Only this file or folder"),
		},
		func(args struct{ Since, Path string }) (Action, error) {
			subject := strings.TrimSpace(args.Since + " " + args.Path)
			return w.onPath(subject, args.Path, func(ctx context.Context, path string) (artifacts.ToolResult, error) {
				if args.Path == "" {
					path = ""
				}
				patch, err := w.Diff(ctx, args.Since, path)
				if err != nil {
					return artifacts.ToolResult{}, err
				}
				note := count(strings.Count("\n"+patch, "\ndiff --git "), "file", "files")
				if patch == "" {
					patch = noChanges
				}
				return artifacts.ToolResult{Output: w.bounded(patch), Note: note}, nil
			})
		})
}
