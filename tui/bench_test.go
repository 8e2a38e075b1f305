package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
)

// create makes a real run directory. The run is live for as long as the owner is not released.
func (s *site) create(number int, events ...artifacts.Event) *artifacts.Owner {
	owner, err := artifacts.NewStore(s.fleet.Paths().State).Create(artifacts.Launch{
		ID: fmt.Sprintf("r%05d", number), Task: "Look into the failing checks of the cart, and fix their cause",
		Cwd: s.dir, Agent: artifacts.Role{Name: "worker"}, Driver: "builtin", Model: "local/big",
	}, nil)
	must(s.t, err)
	must(s.t, owner.Append(append([]artifacts.Event{{State: &artifacts.StateChange{To: artifacts.Running}}}, events...)...))
	return owner
}

// applied gives every other run the record of a worktree, as a history of real work has.
func (s *site) applied(number int) []artifacts.Event {
	if number%2 == 0 {
		return nil
	}
	commit, state := fmt.Sprintf("%040d", number), s.fleet.Paths().State
	return []artifacts.Event{{Work: &artifacts.WorkChange{Work: artifacts.Work{
		State: artifacts.WorkApplied, Files: 2, Added: 30, Settled: true, Patch: state + "/runs/r00000/1.patch",
		Place: artifacts.Place{Checkout: s.dir, GitDir: s.dir + "/.git", Root: state + "/worktrees/shop", Start: commit, Base: commit, Tree: commit},
	}}}}
}

func (s *site) finish(owner *artifacts.Owner) {
	must(s.t, owner.Append(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done, Output: "Fixed the rounding."}}))
	owner.Release()
}

func (s *site) live(count int) []*artifacts.Owner {
	owners := make([]*artifacts.Owner, count)
	for i := range owners {
		owners[i] = s.create(i)
	}
	s.t.Cleanup(func() {
		for _, owner := range owners {
			s.finish(owner)
		}
	})
	return owners
}

// procField reads a number about a process from Linux's /proc.
func procField(b *testing.B, pid int, file, label string) (value float64) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		b.Skip("needs /proc")
	}
	_, rest, _ := strings.Cut(string(data), label)
	_, err = fmt.Sscan(rest, &value)
	must(b, err)
	return value
}

// BenchmarkFirstFrame times from the start of the process to the fleet on screen, and then takes
// the most memory of any start, once all of the history is listed and the cursor has moved 30 times.
func BenchmarkFirstFrame(b *testing.B) {
	for _, count := range []int{100, 10_000} {
		b.Run(fmt.Sprint(count, "-runs"), func(b *testing.B) {
			s := newSite(b, nil)
			for i := range count {
				s.finish(s.create(i, s.applied(i)...))
			}
			var own, resident, peak float64
			for b.Loop() {
				term := s.open(terminalOptions{})
				term.see("ENDED")
				b.StopTimer()
				term.see(fmt.Sprintf("1 of %d ", count))
				for i := range 30 {
					term.press("j")
					term.see(fmt.Sprintf(" %d of %d ", i+2, count))
				}
				own = max(own, procField(b, term.cmd.Process.Pid, "status", "RssAnon:")/1024)
				resident = max(resident, procField(b, term.cmd.Process.Pid, "status", "VmRSS:")/1024)
				peak = max(peak, procField(b, term.cmd.Process.Pid, "status", "VmHWM:")/1024)
				term.press("q")
				term.wait()
				b.StartTimer()
			}
			b.ReportMetric(own, "MiB-private")
			b.ReportMetric(resident, "MiB-resident")
			b.ReportMetric(peak, "MiB-peak")
		})
	}
}

