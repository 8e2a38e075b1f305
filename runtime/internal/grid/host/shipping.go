package host

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

const (
	// watchedEvery and unwatchedEvery are how long the pieces of a reply are gathered. What is synced goes at once.
	watchedEvery, unwatchedEvery = 40 * time.Millisecond, time.Second
	// sweepEvery paces the look for runners that have died without a word.
	sweepEvery = time.Second
	// maxTries is how many runners in a row a run may lose, before it is left lost for a person to see.
	maxTries = 3
)

// errRunnerGone says that a run which can move has lost its runner. The hub is not told so, and places it anew.
var errRunnerGone = errors.New("its runner is gone")

// endsGrant reports whether no second try under the same grant could mend an error.
func endsGrant(err error) bool {
	code := wire.CodeOf(err)
	return errors.Is(err, errRunnerGone) || errors.Is(err, ship.ErrAhead) || code == wire.Fenced || code == wire.Unknown
}

func openPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil && !errors.Is(err, syscall.EEXIST) {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// Being a writer too keeps the reads from seeing the end of the file.
	return os.OpenFile(path, os.O_RDWR, 0)
}

func readLines(ctx context.Context, pipe *os.File, to chan<- string) {
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		select {
		case to <- lines.Text():
		case <-ctx.Done():
			return
		}
	}
}

// shipLogs ships the logs as they grow. It returns what no second try could mend.
func (s *seat) shipLogs(ctx context.Context, known []string, grown <-chan string) error {
	shipper := ship.Shipper{Conn: s.host.conn, Site: s.site, Claim: s.grant.Claim, Baggage: s.baggage, Vet: s.vet}
	due, all := map[string]bool{}, slices.Concat(known, s.runsHere())
	for _, id := range all {
		due[id] = true
	}
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	var gathering <-chan time.Time
	var waiting []chan struct{}
	for told := ""; ; {
		isUrgent := true
		select {
		case line := <-grown:
			due[strings.TrimPrefix(line, "!")], isUrgent = true, strings.HasPrefix(line, "!")
		case asked := <-s.flushes:
			due[asked.run], waiting = true, append(waiting, asked.shipped)
			s.markLive(due, shipper.Live())
		case <-gathering:
		case <-sweep.C:
			s.sweep(ctx, shipper.Live())
			s.markLive(due, shipper.Live())
		case <-ctx.Done():
			return nil
		}
		if !isUrgent {
			if gathering == nil && shipper.IsWatched {
				gathering = time.After(watchedEvery)
			} else if gathering == nil {
				gathering = time.After(unwatchedEvery)
			}
			continue
		}
		for len(grown) > 0 {
			due[strings.TrimPrefix(<-grown, "!")] = true
		}
		err := shipper.Ship(ctx, takeKeys(due)...)
		gathering = nil
		switch code := wire.CodeOf(err); {
		case err == nil:
			for _, shipped := range waiting {
				close(shipped)
			}
			waiting, told = nil, ""
		case endsGrant(err):
			return err
		default:
			if code != wire.Down && err.Error() != told && ctx.Err() == nil {
				told = err.Error()
				s.host.Log.Warn("a log cannot be shipped", "run", s.grant.Head, "error", err)
			}
			gathering = time.After(member.Pause)
		}
	}
}

func takeKeys(set map[string]bool) (keys []string) {
	for key := range set {
		keys = append(keys, key)
	}
	clear(set)
	return keys
}

// runsHere lists the seat's own runs.
func (s *seat) runsHere() (ids []string) {
	entries, _ := os.ReadDir(s.files.Path("runs")) // A new seat has none.
	for _, entry := range entries {
		if wire.IsRun(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// markLive makes up for lines that the pipe had no room for, and for those that are still on their way.
func (s *seat) markLive(due map[string]bool, live []artifacts.Run) {
	ids, _ := s.site.Store.LiveIDs() // The next sweep tries again.
	for _, id := range ids {
		due[id] = true
	}
	for _, run := range live {
		due[run.ID] = true
	}
}

// vet keeps from the hub that a run which can move has lost its runner, since it is to go on by itself.
func (s *seat) vet(head artifacts.Status, wasAtWork bool) error {
	run := head.Run
	isGone := (run.State == artifacts.Lost || run.State == artifacts.Parked) && run.Error != nil && run.Error.Code == artifacts.CodeRunner
	if s.callsAtStart < 0 {
		s.callsAtStart = run.ToolCalls
	}
	if !isGone || !wasAtWork || s.files.Lease() == "" {
		return nil
	}
	// Only a runner that dies by itself, and before it gets anywhere, counts against the run.
	switch {
	case !s.host.lease.holds(s.grant.Term):
	case run.ToolCalls > s.callsAtStart+1:
		s.tries = 1
	case s.grant.Tries < maxTries:
		s.tries = s.grant.Tries + 1
	default:
		return nil
	}
	return errRunnerGone
}

// sweep does what runners that have died have left undone.
func (s *seat) sweep(ctx context.Context, live []artifacts.Run) {
	for _, run := range live {
		status, err := s.site.Store.Load(run.ID)
		if err == nil && status.Orphaned {
			go s.site.Settle(ctx, run.ID, "") //nolint:errcheck // The next sweep tries again.
		} else if err == nil && runs.IsDue(status.Run) {
			go s.site.Send(ctx, status, artifacts.Command{Verb: artifacts.Resume, IfDue: true}) //nolint:errcheck // The same.
		}
	}
}
