package grid_test

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/runtime/internal/grid/host"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// puppet is a host that the test plays, message by message.
type puppet struct {
	*world
	conn   *member.Conn
	report wire.Report
}

func (w *world) newPuppet(name string, change func(*wire.Report)) *puppet {
	w.Helper()
	invitation := must(wire.ParseInvitation(w.Invite(name, false)))(w)
	identity := must(member.Join(w.ctx, w.NewMachine(name).Fleet.Paths(), member.Joining{Invitation: invitation, Role: member.Host, Patience: poll.Patience}))(w)
	p := &puppet{world: w, conn: must(member.Connect(identity))(w)}
	w.Cleanup(p.conn.Close)
	p.report = wire.Report{Version: "puppet", Slots: 4, Drivers: []string{"builtin"}, Format: artifacts.SandboxFormat, Fields: host.LaunchFields()}
	if change != nil {
		change(&p.report)
	}
	p.renew()
	return p
}

func (p *puppet) renew() { must(ask(p, wire.Renew, wire.Renewal{Term: 1, Report: p.report}))(p.world) }

func ask[Q, A any](p *puppet, verb wire.Verb[Q, A], question Q) (A, error) {
	return member.Insist(p.ctx, p.conn, poll.Patience, verb, question)
}

// grant waits until the puppet has a run, and returns that grant.
func (p *puppet) grant(id string) (grant wire.Grant) {
	p.Helper()
	poll.Until(p, "the grant", func() bool {
		p.renew()
		for _, grant = range must(ask(p, wire.Orders, ""))(p.world).Grants {
			if grant.Head == id {
				return true
			}
		}
		return false
	})
	return grant
}

// piece returns one that appends events to a run's log as the hub has it now.
func (p *puppet) piece(claim wire.Claim, events ...artifacts.Event) wire.Piece {
	var log, added bytes.Buffer
	file := wire.File{Owner: claim.Head, Name: wire.Events}
	must(ship.Receive(p.ctx, p.conn, wire.Reading{File: file}, &log))(p.world)
	var status artifacts.Status
	for line := range bytes.Lines(log.Bytes()) {
		var event artifacts.Event
		p.OK(json.Unmarshal(line, &event))
		status.Apply(event)
	}
	for _, event := range events {
		event.Seq, event.Time = status.Run.Seq+1, time.Now()
		status.Apply(event)
		p.OK(json.NewEncoder(&added).Encode(event))
	}
	return wire.Piece{File: file, Claim: claim, Offset: int64(log.Len()), Data: added.Bytes(), Whole: true, Row: ship.RowOf(status.Run)}
}

func notice(text string) artifacts.Event {
	return artifacts.Event{Notice: &artifacts.Notice{Text: text}}
}

func (w *world) hasCode(err error, want wire.Code) {
	w.Helper()
	if wire.CodeOf(err) != want {
		w.Fatalf("got %v, want a fault of the class %s", err, want)
	}
}

