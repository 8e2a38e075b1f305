package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// loan is what this machine sends for a mirrored run: its commands, and what it has appended while it had borrowed it.
// Its user has the mirror's lock.
type loan struct{ *mirror }

// post gives the hub all that it lacks of the run. It returns what the commands wait for, and the refusal of the asker's own.
func (m loan) post(ctx context.Context, mine string) (waiting string, err error) {
	m.owes.Store(true)
	m.note(func(now *summary) { now.expectedAt = time.Now() })
	waiting, err = m.giveBack(ctx)
	for _, letter := range m.link.site.Store.Inbox(m.id) {
		if err != nil {
			break
		}
		waiting, err = m.send(ctx, letter.Command)
		// A hub that is starting or stopping may turn a member away, which must not cost a command that was said to be kept.
		code := wire.CodeOf(err)
		mayPass := code == wire.Down || code == wire.Full || code == wire.Removed && letter.ID != mine
		if err != nil && !mayPass && ctx.Err() == nil {
			m.link.log.Warn("a command was refused", "run", m.id, "verb", letter.Verb, "error", err)
			m.refused[letter.ID], err = err, nil
		}
		if err == nil {
			letter.Remove()
		}
	}
	m.owes.Store(err != nil || m.record.Borrowed != 0)
	refusal := m.refused[mine]
	delete(m.refused, mine)
	switch code := wire.CodeOf(err); {
	case refusal != nil:
		return "", refusal
	case code == wire.Down:
		return hubIsAway, nil
	case code == wire.Full:
		return "room in the hub's store, which is full", nil
	}
	return waiting, err
}

func (m loan) send(ctx context.Context, command artifacts.Command) (waiting string, err error) {
	envelope := wire.Envelope{Command: command}
	if command.Attached != nil {
		for _, path := range command.Attached.Images {
			picture, err := os.ReadFile(path)
			if err != nil {
				return "", fmt.Errorf("use the image: %w", err)
			}
			envelope.Pictures = append(envelope.Pictures, picture)
		}
	}
	data, err := json.Marshal(envelope)
	order := wire.Order{Run: m.id, Command: command}
	if err == nil && (len(data) > wire.MaxInline || command.Attached != nil) {
		order.Command = artifacts.Command{ID: command.ID, Verb: command.Verb, On: command.On}
		order.Blob, err = ship.PutBlob(ctx, m.link.conn, m.id, bytes.NewReader(data), int64(len(data)))
	}
	if err != nil {
		return "", err
	}
	return member.Insist(ctx, m.link.conn, patience/3, wire.Command, order)
}

// borrow has the hub lend the run, unless it has, and with the errand's WithWork fetches what an apply needs.
func (m loan) borrow(ctx context.Context, errand gridfile.Errand) error {
	if m.record.Borrowed == 0 {
		claim, err := m.claim(ctx)
		if err != nil {
			return err
		}
		m.owes.Store(true)
		err = m.pull(ctx)
		if err == nil {
			err = gridfile.NoteAcked(m.link.dirOf(m.id), m.size())
		}
		if err == nil {
			err = m.change(func(record *artifacts.Mirror) { record.Borrowed = claim.Epoch })
		}
		if err != nil {
			_ = m.release(ctx, claim) // Its next row shows a loan that is left.
			return err
		}
	}
	// What was appended since is newer than any checkpoint.
	if !errand.WithWork || m.size() != gridfile.Acked(m.link.dirOf(m.id)) {
		return nil
	}
	return m.takeWork(ctx, errand.Dir)
}

// claim waits a moment for a host that has given a run's last receipt, and has yet to tell the hub so.
func (m loan) claim(ctx context.Context) (wire.Claim, error) {
	for began := time.Now(); ; {
		claim, err := member.Insist(ctx, m.link.conn, patience, wire.Borrow, m.id)
		isAtRest := m.summary.Load().run.AtRest()
		if wire.CodeOf(err) != wire.Busy || !isAtRest || time.Since(began) > 2*patience || !wait.Sleep(ctx, member.Pause/5) {
			return claim, err
		}
	}
}

