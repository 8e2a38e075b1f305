package grid_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// lease is short enough to wait for, and long enough that a busy machine keeps it.
const lease = 6 * time.Second

// pair is a run at work on the first of two hosts.
type pair struct {
	*world
	first, second *gridtest.Machine
	cable         *gridtest.Cable
	id            string
	// beats is a file outside both hosts, in which their tools show that they run.
	beats string
}

func newPair(tb testing.TB, options gridtest.Options) *pair {
	options.OnlyHub = true
	p := &pair{world: newWorld(tb, options)}
	p.beats = filepath.Join(p.Desk.Home, "beats")
	p.first, p.cable = p.AddHostOnCable("first", 2)
	p.begin()
	return p
}

// begin has the first host do some work, and then adds the second.
func (p *pair) begin() {
	p.id = p.launchOn("any")
	p.next().bash("echo one >> log.txt && git add . && git commit -qm One && echo two >> log.txt")
	p.second = p.AddHost("second", 2)
}

// beat is a command that goes on for ever, and names its host again and again.
func (p *pair) beat() string {
	return fmt.Sprintf(`echo open >> log.txt; while :; do basename "$HOME" >> %q; sleep 0.05; done`, p.beats)
}

func (p *pair) awaitBeat() {
	p.Helper()
	poll.Until(p, "a tool runs on the first host", func() bool { return strings.Contains(read(p.beats), "first") })
}

// goesOnElsewhere checks that the second host has lost only the open call, and that the first runs nothing beside it.
func (p *pair) goesOnElsewhere(meanwhile func()) {
	p.Helper()
	c := p.next()
	if results := c.Results(); len(results) != 2 || !strings.Contains(results[1], "was cut") || !strings.Contains(c.Text(), p.second.Seat(p.id)) {
		p.Fatalf("the model was sent %s", c.Text())
	}
	c.bash(fmt.Sprintf(`basename "$HOME" >> %q; git log -1 --format=%%s; cat log.txt; echo three >> log.txt`, p.beats))
	c = p.next()
	if seen := c.Last().Text; !strings.Contains(seen, "One\none\ntwo") {
		p.Fatalf("the new worktree has %q", seen)
	}
	meanwhile()
	c.say("Done.")
	p.ends(p.id, artifacts.Done)
	if owners := p.owners(p.id); !slices.Equal(owners, []string{"first", "second"}) {
		p.Errorf("its owners were %q", owners)
	}
	p.apply(p.id)
	p.hasLines("one\ntwo\nthree\n")
}

// hasLines checks the work. A checkpoint may have caught the line of the call that was cut, as the model is told.
func (p *pair) hasLines(want string) {
	p.Helper()
	if got := read(p.Repo, "log.txt"); strings.Replace(got, "two\nopen\n", "two\n", 1) != want {
		p.Fatalf("the work is %q, want %q", got, want)
	}
}

func (p *pair) hadNoOverlap() {
	p.Helper()
	if _, after, _ := strings.Cut(read(p.beats), "second"); strings.Contains(after, "first") {
		p.Error("the first host's tool ran on beside the second's")
	}
}

func (p *pair) awaitIdle(m *gridtest.Machine) {
	p.Helper()
	poll.Until(p, m.Name+" runs nothing of the run", func() bool { return len(m.Processes()) == len(m.Processes("muster-grid")) })
}

func TestARunGoesOnElsewhereWhenItsHostIsKilledInATool(t *testing.T) {
	p := newPair(t, gridtest.Options{Lease: lease})
	p.next().bash(p.beat())
	p.awaitBeat()
	p.first.Kill()
	p.goesOnElsewhere(func() { p.first.Serve(runtime.ServeSpec{}) })
	p.hadNoOverlap()
}

func TestAHostThatIsCutOffEndsItsToolBeforeAnotherBegins(t *testing.T) {
	needSlow(t)
	p := newPair(t, gridtest.Options{Lease: lease})
	p.next().bash(p.beat())
	p.awaitBeat()
	p.cable.Cut()
	p.until(p.id, "its row says how old it is", func(run artifacts.Run) bool { return !run.Remote.Heard.IsZero() })
	p.goesOnElsewhere(p.cable.Mend)
	p.awaitIdle(p.first)
	p.hadNoOverlap()
}

