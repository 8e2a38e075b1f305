package conformance

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

const (
	task     = "TASK-tidy-the-shop"
	patience = 90 * time.Second
)

// world is a fleet on one driver, with a model that says what the test tells it to, call by call.
type world struct {
	*testing.T
	drivertest.Tools
	ctx    context.Context
	driver string
	// api is what the built-in driver speaks to the model.
	api   config.API
	fleet *runtime.Fleet
	model *scripted.Server
	calls chan *call
	// env and home are those of the machine that the run works on, and dir is the folder that it is launched in.
	env  config.Env
	home string
	dir  string
	// isCommitted is set once dir is in a repository.
	isCommitted bool
	// far is nil unless the runs go through a grid.
	far *far
	// id is the run that the test is about.
	id string
}

// call is a model call that waits for its reply.
type call struct {
	scripted.Request
	w       *world
	replies chan scripted.Reply
}

func newWorld(t *testing.T, driver string) *world { return newWorldOn(t, driver, config.OpenAIChat) }

func newWorldOn(t *testing.T, driver string, api config.API) *world {
	w := emptyWorld(t, driver, api)
	root := filepath.Join(must(filepath.EvalSymlinks(t.TempDir()))(w), "My Work", "it's ü")
	w.home, w.dir = filepath.Join(root, "home"), filepath.Join(root, "shop")
	f := fleettest.New(t, w.script, fleettest.Options{Home: w.home, State: filepath.Join(w.home, "muster"), CLIs: true, Strict: driver == drivers.Builtin})
	w.fleet, w.model, w.env = f.Fleet, f.Model, f.Env
	w.furnish()
	return w
}

// emptyWorld is one that still needs its fixture.
func emptyWorld(t *testing.T, driver string, api config.API) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	w := &world{T: t, Tools: drivertest.Tools(driver), ctx: ctx, driver: driver, api: api, calls: make(chan *call, 64)}
	t.Cleanup(w.checkRefusals) // It comes after the fixture has stopped the runs.
	return w
}

func (w *world) furnish() {
	w.write(filepath.Join(w.dir, "prices.txt"), "one\ntwo\n")
	w.configure("")
	w.Cleanup(w.logFailure)
}

// script hands each model call to the test.
func (w *world) script(request scripted.Request) scripted.Reply {
	c := &call{Request: request, w: w, replies: make(chan scripted.Reply, 1)}
	w.calls <- c
	select {
	case reply := <-c.replies:
		return reply
	case <-request.HungUp():
	case <-w.ctx.Done():
	}
	return scripted.Reply{Cut: true}
}

func must[T any](value T, err error) func(*world) T {
	return func(w *world) T {
		w.Helper()
		w.ok(err)
		return value
	}
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) logFailure() {
	if w.Failed() && w.id != "" {
		log, _ := os.ReadFile(filepath.Join(w.state(), "runs", w.id, "events.jsonl")) // only for the report
		w.Logf("the run's log:\n%.12000s", log)
	}
}

func (w *world) checkRefusals() {
	for _, request := range w.model.Requests() {
		if request.Refused != "" {
			w.Errorf("a provider would refuse a request: %s", request.Refused)
		}
	}
}

func (w *world) write(path, content string) {
	w.ok(os.MkdirAll(filepath.Dir(path), 0o700))
	w.ok(os.WriteFile(path, []byte(content), 0o600))
}

func (w *world) path(name string) string { return filepath.Join(w.folder(), name) }

// read returns a file of the run's folder, or "" if there is none.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

// configure writes muster's settings, with more keys at the top level, or under limits if indented.
func (w *world) configure(more string) {
	w.write(filepath.Join(w.fleet.Paths().Config, "config.yaml"), w.settings(more))
}

func (w *world) settings(more string) string {
	return fmt.Sprintf(`providers:
  mock:
    api: %s
    base_url: %s
    models:
      big: {context: 200000, vision: true, price: {input: 3, output: 15}}
      small: {context: 200000, price: {input: 3, output: 15}}
models:
  default: mock/big
limits:
  retry_delay: 10ms
%s
`, w.api, w.model.BaseURL(w.api), more)
}

