package tui

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/drafts"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/theme"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// recorder is a fleet with fixed ids and times, for tests of the screen alone. The tests that drive
// a terminal use the real runtime.
type recorder struct {
	workshop
	memory
	mu       sync.Mutex
	logs     map[string][]artifacts.Event
	whole    map[string]artifacts.Run
	drivers  []runtime.DriverInfo
	last     *runtime.LaunchSpec
	refusal  error
	sent     []string
	launches []runtime.LaunchSpec
	reads    int

	conversations []runtime.Conversation
	tasks         []runtime.Task
	missions      []runtime.Mission
	machines      []runtime.Machine
	ownLaunches   map[string]*artifacts.Launch
}

const (
	pageEvents = 20
	// eventBytes makes a log of a few hundred events larger than the transcript's window.
	eventBytes = 32 << 10
)

func (r *recorder) record(words ...string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, strings.TrimSpace(strings.Join(words, " ")))
	return r.refusal
}

func (r *recorder) SteerWith(_ context.Context, id string, spec runtime.SteerSpec) (artifacts.Receipt, error) {
	switch {
	case len(spec.Images) > 0:
		return artifacts.Receipt{}, r.record("steer", id, spec.Text, "with", strings.Join(spec.Images, "|"), fmt.Sprint("resume=", spec.Resume))
	case spec.Resume:
		return artifacts.Receipt{Verb: artifacts.Resume}, r.record("resume", id, spec.Text)
	default:
		return artifacts.Receipt{Verb: artifacts.Steer}, r.record("steer", id, string(spec.Mode), spec.Text)
	}
}

func (r *recorder) Park(_ context.Context, id string) (artifacts.Run, error) {
	return artifacts.Run{}, r.record("park", id)
}

func (r *recorder) Stop(_ context.Context, id string) (artifacts.Run, error) {
	return artifacts.Run{}, r.record("stop", id)
}

func (r *recorder) Resume(_ context.Context, id string, spec runtime.ResumeSpec) (artifacts.Run, error) {
	return artifacts.Run{}, r.record("resume", id, spec.Text+limits.Describe(spec.Budget))
}

func (r *recorder) Retarget(_ context.Context, id, text string) (artifacts.Receipt, error) {
	return artifacts.Receipt{}, r.record("retarget", id, text)
}

func (r *recorder) Fork(_ context.Context, id string, spec runtime.ForkSpec) (artifacts.Run, error) {
	return artifacts.Run{ID: "f2rk"}, r.record("fork", id, spec.Text)
}

func (r *recorder) Reply(_ context.Context, request, text string) (artifacts.Receipt, error) {
	return artifacts.Receipt{}, r.record("reply", request, text)
}

func (r *recorder) Launch(_ context.Context, spec runtime.LaunchSpec) (runtime.Launched, error) {
	r.launches = append(r.launches, spec)
	run := artifacts.Run{ID: fmt.Sprint("n", len(r.launches)), Agent: spec.Agent, Task: spec.Task, State: artifacts.Queued, Created: noon, Changed: noon}
	return runtime.Launched{Run: run}, r.refusal
}

func (r *recorder) AddTask(_ context.Context, spec runtime.TaskSpec) (runtime.ChangedTasks, error) {
	return runtime.ChangedTasks{Tasks: []runtime.Task{{ID: "t2sk", Name: "added"}}}, r.record("add", spec.Launch.Task)
}

func (r *recorder) Overview() ([]runtime.Task, []runtime.Mission, error) {
	return r.tasks, r.missions, nil
}
func (r *recorder) Advance(context.Context) ([]runtime.Task, error) { return nil, nil }

func (r *recorder) Agents(string) ([]runtime.AgentInfo, []string, error) {
	return []runtime.AgentInfo{
		{Name: "critic", Description: "Gives a second opinion", Driver: "codex", OwnDriver: true, Available: true},
		{Name: "planner", Description: "Turns a goal into a plan", Driver: "builtin", Model: "local/big", Available: true},
		{Name: "scout", Description: "Explores a codebase", Driver: "builtin", Model: "local/big", Available: true, Aliases: []string{"explore"}},
		{Name: "worker", Description: "Carries out a coding task", Driver: "builtin", Model: "local/big", Available: true},
	}, nil, nil
}

