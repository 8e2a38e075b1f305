package tui

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// queueRecorder is a merge queue that notes its orders, and always has a run in each state.
type queueRecorder struct{ r *recorder }

func (q queueRecorder) Add(_ context.Context, ids []string, spec runtime.LandSpec) ([]runtime.LandItem, error) {
	return nil, q.r.record(strings.TrimSpace("land " + strings.Join(ids, " ") + " " + spec.Message))
}

func (queueRecorder) List() (items []runtime.LandItem, _ error) {
	for _, state := range []artifacts.LandingState{
		artifacts.LandingLanded, artifacts.LandingTesting, artifacts.LandingWaiting, artifacts.LandingSentBack, artifacts.LandingFailed,
	} {
		items = append(items, runtime.LandItem{Run: string(state), State: state, Title: "日本語 \x1b[2J", Reason: "why \x1b]0;\a", Branch: "main"})
	}
	return items, nil
}

func (queueRecorder) Output(string) (string, error) {
	return "$ make\n10%\r100%\n\x1b[2J\t" + strings.Repeat("語", 200), nil
}

func (queueRecorder) Message(string) (string, error) { return "Subject\n\nBody", nil }

func (q queueRecorder) Cancel(id string) (runtime.LandItem, error) {
	return runtime.LandItem{}, q.r.record("cancel", id)
}

func (q queueRecorder) Move(id, before string) (runtime.LandItem, error) {
	return runtime.LandItem{}, q.r.record("put", id, "before", before)
}

func (q queueRecorder) SetMessage(id, message string) (runtime.LandItem, error) {
	return runtime.LandItem{}, q.r.record("reword", id, message)
}

func TestMarkedRunsAreAppliedAndLandedOldestFirst(t *testing.T) {
	d := newDesk(t, 120, 36, deskOptions{})
	for age, id := range []string{"new", "mid", "old"} {
		at := noon.Add(-time.Duration(age+1) * time.Hour)
		d.update(artifacts.Run{
			ID: id, Name: id, Source: artifacts.SourceMuster, Task: id, State: artifacts.Done, Created: at, Changed: at,
			Work: &artifacts.Work{State: artifacts.WorkOpen, Files: 1, Settled: true, Place: artifacts.Place{LaunchedOn: "main"}},
		})
	}
	d.press("*", "A")
	d.sent("apply old", "apply mid", "apply new")
	d.press("*", "L")
	d.see("Land 3 runs on main", "old, mid, new")
	d.press("enter")
	d.sent("land old mid new")
	d.see("Merge queue", "100%")
	d.seeNo("10%")
	d.press("J", "j", "K", "e", "!", "enter")
	d.sent("put waiting before testing", "put waiting before testing", "reword waiting Subject!\n\nBody")

	d.press("esc")
	d.goTo("new")
	d.press("L", "?", "esc", "L")
	d.see("Subject?", "as one commit")
	d.change("new", func(run *artifacts.Run) {
		run.Landing = artifacts.Landing{State: artifacts.LandingFailed, Reason: "gate failed"}
	})
	d.press("esc")
	d.see("NEEDS YOU", "gate failed", "✗ not landed", "done, not landed")
}

func TestAPullRequestCanBePushedFromTheQueueAndNotFixedOnceLanded(t *testing.T) {
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(artifacts.Run{
		ID: "both", Name: "both", Source: artifacts.SourceMuster, Task: "Cache", State: artifacts.Done, Created: noon, Changed: noon,
		Work:        &artifacts.Work{State: artifacts.WorkOpen, Files: 1, Settled: true},
		Landing:     artifacts.Landing{State: artifacts.LandingWaiting},
		PullRequest: &artifacts.PullRequest{Number: 12, State: artifacts.PullOpen, Checks: artifacts.ChecksFailing},
	})
	d.see("to land", "#12  ✗ checks", "Q queue", "B send back", "P push")
	d.change("both", func(run *artifacts.Run) {
		run.Landing, run.Work = artifacts.Landing{}, &artifacts.Work{State: artifacts.WorkApplied, Files: 1, Landed: artifacts.LandedByQueue}
	})
	d.seeNo("B send back")
	d.press("B")
	d.see("the work of both was landed already")
}

func TestLandWithAnEditedMessageWatchTheGateAndCancel(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		name := request.UserTexts()[0]
		if request.Last().Role == "tool" {
			return scripted.Reply{Text: "Add " + name}
		}
		return scripted.Tool("bash", map[string]string{"command": "echo made > " + name})
	})
	s.write("price.txt", "price = 1\n")
	s.commit()
	release := filepath.Join(t.TempDir(), "release")
	var ids []string
	for _, name := range []string{"first", "second"} {
		gate := "case $PWD in *-gate) echo checking-$((6*7)); until test -e '" + release + "'; do sleep 0.02; done; esac"
		launched, err := s.fleet.Launch(t.Context(), runtime.LaunchSpec{
			Agent: "worker", Name: name, Task: name, Cwd: s.dir, WorkSpec: runtime.WorkSpec{Worktree: new(true), Gates: []string{gate}},
		})
		must(t, err)
		ids = append(ids, launched.Run.ID)
	}
	_, err := s.fleet.Wait(t.Context(), runtime.WaitSpec{Refs: ids, All: true})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("TO REVIEW")
	term.press("*L")
	term.see("Land 2 runs", "first, second")
	term.press("\r")
	term.see("Merge queue", "testing", "to land", "checking-42")
	term.press("je")
	term.see("Land second on", "keep their own messages")
	term.press(" at last\r")
	term.see("Merge queue")
	term.press("kx")
	term.see("0 of 1 landed", "checking-42")
	must(t, os.WriteFile(release, nil, 0o600))
	term.see("1 of 1 landed")

	s.holds("second", "made\n")
	log := exec.Command("git", "log", "--format=%s")
	log.Dir, log.Env = s.dir, s.env
	if subjects, err := log.Output(); string(subjects) != "Add second at last\nStart\n" {
		t.Fatalf("the commits are %q (%v)", subjects, err)
	}
}
