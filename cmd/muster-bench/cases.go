package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// benchCase is one row of the table.
type benchCase struct {
	name, title string
	// target is the most that the first reading may be.
	target float64
	// exact is set where a repeat would give the same readings.
	exact   bool
	measure func(context.Context, benchSetup) ([]reading, error)
}

// reading is one sample of one figure.
type reading struct {
	name, unit string
	value      float64
}

// sizes is how much work the cases do.
type sizes struct {
	// moreRuns and moreChildren are added to a first one, which pays for all that they share.
	moreRuns, moreChildren int
	children, turns        int
	// workedTurns is how long a run works before its memory is read a second time.
	workedTurns int
	// fewChildren and fewTurns are compared with growth times as many.
	fewChildren, fewTurns, growth int
	// So are the runs that share a file, the ended runs of a prune, the files that one run writes, and the runs that land.
	fewSharers, fewEnded, fewEdits, fewLanded int
	// files is the size of the large checkout.
	files int
}

func fullSizes() sizes {
	return sizes{
		moreRuns: 5, moreChildren: 32, children: 32, turns: 5, workedTurns: 30,
		fewChildren: 100, fewTurns: 200, fewSharers: 4, fewEnded: 1000, fewEdits: 150, fewLanded: 10, growth: 10, files: 50_000,
	}
}

// cases lists the rows. docs/performance.md says where the targets come from.
func cases(s sizes) []benchCase {
	return []benchCase{
		{name: "launch", title: "Launch to the first model request", target: 31, measure: measureLaunch},
		{name: "run-memory", title: "Memory (PSS) of one more top-level run", target: 8.3, measure: measureRunMemory},
		{name: "child-memory", title: "Memory (PSS) of one more workflow child", target: 1, measure: measureChildMemory},
		{name: "workflow", title: fmt.Sprintf("%d children, %d tool turns each", s.children, s.turns), target: 440, measure: measureWorkflow},
		{name: "steer", title: "A steer during a long tool call, to the model", target: 100, measure: measureSteer},
		{name: "start", title: "muster --version", target: 6, measure: measureStart},
		{name: "worktree", title: fmt.Sprintf("CPU time of a launch into a worktree of %d files, against git worktree add", s.files), target: 1.3, measure: measureWorktree},
		{name: "scale", title: fmt.Sprintf("Time of %d children against %d", s.fewChildren*s.growth, s.fewChildren), target: 12, measure: measureScale},
		{name: "disk", title: fmt.Sprintf("Bytes on disk of %d turns against %d", s.fewTurns*s.growth, s.fewTurns), target: 12, exact: true, measure: measureDisk},
		{name: "overlaps", title: fmt.Sprintf("git processes of a status, with %d runs that share a file against %d", s.fewSharers*s.growth, s.fewSharers), target: 12, exact: true, measure: measureOverlaps},
		{name: "list", title: fmt.Sprintf("Time of a second list of those %d runs, against runs with no worktrees", s.fewSharers*s.growth), target: 2, measure: measureList},
		{name: "prune", title: fmt.Sprintf("Time of a prune of %d runs against %d", s.fewEnded*s.growth, s.fewEnded), target: 12, measure: measurePrune},
		{name: "edits", title: fmt.Sprintf("Bytes read by a run of %d edits against %d", s.fewEdits*s.growth, s.fewEdits), target: 12, exact: true, measure: measureEdits},
		{name: "land", title: fmt.Sprintf("Time to land %d runs against %d", s.fewLanded*s.growth, s.fewLanded), target: 12, measure: measureLand},
		{name: "sandbox-launch", title: "Time that a sandbox adds to a launch", target: 20, measure: measureSandboxLaunch},
		{name: "sandbox-memory", title: "Memory (PSS) that a sandbox adds to a run", target: 3, measure: measureSandboxMemory},
	}
}

func milliseconds(name string, d time.Duration) reading {
	return reading{name, "ms", float64(d) / float64(time.Millisecond)}
}

// ratio is the readings of a case that compares much work with little.
func ratio(few, many reading) []reading {
	return []reading{{"ratio", "times", many.value / few.value}, few, many}
}

func measureStart(ctx context.Context, r benchSetup) ([]reading, error) {
	return inLab(ctx, r, func(l *lab) ([]reading, error) {
		var samples []float64
		for range listings {
			start := time.Now()
			if _, err := l.muster("--version"); err != nil {
				return nil, err
			}
			samples = append(samples, milliseconds("", time.Since(start)).value)
		}
		return []reading{{"start", "ms", median(samples)}}, nil
	})
}

func measureLaunch(ctx context.Context, r benchSetup) ([]reading, error) {
	return inLab(ctx, r, func(l *lab) ([]reading, error) {
		var samples []float64
		for range 1 + r.sizes.moreRuns {
			took, err := l.launchHeld(holdTask)
			if err != nil {
				return nil, err
			}
			samples = append(samples, milliseconds("", took).value)
		}
		return []reading{{"launch", "ms", median(samples[1:])}, {"the first, in a new home", "ms", samples[0]}}, nil
	})
}