func BenchmarkOpenTranscript(b *testing.B) {
	for _, megabytes := range []int{1, 100} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			s := newSite(b, nil)
			owner := s.create(0)
			var turns []artifacts.Event
			for i := range 100 {
				turns = append(turns, said("I will read the **next** file."))
				turns = append(turns, called(fmt.Sprint("c", i), "read", "cart.go", artifacts.ToolResult{Output: strings.Repeat("a line of the file\n", 490)})...)
			}
			for range megabytes {
				must(b, owner.Append(turns...))
			}
			s.finish(owner)
			run, err := s.fleet.Get("r00000")
			must(b, err)
			b.ReportAllocs()
			for b.Loop() {
				d := newDesk(b, 120, 36, deskOptions{fleet: newLiveFleet(s.fleet)})
				d.update(run)
				d.see("I will read the next file.", "Done")
			}
		})
	}
}

// BenchmarkWhileStreaming times a key, and an event of the selected run, until it is on screen,
// while 200 runs each write ten deltas a second. A frame is 33 ms.
func BenchmarkWhileStreaming(b *testing.B) {
	s := newSite(b, nil)
	owners := s.live(200)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			for _, owner := range owners[1:] {
				if err := owner.Append(artifacts.Event{Delta: &artifacts.Delta{Text: "word "}}); err != nil {
					b.Error(err)
				}
			}
		}
	}()
	defer func() { close(done); <-stopped }()
	term := s.open(terminalOptions{})
	term.see("1 of 200")
	b.Run("event", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			text := fmt.Sprintf("piece %d.", i)
			must(b, owners[0].Append(artifacts.Event{Notice: &artifacts.Notice{Text: text}}))
			term.see(text)
		}
	})
	b.Run("key", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			term.press("jk"[i%2 : i%2+1])
			term.see(fmt.Sprintf(" %d of 200", 2-i%2))
		}
	})
}

// BenchmarkIdle gives the share of a core used over ten seconds by the dashboard on 200 silent
// runs, and by an empty Bubble Tea program.
func BenchmarkIdle(b *testing.B) {
	for role, ready := range map[string]string{"": "1 of 200", "blank": "blank"} {
		b.Run(map[string]string{"": "200-runs", "blank": "empty-program"}[role], func(b *testing.B) {
			s := newSite(b, nil)
			s.live(200)
			term := s.open(terminalOptions{role: role})
			term.see(ready)
			spent := func() (total float64) {
				pid := term.cmd.Process.Pid
				threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
				for _, thread := range threads {
					total += procField(b, pid, "task/"+thread.Name()+"/schedstat", "")
				}
				return total
			}
			<-time.After(time.Second)
			before := spent()
			for b.Loop() {
				<-time.After(10 * time.Second)
			}
			b.ReportMetric(100*(spent()-before)/float64(b.Elapsed()), "%CPU")
			must(b, term.cmd.Process.Signal(syscall.SIGTERM))
		})
	}
}

// BenchmarkFrame is the work of one message with 10,000 runs listed.
func BenchmarkFrame(b *testing.B) {
	d := newDesk(b, 120, 36, deskOptions{theme: theme.Options{Depth: theme.TrueColor}})
	d.fill()
	history := make([]artifacts.Run, 10_000)
	for i := range history {
		history[i] = sample(fmt.Sprint("h", i), "", artifacts.Done, 2000+i, "An old task", 0.1)
	}
	d.update(history...)
	b.ReportAllocs()
	for b.Loop() {
		d.send(tickMsg{})
	}
}

