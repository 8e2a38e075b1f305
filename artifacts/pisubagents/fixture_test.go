package pisubagents_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"go.uber.org/goleak"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/pisubagents"
	"github.com/agent-muster/muster/config"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a root that holds recordings of a real pi-subagents. All their processes are dead.
type fixture struct {
	testing.TB
	*pisubagents.Source
	home, root string
}

func newFixture(tb testing.TB, recordings ...string) *fixture {
	f := &fixture{TB: tb, home: tb.TempDir()}
	f.root = filepath.Join(f.home, "root")
	f.reopen()
	for _, name := range recordings {
		f.unpack(name)
	}
	return f
}

// reopen forgets what was read, like a new process.
func (f *fixture) reopen() {
	f.Source = pisubagents.Open(config.Env{"PI_SUBAGENTS_TEMP_ROOT=" + f.root})
}

func (f *fixture) unpack(name string) {
	archive, err := txtar.ParseFile(filepath.Join("..", "..", "testdata", "pisubagents", name+".txtar"))
	f.ok(err)
	place := strings.NewReplacer("$ROOT", f.root, "$HOME", f.home, "$PROJECT", "/shop").Replace
	for _, file := range archive.Files {
		f.write(place(file.Name), place(string(file.Data)))
	}
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) refuses(err error, hint string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), hint) {
		f.Fatalf("got %v, want an error that says %q", err, hint)
	}
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

func second[T any](_ T, err error) error { return err }

func (f *fixture) path(id string, names ...string) string {
	return filepath.Join(f.root, "async-subagent-runs", id, filepath.Join(names...))
}

func (f *fixture) read(path string) string {
	f.Helper()
	data, err := os.ReadFile(path)
	f.ok(err)
	return string(data)
}

// write replaces a file by rename, as they do.
func (f *fixture) write(path, content string) {
	f.Helper()
	f.ok(os.MkdirAll(filepath.Dir(path), 0o700))
	f.ok(os.WriteFile(path+".new", []byte(content), 0o600))
	f.ok(os.Rename(path+".new", path))
}

func (f *fixture) log(id, text string) {
	file, err := os.OpenFile(f.path(id, "events.jsonl"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	f.ok(err)
	f.ok(second(file.WriteString(text)))
	f.ok(file.Close())
}

// set gives a top-level field of a run's status or a request this JSON value.
func (f *fixture) set(path, field string, value any) {
	text := regexp.MustCompile(`(?m)^  "`+field+`": .*,\n`).ReplaceAllString(f.read(path), "")
	f.write(path, fmt.Sprintf("{\n  %q: %v,%s", field, value, text[1:]))
}

func (f *fixture) setStatus(id, field string, value any) {
	f.set(f.path(id, "status.json"), field, value)
}

func (f *fixture) glob(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(f.root, pattern))
	f.ok(err)
	return paths
}

// revive gives a run a process that looks like its runner, and renews the requests.
func (f *fixture) revive(id string) (kill func()) {
	runner := exec.Command("sh", "-c", "echo; read line", filepath.Join(f.root, "async-cfg-"+id+".json"))
	stdin, err := runner.StdinPipe()
	f.ok(err)
	stdout, err := runner.StdoutPipe()
	f.ok(err)
	f.ok(runner.Start())
	f.ok(second(stdout.Read(make([]byte, 1))))
	// It is left a zombie until the end, which must count as dead.
	kill = func() { _ = stdin.Close() }
	f.Cleanup(func() { kill(); _ = runner.Wait() })
	for _, request := range f.glob("supervisor-channels/*/requests/*.json") {
		f.set(request, "expiresAt", time.Now().Add(time.Hour).UnixMilli())
	}
	f.setStatus(id, "pid", runner.Process.Pid)
	f.setStatus(id, "startedAt", time.Now().UnixMilli())
	f.setStatus(id, "pidNamespaceScope", `""`)
	f.setStatus(id, "bootId", `""`)
	return kill
}

func every(artifacts.Run) bool { return true }

func (f *fixture) runs() []artifacts.Run {
	f.Helper()
	runs, err := f.RunsWhere(every)
	f.ok(err)
	return runs
}

// first is the id of the oldest run.
func (f *fixture) first() string { return f.runs()[0].ID }

func (f *fixture) load(id string) artifacts.Run {
	f.Helper()
	run, err := f.Load(id)
	f.ok(err)
	return run
}

// listing has a line for each run, with its parent by its place in the list.
func (f *fixture) listing() string {
	runs := f.runs()
	var lines []string
	for _, run := range runs {
		line := fmt.Sprintf("%s %s %q %d/%d", run.State, run.Agent, run.Task, run.Usage.Input, run.Usage.Output)
		if run.Parent != "" {
			line += fmt.Sprintf(" under %d %s %s", slices.IndexFunc(runs, func(r artifacts.Run) bool { return r.ID == run.Parent }), run.Key, run.Lane)
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}

func (f *fixture) events(id string) []artifacts.Event {
	f.Helper()
	var events []artifacts.Event
	for page := (artifacts.Page{More: true}); page.More; {
		var err error
		page, err = f.EventsAfter(id, page.End)
		f.ok(err)
		events = append(events, page.Events...)
	}
	return events
}

// story has a line for each event that a person would read.
func story(events []artifacts.Event) string {
	var lines []string
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	for _, e := range events {
		switch {
		case e.Launch != nil:
			add("task %s", e.Launch.Task)
		case e.Receipt != nil:
			add("%s %s %q", e.Receipt.State, e.Receipt.Message.Mode, e.Receipt.Message.Text)
		case e.Assistant != nil && e.Assistant.Text() != "":
			add("says %s", e.Assistant.Text())
		case e.ToolEnd != nil && e.ToolEnd.Cut:
			add("cut %s", e.ToolEnd.Subject)
		case e.ToolEnd != nil:
			add("%s %s %s", e.ToolEnd.Name, e.ToolEnd.Subject, e.ToolEnd.Note)
		case e.Request != nil:
			add("asks %s", e.Request.Message)
		case e.Answer != nil:
			add("reply %s", e.Answer.Text)
		case e.Notice != nil:
			add("%s: %s", e.Notice.Kind, e.Notice.Text)
		case e.Stall != nil:
			add("stalled: %s", e.Stall.Reason)
		case e.State != nil:
			add("%s", e.State.To)
		}
	}
	return strings.Join(lines, "\n")
}

// says is the log's line for a reply of the model.
func says(text string) string {
	return fmt.Sprintf(`{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":%q}],"usage":{"input":10,"output":1}}}`+"\n", text)
}
