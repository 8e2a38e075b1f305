package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// sweepEvery is how often a dashboard looks for dead runners.
const sweepEvery = 5 * time.Second

func TestADashboardOnSilentRunsReadsNothingAndMakesUpNoSweep(t *testing.T) {
	poll.TakesLong(t)
	t.Parallel()
	const silent = 60
	finish := make(chan struct{})
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Thinking it over.", Hold: finish} },
		"limits: {concurrency: 64, idle_timeout: 1h}")
	s.write(s.inProject("wide.js"), fmt.Sprintf(
		`await runs.all(Array.from({length: %d}, (_, i) => ({key: "k" + i, agent: "scout", task: "Be silent"})))`, silent))
	flow := s.muster("workflow", "wide.js")
	var runs []artifacts.Run
	poll.Until(s, "all have fallen silent", func() bool {
		var err error
		runs, err = s.fleet.List(runtime.Filter{})
		s.must(err)
		spoke := 0
		for _, run := range runs {
			if strings.Contains(s.events(run.ID), "Thinking it over.") {
				spoke++
			}
		}
		return spoke == silent
	})
	// The spy cannot tell who reads a file, so the dashboard must be the only one that can.
	runner := s.runner(flow)
	s.suspend(runner)
	defer syscall.Kill(runner, syscall.SIGCONT) //nolint:errcheck // A runner that is gone needs none.

	files := s.spyOn(runs)
	screen := s.openDashboard()
	pid := screen.cmd.Process.Pid
	screen.see(fmt.Sprint(silent+1, " running"), "› wide")
	files.awaitQuietSweep()
	if files.reads < silent {
		t.Fatalf("the dashboard was seen to read only %d times as it opened", files.reads)
	}
	children := s.childrenOf(pid)
	files.reads = 0

	s.suspend(pid)
	files.count()
	files.sweeps = 0
	<-time.After(2*sweepEvery + time.Second) // The pause is the input of this test.
	continued := time.Now()
	s.must(syscall.Kill(pid, syscall.SIGCONT))
	poll.Until(s, "the dashboard sweeps", func() bool { files.count(); return files.sweeps > 0 })
	screen.press("?")
	screen.see("Type to filter")

	files.count()
	if allowed := 1 + int(time.Since(continued)/sweepEvery); files.sweeps > allowed {
		t.Errorf("%d sweeps followed the pause, want at most %d", files.sweeps, allowed)
	}
	if files.reads > 0 {
		t.Errorf("the files of silent runs were read %d times", files.reads)
	}
	if now := s.childrenOf(pid); now != children {
		t.Errorf("the dashboard has started a process: its children were %+v, and are %+v", children, now)
	}
}

// spy counts the reads of the runs' files, and the sweeps, each of which lists the folder of live runs once.
type spy struct {
	site          *site
	fd, liveWatch int
	reads, sweeps int
}

func (s *site) spyOn(runs []artifacts.Run) *spy {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	s.must(err)
	s.Cleanup(func() { s.must(unix.Close(fd)) })
	for _, run := range runs {
		_, err := unix.InotifyAddWatch(fd, s.runDir(run.ID), unix.IN_ACCESS)
		s.must(err)
	}
	// The closes keep two opens in a row from being merged into one event.
	liveWatch, err := unix.InotifyAddWatch(fd, filepath.Join(s.home, "live"), unix.IN_OPEN|unix.IN_CLOSE_NOWRITE)
	s.must(err)
	return &spy{site: s, fd: fd, liveWatch: liveWatch}
}

// count takes in the events so far.
func (spy *spy) count() {
	for buffer := make([]byte, 64<<10); ; {
		n, err := unix.Read(spy.fd, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return
		}
		spy.site.must(err)
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			_, err := binary.Decode(rest, binary.NativeEndian, &event)
			spy.site.must(err)
			rest = rest[unix.SizeofInotifyEvent+event.Len:]
			if int(event.Wd) != spy.liveWatch {
				spy.reads++
			} else if event.Mask == unix.IN_OPEN|unix.IN_ISDIR {
				spy.sweeps++
			}
		}
	}
}

// awaitQuietSweep waits for a sweep that comes long after the last read. The listings of a dashboard that
// is still opening do not.
func (spy *spy) awaitQuietSweep() {
	spy.site.Helper()
	lastRead := time.Now()
	poll.Until(spy.site, "the dashboard sweeps without reading", func() bool {
		before := *spy
		spy.count()
		if spy.reads > before.reads {
			lastRead = time.Now()
		}
		return spy.sweeps > before.sweeps && time.Since(lastRead) > sweepEvery-time.Second
	})
}
