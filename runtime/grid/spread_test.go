package grid_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// doTask has each agent run the command that follows RUN in its task, once, and answer with its output.
func doTask(request scripted.Request) *scripted.Reply {
	command := regexp.MustCompile(`RUN (.*)`).FindStringSubmatch(request.UserTexts()[0])
	if command == nil {
		return nil
	} else if results := request.Results(); len(results) > 0 && !strings.Contains(results[len(results)-1], "was cut") {
		return &scripted.Reply{Text: "Done: " + results[len(results)-1]}
	}
	return new(bash(command[1]))
}

// waitAt is a command that notes its host in a file, and goes on once the gate is open.
func (w *world) waitAt(name string) string {
	return fmt.Sprintf(`basename "$HOME" >> %q; until test -e %q; do sleep 0.02; done`, filepath.Join(w.Desk.Home, "at-"+name), filepath.Join(w.Desk.Home, "gate"))
}

func (w *world) hostsOf(name string) []string { return strings.Fields(read(w.Desk.Home, "at-"+name)) }

func (w *world) awaitAt(names ...string) {
	w.Helper()
	for _, name := range names {
		poll.Until(w, name+" is at work", func() bool { return len(w.hostsOf(name)) > 0 })
	}
}

func (w *world) openGate() { w.Write(filepath.Join(w.Desk.Home, "gate"), "") }

func (w *world) launchScript(on, script string, budget artifacts.Budget) string {
	w.Helper()
	spec := runtime.WorkflowSpec{Script: script, Defaults: runtime.LaunchSpec{On: on, Cwd: w.Repo, Permissions: "all", Budget: budget}}
	return must(w.Desk.Fleet.LaunchWorkflow(w.ctx, spec))(w).Run.ID
}

func TestRunsGoByLabelsAndFreeSlotsInTheOrderOfTheirLaunches(t *testing.T) {
	w := newScriptedWorld(t, gridtest.Options{OnlyHub: true}, doTask)
	w.AddHost("plain", 1, "linux")
	w.AddHost("fast", 1, "linux", "gpu")
	launch := func(name, on string) string {
		return w.launch(runtime.LaunchSpec{On: on, Task: "RUN " + w.waitAt(name)})
	}
	ids := []string{launch("a", "linux,gpu"), launch("b", "linux"), launch("c", "gpu"), launch("d", "gpu")}
	w.awaitAt("a", "b")
	if got := slices.Concat(w.hostsOf("a"), w.hostsOf("b"), w.hostsOf("c")); !slices.Equal(got, []string{"fast", "plain"}) {
		t.Fatalf("they are on %q", got)
	}
	w.until(ids[3], "it says what it waits for", func(run artifacts.Run) bool { return run.Remote.Waiting == "a free slot (--on gpu)" })
	machines := must(w.Desk.Fleet.Grid().Machines(w.ctx))(w)
	if len(machines) != 3 || machines[0].Name != "fast" || machines[0].Running != 1 || !machines[0].Online || !machines[2].Desk {
		t.Errorf("the members are %+v", machines)
	}
	w.openGate()
	third, fourth := w.ends(ids[2], artifacts.Done), w.ends(ids[3], artifacts.Done)
	if third.Machine != "fast" || fourth.Machine != "fast" || fourth.Changed.Before(third.Changed) {
		t.Errorf("the last two ended on %s at %v and on %s at %v", third.Machine, third.Changed, fourth.Machine, fourth.Changed)
	}
}

func TestADrainMovesTheRunsThatCanMoveAndParksTheOthers(t *testing.T) {
	poll.TakesLong(t)
	w := newScriptedWorld(t, gridtest.Options{OnlyHub: true}, doTask)
	w.AddHost("old", 2)
	free := w.launch(runtime.LaunchSpec{On: "any", Task: "RUN echo a >> a.txt; " + w.waitAt("free")})
	pinned := w.launch(runtime.LaunchSpec{On: "old", Task: "RUN " + w.waitAt("pinned")})
	w.awaitAt("free", "pinned")
	w.AddHost("new", 2)
	w.OK(w.Desk.Fleet.Grid().Drain(w.ctx, "old"))
	if run := w.ends(pinned, artifacts.Parked); run.Error.Code != artifacts.CodeDrained {
		t.Errorf("it was parked with %v", run.Error)
	}
	poll.Until(t, "the other goes on", func() bool { return slices.Equal(w.hostsOf("free"), []string{"old", "new"}) })
	later := w.launch(runtime.LaunchSpec{On: "any", Task: "RUN true"})
	w.openGate()
	if w.ends(later, artifacts.Done).Machine != "new" || w.ends(free, artifacts.Done).Machine != "new" {
		t.Error("a host that is being drained has got a run")
	}
	w.apply(free)
	w.holds("a.txt", "a\na\n")
}