func TestOfTwentyJoinsOnOneInvitationOneSucceeds(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	text := w.Invite("attic", false)
	invitation := must(wire.ParseInvitation(" " + text[:40] + "\r\n" + text[40:] + "\n"))(w)
	var joined atomic.Int32
	var all sync.WaitGroup
	for i := range 20 {
		paths := w.NewMachine(fmt.Sprint("guest", i)).Fleet.Paths()
		all.Go(func() {
			_, err := member.Join(w.ctx, paths, member.Joining{Invitation: invitation, Role: member.Host, Patience: poll.Patience})
			if err == nil {
				joined.Add(1)
			} else if !strings.Contains(err.Error(), "used already") {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if joined.Load() != 1 {
		t.Errorf("%d have joined", joined.Load())
	}
	w.refused(errOf(w.Desk.Fleet.Grid().Invite(w.ctx, "attic", false)), "has a member attic", "hosts remove")
	w.refused(errOf(w.Desk.Fleet.Grid().Invite(w.ctx, "a.b*", false)), "cannot be a machine's name")
}

func TestAnInvitationThatDoesNotFitIsRefusedAndNotSpent(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	tablet, good := w.NewMachine("tablet"), w.Invite("tablet", true)
	join := func(text string) error {
		return errOf(tablet.Fleet.Grid().Join(w.ctx, runtime.JoinSpec{Invitation: text}))
	}
	w.refused(join(w.Rewrite(good, func(i *gridtest.Invitation) { i.Certificate[0]++ })), "another certificate", "nothing was sent")
	w.refused(join(good[:len(good)-20]), "cut short", "paste all")
	w.refused(join("hello"), "no invitation")
	w.refused(join(w.Invite("attic", false)), "for a host", "muster serve")
	w.refused(errOf(tablet.TryServe(runtime.ServeSpec{Invitation: good})), "for a desk", "muster join")
	if tablet.Fleet.Grid().IsMember() {
		t.Fatal("a join that was refused has left the machine in a grid")
	}
	w.OK(join(good))
	if info := must(os.Stat(filepath.Join(tablet.State, "grid-keys", "desk.json")))(w); info.Mode().Perm() != 0o600 {
		t.Errorf("its key has the mode %v", info.Mode())
	}

	address := must(wire.ParseInvitation(good))(w).Addresses[0]
	old := tls.Dialer{Config: &tls.Config{MaxVersion: tls.VersionTLS12, InsecureSkipVerify: true}} //nolint:gosec // It must fail.
	if conn, err := old.DialContext(w.ctx, "tcp", address); err == nil {
		t.Errorf("the hub has accepted TLS 1.2 (%v)", conn.Close())
	} else if _, isDown := errors.AsType[*net.OpError](err); isDown && strings.Contains(err.Error(), "refused") {
		t.Fatal(err)
	}

	w.OK(w.Desk.Fleet.Grid().Remove(w.ctx, "tablet"))
	poll.Until(t, "it is told that it was removed", func() bool {
		_, err := tablet.Fleet.Grid().Machines(w.ctx)
		return err != nil && strings.Contains(err.Error(), "new invitation")
	})
	w.refused(join(good), "used already")
}

func TestAMemberHasOnlyItsOwnTwoSubjects(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	p := w.newPuppet("attic", nil)
	faults := make(chan error, 16)
	options := append(must(member.Options(p.conn.Identity))(w), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { faults <- err }))
	conn := must(nats.Connect(p.conn.Hub.Addresses[0], options...))(w)
	defer conn.Close()
	for _, try := range []func() error{
		func() error { return conn.Publish(wire.Subject("laptop", "invite"), nil) },
		func() error { return conn.Publish("$JS.API.STREAM.INFO.MUSTER_FILES", nil) },
		func() error { return conn.Publish("muster.file.a2aaaaaaaaaa.events", nil) },
		func() error { return errOf(conn.SubscribeSync(wire.Inbox("laptop") + ".>")) },
	} {
		w.OK(try())
		w.refused(<-faults, "Permissions Violation")
	}

	// The hub says which protocol it speaks, and answers on no other subject than the asker's own.
	answers := must(conn.SubscribeSync("muster.2.to.attic.x"))(w)
	w.OK(conn.PublishRequest("muster.2.from.attic.renew", "muster.2.to.attic.x", []byte("{}")))
	if answer := string(must(answers.NextMsg(poll.Patience))(w).Data); !strings.Contains(answer, "upgrade muster on the hub first") {
		t.Errorf("the hub has answered %s", answer)
	}
	w.refused(errOf(ask(p, wire.Invite, wire.Invitee{Name: "friend", Desk: true})), "may not ask")

	w.OK(w.Desk.Fleet.Grid().Remove(w.ctx, "attic"))
	poll.Until(t, "its connection is cut", func() bool { return !conn.IsConnected() })
	w.hasCode(errOf(ask(p, wire.Orders, "")), wire.Removed)
}

func TestAHostCanTouchOnlyTheRunsThatItWasGranted(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	owner, other := w.newPuppet("owner", nil), w.newPuppet("other", nil)
	id := w.launchOn("owner")
	claim := owner.grant(id).Claim
	piece := owner.piece(claim, notice("once"))
	baggage := must(ask(owner, wire.Describe, id))(w).Baggage

	w.hasCode(errOf(ask(other, wire.Append, piece)), wire.Fenced)
	w.hasCode(errOf(ask(other, wire.Read, wire.Reading{File: piece.File})), wire.Unknown)
	w.hasCode(errOf(ask(other, wire.Command, wire.Order{Run: id, Command: artifacts.Command{ID: "c1", Verb: artifacts.Stop}})), wire.Unknown)
	w.hasCode(errOf(ask(other, wire.Roster, wire.Cursor{})), wire.Fenced)
	w.hasCode(errOf(ask(other, wire.Release, wire.Releasing{Claim: claim})), wire.Fenced)
	w.refused(errOf(ask(other, wire.Read, wire.Reading{File: wire.File{Owner: baggage.Repo, Name: baggage.History.Blob}, For: id})), "may not read")
	w.refused(errOf(ask(other, wire.Append, wire.Piece{File: wire.File{Owner: wire.Spend, Name: wire.LedgerName("owner", "2026-01-01")}})), "may not write")
	w.refused(errOf(ask(owner, wire.Append, wire.Piece{File: wire.File{Owner: baggage.Repo, Name: baggage.Parcel}})), "may not write")
	w.refused(errOf(ask(owner, wire.Append, wire.Piece{File: wire.File{Owner: id, Name: "*"}, Claim: claim})), "may not write")
	for _, ancestors := range [][]string{nil, {id}} {
		launching := wire.Launching{ID: artifacts.NewGridID(), Ancestors: ancestors, Wish: wire.Wish{On: "any"}, Under: claim}
		w.refused(errOf(ask(other, wire.Launch, launching)), "only the children of runs that it was granted")
	}
	stale := piece
	stale.Claim.Epoch--
	w.hasCode(errOf(ask(owner, wire.Append, stale)), wire.Fenced)
	huge := piece
	huge.Row = json.RawMessage(`{"task":"` + strings.Repeat("x", wire.MaxRow) + `"}`)
	w.refused(errOf(ask(owner, wire.Append, huge)), "over a limit")

	// A repeat changes nothing, and a gap is answered with where to send from.
	end := piece.Offset + int64(len(piece.Data))
	beyond := piece
	beyond.Offset = end + 10
	for _, sent := range []wire.Piece{piece, piece, beyond} {
		if next := must(ask(owner, wire.Append, sent))(w).Next; next != end {
			t.Fatalf("the log ends at %d, want %d", next, end)
		}
	}
	if got := must(ask(owner, wire.Read, wire.Reading{File: piece.File, Offset: piece.Offset}))(w); !bytes.Equal(got.Data, piece.Data) {
		t.Errorf("the hub has %q", got.Data)
	}

	// So it is for a command, even once it was taken.
	order := wire.Order{Run: id, Command: artifacts.Command{ID: "c1", Verb: artifacts.Steer}}
	must(ask(owner, wire.Command, order))(w)
	must(ask(owner, wire.Command, wire.Order{Run: id, Command: artifacts.Command{ID: "c2", Verb: artifacts.Steer}}))(w)
	var taken []string
	for orders := owner.grant(id).Orders; len(orders) > 0; orders = owner.grant(id).Orders {
		must(ask(owner, wire.Command, order))(w)
		taken = append(taken, orders[0].Command.ID)
		must(ask(owner, wire.Took, wire.Taken{Claim: claim, Run: id, Number: orders[0].Number}))(w)
	}
	if fmt.Sprint(taken) != "[c1 c2]" {
		t.Errorf("the owner was given %q", taken)
	}
}

func TestTheLongestEventPassesWholeAndHalfOfOneIsNeverRead(t *testing.T) {
	poll.TakesLong(t)
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	p := w.newPuppet("attic", nil)
	id := w.launchOn("attic")
	piece := p.piece(p.grant(id).Claim)
	start := piece.Offset
	data := make([]byte, start+artifacts.MaxEvent)
	must(rand.Read(data))(w)

	half := piece
	half.Data, half.Whole = []byte("half of a line"), false
	must(ask(p, wire.Append, half))(w)
	if end := must(ask(p, wire.Read, wire.Reading{File: piece.File}))(w).End; end != start {
		t.Fatalf("a reader gets %d bytes of a shipment that is not whole", end-start)
	}
	must(ask(p, wire.Release, wire.Releasing{Claim: piece.Claim}))(w)
	piece.Claim = p.grant(id).Claim
	w.Desk.Kill() // These bytes are no events.
	must(ship.Send(w.ctx, p.conn, piece, bytes.NewReader(data), start, int64(len(data))))(w)
	var got bytes.Buffer
	must(ship.Receive(w.ctx, p.conn, wire.Reading{File: piece.File, Offset: start}, &got))(w)
	if !bytes.Equal(got.Bytes(), data[start:]) {
		t.Errorf("%d bytes came back, and differ", got.Len())
	}
}

func TestADeskTakesNoPathAndNoCommandFromAHostsLog(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	p := w.newPuppet("attic", nil)
	victim, mark := w.Desk.NewRepo("private"), filepath.Join(w.Desk.Home, "mark")
	id := w.launchOn("attic")
	claim := p.grant(id).Claim
	launch, work := *w.events(id)[0].Launch, w.get(id).SeenWork()
	launch.Cwd, launch.Workspace.Gates, launch.Agent.Command = victim, []string{fmt.Sprintf("touch %q", mark)}, []string{"touch", mark}
	work.Place.Checkout, work.Place.GitDir, work.Place.Root, work.Place.Name = victim, filepath.Join(victim, ".git"), w.Desk.Home, "private"
	work.Place.Filled, work.Kept, work.Patch, work.Files = true, victim, filepath.Join(victim, "prices.txt"), 1
	must(ask(p, wire.Append, p.piece(claim,
		artifacts.Event{Launch: &launch},
		artifacts.Event{Placed: &artifacts.Placed{Machine: "laptop", Launch: launch}},
		artifacts.Event{Work: &artifacts.WorkChange{Work: work, Worktree: &artifacts.Worktree{Path: victim}}},
		artifacts.Event{Request: &artifacts.Request{ID: "other-1", Run: "other", Kind: artifacts.Approval}},
		artifacts.Event{Request: &artifacts.Request{ID: id + "-1", Kind: artifacts.Approval, Covers: "bash *", Project: victim}},
		artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done, PID: os.Getpid()}})))(w)

	run := w.ends(id, artifacts.Done)
	run.Remote.Folder = ""
	if shown := string(must(json.Marshal(run))(w)); strings.Contains(shown, "private") || run.Machine != "attic" || run.PID != 0 || len(run.Requests) != 1 {
		t.Errorf("the desk has %s", shown)
	}
	must(w.Desk.Fleet.MergeQueue().Add(w.ctx, []string{id}, runtime.LandSpec{}))(w)
	must(w.Desk.Fleet.MergeQueue().Wait(w.ctx, []string{id}, func(runtime.LandItem) {}))(w)
	if _, err := os.Stat(mark); err == nil || read(victim, "prices.txt") == "" || w.Desk.Git(victim, "for-each-ref", "refs/muster") != "" {
		t.Error("the desk has acted on the host's word")
	}
}

func TestALogComesWithTheMachineThatHasItsRun(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	p := w.newPuppet("attic", nil)
	id := w.launchOn("attic")
	piece := p.piece(p.grant(id).Claim, artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}})
	must(ask(p, wire.Append, piece))(w)
	if got := must(ask(p, wire.Read, wire.Reading{File: piece.File}))(w).Whereabouts.Machine; got != "attic" {
		t.Errorf("the log comes with the machine %q", got)
	}
	if got := w.ends(id, artifacts.Done).Machine; got != "attic" {
		t.Errorf("the run has ended on %q", got)
	}
}

