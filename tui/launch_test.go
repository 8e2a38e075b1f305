package tui

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (d *desk) launched(want runtime.LaunchSpec) {
	d.t.Helper()
	want.PreferWorktree = true
	if got := d.fleet.launches; len(got) != 1 || !reflect.DeepEqual(got[0], want) {
		d.t.Fatalf("launched %+v, want %+v:\n%s", got, want, d.screen())
	}
	d.fleet.launches = nil
}

func TestPickerLaunchesAPastedTaskAsItWas(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.press("n", "explore", "enter")
	d.paste("Fix this:\r\n\tx := 1\r価")
	d.press("enter")
	d.launched(runtime.LaunchSpec{Agent: "scout", Task: "Fix this:\n\tx := 1\n価", Cwd: shop})
	if d.selected() != "n1" || d.m.dialog != nil {
		t.Fatalf("the new run is not selected:\n%s", d.screen())
	}
}

func TestARunThatEndsBeforeItsLaunchReportsStaysEnded(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 80, 24, deskOptions{})
	d.press("n", "enter", "Quick")
	_, launching := d.m.Update(keyOf("enter"))
	d.update(sample("n1", "", artifacts.Done, 1, "Quick", 0))
	d.run(launching)
	d.see("1 done", "Launched n1")
}

func TestPickerKeepsUpWithKeysTypedBeforeItsListLoads(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	_, loading := d.m.Update(keyOf("n"))
	d.press("plan", "enter", "Plan it", "enter")
	d.run(loading)
	d.launched(runtime.LaunchSpec{Agent: "planner", Task: "Plan it", Cwd: shop})
}

func TestPickerNamesTheUsualAgentIfEnterCameBeforeItsList(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	_, loading := d.m.Update(keyOf("n"))
	d.press("enter")
	d.run(loading)
	d.see("Launch worker")
}

func TestPickerKeepsTheTaskThroughARefusalAndEsc(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.fleet.refusal = errors.New("there is no key; set LOCAL_KEY")
	d.press("n", "enter", "A long task", "enter")
	d.see("set LOCAL_KEY", "A long task")
	d.fleet.refusal, d.fleet.launches = nil, nil
	d.press("esc", "n", "enter", "enter")
	d.launched(runtime.LaunchSpec{Agent: "worker", Task: "A long task", Cwd: shop})
	d.press("n", "enter", "enter")
	d.see("the task is empty")
}

func TestPickerOptionsAreSentAndBecomeDefaultsOnlyWhenKept(t *testing.T) {
	t.Parallel()
	for _, keep := range []bool{false, true} {
		d := busyDesk(t, 80, 24)
		d.press("n", "plan", "enter", "Task", "tab", "tab", "sma", "tab", "tab", "right", "tab", "make test", "tab", "right")
		d.seeNo("Timeout")
		d.press("tab", "~/site", "tab", "fix", "tab", "right", "tab", "main", "tab", "soon", "enter")
		d.see(`"soon" is not a length of time`)
		d.press("ctrl+u", "30m", "tab", "2", "tab", "1m", "tab", "tab", "tab", "a.png", "tab", "tab", "right", "tab", "tab", "tab", "tab", "tab", "tab")
		d.see("folder ~/site · name fix")
		chosen := runtime.LaunchSpec{Agent: "planner", Task: "Task", Model: "local/small", Cwd: "/home/demo/site", Permissions: "ask", Timeout: 30 * time.Minute}
		chosen.WorkSpec = runtime.WorkSpec{Worktree: new(true), Base: "main", Gates: []string{"make test"}}
		chosen.Budget = artifacts.Budget{MaxCost: 2, MaxTokens: 1_000_000}
		chosen.Watchdog, chosen.Sandbox = new(true), new(true)
		next := runtime.LaunchSpec{Agent: "worker", Task: "Task", Cwd: shop}
		if keep {
			d.press("ctrl+s")
			next = chosen
		}
		d.press("enter")
		chosen.Name, chosen.Images = "fix", []string{shop + "/a.png"}
		d.launched(chosen)

		later := busyDesk(t, 80, 24)
		later.fleet.last = d.fleet.last
		for _, d := range []*desk{d, later} {
			d.press("n", "enter", "Task", "enter")
			d.launched(next)
		}
	}
}

func TestTheTaskHasMostOfThePickerAtAnySize(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.press("n", "enter")
	for range 60 {
		d.press("TASK", "ctrl+j")
	}
	d.press("TASK")
	for _, tabs := range []int{0, 6} {
		d.press(slices.Repeat([]string{"tab"}, tabs)...)
		for height := 10; height <= 50; height++ {
			d.send(tea.WindowSizeMsg{Width: 80, Height: height})
			d.checkFrame()
			// The border and the rule are neither's.
			if task, all := strings.Count(d.screen(), "TASK"), d.m.screen.dialog.height-3; task*2 <= all {
				t.Fatalf("the task has %d of %d lines:\n%s", task, all, d.screen())
			}
		}
	}
}

func TestThePickerSaysHowToSetUpAndNamesNoFlags(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	must(t, os.Remove(s.fleet.Paths().File()))
	s.env = s.env.With("PATH", t.TempDir())
	term := s.open(terminalOptions{})
	term.see("No runs yet")
	term.press("n")
	term.see("muster setup", "pi, claude, codex", "ANTHROPIC_API_KEY")

	d := busyDesk(t, 120, 36)
	d.fleet.refusal = errors.New("no key; choose another with --model")
	d.press("n", "enter", "Task", "enter")
	d.see("choose another with the option Model")
}

