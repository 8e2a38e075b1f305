package conformance

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

const mixedLanes = `const lanes = await runs.lanes(["pi", "claude", "codex"].map(driver => ({key: driver, stages: [
  {key: "write", agent: "worker", driver, task: "WRITE-" + driver},
  {key: "tidy", resume: "previous", task: "TIDY-" + driver},
]})));
return lanes.flatMap(lane => lane.stages.map(stage => stage.error ?? stage.output)).join(" ");`

// TestLanesOnMixedCLIsSurviveAKill kills a workflow while each lane is in its second stage.
func TestLanesOnMixedCLIsSurviveAKill(t *testing.T) {
	clis := []string{drivers.Pi, drivers.Claude, drivers.Codex}
	for _, driver := range clis {
		needCLI(t, driver)
	}
	w := newWorld(t, drivers.Claude) // The built-in driver's has a strict model, which is not for a CLI's requests.
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Begin")
	git.Dir, git.Env = w.dir, w.env
	w.ok(git.Run())
	spec := runtime.WorkflowSpec{Script: mixedLanes, Defaults: runtime.LaunchSpec{Cwd: w.dir, Permissions: "all"}}
	w.id = must(w.fleet.LaunchWorkflow(w.ctx, spec))(w).Run.ID

	next := func() (c *call, driver string) {
		c = w.next()
		for _, driver := range clis {
			if strings.Contains(c.conversation(), "WRITE-"+driver) {
				return c, driver
			}
		}
		t.Fatalf("a call belongs to no lane:\n%s", c.Text())
		return nil, ""
	}
	for tidying := 0; tidying < len(clis); {
		switch c, driver := next(); {
		case strings.Contains(c.conversation(), "TIDY-"+driver):
			tidying++ // It gets no reply.
		case len(c.Results()) == 0:
			c.reply(drivertest.Tools(driver).Bash("echo once >> " + driver + ".txt"))
		default:
			c.say("wrote-" + driver)
		}
	}
	w.killRunner()
	w.resume("")
	for range clis {
		c, driver := next()
		c.has("WRITE-"+driver, "wrote-"+driver, "TIDY-"+driver).say("tidied-" + driver)
	}

	const want = "wrote-pi tidied-pi wrote-claude tidied-claude wrote-codex tidied-codex"
	if output := w.rest(artifacts.Done).Output; output != want {
		t.Errorf("the output is %q, want %q", output, want)
	}
	for _, driver := range clis {
		if text := w.read(driver + ".txt"); text != "once\n" {
			t.Errorf("the checkout has %q from the lane on %s", text, driver)
		}
	}
	if runs, calls := must(w.fleet.List(runtime.Filter{}))(w), len(w.model.Requests()); len(runs) != 7 || calls != 12 {
		t.Errorf("there are %d runs and %d model calls, want the workflow with 6 children, and 4 calls to a lane", len(runs), calls)
	}
}
