package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	trialTimeout = 5 * time.Minute
	stopTimeout  = 30 * time.Second
	pollInterval = 250 * time.Millisecond
)

const task = "Run `sh first.sh` and wait for it to end. Then, in a separate call, run `sh second.sh`. " +
	"Each prints a code. Then reply with every code that you have been given."

// script says that it has started, and prints its code once it is released. That holds the run still
// for the steer and the park, however fast the model is.
const script = `touch %[1]s.started
until [ -e %[1]s.released ]; do sleep 1; done
echo %[2]s
`

type verdict string

const (
	passed  verdict = "passed"
	failed  verdict = "FAILED"
	skipped verdict = "skipped"
)

type result struct {
	verdict verdict
	detail  string
	cost    float64
}

// trial is the task on one target.
type trial struct {
	fleet scratchFleet
	dir   string
	// run is the run as it was last seen.
	run artifacts.Run
}

func try(ctx context.Context, fleet scratchFleet, target target) result {
	if target.unusable != "" {
		return result{verdict: skipped, detail: target.unusable}
	}
	t := &trial{fleet: fleet}
	working, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	err := t.carryOut(working, target)

	// Even after Ctrl+C the run must be stopped, or it would go on spending.
	ending, cancelEnding := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancelEnding()
	if err != nil {
		_ = fleet.do(ending, "stop", "--all") // The run may have ended, or never begun.
		_ = t.look(ending)
	}
	outcome := result{verdict: passed, detail: t.run.Model + ", at an unknown cost"}
	if cost := t.run.Usage.CostUSD; cost != nil {
		outcome.cost, outcome.detail = *cost, fmt.Sprintf("%s, $%.4f", t.run.Model, *cost)
	}
	if err == nil {
		return outcome
	}
	outcome.verdict, outcome.detail = failed, plain.Line(err.Error())
	if target.driver != builtin && t.run.Turns == 0 && t.signedOut(ending, target.driver) {
		outcome.verdict = skipped
	}
	return outcome
}

func (t *trial) signedOut(ctx context.Context, driver string) bool {
	type setback struct{ Driver, Failure string }
	var setbacks []setback
	err := t.fleet.call(ctx, &setbacks, "models", "--clear")
	return err == nil && slices.Contains(setbacks, setback{Driver: driver, Failure: "auth"})
}

func newCode() string { return "CODE-" + rand.Text()[:6] }

func (t *trial) carryOut(ctx context.Context, target target) (err error) {
	first, steered, second := newCode(), newCode(), newCode()
	if t.dir, err = os.MkdirTemp(t.fleet.home, "work-"); err != nil {
		return err
	}
	steps := []struct {
		name string
		do   func() error
	}{
		{"set-up", func() error {
			return errors.Join(t.write("first.sh", fmt.Sprintf(script, "first", first)), t.write("second.sh", fmt.Sprintf(script, "second", second)))
		}},
		{"launch", func() error { return t.launch(ctx, target) }},
		{"first call", func() error { return t.await(ctx, func() bool { return t.exists("first.started") }) }},
		{"steer", func() error {
			return t.fleet.do(ctx, "steer", t.run.ID, "Here is one more code for your reply: "+steered+". Go on with the task.")
		}},
		{"release", func() error { return t.write("first.released", "") }},
		{"second call", func() error { return t.await(ctx, func() bool { return t.exists("second.started") }) }},
		{"park", func() error { return t.fleet.do(ctx, "park", t.run.ID) }},
		{"park", func() error { return t.awaitState(ctx, artifacts.Parked) }},
		{"release", func() error { return t.write("second.released", "") }},
		{"resume", func() error {
			return t.fleet.do(ctx, "resume", t.run.ID, "Run `sh second.sh` again, then reply with all three codes.")
		}},
		{"answer", func() error { return t.awaitState(ctx, artifacts.Done) }},
	}
	for _, step := range steps {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	for source, code := range map[string]string{"before the park": first, "in the steer": steered, "after the resume": second} {
		if !strings.Contains(t.run.Output, code) {
			return fmt.Errorf("the answer of run %s lacks the code that came %s", t.run.ID, source)
		}
	}
	return nil
}

func (t *trial) launch(ctx context.Context, target target) error {
	args := []string{"run", "live", task, "--driver", target.driver, "--cwd", t.dir, "--no-worktree", "--permissions", "all"}
	switch {
	case target.driver == builtin:
		args = append(args, "--model", target.name+"/"+target.model)
	case target.model != "":
		args = append(args, "--model", target.model)
	}
	return t.fleet.call(ctx, &t.run, args...)
}

func (t *trial) write(name, text string) error {
	return os.WriteFile(filepath.Join(t.dir, name), []byte(text), 0o600)
}

func (t *trial) exists(name string) bool {
	_, err := os.Stat(filepath.Join(t.dir, name))
	return err == nil
}

func (t *trial) look(ctx context.Context) error {
	var run artifacts.Run
	if err := t.fleet.call(ctx, &run, "status", t.run.ID); err != nil {
		return err
	}
	t.run = run
	return nil
}

func (t *trial) awaitState(ctx context.Context, state artifacts.State) error {
	return t.await(ctx, func() bool { return t.run.State == state })
}

// await fails if the run comes to rest before the condition holds.
func (t *trial) await(ctx context.Context, holds func() bool) error {
	for {
		if err := t.look(ctx); err != nil {
			return err
		}
		switch atWork := t.run.State == artifacts.Running || t.run.State == artifacts.Queued; {
		case holds():
			return nil
		case !atWork && t.run.Error != nil:
			return fmt.Errorf("run %s is %s: %s", t.run.ID, t.run.State, t.run.Error.Message)
		case !atWork:
			return fmt.Errorf("run %s is %s too soon", t.run.ID, t.run.State)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("run %s: %w", t.run.ID, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}
