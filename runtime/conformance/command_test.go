package conformance

import (
	"strconv"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

func commandTable() []row {
	return []row{
		{"works and answers", commandAnswers, nil},
		{"fails", commandFails, nil},
		{"can only be stopped", commandCanOnlyBeStopped, nil},
		{"works in its worktree", commandWorksInItsWorktree, nil},
		{"is told of its checkout", commandIsToldOfItsCheckout, nil},
	}
}

// launchScript runs a shell script on the command driver, which has no model to be sent anything.
func (w *world) launchScript(script string) {
	w.write(w.path("agent.sh"), script)
	w.agent("script", "driver: command\ncommand: [sh, agent.sh]", "")
	w.launchAs(runtime.LaunchSpec{Agent: "script"})
}

func commandAnswers(w *world) {
	w.launchScript("pwd; cat")
	if run := w.rest(artifacts.Done); run.Output != w.folder()+"\n"+task {
		w.Errorf("the answer is %q", run.Output)
	}
}

func commandFails(w *world) {
	w.launchScript("echo half; echo no disk >&2; exit 2")
	w.fails(artifacts.CodeDriver, "status 2\nno disk")
}

func commandCanOnlyBeStopped(w *world) {
	w.launchScript("(trap '' TERM; exec sleep 600) & echo $! >pid; echo working; wait")
	poll.Until(w, "its output", func() bool { return w.logged(func(event artifacts.Event) bool { return event.Delta != nil }) })
	for _, verb := range []artifacts.Verb{artifacts.Steer, artifacts.Park, artifacts.Retarget, artifacts.Fork} {
		if err := runtime.Refusal(w.run(), verb); err == nil || !strings.Contains(err.Error(), "command") {
			w.Errorf("%s gave %v, want a refusal that names the driver", verb, err)
		}
	}
	if run := must(w.fleet.Stop(w.ctx, w.id))(w); run.State != artifacts.Stopped || !strings.Contains(run.Output, "working") {
		w.Errorf("the run is %s, with the answer %q", run.State, run.Output)
	}
	pid := must(strconv.Atoi(strings.TrimSpace(w.read("pid"))))(w)
	poll.Until(w, "its child to end", func() bool { return !alive(pid) })
}