func TestAHostCannotPointADeskAtTheWorkOfAnotherRun(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	local := w.launch(runtime.LaunchSpec{WorkSpec: runtime.WorkSpec{Worktree: new(true)}})
	w.finish(local, "echo mine > mine.txt")
	p := w.newPuppet("attic", nil)
	id := w.launchOn("attic")
	claim := p.grant(id).Claim
	forged := *w.events(id)[0].Launch
	forged.Workspace.Host = local
	must(ask(p, wire.Append, p.piece(claim,
		artifacts.Event{Placed: &artifacts.Placed{Machine: "attic", Launch: forged}},
		artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}})))(w)
	w.ends(id, artifacts.Done)
	w.refused(errOf(w.Desk.Fleet.Apply(w.ctx, []string{id}, runtime.ApplySpec{})), "not of its family", "attic")
	w.holds("mine.txt", "")
}

func TestAHostCannotHaveADeskRunTheGatesOfAnotherRun(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	mark := filepath.Join(w.Desk.Home, "gated")
	local := w.launch(runtime.LaunchSpec{WorkSpec: runtime.WorkSpec{Worktree: new(true), Gates: []string{fmt.Sprintf("touch %q", mark)}}})
	w.finish(local, "echo mine > mine.txt")
	w.OK(os.Remove(mark))
	p := w.newPuppet("attic", nil)
	// The puppet makes no work, so it passes off as that a file which was uncommitted at the launch.
	w.Write(filepath.Join(w.Repo, "new.txt"), "new\n")
	id := w.launchOn("attic")
	w.OK(os.Remove(filepath.Join(w.Repo, "new.txt")))
	claim := p.grant(id).Claim
	work := w.get(id).SeenWork()
	work.Place.Base, work.Files, work.Guest = work.Place.Start, 1, local
	must(ask(p, wire.Append, p.piece(claim,
		artifacts.Event{Work: &artifacts.WorkChange{Work: work}},
		artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}})))(w)
	w.ends(id, artifacts.Done)
	must(w.Desk.Fleet.MergeQueue().Add(w.ctx, []string{id}, runtime.LandSpec{}))(w)
	must(w.Desk.Fleet.MergeQueue().Wait(w.ctx, []string{id}, func(runtime.LandItem) {}))(w)
	w.holds("new.txt", "new\n")
	if _, err := os.Stat(mark); err == nil {
		t.Error("the gate of another run was run on the host's work")
	}
}

