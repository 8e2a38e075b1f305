package grid_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/testdata/vterm"
)

// times are the samples of one measurement.
type times []time.Duration

// at returns the time that a share of the samples stay within, in milliseconds.
func (t times) at(share float64) float64 {
	sorted := slices.Sorted(slices.Values(t))
	return sorted[int(share*float64(len(t)-1)+0.5)].Seconds() * 1000
}

// timeSteers times muster steer, from before it starts until the model has the text. Each cuts a long tool call.
func (w *world) timeSteers(id string, count int) (samples times) {
	c := w.next()
	for i := range count {
		c.bash(fmt.Sprintf("echo %d > %q; sleep 600", i, w.Desk.Home+"/began"))
		poll.Until(w, "the tool runs", func() bool { return read(w.Desk.Home, "began") == fmt.Sprintln(i) })
		text := fmt.Sprintf("STEER-%d.", i)
		steer, began := w.Desk.Command("steer", id, text, "--mode", "now"), time.Now()
		w.OK(steer.Start())
		c = w.next()
		samples = append(samples, time.Since(began))
		w.OK(steer.Wait())
		if !strings.Contains(c.Text(), text) {
			w.Fatalf("the model was not sent %s", text)
		}
	}
	c.say("Done.")
	return samples
}

// timeFirstFrame times a dashboard, from before it starts until it shows a text.
func (w *world) timeFirstFrame(m *gridtest.Machine, text string) time.Duration {
	dashboard, began := m.Command(), time.Now()
	term := vterm.StartSized(w, dashboard, 120, 36)
	term.See(text)
	took := time.Since(began)
	term.Press("q")
	term.Wait()
	return took
}

// BenchmarkSteer has a real desk, and a real hub that is also the host. A run that can move waits for the hub at each sync of its log.
func BenchmarkSteer(b *testing.B) {
	for name, on := range map[string]string{"pinned": "box", "movable": "any"} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, gridtest.Options{})
			var samples times
			for b.Loop() {
				samples = append(samples, w.timeSteers(w.launchOn(on), 50)...)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(samples.at(0.5), "ms-median")
			b.ReportMetric(samples.at(1), "ms-longest")
		})
	}
}

// BenchmarkTakeover times from the kill of a host in a tool, under the real lease, until the model hears from the next.
func BenchmarkTakeover(b *testing.B) {
	var samples times
	for b.Loop() {
		p := newPair(b, gridtest.Options{})
		p.next().bash(p.beat())
		p.awaitBeat()
		began := time.Now()
		p.first.Kill()
		c := p.next()
		samples = append(samples, time.Since(began))
		if !strings.Contains(c.Text(), p.second.Seat(p.id)) {
			b.Fatalf("the model was sent %s", c.Text())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples.at(1)/1000, "s")
}

// BenchmarkLargeGrid measures a real hub, a real host and a real desk, beside a crowd of hosts that are simulated.
func BenchmarkLargeGrid(b *testing.B) {
	const localTask = "Work alone"
	w := newScriptedWorld(b, gridtest.Options{OnlyHub: true}, func(request scripted.Request) *scripted.Reply {
		if strings.Contains(request.Text(), localTask) {
			return new(bash("sleep 3600"))
		}
		return nil
	})
	w.AddHost("real", 2)
	alone := w.NewMachine("alone")
	must(alone.Fleet.Launch(w.ctx, w.spec(runtime.LaunchSpec{Task: localTask, Cwd: alone.Home})))(w)

	crowd := w.newCrowd(100, 100)
	stop := crowd.work()
	defer stop()
	poll.Until(w, "the desk lists the crowd's runs", func() bool {
		return len(must(w.Desk.Fleet.List(runtime.Filter{}))(w)) >= len(crowd.runs)
	})
	hub := w.Hub.Processes("muster-grid")[0]
	var steers, frames, localFrames times
	began, appends, cpu := time.Now(), crowd.appends.Load(), w.cpuTime(hub)
	for b.Loop() {
		steers = append(steers, w.timeSteers(w.launchOn("real"), 200)...)
		for range 15 {
			frames = append(frames, w.timeFirstFrame(w.Desk, crowdTask))
			localFrames = append(localFrames, w.timeFirstFrame(alone, localTask))
		}
	}
	took := time.Since(began).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(crowd.appends.Load()-appends)/took, "appends/s")
	b.ReportMetric((w.cpuTime(hub)-cpu).Seconds()/took, "hub-cores")
	b.ReportMetric(w.memory(hub), "hub-MiB")
	b.ReportMetric(steers.at(0.5), "steer-ms-median")
	b.ReportMetric(steers.at(0.99), "steer-ms-p99")
	b.ReportMetric(frames.at(0.5), "frame-ms")
	b.ReportMetric(localFrames.at(0.5), "local-frame-ms")
}

// cpuTime is what a process has used, in the kernel and outside it.
func (w *world) cpuTime(pid int) time.Duration {
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond
	_, afterName, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))(w)), ") ")
	fields := strings.Fields(afterName)
	return tick * time.Duration(must(strconv.Atoi(fields[userTime]))(w)+must(strconv.Atoi(fields[systemTime]))(w))
}

// memory is the PSS of a process, in MiB.
func (w *world) memory(pid int) float64 {
	_, rest, _ := strings.Cut(read(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "\nPss:")
	var kibibytes float64
	must(fmt.Sscan(rest, &kibibytes))(w)
	return kibibytes / 1024
}
