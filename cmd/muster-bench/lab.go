package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// agent is the bundled agent that has every tool.
const agent = "worker"

// The limits of one sample, of one wait for the model, and of cleaning up.
const (
	sampleLimit  = 20 * time.Minute
	arrivalLimit = time.Minute
	closeLimit   = 2 * time.Minute
)

// pollEvery is the pause between two looks for a file.
const pollEvery = 10 * time.Millisecond

const settingsFormat = `providers:
  bench:
    api: openai-chat
    base_url: %s
    models:
      instant: {context: 1000000, price: {input: 1, output: 1}}
models: {default: bench/instant}
%s
`

const workflowFile = "workflow.js"

const workflowScript = `const children = Array.from({length: args.children}, (_, i) => ({key: "k" + i, agent: args.agent, task: goal}));
const failed = (await runs.all(children)).find(result => !result.ok);
if (failed) throw new Error(failed.error);
`

// benchSetup is the binary to measure, with its settings.
type benchSetup struct {
	binary, scratch string
	// settings are added to config.yaml, and env to muster's environment.
	settings string
	env      []string
	sizes    sizes
	repeats  int
	settle   time.Duration
	progress io.Writer
}

// environment holds none of the user's keys or settings.
func (r benchSetup) environment(home string) []string {
	return slices.Concat([]string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}, r.env)
}

// lab is a scratch home, a project and a model, for one sample.
type lab struct {
	benchSetup
	ctx           context.Context
	home, project string
	model         *model
}

// inLab does work in a new lab. It then stops the lab's runs and removes its files, even if ctx has ended.
func inLab[T any](ctx context.Context, r benchSetup, work func(*lab) (T, error)) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, sampleLimit)
	defer cancel()
	l := &lab{benchSetup: r, ctx: ctx, model: &model{held: make(chan time.Time, 1)}}
	server, err := scripted.Start(l.model.reply)
	if err != nil {
		return value, err
	}
	defer server.Close()
	if l.home, err = os.MkdirTemp(r.scratch, "muster-bench-"); err != nil {
		return value, fmt.Errorf("%w; name another folder with --dir", err)
	}
	l.project = filepath.Join(l.home, "project")
	if err := l.furnish(server.BaseURL(config.OpenAIChat)); err != nil {
		return value, errors.Join(err, os.RemoveAll(l.home))
	}
	value, err = work(l)
	return value, errors.Join(err, l.close())
}

func (l *lab) state() string { return filepath.Join(l.home, ".local", "state", "muster") }

func (l *lab) furnish(modelURL string) error {
	for path, text := range map[string]string{
		filepath.Join(l.home, ".config", "muster", "config.yaml"): fmt.Sprintf(settingsFormat, modelURL, l.settings),
		filepath.Join(l.project, noteFile):                        noteText + "\n",
		filepath.Join(l.project, workflowFile):                    workflowScript,
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) close() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), closeLimit)
	defer cancel()
	l.ctx = ctx
	_, stopErr := l.muster("stop", "--all")
	// A runner writes the index after its run has come to rest, which can race with the removal.
	for {
		err := os.RemoveAll(l.home)
		if l.pause(50*time.Millisecond) != nil || !exists(l.home) {
			return errors.Join(stopErr, err)
		}
	}
}

// muster runs a command in the project, and returns what it printed.
func (l *lab) muster(args ...string) (string, error) {
	out, _, err := l.musterWithCPU(args...)
	return out, err
}

func (l *lab) musterWithCPU(args ...string) (string, time.Duration, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(l.ctx, l.binary, args...)
	command.Dir, command.Env, command.Stderr = l.project, l.environment(l.home), &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", 0, fmt.Errorf("muster %s: %w\n%s", args[0], err, bytes.TrimSpace(append(stdout, stderr.Bytes()...)))
	}
	return strings.TrimSpace(string(stdout)), command.ProcessState.UserTime() + command.ProcessState.SystemTime(), nil
}

func (l *lab) pause(length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

// arrival returns the time at which the model got its next request with holdTask.
func (l *lab) arrival() (time.Time, error) {
	select {
	case at := <-l.model.held:
		return at, nil
	case <-time.After(arrivalLimit):
		runs, err := l.muster("list")
		return time.Time{}, errors.Join(fmt.Errorf("the model got no request in %v\n%s", arrivalLimit, runs), err)
	case <-l.ctx.Done():
		return time.Time{}, l.ctx.Err()
	}
}

// launchHeld starts a run that stays in its first reply, and returns how long it took to reach the model.
func (l *lab) launchHeld(task string, flags ...string) (time.Duration, error) {
	start := time.Now()
	if _, err := l.muster(append([]string{"run", agent, task}, flags...)...); err != nil {
		return 0, err
	}
	arrived, err := l.arrival()
	return arrived.Sub(start), err
}

func (l *lab) launchWorkflow(children int, task string) (id string, err error) {
	return l.muster("workflow", "./"+workflowFile, task, "--args", fmt.Sprintf(`{"children": %d, "agent": %q}`, children, agent))
}

// finish waits until a run is done, and checks that so many agents did all of their reading.
func (l *lab) finish(id string, agents int) error {
	if _, err := l.muster("wait", id); err != nil {
		return err
	}
	if got := l.model.answered.Load(); got != int64(agents) {
		return fmt.Errorf("%d of %d agents read the file in each turn and answered", got, agents)
	}
	return nil
}

// runners returns the pids of the runs' runners.
func (l *lab) runners() (pids []int, err error) {
	listed, err := l.muster("list", "--json")
	if err != nil {
		return nil, err
	}
	var runs []struct {
		ID  string `json:"id"`
		PID int    `json:"pid"`
	}
	if err := json.Unmarshal([]byte(listed), &runs); err != nil {
		return nil, fmt.Errorf("reading muster list: %w", err)
	}
	for _, run := range runs {
		if run.PID == 0 {
			return nil, fmt.Errorf("run %s has no runner to measure", run.ID)
		}
		pids = append(pids, run.PID)
	}
	return pids, nil
}

// settledMemory is the memory of the live runners and of every process below them.
func (l *lab) settledMemory() (memory, error) {
	runners, err := l.runners()
	if err != nil {
		return memory{}, err
	}
	if err := l.pause(l.settle); err != nil {
		return memory{}, err
	}
	return treeMemory(os.DirFS("/proc"), runners)
}
