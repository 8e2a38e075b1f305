package builtin_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/testdata/poll"
)

const (
	deadline = time.Minute
	testKey  = "key-of-the-test-provider"
)

// run is a Host with real processes, and a log that goes through JSON as the real one does.
type run struct {
	t     testing.TB
	model *scripted.Server
	spec  agents.Spec

	ask    func(context.Context, agents.Question) (string, error)
	permit func(context.Context, artifacts.ToolCall) (agents.Verdict, error)

	mu       sync.Mutex
	log      [][]byte
	pending  []artifacts.Message
	answered []string
	calls    int
	progress int
}

func onEachAPI(t *testing.T, test func(t *testing.T, api config.API)) {
	for _, api := range []config.API{config.OpenAIChat, config.OpenAIResponses, config.Anthropic, config.Gemini} {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

// inOrder is a script that gives these replies, and then says "Done.".
func inOrder(replies ...scripted.Reply) func(scripted.Request) scripted.Reply {
	var mu sync.Mutex
	return func(scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		if len(replies) == 0 {
			return scripted.Reply{Text: "Done."}
		}
		reply := replies[0]
		replies = replies[1:]
		return reply
	}
}

type args = map[string]any

func bash(command string) scripted.Reply { return scripted.Tool("bash", args{"command": command}) }

// newRun has the task "the task" pending, on the model API/big. Every API is a provider of that name.
func newRun(tb testing.TB, api config.API, script func(scripted.Request) scripted.Reply) *run {
	model, err := scripted.StartStrict(scripted.Strict{}, script)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		model.Close()
		// The driver can cure a refusal, which would hide the fault behind it.
		for _, request := range model.Requests() {
			if request.Refused != "" {
				tb.Errorf("%s would refuse a request: %s", request.API, request.Refused)
			}
		}
	})
	settings := config.Defaults()
	settings.Providers = map[string]config.Provider{}
	for _, api := range []config.API{config.OpenAIChat, config.OpenAIResponses, config.Anthropic, config.Gemini} {
		big := config.ModelSpec{
			Context: 100_000, MaxOutput: 8000, Thinking: new(true), Vision: new(true),
			Price: &config.Price{Input: 2, Output: 10, CacheRead: 1, CacheWrite: 3},
		}
		plain := big
		plain.Thinking, plain.Vision = new(false), new(false)
		settings.Providers[string(api)] = config.Provider{
			API: api, BaseURL: model.BaseURL(api), APIKeyEnv: "TEST_KEY", Models: map[string]config.ModelSpec{"big": big, "plain": plain},
		}
	}
	r := &run{t: tb, model: model, spec: agents.Spec{
		Launch: artifacts.Launch{ID: "run1", Cwd: filepath.Join(tb.TempDir(), "it's ü"), Model: string(api) + "/big"},
		Dir:    tb.TempDir(), Settings: settings,
		Env: config.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + tb.TempDir(), "TEST_KEY=" + testKey},
	}}
	r.write(".git/HEAD", "")
	r.pending = []artifacts.Message{{ID: artifacts.TaskID, Origin: artifacts.FromTask, Text: "the task"}}
	return r
}

func (r *run) path(name string) string { return filepath.Join(r.spec.Launch.Cwd, name) }

func (r *run) write(name, content string) {
	r.t.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o644))
}

func (r *run) read(name string) string {
	data, _ := os.ReadFile(r.path(name)) // A missing file reads as empty.
	return string(data)
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) steer(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, artifacts.Message{ID: "steer" + strconv.Itoa(len(r.log)) + text, Origin: artifacts.FromSteer, Text: text})
}

// turn runs one turn in a conversation of its own, as a new runner would.
func (r *run) turn(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	if err := builtin.New().Check(ctx, r.spec); err != nil {
		return "", err
	}
	opening, opened := context.WithCancel(ctx)
	conversation, err := builtin.New().Open(opening, r.spec, r)
	opened()
	if err != nil {
		return "", err
	}
	answer, err := conversation.Turn(ctx)
	return answer, errors.Join(err, conversation.Close())
}

