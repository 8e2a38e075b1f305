package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

const (
	taskCount = 30
	// killsPerNight is how many of -kills it takes to add a night, which takes about as long as they do.
	killsPerNight = 100
)

// A task's text has its command on a line that starts with RUN. Editors change the word after "version=".
var (
	commandLine = regexp.MustCompile(`(?m)^RUN (.*)$`)
	version     = regexp.MustCompile(`version=(\w+)`)
)

// doesItsTask runs the command of its task until it has seen that through.
func doesItsTask(request scripted.Request) scripted.Reply {
	if last := request.Last(); last.Role == "tool" && strings.Contains(last.Text, "written=yes") {
		return scripted.Reply{Text: "It is written."}
	}
	found := commandLine.FindStringSubmatch(strings.Join(request.UserTexts(), "\n"))
	if found == nil {
		return scripted.Reply{Text: "There is no command."}
	}
	return toolsOf(request).Bash(found[1])
}

// editTasks changes tasks at random until it is killed. Each change also starts those that are ready.
func editTasks(fleet *runtime.Fleet, random *rand.Rand) {
	ctx, tasks := context.Background(), fleet.Backlog()
	for turn := 0; ; turn++ {
		all, _ := tasks.List() // The test itself reports a backlog that cannot be read.
		pending := slices.DeleteFunc(all, func(task runtime.Task) bool { return !task.Pending() })
		if len(pending) == 0 {
			<-time.After(patience)
			continue
		}
		// A task that has started meanwhile refuses all of these. The edit is first, since a kill may come soon.
		name := pending[random.IntN(len(pending))].Name
		switch turn % 3 {
		case 0:
			_, _ = tasks.Edit(ctx, name, func(spec *runtime.TaskSpec) error {
				spec.Launch.Task = version.ReplaceAllString(spec.Launch.Task, fmt.Sprint("version=", random.Uint32()))
				return nil
			})
		case 1:
			_, _ = tasks.Move(ctx, name, fmt.Sprint("t", random.IntN(taskCount)))
		default:
			_, _ = tasks.Hold(ctx, name)
			_, _ = tasks.Start(ctx, name)
		}
		<-time.After(pause(random, 200*time.Millisecond))
	}
}

func (w *world) sh(script string) string {
	w.Helper()
	shell := exec.CommandContext(w.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env = w.dir, w.env
	printed, err := shell.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, printed)
	}
	return strings.TrimSpace(string(printed))
}

// planNight adds the tasks. Each writes a file of its name, with its version and the files of those before it that it lacks.
// With sandboxes, about half of the agents work in one, and so do their gates.
func (w *world) planNight(sandboxes bool) {
	w.sh("git init -qb main; git config user.name Ada; git config user.email ada@example.invalid; git commit -qm Start --allow-empty")
	w.ok(os.WriteFile(filepath.Join(w.env.Get("MUSTER_HOME"), "agents", "shell.md"), []byte(`---
description: For a test
driver: command
command: [sh, -c, 'eval "$(sed -n "s/^RUN //p")"']
---
`), 0o600))
	defaults := runtime.LaunchSpec{Cwd: w.dir, Permissions: "all"}
	defaults.Gates = []string{"! grep lacks t*"}
	_, err := w.fleet.Missions().Create(w.Context(), runtime.MissionSpec{Name: "night", Objective: "Write the files", Land: true, Defaults: defaults})
	w.ok(err)
	specs := make([]runtime.TaskSpec, taskCount)
	choices := append(agentDrivers(), drivers.Builtin, drivers.Command)
	for n := range specs {
		spec := &specs[n]
		for range min(n, w.random.IntN(3)) {
			spec.After = append(spec.After, fmt.Sprint("t", w.random.IntN(n)))
		}
		command := fmt.Sprintf(`version=0; { echo $version; for f in %s; do test -e $f || echo lacks $f; done; } > t%d; sleep 0.1; echo written=$(echo yes)`,
			strings.Join(spec.After, " "), n)
		spec.Launch = runtime.LaunchSpec{Name: fmt.Sprint("t", n), Task: "Write a file\nRUN " + command, Mission: "night"}
		if driver := choices[n%len(choices)]; driver == drivers.Command {
			spec.Launch.Agent = "shell"
		} else {
			spec.Launch.Driver = driver
			if sandboxes && w.random.IntN(2) == 0 {
				spec.Launch.Sandbox = new(true)
			}
		}
	}
	_, err = w.fleet.Backlog().Add(w.Context(), specs...)
	w.ok(err)
}

// killOne kills a runner or the merge queue. It spares the runs on the command driver, which nothing can resume.
func (w *world) killOne(tasks []runtime.Task) string {
	kind := []string{"muster-runner", "muster-runner", "muster-lander"}[w.random.IntN(3)]
	all := w.processes()
	victims := slices.DeleteFunc(slices.Clone(all), func(p process) bool {
		// A child has its parent's name until it has become git, whose death would fail the run.
		if slices.ContainsFunc(all, func(parent process) bool { return parent.pid == p.parent && parent.name == p.name }) {
			return true
		}
		args := strings.Split(read(fmt.Sprintf("/proc/%d/cmdline", p.pid)), "\x00")
		return p.name != kind || slices.ContainsFunc(tasks, func(task runtime.Task) bool { return task.Agent == "shell" && slices.Contains(args, task.ID) })
	})
	if len(victims) == 0 || syscall.Kill(victims[w.random.IntN(len(victims))].pid, syscall.SIGKILL) != nil {
		return ""
	}
	return kind
}

