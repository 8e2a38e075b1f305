package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

func measureLand(ctx context.Context, r benchSetup) ([]reading, error) {
	few, err := landingTime(ctx, r, r.sizes.fewLanded)
	if err != nil {
		return nil, err
	}
	many, err := landingTime(ctx, r, r.sizes.fewLanded*r.sizes.growth)
	return ratio(few, many), err
}

// landingTime has runs each add a file in a worktree, and times their landing on the branch that is checked out.
func landingTime(ctx context.Context, r benchSetup, runs int) (reading, error) {
	return inLab(ctx, r, func(l *lab) (reading, error) {
		if err := l.makeRepository(); err != nil {
			return reading{}, err
		}
		var ids []string
		for range runs {
			id, err := l.muster("run", agent, addTask, "--worktree")
			if err != nil {
				return reading{}, err
			} else if _, err := l.muster("wait", id); err != nil {
				return reading{}, err
			}
			ids = append(ids, id)
		}
		start := time.Now()
		if _, err := l.muster(slices.Concat([]string{"land", "--wait", "--gate", "test -e " + noteFile}, ids)...); err != nil {
			return reading{}, err
		}
		took := time.Since(start)
		added, err := os.ReadDir(filepath.Join(l.project, addedFolder))
		if err == nil && len(added) != runs {
			err = fmt.Errorf("the checkout has the files of %d of %d runs", len(added), runs)
		}
		return milliseconds(fmt.Sprint(runs, " runs"), took), err
	})
}
