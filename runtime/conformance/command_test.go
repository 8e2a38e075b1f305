package conformance

import (
	"strconv"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// launchScript runs a shell script on the command driver, which has no model to be sent anything.
func launchScript(t *testing.T, script string) *world {
	t.Parallel()
	w := newWorld(t, drivers.Command)
	w.write(w.path("agent.sh"), script)
	w.agent("script", "driver: command\ncommand: [sh, agent.sh]", "")
	w.launchAs(runtime.LaunchSpec{Agent: "script"})
	return w
}

func TestCommandAnswers(t *testing.T) {
	w := launchScript(t, "pwd; cat")
	if run := w.rest(artifacts.Done); run.Output != w.dir+"\n"+task {
		t.Errorf("the answer is %q", run.Output)
	}
}

func TestCommandFails(t *testing.T) {
	launchScript(t, "echo half; echo no disk >&2; exit 2").fails(artifacts.CodeDriver, "status 2\nno disk")
}

func TestCommandCanOnlyBeStopped(t *testing.T) {
	w := launchScript(t, "(trap '' TERM; exec sleep 600) & echo $! >pid; echo working; wait")
	poll.Until(w, "its output", func() bool { return w.logged(func(event artifacts.Event) bool { return event.Delta != nil }) })
	for _, verb := range []artifacts.Verb{artifacts.Steer, artifacts.Park, artifacts.Retarget, artifacts.Fork} {
		if err := runtime.Refusal(w.run(), verb); err == nil || !strings.Contains(err.Error(), "command") {
			t.Errorf("%s gave %v, want a refusal that names the driver", verb, err)
		}
	}
	if run := must(w.fleet.Stop(w.ctx, w.id))(w); run.State != artifacts.Stopped || !strings.Contains(run.Output, "working") {
		t.Errorf("the run is %s, with the answer %q", run.State, run.Output)
	}
	pid := must(strconv.Atoi(strings.TrimSpace(w.read("pid"))))(w)
	poll.Until(w, "its child to end", func() bool { return !alive(pid) })
}