// BenchmarkDiff opens a diff of 50,000 lines that git has made already, and then pages through it.
// BenchmarkReview has half of its 50,000 lines replace the other half, so that each has words to mark.
func BenchmarkReview(b *testing.B) {
	for _, files := range []int{1, 100} {
		d := newDesk(b, 160, 45, deskOptions{theme: theme.Options{Depth: theme.TrueColor}})
		d.fillWork()
		d.goTo("w4rk")
		var diff runtime.Diff
		for i := range files {
			lines := slices.Repeat([]string{
				"-\tif total := sum(items, 1); total > 0 { // In cents.", "-\t\treturn format(\"%d\", total)",
				"+\tif total := round(items, 2); total > 0 { // In cents.", "+\t\treturn format(\"%.2f\", total)",
			}, 125)
			diff.Files = append(diff.Files, runtime.FileDiff{Path: fmt.Sprintf("cart/%d.go", i), Hunks: []runtime.Hunk{hunkOf(1, lines...)}})
		}
		d.press("w")
		b.Run(fmt.Sprint("open/", files*500), func(b *testing.B) {
			for b.Loop() {
				diff.Version += "v"
				d.fleet.diffs["w4rk"] = diff
				d.press("d")
			}
		})
		b.Run(fmt.Sprint("page/", files*500), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if i%5 == 0 {
					// An empty search makes the tab forget the lines that it has drawn.
					d.m.diff.Search("")
					d.m.diff.Act(keys.Bottom)
				}
				d.press("pgup")
			}
			d.see("round(items, 2)")
		})
	}
}

func BenchmarkDiff(b *testing.B) {
	d := newDesk(b, 120, 36, deskOptions{theme: theme.Options{Depth: theme.TrueColor}})
	d.fillWork()
	d.goTo("w4rk")
	var diff runtime.Diff
	for i := range 100 {
		lines := slices.Repeat([]string{"+\ttotal += item.Price * item.Count"}, 500)
		diff.Files = append(diff.Files, runtime.FileDiff{Path: fmt.Sprintf("cart/%d.go", i), Hunks: []runtime.Hunk{hunkOf(1, lines...)}})
	}
	b.Run("open", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			diff.Version = fmt.Sprint("v", i)
			d.fleet.diffs["w4rk"] = diff
			d.press("d")
		}
		d.see("file 1 of 100")
	})
	b.Run("key", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			d.press([]string{"G", "pgup", "[", "k", "g"}[i%5])
		}
	})
}

// BenchmarkBacklogOnScreen takes in a backlog of which half is one mission, and moves the cursor in it.
func BenchmarkBacklogOnScreen(b *testing.B) {
	for _, count := range []int{100, 1_000, 10_000} {
		mission := runtime.Mission{Name: "big", Objective: "Do it all", State: runtime.MissionOpen, Total: count / 2}
		tasks := make([]runtime.Task, count)
		for i := range tasks {
			tasks[i] = runtime.Task{ID: fmt.Sprint("t", i), Name: fmt.Sprint("step-", i), Task: "Take the next step", State: runtime.TaskHeld}
			if i%2 == 0 {
				tasks[i].Mission, tasks[i].Depth = mission.Name, i
				mission.Tasks = append(mission.Tasks, tasks[i])
			}
		}
		d := newDesk(b, 160, 45, deskOptions{})
		b.Run(fmt.Sprint("change/", count), func(b *testing.B) {
			for b.Loop() {
				d.plan(tasks, []runtime.Mission{mission})
			}
		})
		b.Run(fmt.Sprint("key/", count), func(b *testing.B) {
			for b.Loop() {
				d.press("j")
			}
		})
	}
}

// BenchmarkFirstFrameOfTasks times from the start of the process to a real backlog on screen, each task after the last.
func BenchmarkFirstFrameOfTasks(b *testing.B) {
	for _, count := range []int{100, 1_000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := newSite(b, func(scripted.Request) scripted.Reply { return scripted.Reply{} })
			specs := make([]runtime.TaskSpec, count)
			for i := range specs {
				specs[i] = runtime.TaskSpec{Launch: runtime.LaunchSpec{Task: fmt.Sprint("Step ", i), Cwd: s.dir}, Hold: i == 0}
				if i > 0 {
					specs[i].After = []string{fmt.Sprint("step-", i-1)}
				}
			}
			_, err := s.fleet.Backlog().Add(b.Context(), specs...)
			must(b, err)
			for b.Loop() {
				term := s.open(terminalOptions{})
				term.see("after step-0")
				b.StopTimer()
				term.press("q")
				term.wait()
				b.StartTimer()
			}
		})
	}
}
