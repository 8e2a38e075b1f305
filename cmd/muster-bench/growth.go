package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func measurePrune(ctx context.Context, r benchSetup) ([]reading, error) {
	with := func(runs int) (cost, error) {
		return inLab(ctx, r, func(l *lab) (cost, error) {
			if err := l.fillHistory(runs); err != nil {
				return cost{}, err
			}
			took, err := l.timed(fmt.Sprint(runs, " runs"), "prune", "--keep", "0", "--older-than", "0s")
			if err != nil {
				return took, err
			}
			left, err := os.ReadDir(filepath.Join(l.state(), "runs"))
			if len(left) > 0 {
				err = fmt.Errorf("the prune left %d of %d runs", len(left), runs)
			}
			return took, err
		})
	}
	few, err := with(r.sizes.fewEnded)
	if err != nil {
		return nil, err
	}
	many, err := with(r.sizes.fewEnded * r.sizes.growth)
	return compare(few, many), err
}

// fillHistory makes one real run, and copies it under other ids until there are so many.
func (l *lab) fillHistory(runs int) error {
	id, err := l.muster("run", agent, readTask(1))
	if err != nil {
		return err
	}
	if err := l.finish(id, 1); err != nil {
		return err
	}
	// The runner's last acts are to write the index, and to take the run from the live ones.
	for exists(filepath.Join(l.state(), "live", id)) {
		if err := l.pause(pollEvery); err != nil {
			return err
		}
	}
	indexFile := filepath.Join(l.state(), "index.jsonl")
	lines, indexErr := os.ReadFile(indexFile)
	events, eventsErr := os.ReadFile(filepath.Join(l.state(), "runs", id, "events.jsonl"))
	status, statusErr := os.ReadFile(filepath.Join(l.state(), "runs", id, "status.json"))
	if err := errors.Join(indexErr, eventsErr, statusErr); err != nil {
		return err
	}
	index := bytes.Clone(lines)
	for i := range runs - 1 {
		other := fmt.Sprintf("%04d", i) // It is as long as the real id, so the offset in the status holds.
		renamed := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(`"`+id+`"`), []byte(`"`+other+`"`)) }
		dir := filepath.Join(l.state(), "runs", other)
		err := errors.Join(
			os.MkdirAll(filepath.Join(dir, "inbox"), 0o700),
			os.WriteFile(filepath.Join(dir, "events.jsonl"), renamed(events), 0o600),
			os.WriteFile(filepath.Join(dir, "status.json"), renamed(status), 0o600))
		if err != nil {
			return err
		}
		index = append(index, renamed(lines)...)
	}
	return os.WriteFile(indexFile, index, 0o600)
}

func measureEdits(ctx context.Context, r benchSetup) ([]reading, error) {
	few, err := editsCost(ctx, r, r.sizes.fewEdits)
	if err != nil {
		return nil, err
	}
	many, err := editsCost(ctx, r, r.sizes.fewEdits*r.sizes.growth)
	if err != nil {
		return nil, err
	}
	return append(ratio(few.read, many.read), few.cpu, many.cpu, few.written, many.written), nil
}

// runnerCost is what a runner has used. It reads and writes both files and sockets.
type runnerCost struct{ read, written, cpu reading }

func editsCost(ctx context.Context, r benchSetup, files int) (runnerCost, error) {
	return inLab(ctx, r, func(l *lab) (runnerCost, error) {
		id, err := l.muster("run", agent, writeTask(files))
		if err != nil {
			return runnerCost{}, err
		}
		select {
		case <-l.model.held:
		case <-l.ctx.Done():
			return runnerCost{}, l.ctx.Err()
		}
		printed, err := l.muster("status", id, "--json")
		if err != nil {
			return runnerCost{}, err
		}
		var run struct {
			PID  int `json:"pid"`
			Work struct {
				Files int `json:"files"`
			} `json:"work"`
		}
		if err := json.Unmarshal([]byte(printed), &run); err != nil {
			return runnerCost{}, fmt.Errorf("reading muster status: %w", err)
		} else if run.Work.Files != files {
			return runnerCost{}, fmt.Errorf("the run counts %d of %d files", run.Work.Files, files)
		}
		return readRunnerCost(fmt.Sprint(files, " edits"), run.PID)
	})
}

func readRunnerCost(name string, pid int) (runnerCost, error) {
	io, ioErr := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err := errors.Join(ioErr, statErr); err != nil {
		return runnerCost{}, fmt.Errorf("this case needs Linux's /proc: %w", err)
	}
	var read, written, user, system float64
	_, ioErr = fmt.Sscanf(string(io), "rchar: %f\nwchar: %f", &read, &written)
	// The times are the 12th and 13th fields after the name, in hundredths of a second.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	_, statErr = fmt.Sscan(strings.Join(fields[min(11, len(fields)):], " "), &user, &system)
	return runnerCost{
		read:    reading{name + ", read", "KiB", read / 1024},
		written: reading{name + ", written and sent", "KiB", written / 1024},
		cpu:     reading{name + ", CPU", "ms", 10 * (user + system)},
	}, errors.Join(ioErr, statErr)
}