func TestTheKeeperEndsAToolEvenIfServeAndTheRunnerHang(t *testing.T) {
	needSlow(t)
	p := newPair(t, gridtest.Options{Lease: lease})
	p.next().bash(p.beat())
	p.awaitBeat()
	p.first.Signal(syscall.SIGSTOP, "muster-grid")
	p.first.Signal(syscall.SIGSTOP, "muster-runner")
	p.goesOnElsewhere(p.first.Thaw)
	p.awaitIdle(p.first)
	p.hadNoOverlap()
}

func TestAHostThatWasFrozenPastItsLeaseStartsNoNextTool(t *testing.T) {
	needSlow(t)
	p := newPair(t, gridtest.Options{Lease: lease})
	held := p.next()
	p.first.Freeze()
	c := p.next()
	// The first host's reply is there as it thaws.
	held.bash(fmt.Sprintf(`basename "$HOME" >> %q`, p.beats))
	p.first.Thaw()
	p.awaitIdle(p.first)
	c.say("Done.")
	if run := p.ends(p.id, artifacts.Done); run.Machine != "second" || read(p.beats) != "" || run.ToolCalls != 1 {
		t.Errorf("it ended on %s after %d calls, and tools ran on %q", run.Machine, run.ToolCalls, read(p.beats))
	}
}

func TestAShortPartitionCutsNothingAndStartsNoTool(t *testing.T) {
	poll.TakesLong(t)
	p := newPair(t, gridtest.Options{})
	c := p.next()
	p.cable.Cut()
	c.bash(fmt.Sprintf(`basename "$HOME" >> %q`, p.beats))
	p.until(p.id, "the hub misses the host", func(run artifacts.Run) bool { return run.Remote.Waiting == "first, which is away" })
	if read(p.beats) != "" {
		t.Fatal("a tool has started without the hub's consent")
	}
	p.cable.Mend()
	c = p.next()
	c.say("Done.")
	p.ends(p.id, artifacts.Done)
	if owners := p.owners(p.id); len(owners) != 1 || strings.Contains(c.Text(), "was cut") || read(p.beats) != "first\n" {
		t.Errorf("its owners were %q, and the model was sent %s", owners, c.Text())
	}
}

func TestFilesMatchTheLogWhenAHostDiesBetweenACheckpointAndItsLog(t *testing.T) {
	needSlow(t)
	p := newPair(t, gridtest.Options{Lease: lease})
	gate := filepath.Join(p.Desk.Home, "gate")
	p.next().bash(fmt.Sprintf(`basename "$HOME" >> %q; until test -e %q; do sleep 0.02; done; echo open >> log.txt; head -c 21000 /dev/urandom | base64`, p.beats, gate))
	p.awaitBeat()
	p.cable.CutAfter(12 << 10) // The pack fits, and the result does not.
	p.Write(gate, "")
	poll.Until(t, "the result is on its way", p.cable.IsCut)
	p.first.Kill()
	p.goesOnElsewhere(func() {})
}

func TestACommandActsOnceWhenItsHostDiesBeforeTheReceiptIsShipped(t *testing.T) {
	needSlow(t)
	p := newPair(t, gridtest.Options{Lease: lease})
	p.next()
	p.first.Signal(syscall.SIGSTOP, "muster-runner")
	sent := make(chan error, 1)
	go func() { sent <- errOf(p.Desk.Fleet.Steer(p.ctx, p.id, "STEER-once", "")) }()
	dir := filepath.Join(p.first.Seat(p.id), "runs", p.id)
	poll.Until(t, "the command is in the inbox", func() bool {
		letters, _ := filepath.Glob(filepath.Join(dir, "inbox", "*.json"))
		return len(letters) > 0
	})
	p.cable.Cut()
	p.first.Thaw()
	poll.Until(t, "the host has the receipt", func() bool { return strings.Contains(read(dir, "events.jsonl"), "STEER-once") })
	p.first.Kill()
	p.OK(<-sent)

	p.until(p.id, "the second host has the steer", func(run artifacts.Run) bool { return len(run.Steers) > 0 })
	c := p.next()
	for !strings.Contains(c.Text(), "STEER-once") {
		c.bash("true")
		c = p.next()
	}
	c.say("Done.")
	if run := p.ends(p.id, artifacts.Done); len(run.Steers) != 1 || strings.Count(c.Text(), "STEER-once") != 1 {
		t.Errorf("the steers are %+v, and the model was sent %s", run.Steers, c.Text())
	}
}