func (w *world) agent(name, frontMatter, prompt string) {
	w.write(filepath.Join(w.fleet.Paths().Config, "agents", name+".md"),
		fmt.Sprintf("---\nname: %s\ndescription: For a test\n%s\n---\n%s\n", name, frontMatter, prompt))
}

// launch starts the worker on the task, with all permissions.
func (w *world) launch() { w.launchAs(runtime.LaunchSpec{Permissions: "all"}) }

func (w *world) launchAs(spec runtime.LaunchSpec) {
	w.Helper()
	w.ok(w.tryLaunch(spec))
}

func (w *world) tryLaunch(spec runtime.LaunchSpec) error {
	_, err := w.start(spec)
	return err
}

func (w *world) start(spec runtime.LaunchSpec) (runtime.Launched, error) {
	spec.Agent, spec.Task, spec.Driver, spec.Cwd = cmp.Or(spec.Agent, "worker"), cmp.Or(spec.Task, task), w.driver, w.dir
	if w.far != nil {
		w.sendFar(&spec)
	}
	launched, err := w.fleet.Launch(w.ctx, spec)
	w.id = launched.Run.ID
	return launched, err
}

// otherModel returns the name of a second model, and a part of the name that its requests carry.
func (w *world) otherModel() (name, sent string) {
	switch w.driver {
	case drivers.Claude:
		return "haiku", "haiku"
	case drivers.Codex, gemini, qwen, copilot:
		return "small", "small"
	}
	return "mock/small", "small"
}

func (w *world) run() artifacts.Run { return must(w.fleet.Get(w.id))(w) }

// next returns the next model call.
func (w *world) next() *call {
	w.Helper()
	poll.Until(w, "a model call", func() bool {
		w.Helper()
		if run := w.run(); len(w.calls) == 0 && run.State.Ended() {
			w.Fatalf("the run ended as %s (%v) with no further model call", run.State, run.Error)
		}
		return len(w.calls) > 0
	})
	return <-w.calls
}

func (c *call) reply(reply scripted.Reply) { c.replies <- reply }

func (c *call) say(text string) { c.reply(scripted.Reply{Text: text}) }

// stall streams some text and then stays silent. It returns once the text is in the log, with a
// function that lets the reply end.
func (c *call) stall(text string) (release func()) {
	c.w.Helper()
	hold := make(chan struct{})
	c.reply(scripted.Reply{Text: text, Hold: hold})
	poll.Until(c.w, "the streamed text", func() bool {
		return c.w.logged(func(event artifacts.Event) bool {
			return event.Delta != nil && strings.Contains(event.Delta.Text, text)
		})
	})
	return func() { close(hold) }
}

// conversation ends with the system messages, in which Claude Code puts a steer that follows a tool's result.
func (c *call) conversation() string { return c.Text() + c.System }

// lastCall returns the latest model call, answered or not.
func (w *world) lastCall() *call {
	requests := w.model.Requests()
	return &call{Request: requests[len(requests)-1], w: w}
}

// has checks that the conversation holds each text once, in this order.
func (c *call) has(texts ...string) *call {
	c.w.Helper()
	conversation, last := c.conversation(), -1
	for _, text := range texts {
		at := strings.Index(conversation, text)
		if count := strings.Count(conversation, text); count != 1 || at < last {
			c.w.Fatalf("the model was sent %q %d times, want once and in order:\n%s", text, count, conversation)
		}
		last = at
	}
	return c
}

func (c *call) lacks(text string) *call {
	c.w.Helper()
	if strings.Contains(c.conversation(), text) {
		c.w.Fatalf("the model was sent %q:\n%s", text, c.Text())
	}
	return c
}

// rest waits for the run to come to rest, which it must do in this state.
func (w *world) rest(state artifacts.State) artifacts.Run {
	w.Helper()
	poll.Until(w, "the run to come to rest", func() bool { return !w.run().State.Live() })
	run := w.run()
	if run.State != state {
		w.Fatalf("the run is %s (%v), want %s", run.State, run.Error, state)
	}
	return run
}