func measureRunMemory(ctx context.Context, r benchSetup) ([]reading, error) {
	fresh, err := heldRunMemory(ctx, r, holdTask)
	if err != nil {
		return nil, err
	}
	worked, err := heldRunMemory(ctx, r, readTask(r.sizes.workedTurns)+", "+holdTask)
	if err != nil {
		return nil, err
	}
	return slices.Insert(fresh, 2, reading{fmt.Sprintf("one more, after %d tool turns", r.sizes.workedTurns), "MiB", worked[0].value}), nil
}

func heldRunMemory(ctx context.Context, r benchSetup, task string, flags ...string) ([]reading, error) {
	return inLab(ctx, r, func(l *lab) ([]reading, error) {
		if len(flags) > 0 { // They ask for worktrees.
			if err := l.makeRepository(); err != nil {
				return nil, err
			}
		}
		add := func(runs int) (memory, error) {
			for range runs {
				if _, err := l.launchHeld(task, flags...); err != nil {
					return memory{}, err
				}
			}
			return l.settledMemory()
		}
		one, err := add(1)
		if err != nil {
			return nil, err
		}
		many, err := add(r.sizes.moreRuns)
		return marginal(one, many, r.sizes.moreRuns), err
	})
}

func measureChildMemory(ctx context.Context, r benchSetup) ([]reading, error) {
	// A child that is only queued would cost less.
	r.settings = fmt.Sprintf("limits: {concurrency: %d}", 1+r.sizes.moreChildren)
	with := func(children int) (memory, error) {
		return inLab(ctx, r, func(l *lab) (memory, error) {
			if _, err := l.launchWorkflow(children, holdTask); err != nil {
				return memory{}, err
			}
			for range children {
				if _, err := l.arrival(); err != nil {
					return memory{}, err
				}
			}
			return l.settledMemory()
		})
	}
	one, err := with(1)
	if err != nil {
		return nil, err
	}
	many, err := with(1 + r.sizes.moreChildren)
	return marginal(one, many, r.sizes.moreChildren), err
}

// marginal is the cost of each of the added runs that made the difference.
func marginal(one, many memory, added int) []reading {
	return []reading{
		{"one more", "MiB", (many.pss - one.pss) / float64(added)},
		{"its anonymous part", "MiB", (many.anonymous - one.anonymous) / float64(added)},
		{"all processes, with only one", "MiB", one.pss},
	}
}

func measureWorkflow(ctx context.Context, r benchSetup) ([]reading, error) {
	took, err := timeWorkflow(ctx, r, r.sizes.children)
	return []reading{took}, err
}

func measureScale(ctx context.Context, r benchSetup) ([]reading, error) {
	few, err := timeWorkflow(ctx, r, r.sizes.fewChildren)
	if err != nil {
		return nil, err
	}
	many, err := timeWorkflow(ctx, r, r.sizes.fewChildren*r.sizes.growth)
	return ratio(few, many), err
}

func timeWorkflow(ctx context.Context, r benchSetup, children int) (reading, error) {
	return inLab(ctx, r, func(l *lab) (reading, error) {
		start := time.Now()
		id, err := l.launchWorkflow(children, readTask(r.sizes.turns))
		if err != nil {
			return reading{}, err
		}
		if err := l.finish(id, children); err != nil {
			return reading{}, err
		}
		return milliseconds(fmt.Sprint(children, " children"), time.Since(start)), nil
	})
}

func measureSteer(ctx context.Context, r benchSetup) ([]reading, error) {
	return inLab(ctx, r, func(l *lab) ([]reading, error) {
		id, err := l.muster("run", agent, sleepTask)
		if err != nil {
			return nil, err
		}
		for !exists(filepath.Join(l.project, sleepingFile)) {
			if err := l.pause(pollEvery); err != nil {
				return nil, fmt.Errorf("waiting for the tool to start: %w", err)
			}
		}
		start := time.Now()
		if _, err := l.muster("steer", id, holdTask, "--mode", "now"); err != nil {
			return nil, err
		}
		arrived, err := l.arrival()
		return []reading{milliseconds("steer", arrived.Sub(start))}, err
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func measureDisk(ctx context.Context, r benchSetup) ([]reading, error) {
	after := func(turns int) (reading, error) {
		return inLab(ctx, r, func(l *lab) (reading, error) {
			id, err := l.muster("run", agent, readTask(turns))
			if err != nil {
				return reading{}, err
			}
			if err := l.finish(id, 1); err != nil {
				return reading{}, err
			}
			// The runner's last act is to remove its scratch files.
			if err := l.pause(r.settle); err != nil {
				return reading{}, err
			}
			size, err := folderSize(l.state())
			return reading{fmt.Sprint(turns, " turns"), "KiB", float64(size) / 1024}, err
		})
	}
	few, err := after(r.sizes.fewTurns)
	if err != nil {
		return nil, err
	}
	many, err := after(r.sizes.fewTurns * r.sizes.growth)
	return ratio(few, many), err
}

func folderSize(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}