func TestARunThatCanMoveGoesOnByItselfWhenItsRunnerIsKilled(t *testing.T) {
	p := newPair(t, gridtest.Options{})
	p.next().bash(p.beat())
	p.awaitBeat()
	p.first.Kill("muster-runner")
	p.goesOnElsewhere(func() {})
	p.hadNoOverlap()
	if slices.ContainsFunc(p.events(p.id), func(event artifacts.Event) bool { return event.State != nil && event.State.To == artifacts.Lost }) {
		t.Error("a wait would have ended, since the log shows the run as lost")
	}
}

func TestNoRunMovesAndNoToolIsCutWhenTheHubOrAHostServesAnew(t *testing.T) {
	p := newPair(t, gridtest.Options{})
	gate := filepath.Join(p.Desk.Home, "gate")
	p.next().bash(fmt.Sprintf(`basename "$HOME" >> %q; until test -e %q; do sleep 0.02; done; echo passed`, p.beats, gate))
	p.awaitBeat()
	p.Hub.Kill()
	p.first.Kill("muster-grid")
	p.Hub.Serve(runtime.ServeSpec{})
	p.first.Serve(runtime.ServeSpec{})
	p.Write(gate, "")
	c := p.next()
	c.say("Done.")
	p.ends(p.id, artifacts.Done)
	if owners := p.owners(p.id); len(owners) != 1 || !strings.Contains(c.Last().Text, "passed") {
		t.Errorf("its owners were %q, and the model was sent %s", owners, c.Last().Text)
	}
}

func TestRunsHoldWhileTheHubIsDownAndGoOnByThemselves(t *testing.T) {
	needSlow(t)
	p := newPair(t, gridtest.Options{Lease: lease})
	p.next().bash(p.beat())
	p.awaitBeat()
	p.Hub.Kill()
	p.awaitIdle(p.first)
	p.Hub.Serve(runtime.ServeSpec{})
	c := p.next()
	c.say("Done.")
	p.ends(p.id, artifacts.Done)
	if !strings.Contains(c.Text(), "was cut") {
		t.Errorf("the model was sent %s", c.Text())
	}
	p.apply(p.id)
	p.hasLines("one\ntwo\n")
}

func TestAPinnedRunWorksOnWithoutTheHubAndNothingIsLost(t *testing.T) {
	poll.TakesLong(t)
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	attic := w.AddHost("attic", 1)
	fleet, id := w.Desk.Fleet, w.launchOn("attic")
	done := w.launchOn("attic")
	w.until(done, "it is queued on the host", func(run artifacts.Run) bool { return run.Machine == "attic" })
	must(fleet.Stop(w.ctx, done))(w)
	w.next().bash("echo a > a.txt")
	c := w.next()
	poll.Until(t, "the diff has the file", func() bool { return len(must(fleet.Diff(w.ctx, id))(w).Files) == 1 })

	// Its power is cut: what counts is a copy of its disk.
	w.Hub.Freeze()
	copied := filepath.Join(w.Hub.Home, "copy")
	w.OK(os.CopyFS(copied, os.DirFS(filepath.Join(w.Hub.State, "serve", "hub"))))
	w.Hub.Kill()
	w.OK(os.RemoveAll(filepath.Join(w.Hub.State, "serve", "hub")))
	w.OK(os.Rename(copied, filepath.Join(w.Hub.State, "serve", "hub")))

	c.bash("echo b > b.txt")
	c = w.next()
	w.until(id, "its row says how old it is", func(run artifacts.Run) bool { return !run.Remote.Heard.IsZero() })
	if diff := must(fleet.Diff(w.ctx, id))(w); len(diff.Files) != 1 {
		t.Errorf("the diff that was fetched is now %s", diff.Text)
	}
	if receipt := must(fleet.Steer(w.ctx, id, "STEER-kept", ""))(w); receipt.State != artifacts.ReceiptQueued || !strings.Contains(receipt.Reason, "the hub") {
		t.Errorf("got %+v", receipt)
	}
	w.refused(errOf(fleet.Launch(w.ctx, w.spec(runtime.LaunchSpec{On: "attic"}))), "cannot be reached", "muster serve")
	w.refused(errOf(fleet.Apply(w.ctx, []string{done}, runtime.ApplySpec{})), "cannot be reached")
	w.Desk.Kill()

	w.Hub.Serve(runtime.ServeSpec{})
	w.Desk.Reopen()
	w.until(id, "the steer has arrived", func(run artifacts.Run) bool { return len(run.Steers) == 1 && run.Remote.Heard.IsZero() })
	c.bash("true")
	if c = w.next(); strings.Count(c.Text(), "STEER-kept") != 1 {
		t.Fatalf("the model was sent %s", c.Text())
	}
	c.say("Done.")
	w.ends(id, artifacts.Done)
	attic.Kill()
	w.apply(id)
	w.holds("b.txt", "b\n")
	if listed := must(w.Desk.Fleet.List(runtime.Filter{All: true}))(w); len(listed) != 2 {
		t.Errorf("%d runs are listed", len(listed))
	}
}