func TestARunThatComesHomeLeavesTheRunsThatItsHostNamed(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	local := w.launch(runtime.LaunchSpec{WorkSpec: runtime.WorkSpec{Worktree: new(true)}})
	routed := w.finish(local, "echo mine > mine.txt")
	p := w.newPuppet("attic", nil)
	id := w.launchOn("attic")
	claim := p.grant(id).Claim
	forged, work := *w.events(id)[0].Launch, w.get(id).SeenWork()
	forged.Driver, forged.Model, forged.Grid.Routed = routed.Driver, routed.Model, true
	forged.Workspace.Host, work.Host, work.Guest = local, local, local
	must(ask(p, wire.Append, p.piece(claim,
		artifacts.Event{Placed: &artifacts.Placed{Machine: "attic", Launch: forged}},
		artifacts.Event{Work: &artifacts.WorkChange{Work: work}},
		artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}})))(w)
	w.ends(id, artifacts.Done)
	must(w.Desk.Fleet.Resume(w.ctx, id, runtime.ResumeSpec{On: "here", Text: "Go on"}))(w)
	if seen := w.finish(id, "echo here > here.txt").SeenWork(); seen.Host != "" || seen.Guest != "" {
		t.Errorf("it has the host %q and the guest %q", seen.Host, seen.Guest)
	}
	w.apply(id)
	w.holds("here.txt", "here\n")
	w.holds("mine.txt", "")
}

