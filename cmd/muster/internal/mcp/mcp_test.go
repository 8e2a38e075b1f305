package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/cmd/muster/internal/mcp"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	m.Run()
}

// world is a client of the SDK, joined by pipes to a server whose model answers once it is released.
type world struct {
	*testing.T
	ctx      context.Context
	home     string
	fleet    *runtime.Fleet
	session  *sdk.ClientSession
	release  chan struct{}
	progress chan string
	// interrupt ends the server as a signal does, hangUp closes its input, and served has what Serve returned.
	interrupt, hangUp func()
	served            chan error
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 90*time.Second)
	t.Cleanup(cancel)
	w := &world{T: t, ctx: ctx, home: t.TempDir(), release: make(chan struct{}), progress: make(chan string, 100), served: make(chan error, 1)}
	script := func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "THE ANSWER", Hold: w.release} }
	f := fleettest.New(t, script, fleettest.Options{Home: w.home, Env: []string{"TMPDIR=" + w.home}})
	w.fleet = f.Fleet
	w.ok(os.WriteFile(filepath.Join(w.home, "config.yaml"), fmt.Appendf(nil, `providers:
  local:
    base_url: %s
    models: {big: {price: {input: 10, output: 0}}}
notify:
  command: cat >>"$MUSTER_HOME/notified"
`, f.Model.BaseURL(config.OpenAIChat)), 0o600))

	fromClient, toServer := io.Pipe()
	fromServer, toClient := io.Pipe()
	serving, interrupt := context.WithCancel(ctx)
	w.interrupt, w.hangUp = interrupt, func() { w.ok(toServer.Close()) }
	dir := t.TempDir()
	go func() {
		defer toClient.Close()
		w.served <- mcp.Serve(serving, w.fleet, dir, fromClient, toClient, "1.2.3")
	}()
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *sdk.ProgressNotificationClientRequest) {
			w.progress <- note.Params.Message
		},
	})
	var err error
	w.session, err = client.Connect(ctx, &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	w.ok(err)
	t.Cleanup(func() { _ = w.session.Close() }) // The server may have gone first.
	return w
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) call(name, args string) (text string, failed bool) {
	w.Helper()
	result, err := w.session.CallTool(w.ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	w.ok(err)
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func (w *world) launch() string {
	w.Helper()
	text, _ := w.call("launch", `{"agent":"scout","task":"look","name":"looker","model":null,"timeout":0,"worktree":"","gate":null}`)
	var run artifacts.Run
	if json.Unmarshal([]byte(text), &run) != nil || run.ID == "" {
		w.Fatalf("launch gave %s", text)
	}
	return run.ID
}

// startWait returns once a wait has sent its first progress.
func (w *world) startWait(ctx context.Context) {
	w.Helper()
	params := &sdk.CallToolParams{Name: "wait", Arguments: json.RawMessage(`{"timeout":3600}`)}
	params.SetProgressToken("token")
	go w.session.CallTool(ctx, params) //nolint:errcheck // The test cuts it.
	select {
	case message := <-w.progress:
		if !strings.Contains(message, "looker") {
			w.Fatalf("the progress is %q", message)
		}
	case <-w.ctx.Done():
		w.Fatal("wait sent no progress")
	}
}

func TestServerOffersItsToolsWithInstructions(t *testing.T) {
	w := newWorld(t)
	var names []string
	for tool, err := range w.session.Tools(w.ctx, nil) {
		w.ok(err)
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	if strings.Join(names, " ") != "add_task backlog control launch list_agents mission reply status wait workflow" {
		t.Errorf("the tools are %v", names)
	}
	hello := w.session.InitializeResult()
	if text := hello.Instructions; hello.ServerInfo.Version != "1.2.3" || !strings.Contains(text, "- reviewer: ") || len(text) > 2048 {
		t.Errorf("version %s has the instructions %q", hello.ServerInfo.Version, text)
	}
	if text, failed := w.call("list_agents", `null`); failed || !strings.Contains(text, `"name":"worker"`) {
		t.Errorf("list_agents gave %s", text)
	}
	if text, failed := w.call("status", `{"id":"nobody"}`); !failed || !strings.Contains(text, "no such run") {
		t.Errorf("status of no run gave %s", text)
	}
}

func TestOneFinishIsAnnouncedReportedAndCountedOnce(t *testing.T) {
	w := newWorld(t)
	var dashboards []<-chan runtime.Update
	for range 2 {
		updates, err := w.fleet.Watch(t.Context())
		w.ok(err)
		dashboards = append(dashboards, updates)
	}
	w.launch()
	close(w.release)
	first, _ := w.call("wait", `{"ids":null,"all":false,"timeout":90}`)
	second, _ := w.call("wait", `{"ids":[],"timeout":0}`)
	if !strings.Contains(first, "THE ANSWER") || !strings.HasPrefix(second, `{"runs":[],"requests":[],"timed_out":false`) {
		t.Fatalf("the waits gave\n%s\n%s", first, second)
	}
	for _, updates := range dashboards {
		poll.Until(w, "the fleet is as the test expects", func() bool {
			return slices.ContainsFunc((<-updates).Runs, func(run artifacts.Run) bool { return run.State == artifacts.Done })
		})
	}
	var notified []byte
	poll.Until(w, "the fleet is as the test expects", func() bool {
		notified, _ = os.ReadFile(filepath.Join(w.home, "notified")) // It may not be there yet.
		return len(notified) > 0
	})
	calls := 0
	_, err := artifacts.ReadLedger(artifacts.NewStore(w.home).DayLedger(time.Now()), 0, func(artifacts.Spend) bool { calls++; return true })
	w.ok(err)
	if strings.Count(string(notified), `"event":"done"`) != 1 || calls != 1 {
		t.Fatalf("%d calls were counted, and the hook got %s", calls, notified)
	}
}

func TestRunOutlivesAServerThatEndsInMidWait(t *testing.T) {
	for name, end := range map[string]func(*world){"hang-up": func(w *world) { w.hangUp() }, "signal": func(w *world) { w.interrupt() }} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := w.launch()
			w.startWait(w.ctx)
			end(w)
			w.ok(<-w.served)
			w.ok(w.ctx.Err())
			close(w.release)
			result, err := w.fleet.Wait(w.ctx, runtime.WaitSpec{Refs: []string{id}})
			w.ok(err)
			if result.Runs[0].Output != "THE ANSWER" {
				t.Fatalf("the run is %+v", result.Runs[0])
			}
		})
	}
}
