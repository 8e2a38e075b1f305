package work

import (
	"bytes"
	"context"
	"fmt"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// between is the diff from the files of one run to those of another.
func between(ctx context.Context, env config.Env, from, to artifacts.Status, lines int) (Diff, error) {
	for _, status := range []artifacts.Status{from, to} {
		if !HasOwnWorktree(status) {
			return Diff{}, fmt.Errorf("run %s has no worktree, so it has no files of its own to compare", status.Run.Label())
		}
	}
	fromPlace, toPlace := from.Run.SeenWork().Place, to.Run.SeenWork().Place
	if fromPlace.GitDir != toPlace.GitDir {
		return Diff{}, fmt.Errorf("runs %s and %s are in different repositories; name two of the same", from.Run.Label(), to.Run.Label())
	}
	look, err := worktree.NewLook(env, toPlace.GitDir)
	if err != nil {
		return Diff{}, err
	}
	defer look.Close()
	before, after := look.At(fromPlace), look.At(toPlace)
	patch, err := patchBetween(ctx, before, after, lines)
	var files []*gitdiff.File
	if err == nil {
		files, _, err = gitdiff.Parse(bytes.NewReader(patch))
	}
	if err != nil {
		return Diff{}, fmt.Errorf("compare runs %s and %s: %w", from.Run.Label(), to.Run.Label(), err)
	}
	diff := Diff{Files: []FileDiff{}, Text: string(patch), Version: fmt.Sprint(before.Tree, after.Tree, lines)}
	for _, file := range files {
		diff.add(describeFile(file))
	}
	return diff, nil
}

func patchBetween(ctx context.Context, before, after *worktree.Worktree, lines int) ([]byte, error) {
	for _, wt := range []*worktree.Worktree{before, after} {
		if _, err := wt.Measure(ctx); err != nil {
			return nil, err
		}
	}
	return after.PatchFrom(ctx, before.Tree, lines)
}