// fanOut is a script whose children each write a file, after which one more reads them all.
func (w *world) fanOut(names ...string) string {
	var children []string
	for _, name := range names {
		children = append(children, fmt.Sprintf(`{key: %q, agent: "worker", task: %q}`, name, "RUN "+w.waitAt(name)+"; cat start.txt >> "+name+".txt"))
	}
	return fmt.Sprintf(`await runs.run("start", {agent: "worker", task: "RUN echo started >> start.txt", on: "here"});
const results = await runs.all([%s]);
if (results.some(result => !result.ok)) throw new Error(JSON.stringify(results));
return (await runs.run("end", {agent: "worker", task: "RUN cat ?.txt | wc -l", on: "here"})).output;`, strings.Join(children, ","))
}

func (w *world) fannedOut(id string, names ...string) {
	w.Helper()
	run := w.ends(id, artifacts.Done)
	w.apply(id)
	for _, name := range names {
		w.holds(name+".txt", "started\n")
	}
	var keys []string
	poll.Until(w, "all the children are listed", func() bool {
		keys = nil
		for _, child := range w.Desk.Fleet.Descendants(run) {
			keys = append(keys, child.Key)
		}
		return slices.Contains(keys, "end")
	})
	if len(keys) != len(names)+2 || !strings.Contains(run.Output, fmt.Sprint(len(names))) {
		w.Errorf("the children are %q, and the answer is %q", keys, run.Output)
	}
}

func TestAWorkflowSpreadsOverTheHostsAndItsWorkComesTogether(t *testing.T) {
	w := newScriptedWorld(t, gridtest.Options{OnlyHub: true}, doTask)
	w.AddHost("left", 2)
	w.AddHost("right", 2)
	names := []string{"a", "b", "c"}
	id := w.launchScript("any", w.fanOut(names...), artifacts.Budget{})
	w.awaitAt(names...)
	if hosts := slices.Concat(w.hostsOf("a"), w.hostsOf("b"), w.hostsOf("c")); !slices.Contains(hosts, "left") || !slices.Contains(hosts, "right") {
		t.Errorf("the children are on %q", hosts)
	}
	must(w.Desk.Fleet.Park(w.ctx, id))(w)
	poll.Until(t, "all the children are parked", func() bool {
		return !slices.ContainsFunc(w.Desk.Fleet.Descendants(w.get(id)), func(child artifacts.Run) bool { return child.State.Live() })
	})
	w.openGate()
	must(w.Desk.Fleet.Resume(w.ctx, id, runtime.ResumeSpec{}))(w)
	w.fannedOut(id, names...)
}

func TestNoChildRunsTwiceWhenTheHostOfAWorkflowDies(t *testing.T) {
	needSlow(t)
	w := newScriptedWorld(t, gridtest.Options{OnlyHub: true, Lease: lease}, doTask)
	w.AddHost("left", 2)
	w.AddHost("right", 2)
	names := []string{"a", "b", "c"}
	id := w.launchScript("any", w.fanOut(names...), artifacts.Budget{})
	w.awaitAt(names...)
	dead := w.get(id).Machine
	w.Machine(dead).Kill()
	w.until(id, "it has moved", func(run artifacts.Run) bool { return run.Machine != dead })
	w.openGate()
	w.fannedOut(id, names...)
	w.holds("start.txt", "started\n")
	for _, name := range names {
		// Only a call that was open on the dead host is made again.
		if hosts := w.hostsOf(name); len(hosts) != 1 && (len(hosts) != 2 || hosts[0] != dead) {
			t.Errorf("the command of %s has run on %q", name, hosts)
		}
	}
}

