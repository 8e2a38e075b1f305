package runtime_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// obedient does what the first line of its latest message says: "say TEXT", "sh COMMAND", "ask TEXT" or "hold".
func obedient(request scripted.Request) scripted.Reply {
	texts := request.UserTexts()
	line, _, _ := strings.Cut(texts[len(texts)-1], "\n")
	verb, rest, _ := strings.Cut(line, " ")
	last := request.Last()
	switch {
	case last.Role == "tool" && verb == "sh" && strings.Contains(last.Text, "This call was "): // It was cut, or not run.
		return bash(rest)
	case last.Role == "tool":
		return says("ran: " + strings.TrimSpace(last.Text))
	case verb == "sh":
		return bash(rest)
	case verb == "ask":
		return question(rest)
	case verb == "hold":
		return holds("holding")
	case verb == "fail":
		return scripted.Reply{Status: 400, Text: "refused"}
	case verb == "say":
		return says(rest)
	}
	return says("heard: " + line)
}

func (w *world) tryFlow(spec runtime.WorkflowSpec) (runtime.Launched, error) {
	spec.Defaults.Cwd = w.dir
	return w.LaunchWorkflow(w.ctx, spec)
}

func (w *world) flowOf(spec runtime.WorkflowSpec) string {
	w.t.Helper()
	launched, err := w.tryFlow(spec)
	w.must(err)
	return launched.Run.ID
}

// flow launches a script. Its first line is the one after the opening quote.
func (w *world) flow(script string) string {
	w.t.Helper()
	return w.flowOf(runtime.WorkflowSpec{Script: strings.TrimPrefix(script, "\n")})
}

// childOf returns the latest child with a key, once there is one.
func (w *world) childOf(id, key string) (child artifacts.Run) {
	w.t.Helper()
	w.eventually(id+" has the child "+key, func() bool {
		for _, status := range w.store().Children(id) {
			if status.Run.Key == key {
				child = status.Run
			}
		}
		if parent := w.get(id); child.ID == "" && parent.State == artifacts.Failed {
			w.t.Fatalf("the workflow failed: %v", parent.Error)
		}
		return child.ID != ""
	})
	return child
}

func (w *world) keysOf(id string) string {
	var keys []string
	for _, child := range w.store().Children(id) {
		keys = append(keys, child.Run.Key)
	}
	return strings.Join(keys, " ")
}

// callsFor counts the model calls of the conversations that began with a task.
func (w *world) callsFor(task string) int {
	return len(slices.DeleteFunc(w.model.Requests(), func(request scripted.Request) bool { return !strings.HasPrefix(request.UserTexts()[0], task) }))
}

func (w *world) resumeFlow(id string) {
	w.t.Helper()
	w.eventually("the log has "+id+" at rest", func() bool {
		status, err := w.store().Load(id)
		return err == nil && status.Run.AtRest() && !status.Orphaned
	})
	_, err := w.Resume(w.ctx, id, runtime.ResumeSpec{})
	w.must(err)
}

func (w *world) flowGit(args ...string) string {
	w.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Env = w.dir, w.env
	output, err := command.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// newFlowRepository is a world whose folder is a repository with one file, shared.txt.
func newFlowRepository(t *testing.T, script func(scripted.Request) scripted.Reply) *world {
	t.Helper()
	w := newWorld(t, script)
	w.write("shared.txt", "base\n")
	w.flowGit("init", "-q")
	w.flowGit("add", ".")
	w.flowGit("commit", "-qm", "Begin")
	return w
}