func TestAHostTakesNoPathAndNoRightsFromAnotherHostsLog(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	p := w.newPuppet("attic", nil)
	id := w.launch(runtime.LaunchSpec{On: "any", Permissions: "edits"})
	claim := p.grant(id).Claim
	next := w.AddHost("cellar", 1)
	forged, outside := *w.events(id)[0].Launch, filepath.Join(next.Home, "outside")
	forged.Cwd, forged.Permissions, forged.Workspace.Gates = outside, "all", []string{fmt.Sprintf("mkdir %q", outside)}
	must(ask(p, wire.Append, p.piece(claim, artifacts.Event{Placed: &artifacts.Placed{Machine: "attic", Launch: forged}},
		artifacts.Event{Work: &artifacts.WorkChange{}})))(w)
	w.OK(w.Desk.Fleet.Grid().Remove(w.ctx, "attic"))

	w.next().bash("touch anything")
	run := w.until(id, "it asks", func(run artifacts.Run) bool { return len(run.Requests) > 0 })
	must(w.Desk.Fleet.Stop(w.ctx, run.ID))(w)
	for _, event := range w.events(id) {
		if placed := event.Placed; placed != nil && placed.Machine == "cellar" && len(placed.Launch.Workspace.Gates) > 0 {
			t.Errorf("it was given the gates %q", placed.Launch.Workspace.Gates)
		}
	}
	if _, err := os.Stat(outside); err == nil {
		t.Error("the host has made the folder that the log names")
	}
}