// spendForever makes a call of 0.375 cents, again and again.
func spendForever(scripted.Request) *scripted.Reply { return new(bash("sleep 0.1")) }

const callCost = 0.00375

func TestTheBudgetOfAWorkflowCoversItsChildrenOnOtherHosts(t *testing.T) {
	w := newScriptedWorld(t, gridtest.Options{OnlyHub: true}, spendForever)
	w.AddHost("left", 1)
	w.AddHost("right", 1)
	id := w.launchScript("left", `await runs.run("far", {agent: "worker", task: "Spend", on: "right"});`, artifacts.Budget{MaxCost: 4 * callCost})
	if run := w.ends(id, artifacts.Parked); run.Error.Code != artifacts.CodeBudget {
		t.Fatalf("it was parked with %v", run.Error)
	}
	poll.Until(t, "its child is parked", func() bool {
		below := w.Desk.Fleet.Descendants(w.get(id))
		return len(below) == 1 && below[0].State == artifacts.Parked && below[0].Machine == "right"
	})
}

func TestTheTasksOfAMissionRunOnTheHostsFromOneAnothersWork(t *testing.T) {
	w := newScriptedWorld(t, gridtest.Options{}, doTask)
	w.AddHost("attic", 1)
	fleet := w.Desk.Fleet
	must(fleet.Missions().Create(w.ctx, runtime.MissionSpec{Name: "tidy", Objective: "Tidy", Land: true, MaxCost: 1, Defaults: runtime.LaunchSpec{Cwd: w.Repo, Permissions: "all"}}))(w)
	must(fleet.Backlog().Add(w.ctx,
		runtime.TaskSpec{Launch: runtime.LaunchSpec{Name: "first", Mission: "tidy", On: "attic", Task: "RUN echo a > a.txt"}},
		runtime.TaskSpec{Launch: runtime.LaunchSpec{Name: "second", Mission: "tidy", On: "box", Task: "RUN cat a.txt a.txt > b.txt"}, After: []string{"first"}}))(w)
	poll.Until(t, "both have landed", func() bool { return read(w.Repo, "b.txt") == "a\na\n" })
	if first, second := w.get("first"), w.get("second"); first.Machine != "attic" || second.Machine != "box" {
		t.Errorf("they ran on %s and %s", first.Machine, second.Machine)
	}
	if mission := must(fleet.Missions().Show("tidy"))(w); mission.CostUSD < 3.9*callCost || mission.CostUSD > 4.1*callCost {
		t.Errorf("the mission has cost %v", mission.CostUSD)
	}
}

func TestTheDailyLimitHoldsForTheWholeGridEvenInAPartition(t *testing.T) {
	needSlow(t)
	const limit, pace = 100 * callCost, "sleep 0.2"
	w := newScriptedWorld(t, gridtest.Options{OnlyHub: true, Lease: lease}, func(scripted.Request) *scripted.Reply { return new(bash(pace)) })
	w.Hub.Configure(fmt.Sprint("  daily_cost: ", limit))
	far, cable := w.AddHostOnCable("far", 1)
	w.AddHost("near", 1)
	poll.Until(t, "the hosts know of the limit", func() bool { return read(far.State, "serve", "spend", "allowance.json") != "" })
	cutOff, reached := w.launchOn("far"), w.launchOn("near")
	w.until(cutOff, "it spends", func(run artifacts.Run) bool { return run.Turns > 1 })
	cable.Cut()
	if run := w.ends(reached, artifacts.Parked); run.Error.Code != artifacts.CodeBudget {
		t.Fatalf("it was parked with %v", run.Error)
	}
	poll.Until(t, "the other has parked too", func() bool { return len(far.Processes("muster-runner")) == 0 })
	cable.Mend()
	w.ends(cutOff, artifacts.Parked)
	// Each host makes at most five calls a second, and hears of the others' within two renewals.
	const overshoot = 2 + 2*6
	if calls := len(w.Model.Requests()); calls > 100+overshoot || calls < 80 {
		t.Errorf("%d calls were made, with room for 100", calls)
	}
	poll.Until(t, "the report has every call", func() bool {
		return must(w.Desk.Fleet.Cost(runtime.CostSpec{}))(w).Total.Calls == len(w.Model.Requests())
	})
}