// giveBack ships what was appended and ends the loan, once nobody here uses the run.
func (m loan) giveBack(ctx context.Context) (waiting string, err error) {
	if m.record.Borrowed == 0 {
		return "", nil
	} else if m.link.isHere(m.id) { // A link has died at the end of a homecoming.
		m.discard()
		return "", m.link.roster.append(gridfile.Row{ID: m.id})
	}
	lock, err := filelock.Open(m.path(gridfile.BorrowLock), filelock.Create|filelock.NoWait)
	if errors.Is(err, filelock.ErrHeld) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer filelock.Release(lock)
	if err := m.readOn(ctx); err != nil {
		return "", err
	}
	waiting, err = m.shipAndRelease(ctx)
	switch wire.CodeOf(err) {
	case wire.Unknown:
		if _, missing := os.Stat(m.path(homecomingDir)); missing == nil {
			return "", m.settleAtHome()
		}
		m.delete(ctx)
		return "", errors.Join(err, m.link.roster.append(gridfile.Row{ID: m.id}))
	case wire.Fenced: // It was released before, so the hub has all that counts.
		m.status = artifacts.Status{}
		err = errors.Join(os.Truncate(m.path(ship.LogFile), gridfile.Acked(m.link.dirOf(m.id))), os.RemoveAll(m.path("status.json")))
	}
	if err != nil {
		return "", err
	}
	// A copy that was made for a homecoming gets old from now on.
	if err := artifacts.RemoveAll(m.path(homecomingDir)); err != nil {
		return "", err
	}
	m.note(func(now *summary) { now.givenBack = time.Now() })
	return waiting, m.change(func(record *artifacts.Mirror) { record.Borrowed = 0 })
}

func (m loan) shipAndRelease(ctx context.Context) (string, error) {
	l := m.link
	group, err := member.Insist(ctx, l.conn, patience/3, wire.Describe, m.id)
	if err != nil {
		return "", err
	}
	claim := wire.Claim{Head: group.Runs[0], Epoch: m.record.Borrowed}
	shipper := ship.Shipper{Conn: l.conn, Site: l.site, Claim: claim, Baggage: group.Baggage, Alone: true}
	if m.size() != gridfile.Acked(l.dirOf(m.id)) {
		if err := shipper.Ship(ctx, m.id); err != nil {
			return "", err
		}
	}
	// A loan is of a whole group, so it lasts until the last of its runs is given back.
	for _, id := range group.Runs {
		if other := l.mirror(id); other != nil && id != m.id && other.summary.Load().record.Borrowed == claim.Epoch {
			return "", nil
		}
	}
	return member.Insist(ctx, l.conn, patience/3, wire.Release, wire.Releasing{Claim: claim})
}

// release ends a loan that no mirror here knows of.
func (m loan) release(ctx context.Context, claim wire.Claim) error {
	for _, other := range m.link.allMirrors() {
		if other.summary.Load().record.Borrowed != 0 {
			return nil // It may be that run's.
		}
	}
	_, err := member.Call(ctx, m.link.conn, wire.Release, wire.Releasing{Claim: claim})
	if wire.CodeOf(err) == wire.Fenced {
		return nil
	}
	return err
}

// takeHome makes the run one of this state folder's own.
func (m loan) takeHome(ctx context.Context) error {
	l := m.link
	if l.seat == nil {
		return m.leaveGrid(ctx)
	}
	for began := time.Now(); ; {
		_, err := member.Call(ctx, l.conn, wire.TakeHome, wire.Homecoming{Run: m.id, Into: l.seat.Claim()})
		if err == nil {
			break
		} else if wire.CodeOf(err) != wire.Busy || time.Since(began) > time.Minute || !wait.Sleep(ctx, member.Pause/5) {
			return err
		}
	}
	if err := m.pull(ctx); err != nil {
		return err
	}
	err := l.seat.Adopt(ctx, m.id)
	if _, missing := os.Stat(filepath.Join(l.site.Paths.State, "runs", m.id)); missing == nil {
		m.discard()
	}
	return err
}