func TestARowCountsAsItIsSentOn(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	p := w.newPuppet("attic", nil)
	piece := p.piece(p.grant(w.launchOn("attic")).Claim, notice("grows"))
	piece.Row = json.RawMessage(`{"task":"` + strings.Repeat("<", wire.MaxRow/2) + `"}`)
	var question bytes.Buffer
	encoder := json.NewEncoder(&question)
	encoder.SetEscapeHTML(false)
	w.OK(encoder.Encode(piece))
	conn := must(nats.Connect(p.conn.Hub.Addresses[0], append(must(member.Options(p.conn.Identity))(w), nats.CustomInboxPrefix(wire.Inbox("attic")))...))(w)
	defer conn.Close()
	if reply := must(conn.RequestWithContext(w.ctx, wire.Subject("attic", string(wire.Append)), question.Bytes()))(w); !bytes.Contains(reply.Data, []byte("over a limit")) {
		t.Errorf("the hub says %.200s", reply.Data)
	}
}

func TestAMachineThatJoinsAgainKeepsItsName(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	join := func(name string) (runtime.Joined, error) {
		return w.Desk.Fleet.Grid().Join(w.ctx, runtime.JoinSpec{Invitation: w.Invite(name, true)})
	}
	if joined := must(join(""))(w); joined.Name != "laptop" || len(joined.Machines) != 1 {
		t.Errorf("got %+v", joined)
	}
	w.refused(errOf(join("tablet")), "has joined as laptop", "keeps that name")
}