func (r *run) finish() string {
	r.t.Helper()
	answer, err := r.turn(r.t.Context())
	r.must(err)
	return answer
}

// cutWhen runs a turn and cancels it once the condition holds.
func (r *run) cutWhen(condition func() bool) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := r.turn(ctx)
		ended <- err
	}()
	poll.Until(r.t, "the run is as the test expects", condition)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		r.t.Fatalf("the turn ended with %v, want it cancelled", err)
	}
}

func (r *run) lastRequest() scripted.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// recorded returns one kind of payload from the log.
func recorded[T any](r *run, pick func(artifacts.Event) *T) []T {
	var found []T
	for event, err := range r.History() {
		r.must(err)
		if payload := pick(event); payload != nil {
			found = append(found, *payload)
		}
	}
	return found
}

func (r *run) starts() []artifacts.ToolCall {
	return recorded(r, func(e artifacts.Event) *artifacts.ToolCall { return e.ToolStart })
}

func (r *run) results() []artifacts.ToolResult {
	return recorded(r, func(e artifacts.Event) *artifacts.ToolResult { return e.ToolEnd })
}

func (r *run) notices() []artifacts.Notice {
	return recorded(r, func(e artifacts.Event) *artifacts.Notice { return e.Notice })
}

func (r *run) usages() []artifacts.CallUsage {
	return recorded(r, func(e artifacts.Event) *artifacts.CallUsage { return e.Usage })
}

func (r *run) deltas() []artifacts.Delta {
	return recorded(r, func(e artifacts.Event) *artifacts.Delta { return e.Delta })
}

func (r *run) Record(events ...artifacts.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		line, err := json.Marshal(event)
		if err != nil {
			return err
		}
		r.log = append(r.log, line)
	}
	return nil
}

func (r *run) History() iter.Seq2[artifacts.Event, error] {
	r.mu.Lock()
	defer r.mu.Unlock()
	log := r.log
	return func(yield func(artifacts.Event, error) bool) {
		for _, line := range log {
			var event artifacts.Event
			err := json.Unmarshal(line, &event)
			if !yield(event, err) {
				return
			}
		}
	}
}

func (r *run) Progress() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress++
}

func (r *run) Pending() []artifacts.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pending)
}

func (r *run) Steered() <-chan struct{} { return nil }

func (r *run) Delivered(ids ...string) error {
	var receipts []artifacts.Event
	r.mu.Lock()
	r.pending = slices.DeleteFunc(r.pending, func(message artifacts.Message) bool {
		if !slices.Contains(ids, message.ID) {
			return false
		}
		receipts = append(receipts, artifacts.Event{Receipt: &artifacts.Receipt{ID: message.ID, State: artifacts.ReceiptDelivered, Message: &message}})
		return true
	})
	r.mu.Unlock()
	return r.Record(receipts...)
}

func (r *run) BeforeCall(context.Context) error {
	r.calls++
	return nil
}

func (r *run) Ask(ctx context.Context, question agents.Question) (string, error) {
	return r.ask(ctx, question)
}

func (r *run) Permit(ctx context.Context, call artifacts.ToolCall, unsaid config.Action) (agents.Verdict, error) {
	if r.permit != nil {
		return r.permit(ctx, call)
	}
	return agents.Verdict{Allowed: unsaid == config.Allow}, nil
}

func (r *run) Answered() []string { return r.answered }

type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func (r *run) Start(program agents.Program) (agents.Process, error) {
	p := &process{done: make(chan struct{}), cmd: &exec.Cmd{
		Path: program.Path, Args: program.Args, Dir: program.Dir, Env: program.Env,
		Stdout: program.Stdout, Stderr: program.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	if program.Stdin != nil {
		p.cmd.Stdin = program.Stdin
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ExitCode has the outcome.
		close(p.done)
	}()
	r.t.Cleanup(p.Kill)
	return p, nil
}

func (p *process) Done() <-chan struct{} { return p.done }
func (p *process) ExitCode() int         { return p.cmd.ProcessState.ExitCode() }
func (p *process) Terminate()            { _ = p.cmd.Process.Signal(syscall.SIGTERM) }
func (p *process) Kill()                 { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
