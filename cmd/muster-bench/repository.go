package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// listings is how often a list is timed in one sample.
const listings = 9

// makeRepository commits the project.
func (l *lab) makeRepository() error {
	command := exec.CommandContext(l.ctx, "sh", "-c", "git init -q && git add -A && git -c gc.auto=0 -c maintenance.auto=false -c user.name=Bench -c user.email=bench@example.com commit -qm First")
	command.Dir, command.Env = l.project, l.environment(l.home)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("making a repository: %w\n%s", err, out)
	}
	return nil
}

// shareFile has runs each add a line of their own to noteFile, one after another, and returns the id of the last.
func (l *lab) shareFile(runs int, where string) (id string, err error) {
	if err := l.makeRepository(); err != nil {
		return "", err
	}
	for range runs {
		if id, err = l.muster("run", agent, appendTask, where); err != nil {
			return "", err
		}
		if _, err := l.muster("wait", id); err != nil {
			return "", err
		}
	}
	return id, nil
}

// traceGit has each git process from now on leave a file, and returns a function that counts those.
func (l *lab) traceGit() (count func() int, err error) {
	traces := filepath.Join(l.home, "traces")
	if err := os.Mkdir(traces, 0o700); err != nil {
		return nil, err
	}
	count = func() int {
		entries, _ := os.ReadDir(traces) // It was just made.
		return len(entries)
	}
	return count, os.WriteFile(filepath.Join(l.home, ".gitconfig"), fmt.Appendf(nil, "[trace2]\nnormalTarget = %q\n", traces), 0o600)
}

func measureOverlaps(ctx context.Context, r benchSetup) ([]reading, error) {
	with := func(runs int) (reading, error) {
		return inLab(ctx, r, func(l *lab) (reading, error) {
			id, err := l.shareFile(runs, "--worktree")
			if err != nil {
				return reading{}, err
			}
			processes, err := l.traceGit()
			if err != nil {
				return reading{}, err
			}
			status, err := l.muster("status", id)
			if found := strings.Count(status, "would conflict"); err == nil && found != runs-1 {
				err = fmt.Errorf("the status names %d conflicts among %d runs", found, runs)
			}
			return reading{fmt.Sprint(runs, " runs"), "processes", float64(processes())}, err
		})
	}
	few, err := with(r.sizes.fewSharers)
	if err != nil {
		return nil, err
	}
	many, err := with(r.sizes.fewSharers * r.sizes.growth)
	return ratio(few, many), err
}

func measureList(ctx context.Context, r benchSetup) ([]reading, error) {
	with := func(name, where string, conflicts int) (cost, error) {
		return inLab(ctx, r, func(l *lab) (cost, error) {
			if _, err := l.shareFile(r.sizes.fewSharers*r.sizes.growth, where); err != nil {
				return cost{}, err
			}
			listed, err := l.muster("list")
			if err != nil {
				return cost{}, err
			} else if found := strings.Count(listed, "conflicts"); found != conflicts {
				return cost{}, fmt.Errorf("the list has %d runs that conflict, not %d", found, conflicts)
			}
			var times, cpuTimes []float64
			for range listings {
				took, err := l.timed(name, "list")
				if err != nil {
					return cost{}, err
				}
				times, cpuTimes = append(times, took.time.value), append(cpuTimes, took.cpu.value)
			}
			return costOf(name, median(times), median(cpuTimes)), nil
		})
	}
	plain, err := with("no worktrees", "--no-worktree", 0)
	if err != nil {
		return nil, err
	}
	shared, err := with("unapplied", "--worktree", r.sizes.fewSharers*r.sizes.growth)
	return compare(plain, shared), err
}

// cost is what a command took, by the clock and in CPU time with its children.
type cost struct{ time, cpu reading }

func costOf(name string, ms, cpuMS float64) cost {
	return cost{reading{name, "ms", ms}, reading{name + ", CPU", "ms", cpuMS}}
}

// compare is the readings of a case that compares two costs.
func compare(few, many cost) []reading {
	return append(ratio(few.time, many.time), reading{"ratio of CPU", "times", many.cpu.value / few.cpu.value}, few.cpu, many.cpu)
}

// timed runs a command, and returns what it cost, under a name.
func (l *lab) timed(name string, args ...string) (cost, error) {
	start := time.Now()
	_, cpu, err := l.musterWithCPU(args...)
	return costOf(name, milliseconds("", time.Since(start)).value, milliseconds("", cpu).value), err
}
