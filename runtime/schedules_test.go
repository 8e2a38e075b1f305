package runtime_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) schedule(spec runtime.ScheduleSpec) runtime.AddedSchedule {
	w.t.Helper()
	if spec.Workflow == nil {
		spec.Launch = &runtime.LaunchSpec{Agent: "worker", Task: "tidy up", Cwd: w.dir}
	}
	added, err := w.AddSchedule(w.ctx, spec)
	w.must(err)
	return added
}

// fires calls RunDue until a firing has this outcome.
func (w *world) fires(fleet *runtime.Fleet, outcome runtime.FiringOutcome) (found runtime.Firing, err error) {
	w.t.Helper()
	w.eventually("a firing is "+string(outcome), func() bool {
		var due runtime.Due
		due, err = fleet.RunDue(w.ctx)
		for _, firing := range due.Firings {
			found = firing
		}
		return found.Outcome == outcome
	})
	return found, err
}

func TestScheduleFiresOnceForCallersAtOnce(t *testing.T) {
	w := newWorld(t, steps(says("Tidied.")))
	added := w.schedule(runtime.ScheduleSpec{Name: "tidy", At: "+1s"})
	contains(t, added.Crontab, "* * * * * ", "MUSTER_HOME=", "QWEN_HOME=", "schedule run-due")
	contains(t, strings.Join(added.Notes, "\n"), "LOCAL_KEY", "cron.env", "dashboard", "twice at once")
	lacks(t, added.Crontab+w.read(filepath.Join(w.home, "schedules", added.Schedule.ID+".json")), "local-secret")

	w.eventually("it has fired", func() bool {
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				if _, err := w.RunDue(w.ctx); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		schedules, err := w.Schedules()
		return err == nil && schedules[0].State == runtime.ScheduleFinished
	})
	runs, err := w.List(runtime.Filter{All: true})
	w.must(err)
	equal(t, "runs", len(runs), 1)
	equal(t, "answer", w.rests(runs[0].ID, artifacts.Done).Output, "Tidied.")
	history, err := w.ScheduleHistory("tidy")
	w.must(err)
	equal(t, "history", history[0].Run+string(history[0].State), runs[0].ID+"done")
}

func TestScheduleSkipsWhileItsLastRunWorks(t *testing.T) {
	w := newWorld(t, steps(waitsFor("go"), says("Tidied.")))
	w.schedule(runtime.ScheduleSpec{Every: "1s"})
	first, _ := w.fires(w.Fleet, runtime.FiringLaunched)
	skipped, _ := w.fires(w.Fleet, runtime.FiringSkipped)
	contains(t, skipped.Reason, first.Run)
	w.write("go", "")
	_, err := w.fires(w.Fleet, runtime.FiringLaunched)
	w.must(err)
	w.rests(first.Run, artifacts.Done)
}

func TestScheduleWaitsForACallerThatHasTheKey(t *testing.T) {
	w := newWorld(t, steps(says("Tidied.")), "models: {default: local/big}")
	w.schedule(runtime.ScheduleSpec{At: "+1s"})
	bare, err := runtime.Open(w.env.Without("LOCAL_KEY"))
	w.must(err)
	_, err = w.fires(bare, runtime.FiringFailed)
	w.refused(err, "LOCAL_KEY")
	firing, err := w.fires(w.Fleet, runtime.FiringLaunched)
	w.must(err)
	w.rests(firing.Run, artifacts.Done)
}

func TestScheduledWorkflowIsMarkedAsSuch(t *testing.T) {
	w := newWorld(t, steps(says("Tidied.")))
	w.schedule(runtime.ScheduleSpec{At: "+1s", Workflow: &runtime.WorkflowSpec{
		Script: `return (await runs.run("a", {agent: "scout", task: goal})).output`, Goal: "look", Defaults: runtime.LaunchSpec{Cwd: w.dir},
	}})
	firing, err := w.fires(w.Fleet, runtime.FiringLaunched)
	w.must(err)
	equal(t, "answer", w.rests(firing.Run, artifacts.Done).Output, "Tidied.")
	equal(t, "scheduled", w.events(firing.Run)[0].Launch.Workflow.Scheduled, true)
}

func TestSchedulesAreListedPausedAndRemoved(t *testing.T) {
	w := newWorld(t, steps(says("Tidied.")))
	_, err := w.RunDue(w.ctx)
	w.must(err)
	if _, err := os.Stat(filepath.Join(w.home, "schedules")); err == nil {
		t.Fatal("RunDue wrote files with no schedule")
	}
	listed := func() (text string) {
		schedules, err := w.Schedules()
		w.must(err)
		for _, one := range schedules {
			text += one.Name + " " + string(one.State) + " " + one.When + "; "
		}
		return text
	}
	w.schedule(runtime.ScheduleSpec{Name: "weekly", Every: "1w"})
	w.schedule(runtime.ScheduleSpec{Name: "often", Every: "90m"})
	equal(t, "list", listed(), "often active every 1h30m; weekly active every 7d; ")
	_, err = w.PauseSchedule(w.ctx, "often")
	w.must(err)
	equal(t, "list", listed(), "weekly active every 7d; often paused every 1h30m; ")
	_, err = w.ResumeSchedule(w.ctx, "often")
	w.must(err)
	_, err = w.RemoveSchedule(w.ctx, "weekly")
	w.must(err)
	_, err = w.RemoveSchedule(w.ctx, "oftne")
	w.refused(err, `did you mean "often"`)

	job := &runtime.LaunchSpec{Agent: "worker", Task: "x", Cwd: w.dir}
	for why, spec := range map[string]runtime.ScheduleSpec{
		"already":     {Name: "often", Every: "1h", Launch: job},
		"will not do": {Name: "-x", Every: "1h", Launch: job},
		"latest":      {CatchUp: "all", Every: "1h", Launch: job},
		"name one":    {Every: "1h"},
		`"worker"`:    {Every: "1h", Launch: &runtime.LaunchSpec{Agent: "wroker", Task: "x", Cwd: w.dir}},
	} {
		_, err := w.AddSchedule(w.ctx, spec)
		w.refused(err, why)
	}
	equal(t, "list", listed(), "often active every 1h30m; ")
}