// catchUp does what a person and cron would after a restart.
func (w *world) catchUp() runtime.Mission {
	_, _ = w.fleet.Missions().Resume(w.Context(), "night", 0) // A run may be lost and resumed by another at once.
	return w.night()
}

// night returns the mission. A run that has failed would block it for good, so that ends the test.
func (w *world) night() runtime.Mission {
	mission, err := w.fleet.Missions().Show("night")
	w.ok(err)
	for _, noted := range mission.Runs {
		if run, err := w.fleet.Get(noted.ID); err == nil && run.State == artifacts.Failed {
			w.Fatalf("%s has failed on %s: %v\n%s", run.Name, run.Driver, run.Error, read(filepath.Join(w.store.Dir(run.ID), "events.jsonl")))
		}
	}
	return mission
}

func TestAMissionLandsWhileTasksAreEditedAndProcessesKilled(t *testing.T) {
	poll.TakesLong(t)
	nights := 1 + *kills/killsPerNight
	for night := range nights {
		t.Run(fmt.Sprint("night ", night), func(t *testing.T) {
			sandboxes := night%2 == 1
			if sandboxes {
				fleettest.NeedSandbox(t)
			}
			w := newWorld(t, doesItsTask)
			w.random = rand.New(rand.NewPCG(*seed, uint64(1+night)))
			defer w.stopAll()
			w.planNight(sandboxes)
			w.disturbNight()
			w.auditNight(w.finishNight())
		})
	}
}

// finishNight returns the mission once it is done.
func (w *world) finishNight() runtime.Mission {
	var mission runtime.Mission
	ctx, cancel := context.WithTimeout(w.Context(), 5*patience)
	defer cancel()
	for _, task := range w.catchUp().Tasks {
		_, _ = w.fleet.Backlog().Start(ctx, task.Name) // An editor was killed with a task held.
	}
	// From here on nobody calls the backlog but the runners and the queue.
	for mission.State != runtime.MissionDone && ctx.Err() == nil {
		<-time.After(100 * time.Millisecond)
		mission = w.night()
		if lost, _ := w.fleet.List(runtime.Filter{States: []artifacts.State{artifacts.Lost}}); len(lost) > 0 {
			w.catchUp()
		}
	}
	if mission.State != runtime.MissionDone {
		w.Fatalf("the mission is not done: %+v", slices.DeleteFunc(mission.Tasks, func(task runtime.Task) bool { return task.Finished }))
	}
	w.Logf("seed %d: killed %v", *seed, w.killed)
	return mission
}

// disturbNight goes on until two thirds of the tasks have landed.
func (w *world) disturbNight() {
	var editor *exec.Cmd
	restartEditor := func() {
		w.end(editor)
		editor = w.command(editorName, fmt.Sprint(w.random.Uint64()))
		w.ok(editor.Start())
	}
	restartEditor()
	defer func() { w.end(editor) }()
	deadline := time.Now().Add(5 * patience)
	for mission, finished := w.catchUp(), -1; mission.Finished < 2*taskCount/3 && time.Now().Before(deadline); mission = w.catchUp() {
		<-time.After(pause(w.random, 300*time.Millisecond))
		// The kills keep step with the work, or on a slow machine none would get done.
		if mission.Finished == finished {
			continue
		}
		if w.random.IntN(3) == 0 {
			restartEditor()
			w.killed[editorName]++
		}
		if kind := w.killOne(mission.Tasks); kind != "" {
			w.killed[kind]++
			finished = mission.Finished
		}
	}
	if len(w.killed) < 2 {
		w.Fatalf("the mission was hardly disturbed: %v", w.killed)
	}
}

func (w *world) auditNight(mission runtime.Mission) {
	runs, err := w.store.Runs()
	w.ok(err)
	if len(runs) != taskCount || len(mission.Links) != taskCount {
		w.Errorf("there are %d runs and %d links", len(runs), len(mission.Links))
	}
	// Each commit adds one file, so this is the order in which the tasks landed.
	landed := strings.Fields(w.sh("git log --reverse --format= --name-only main"))
	if count := w.sh("git rev-list --count main"); len(landed) != taskCount || count != strconv.Itoa(taskCount+1) {
		w.Errorf("%s commits have landed %v", count, landed)
	}
	edited := 0
	for _, task := range mission.Tasks {
		want := version.FindStringSubmatch(task.Task)[1]
		if got := read(filepath.Join(w.dir, task.Name)); got != want+"\n" {
			w.Errorf("task %s has version %s, and wrote %q", task.Name, want, got)
		} else if want != "0" {
			edited++
		}
		for _, before := range task.After {
			if slices.Index(landed, before) > slices.Index(landed, task.Name) {
				w.Errorf("%s has landed ahead of %s", task.Name, before)
			}
		}
		told := 0
		for event, err := range w.store.Events(task.Run) {
			w.ok(err)
			if receipt := event.Receipt; receipt != nil && receipt.State == artifacts.ReceiptDelivered && receipt.Message != nil && receipt.Message.Origin == artifacts.FromTask {
				told++
			}
		}
		if told != 1 {
			w.Errorf("the agent of %s was given its task %d times", task.Name, told)
		}
	}
	if status := w.sh("git status --porcelain"); edited == 0 || status != "" {
		w.Errorf("%d tasks were edited, and the checkout has the changes %q", edited, status)
	}
}