// finish has the model answer this call, and checks that the run is done with that answer.
func (c *call) finish() artifacts.Run {
	c.w.Helper()
	c.say("All done.")
	run := c.w.rest(artifacts.Done)
	if run.Output != "All done." {
		c.w.Fatalf("the answer is %q", run.Output)
	}
	return run
}

func (w *world) events() []artifacts.Event {
	var events []artifacts.Event
	for page := (artifacts.Page{More: true}); page.More; {
		page = must(w.fleet.EventsAfter(w.id, page.End))(w)
		events = append(events, page.Events...)
	}
	return events
}

func (w *world) logged(match func(artifacts.Event) bool) bool {
	return slices.ContainsFunc(w.events(), match)
}

func (w *world) noticed(text string) bool {
	return w.logged(func(event artifacts.Event) bool {
		return event.Notice != nil && strings.Contains(event.Notice.Text, text)
	})
}

func (w *world) results() []artifacts.ToolResult {
	var results []artifacts.ToolResult
	for _, event := range w.events() {
		if event.ToolEnd != nil {
			results = append(results, *event.ToolEnd)
		}
	}
	return results
}

func (w *world) steer(text string, mode artifacts.Mode) {
	w.Helper()
	must(w.fleet.Steer(w.ctx, w.id, text, mode))(w)
}

// receipts checks the state of each of the run's steers.
func (w *world) receipts(want ...artifacts.ReceiptState) {
	w.Helper()
	var got []artifacts.ReceiptState
	for _, steer := range w.run().Steers {
		got = append(got, steer.State)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the receipts are %v, want %v", got, want)
	}
}

func (w *world) park() {
	w.Helper()
	must(w.fleet.Park(w.ctx, w.id))(w)
	w.rest(artifacts.Parked)
}

func (w *world) resume(text string) {
	w.Helper()
	must(w.fleet.Resume(w.ctx, w.id, runtime.ResumeSpec{Text: text}))(w)
}

// killRunner sends SIGKILL to the runner that this test launched.
func (w *world) killRunner() {
	w.Helper()
	pid := w.runnerPID()
	if pid <= 1 {
		w.Fatalf("the run has no runner")
	}
	w.ok(syscall.Kill(pid, syscall.SIGKILL))
	w.rest(artifacts.Lost)
}

// request waits for the run's one open request.
func (w *world) request(kind artifacts.RequestKind, text string) artifacts.Request {
	w.Helper()
	poll.Until(w, "a request", func() bool { return len(w.run().Requests) > 0 || len(w.calls) > 0 })
	requests := w.run().Requests
	if len(requests) != 1 || requests[0].Kind != kind || !strings.Contains(requests[0].Message, text) {
		w.Fatalf("the requests are %+v, want one %s about %q", requests, kind, text)
	}
	return requests[0]
}

func (w *world) answer(request artifacts.Request, text string) {
	w.Helper()
	must(w.fleet.Reply(w.ctx, request.ID, text))(w)
}

// block has the model run a command that lasts until the file "go" exists, with a child that ignores
// SIGTERM. It returns once that runs, with a function that waits for both processes to be gone.
func (c *call) block() (gone func()) {
	w := c.w
	w.Helper()
	w.write(w.path("block.sh"), `(trap '' TERM; until [ -e go ]; do sleep 0.1; done) &
echo $$ $! >pids
wait
echo UNBLOCKED
`)
	c.reply(w.Bash("sh block.sh"))
	poll.Until(w, "the command to start", func() bool {
		return strings.HasSuffix(w.read("pids"), "\n") && w.logged(func(event artifacts.Event) bool {
			return event.ToolStart != nil && event.ToolStart.Subject == "sh block.sh"
		})
	})
	return func() {
		w.Helper()
		for pid := range strings.FieldsSeq(w.read("pids")) {
			poll.Until(w, "process "+pid+" to end", func() bool { return !alive(must(strconv.Atoi(pid))(w)) })
		}
	}
}

func alive(pid int) bool {
	if syscall.Kill(pid, 0) != nil {
		return false
	}
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output() // with no word of it, it counts as alive
	return !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}