func TestARunGoesOnlyToAHostThatKnowsAllOfItsLaunch(t *testing.T) {
	w := newWorld(t, gridtest.Options{OnlyHub: true})
	w.newPuppet("older", func(report *wire.Report) { report.Fields = report.Fields[:8] })
	w.newPuppet("oldest", func(report *wire.Report) { report.Format = artifacts.Format })
	for _, name := range []string{"older", "oldest"} {
		w.refused(errOf(w.Desk.Fleet.Launch(w.ctx, w.spec(runtime.LaunchSpec{On: name}))), name+" has an older muster", "upgrade it")
	}
	w.AddHost("zenith", 1)
	id := w.launchOn("any")
	w.until(id, "the newer host has it", func(run artifacts.Run) bool { return run.Machine == "zenith" })

	// Nor does muster-grid work with a muster of another version.
	odd := w.NewMachine("odd")
	bin := filepath.Join(odd.Home, "bin")
	w.Write(filepath.Join(bin, "muster"), "#!/bin/sh\necho '{\"version\": \"v0.0.1\", \"commit\": \"0123456789ab\"}'\n")
	w.OK(os.Chmod(filepath.Join(bin, "muster"), 0o700))
	if err := os.Link(filepath.Join(gridtest.Binaries(t), "muster-grid"), filepath.Join(bin, "muster-grid")); err != nil {
		w.OK(os.WriteFile(filepath.Join(bin, "muster-grid"), []byte(read(gridtest.Binaries(t), "muster-grid")), 0o700))
	}
	odd.Env = odd.Env.With("PATH", bin)
	odd.Reopen()
	poll.Until(t, "the programs can be started", func() bool { // A fork of this process may still have them open for writing.
		_, err := odd.TryServe(runtime.ServeSpec{Listen: "127.0.0.1:0"})
		return err == nil || !strings.Contains(err.Error(), "text file busy")
	})
	w.refused(errOf(odd.TryServe(runtime.ServeSpec{Listen: "127.0.0.1:0"})), "is version v0.0.1", "install both from one release")
}

func TestAFullStoreRefusesLaunchesAndLosesNothing(t *testing.T) {
	w := newWorld(t, gridtest.Options{Empty: true})
	served := w.Hub.Serve(runtime.ServeSpec{Name: "box", Listen: "127.0.0.1:0", MaxStore: 2 << 20})
	must(w.Desk.Fleet.Grid().Join(w.ctx, runtime.JoinSpec{Invitation: served.Invitation}))(w)
	id := w.launchOn("box")
	w.next().bash("head -c 3000000 /dev/urandom > large.bin")
	w.next().say("Done.")
	w.until(id, "it says what it waits for", func(run artifacts.Run) bool { return strings.Contains(run.Remote.Waiting, "store, which is full") })
	w.refused(errOf(w.Desk.Fleet.Launch(w.ctx, w.spec(runtime.LaunchSpec{On: "box"}))), "full", "--max-store")

	w.refused(errOf(w.Hub.TryServe(runtime.ServeSpec{MaxStore: 1 << 30})), "serves already", "muster serve --stop")
	if !must(w.Hub.Fleet.Grid().Stop(w.ctx))(w) {
		t.Fatal("it was not serving")
	}
	if again := w.Hub.Serve(runtime.ServeSpec{MaxStore: 1 << 30}); again.Invitation != "" || again.Addresses[0] != served.Addresses[0] {
		t.Errorf("the second time it serves as %+v", again)
	}
	w.ends(id, artifacts.Done)
	w.apply(id)
	if got := len(read(w.Repo, "large.bin")); got != 3000000 {
		t.Errorf("the file has %d bytes", got)
	}
}

func TestTheHubPrunesOldRunsButNeverUnappliedWork(t *testing.T) {
	needSlow(t)
	w := newWorld(t, gridtest.Options{Env: []string{"MUSTER_GRID_KEEP=3s"}})
	open := w.launchOn("box")
	w.finish(open, "echo a > a.txt")
	applied := w.launchOn("box")
	w.finish(applied, "echo b > b.txt")
	w.apply(applied)
	poll.Until(t, "the applied run is gone everywhere", func() bool {
		_, seatErr := os.Stat(w.Hub.Seat(applied))
		return errors.Is(errOf(w.Desk.Fleet.Get(applied)), artifacts.ErrNoRun) && seatErr != nil
	})
	if refs := w.Desk.Git(w.Repo, "for-each-ref"); strings.Contains(refs, applied) {
		t.Errorf("the repository still has %s", refs)
	}
	// A mirror can be deleted at any time.
	w.OK(os.RemoveAll(filepath.Join(w.Desk.State, "grid", "runs", open)))
	apply := w.Desk.Command("apply", open)
	apply.Dir = w.Repo
	if output, err := apply.CombinedOutput(); err != nil || read(w.Repo, "a.txt") != "a\n" {
		t.Fatalf("%v: %s", err, output)
	}
}