func (r *recorder) Drivers(string) ([]runtime.DriverInfo, error) { return r.drivers, nil }
func (r *recorder) Models(string) ([]string, error)              { return []string{"local/big", "local/small"}, nil }
func (r *recorder) Settings(string) (*config.Settings, error)    { return config.Defaults(), nil }
func (r *recorder) Get(id string) (artifacts.Run, error)         { return r.whole[id], nil }

func (r *recorder) KnownMachines() ([]runtime.Machine, bool) { return r.machines, r.machines != nil }
func (r *recorder) OwnLaunch(id string) *artifacts.Launch    { return r.ownLaunches[id] }

func (r *recorder) LastLaunch(string) (runtime.LaunchSpec, bool) {
	if r.last == nil {
		return runtime.LaunchSpec{}, false
	}
	return *r.last, true
}

func (r *recorder) RememberLaunch(_ string, spec runtime.LaunchSpec) error {
	spec.Task, spec.Name, spec.Images = "", "", nil
	r.last = &spec
	return nil
}

func (r *recorder) page(id string, from, to int64, more bool) (artifacts.Page, error) {
	r.reads++
	return artifacts.Page{Events: slices.Clone(r.logs[id][from:to]), Start: from * eventBytes, End: to * eventBytes, More: more}, nil
}

func (r *recorder) EventsAfter(id string, offset int64) (artifacts.Page, error) {
	size := int64(len(r.logs[id]))
	to := min(offset/eventBytes+pageEvents, size)
	return r.page(id, offset/eventBytes, to, to < size)
}

func (r *recorder) EventsBefore(id string, offset int64) (artifacts.Page, error) {
	to := offset / eventBytes
	if offset < 0 {
		to = int64(len(r.logs[id]))
	}
	from := max(0, to-pageEvents)
	return r.page(id, from, to, from > 0)
}

// desk runs the model without a terminal. Every command is finished before the next message, so a
// check never sees an old screen.
type desk struct {
	t       testing.TB
	m       *model
	fleet   *recorder
	now     time.Time
	written bytes.Buffer
	timers  int
	quit    bool
}

type deskOptions struct {
	theme  theme.Options
	keys   map[string][]string
	fleet  fleet
	drafts *drafts.Store
	dir    string
}

func testKit(look theme.Options, overrides map[string][]string) ui.Kit {
	bindings, _ := keys.NewMap(overrides)
	return ui.Kit{Theme: theme.New(look), Keys: bindings}
}