func TestPickerAsksForTheDriverOnce(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.fleet.drivers = append(d.fleet.drivers, runtime.DriverInfo{Name: "claude", Available: true})
	d.press("n", "enter", "One", "enter")
	d.see("Which driver", "install pi")
	d.press("claude", "enter")
	d.launched(runtime.LaunchSpec{Agent: "worker", Task: "One", Driver: "claude", Cwd: shop})
	d.press("n", "scout", "enter", "Two", "enter")
	d.launched(runtime.LaunchSpec{Agent: "scout", Task: "Two", Driver: "claude", Cwd: shop})
	d.press("n", "critic", "enter", "It names its own", "enter")
	d.launched(runtime.LaunchSpec{Agent: "critic", Task: "It names its own", Cwd: shop})
}

func TestRunAgainEditsTheTaskAndKeepsAnUnsentOne(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.press("n", "enter", "Unsent", "esc", "G", "R", " again", "enter")
	d.launched(runtime.LaunchSpec{Agent: "worker", Task: "Document the cart again", Driver: "builtin", Model: "local/big", Cwd: shop})
	d.press("n", "enter", "ctrl+y")
	d.see("Unsent")
}

func TestASchemaIsRememberedByItsFile(t *testing.T) {
	t.Parallel()
	d, path := busyDesk(t, 160, 45), filepath.Join(t.TempDir(), "answer.json")
	d.press("n", "enter", "Task")
	d.click("More")
	d.click("Schema")
	d.press(path, "ctrl+s", "enter")
	d.see("read the schema")
	for _, schema := range []string{`{"type": "object"}`, `{"type": "array"}`} {
		must(t, os.WriteFile(path, []byte(schema), 0o600))
		d.press("enter")
		d.launched(runtime.LaunchSpec{Agent: "worker", Task: "Task", Cwd: shop, Schema: []byte(schema)})
		last := d.fleet.last
		d = busyDesk(t, 120, 36)
		d.fleet.last = last
		d.press("n", "enter", "Task")
	}
}

func (d *desk) launchedWorkflow(want runtime.WorkflowSpec) {
	d.t.Helper()
	want.Defaults.Cwd = shop
	if !reflect.DeepEqual(d.fleet.flows, []runtime.WorkflowSpec{want}) {
		d.t.Fatalf("launched %+v, want %+v:\n%s", d.fleet.flows, want, d.screen())
	}
	d.fleet.flows = nil
}

func TestPickerLaunchesWorkflowsAndTeams(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.press("n", "review", "enter", "tab", "right", "tab", `{"rounds": 1}`, "tab", "right", "enter")
	d.launchedWorkflow(runtime.WorkflowSpec{Workflow: "review", Team: "crew", Args: []byte(`{"rounds": 1}`), ApprovePlan: true})
	d.press("n", "crew", "enter", "Ship it", "enter")
	d.launchedWorkflow(runtime.WorkflowSpec{Team: "crew", Goal: "Ship it"})
	d.press("n", "scout", "enter", "Look", "enter")
	d.launched(runtime.LaunchSpec{Agent: "scout", Task: "Look", Cwd: shop})
}

func TestAWorkflowRunsAgainAsItWasLaunched(t *testing.T) {
	t.Parallel()
	for task, c := range map[string]struct {
		was  artifacts.Workflow
		want runtime.WorkflowSpec
	}{
		"Ship": {
			artifacts.Workflow{Name: "review", File: "review", Goal: "Ship", Team: "crew", Args: []byte("[1]"), Children: artifacts.ChildDefaults{Model: "local/small"}},
			runtime.WorkflowSpec{Workflow: "review", Goal: "Ship", Team: "crew", Args: []byte("[1]"), Defaults: runtime.LaunchSpec{Model: "local/small"}},
		},
		"review":     {artifacts.Workflow{Name: "review", File: "/a/review.js"}, runtime.WorkflowSpec{Workflow: "/a/review.js"}},
		`"A" -> "B"`: {artifacts.Workflow{Name: "chain", File: "chain"}, runtime.WorkflowSpec{Chain: `"A" -> "B"`}},
		"script":     {artifacts.Workflow{Name: "script", File: "script", Script: "return 1"}, runtime.WorkflowSpec{Script: "return 1"}},
	} {
		d, run := newDesk(t, 80, 24, deskOptions{}), sample("flow", "", artifacts.Done, 9, task, 0)
		run.Driver = artifacts.DriverWorkflow
		d.update(run)
		d.log(run.ID, artifacts.Event{Launch: &artifacts.Launch{Task: task, Workflow: &c.was}})
		_, loading := d.m.Update(keyOf("R"))
		d.press("enter")
		d.run(loading)
		d.launchedWorkflow(c.want)
	}
}

func TestTheRuntimeSaysWhichAgentsNameTheirDriver(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	folder := filepath.Join(s.fleet.Paths().Config, "agents")
	must(t, os.MkdirAll(folder, 0o700))
	// It names the driver that the others get from the settings.
	must(t, os.WriteFile(filepath.Join(folder, "critic.md"), []byte("---\ndescription: Doubts\ndriver: builtin\n---\nDoubt it.\n"), 0o600))
	agents, _, err := s.fleet.Agents(s.dir)
	must(t, err)
	own := slices.DeleteFunc(agents, func(agent runtime.AgentInfo) bool { return !agent.OwnDriver })
	if len(own) != 1 || own[0].Name != "critic" {
		t.Errorf("these name their own driver: %+v", own)
	}
}
