package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

// smallRig builds muster with this test's own flags, so that only the linker has work to do.
func smallRig(t *testing.T) benchSetup {
	binary := filepath.Join(t.TempDir(), "muster")
	args := []string{"build", "-ldflags=-s -w", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.CommandContext(t.Context(), "go", append(args, "../muster")...).CombinedOutput(); err != nil {
		t.Fatalf("building muster: %v\n%s", err, output)
	}
	return benchSetup{
		binary: binary, env: []string{"GORACE=atexit_sleep_ms=0"}, repeats: 1, progress: io.Discard,
		sizes: sizes{moreRuns: 1, moreChildren: 2, children: 3, turns: 2, workedTurns: 1, fewChildren: 1, fewTurns: 2, fewSharers: 1, fewEnded: 2, fewEdits: 2, fewLanded: 1, growth: 2, files: 3},
	}
}

func TestCasesMeasureTheRealBinaryAndLeaveNothing(t *testing.T) {
	poll.TakesLong(t)
	built := smallRig(t)
	own := func(t *testing.T) benchSetup {
		t.Parallel()
		r := built
		r.scratch = t.TempDir()
		t.Cleanup(func() {
			if left, err := os.ReadDir(r.scratch); err != nil || len(left) > 0 {
				t.Errorf("left behind: %v (%v)", left, err)
			}
		})
		return r
	}
	for _, c := range cases(built.sizes) {
		t.Run(c.name, func(t *testing.T) {
			if (strings.HasSuffix(c.name, "memory") || c.name == "edits" || c.name == "worktree") && runtime.GOOS != "linux" {
				t.Skip("it is read from /proc")
			}
			if strings.HasPrefix(c.name, "sandbox") {
				fleettest.NeedSandbox(t)
			}
			found, err := own(t).measure(t.Context(), []benchCase{c})
			if err != nil {
				t.Fatal(err)
			}
			// The last figure is never a difference, which noise could make negative.
			if figures := found.Results[0].Figures; figures[len(figures)-1].Median <= 0 {
				t.Errorf("measured nothing: %+v", figures)
			}
		})
	}
	t.Run("skipped work is an error", func(t *testing.T) {
		r := own(t)
		r.settings = "permissions: {read: deny}"
		if _, err := measureDisk(t.Context(), r); err == nil || !strings.Contains(err.Error(), "0 of 1 agents") {
			t.Errorf("got %v, want a count of the agents that did the work", err)
		}
	})
	t.Run("interrupted", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := inLab(ctx, own(t), func(l *lab) (string, error) {
			if _, err := l.launchHeld(holdTask); err != nil {
				return "", err
			}
			cancel()
			return l.muster("list")
		})
		if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "muster stop") {
			t.Errorf("got %v, want the run stopped in spite of the interrupt", err)
		}
	})
}

func TestMemoryCountsEachProcessOfATreeOnce(t *testing.T) {
	proc := fstest.MapFS{"meminfo": {}}
	for pid, parent := range map[string]string{"10": "1", "11": "10", "12": "11", "20": "1"} {
		proc[pid+"/status"] = &fstest.MapFile{Data: []byte("Name:\tx\nPid:\t" + pid + "\nPPid:\t" + parent + "\n")}
		proc[pid+"/smaps_rollup"] = &fstest.MapFile{Data: []byte("0-f ---p\nRss: 9000 kB\nPss:  2048 kB\nPss_Anon: 512 kB\nSwapPss: 7 kB\n")}
	}
	got, err := treeMemory(proc, []int{10, 10})
	if want := (memory{pss: 6, anonymous: 1.5}); got != want || err != nil {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}

	delete(proc, "12/smaps_rollup")
	got, err = treeMemory(proc, []int{10})
	if want := (memory{pss: 4, anonymous: 1}); got != want || err != nil {
		t.Errorf("with a child that has just ended, got %+v (%v), want %+v", got, err, want)
	}
	if _, err := treeMemory(proc, []int{12}); err == nil {
		t.Error("a runner that has ended was measured as holding nothing")
	}
}

func TestTheTableGivesMediansAndSaysWhatWasMissed(t *testing.T) {
	samples := []float64{9, 1234.5, 1, 4}
	next := slices.Clone(samples)
	figures, err := benchSetup{repeats: 4}.sample(t.Context(), benchCase{measure: func(context.Context, benchSetup) ([]reading, error) {
		value := next[0]
		next = next[1:]
		return []reading{{"time", "ms", value}}, nil
	}})
	if err != nil || !slices.Equal(figures[0].Samples, samples) {
		t.Fatalf("got %+v (%v), want the samples in order", figures, err)
	}
	var table bytes.Buffer
	if err := (report{Results: []result{{Title: "Slow", Target: 5, Figures: figures}}}).writeTable(&table); err != nil {
		t.Fatal(err)
	}
	if want := "Slow  6.5 ms  1 to 1234  5 ms, missed\n"; !strings.HasSuffix(table.String(), want) {
		t.Errorf("got %q, want it to end in %q", &table, want)
	}
}

func TestBadArgumentsNameTheNextStep(t *testing.T) {
	for args, want := range map[string]string{
		"--case lunch":       "only launch, run-memory",
		"launch":             "--case",
		"--repeats 0":        "1 or more",
		"--fast":             "--help",
		"--muster ./missing": "make build",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", args, err, want)
		}
	}
}