func TestAPinnedRunWaitsForItsHostUntilThatIsRemoved(t *testing.T) {
	poll.TakesLong(t)
	w := newWorld(t, gridtest.Options{Lease: lease})
	attic := w.AddHost("attic", 1)
	fleet, id := w.Desk.Fleet, w.launchOn("attic")
	w.next().bash("echo a > a.txt")
	w.next()
	w.until(id, "the hub has the call", func(run artifacts.Run) bool { return run.SeenWork().Files == 1 })
	attic.Kill()
	w.until(id, "it says what it waits for", func(run artifacts.Run) bool { return run.Remote.Waiting == "attic, which is away" })
	if receipt := must(fleet.Steer(w.ctx, id, "STEER-kept", ""))(w); receipt.Reason != "it waits for attic, which is away" {
		t.Errorf("got %+v", receipt)
	}
	launched := must(fleet.Launch(w.ctx, w.spec(runtime.LaunchSpec{On: "attic"})))(w)
	if !slices.Contains(launched.Notes, "it waits for attic, which is away") {
		t.Errorf("the notes are %q", launched.Notes)
	}
	if run := must(fleet.Stop(w.ctx, launched.Run.ID))(w); run.State != artifacts.Stopped {
		t.Errorf("a run that has no host yet is %s after a stop", run.State)
	}
	poll.Until(t, "a run that could move would have", func() bool { return time.Since(w.get(id).Remote.Heard) > lease*3/2 })
	if len(w.calls) > 0 {
		t.Fatal("it has moved")
	}

	w.OK(fleet.Grid().Remove(w.ctx, "attic"))
	w.until(id, "another host has the steer", func(run artifacts.Run) bool { return run.Machine == "box" && len(run.Steers) == 1 })
	w.next().bash("cat a.txt")
	if c := w.next(); strings.Count(c.Text(), "STEER-kept") != 1 || !slices.ContainsFunc(c.Results(), func(result string) bool { return strings.TrimSpace(result) == "a" }) {
		t.Fatalf("the model was sent %s", c.Text())
	}
	w.refused(errOf(attic.TryServe(runtime.ServeSpec{})), "removed", "new invitation")
}

func TestARunThatHasLostItsHostWaitsForASlotAnywhereAndNotOnThatHost(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	only := w.newPuppet("only", func(report *wire.Report) { report.Slots = 2 })
	first, second := w.launchOn("any"), w.launchOn("any")
	claim := only.grant(second).Claim
	only.report.Slots = 1
	only.grant(first)
	if waiting := must(ask(only, wire.Release, wire.Releasing{Claim: claim}))(w); !strings.Contains(waiting, "a free slot") {
		t.Errorf("it waits for %q", waiting)
	}
}
