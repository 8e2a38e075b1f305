package main

import (
	"context"
	"time"
)

// A sandboxed run has a worktree, so these cases set it against a run that has only that.

func measureSandboxLaunch(ctx context.Context, r benchSetup) ([]reading, error) {
	return inLab(ctx, r, func(l *lab) ([]reading, error) {
		if err := l.makeRepository(); err != nil {
			return nil, err
		}
		samples := map[string][]float64{}
		for range 1 + r.sizes.moreRuns {
			for _, flag := range []string{"--worktree", "--sandbox"} {
				took, err := l.launchHeld(holdTask, flag)
				if err != nil {
					return nil, err
				}
				samples[flag] = append(samples[flag], float64(took)/float64(time.Millisecond))
			}
		}
		return difference("ms", median(samples["--worktree"][1:]), median(samples["--sandbox"][1:])), nil
	})
}

func measureSandboxMemory(ctx context.Context, r benchSetup) ([]reading, error) {
	plain, err := heldRunMemory(ctx, r, commandTask, "--worktree")
	if err != nil {
		return nil, err
	}
	sandboxed, err := heldRunMemory(ctx, r, commandTask, "--sandbox")
	if err != nil {
		return nil, err
	}
	return append(difference("MiB", plain[0].value, sandboxed[0].value), sandboxed[2]), nil
}

func difference(unit string, plain, sandboxed float64) []reading {
	return []reading{{"added", unit, sandboxed - plain}, {"with a worktree", unit, plain}, {"with a sandbox", unit, sandboxed}}
}