func newDesk(tb testing.TB, width, height int, options deskOptions) *desk {
	d := &desk{t: tb, now: noon, fleet: &recorder{
		workshop: workshop{diffs: map[string]runtime.Diff{}, asked: map[string]int{}},
		logs:     map[string][]artifacts.Event{}, whole: map[string]artifacts.Run{},
		drivers: []runtime.DriverInfo{{Name: "builtin", Available: true}, {Name: "pi", Hint: "install pi"}},
	}}
	if options.fleet == nil {
		options.fleet = d.fleet
	}
	d.m = newModel(context.Background(), setup{
		Options: Options{Dir: cmp.Or(options.dir, shop)}, kit: testKit(options.theme, options.keys), fleet: options.fleet, mergeQueue: queueRecorder{d.fleet},
		terminal: &outside.Terminal{Out: &d.written}, settings: config.Defaults(), drafts: cmp.Or(options.drafts, drafts.InMemory()), home: "/home/demo",
		clock: func() time.Time { return d.now },
		after: func(time.Duration, func(time.Time) tea.Msg) tea.Cmd { d.timers++; return nil },
	})
	d.run(d.m.Init())
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

// busyDesk shows the sample fleet, with the run that asks for a decision selected.
func busyDesk(tb testing.TB, width, height int) *desk {
	d := newDesk(tb, width, height, deskOptions{})
	d.fill()
	return d
}

func (d *desk) fill() {
	d.fleet.logs, d.fleet.cost = sampleLogs(), sampleCost()
	d.update(sampleRuns()...)
}

func (d *desk) send(msg tea.Msg) {
	_, cmd := d.m.Update(msg)
	d.run(cmd)
	d.reportMarks()
}

func (d *desk) run(first tea.Cmd) {
	for queue, steps := []tea.Cmd{first}, 0; len(queue) > 0; queue, steps = queue[1:], steps+1 {
		if steps > 20_000 {
			d.t.Fatalf("the model never comes to rest:\n%s", d.screen())
		}
		if queue[0] == nil {
			continue
		}
		switch msg := queue[0]().(type) {
		case nil:
		case tea.BatchMsg:
			queue = append(queue, msg...)
		case tea.QuitMsg:
			d.quit = true
		default:
			_, cmd := d.m.Update(msg)
			queue = append(queue, cmd)
		}
	}
}

func (d *desk) update(runs ...artifacts.Run) {
	for i := range runs {
		runs[i].Seq = max(runs[i].Seq, int64(len(d.fleet.logs[runs[i].ID])))
	}
	d.send(runtime.Update{Runs: runs})
}

func (d *desk) change(id string, change func(*artifacts.Run)) {
	run, _ := d.m.roster.Run(id)
	change(&run)
	d.update(run)
}

// log appends to a run's log, and tells the dashboard that it has grown.
func (d *desk) log(id string, events ...artifacts.Event) {
	for _, event := range events {
		event.Seq, event.Time = int64(len(d.fleet.logs[id])+1), d.now
		d.fleet.logs[id] = append(d.fleet.logs[id], event)
	}
	d.change(id, func(*artifacts.Run) {})
}

func (d *desk) wait(span time.Duration) {
	d.now = d.now.Add(span)
	d.send(tickMsg{})
}

func keyOf(name string) tea.KeyMsg {
	for key := tea.KeyF20; key <= tea.KeyBackspace; key++ {
		if key != tea.KeyRunes && key != tea.KeySpace && key.String() == name {
			return tea.KeyMsg{Type: key}
		}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(name)}
}

// press sends each argument as the key of that name, or else as text typed fast.
func (d *desk) press(names ...string) {
	for _, name := range names {
		d.send(keyOf(name))
	}
}

func (d *desk) paste(text string) {
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func (d *desk) click(text string) {
	d.t.Helper()
	for y, line := range strings.Split(d.screen(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			d.send(tea.MouseMsg{X: cells.Width(before), Y: y, Button: tea.MouseButtonLeft})
			return
		}
	}
	d.t.Fatalf("there is no %q to click:\n%s", text, d.screen())
}

func (d *desk) goTo(id string) {
	d.m.roster.Select(id)
	d.send(tickMsg{})
}

func (d *desk) screen() string { return cells.Strip(d.m.View()) }

func (d *desk) selected() string {
	if subject := d.m.roster.Subject(); subject != nil {
		return subject.Run.ID
	}
	return ""
}

func (d *desk) see(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		if !strings.Contains(d.screen(), text) {
			d.t.Fatalf("the screen lacks %q:\n%s", text, d.screen())
		}
	}
}

func (d *desk) seeNo(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		if strings.Contains(d.screen(), text) {
			d.t.Fatalf("the screen shows %q:\n%s", text, d.screen())
		}
	}
}

// sent checks all that the fleet was told since the last check, in any order.
func (d *desk) sent(want ...string) {
	d.t.Helper()
	if got := slices.Sorted(slices.Values(d.fleet.sent)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		d.t.Fatalf("sent %q, want %q:\n%s", got, want, d.screen())
	}
	d.fleet.sent = nil
}
