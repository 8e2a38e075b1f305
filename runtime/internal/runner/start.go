package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// Join gives a run its place in the fleet's line. A child that this process will host gets a nil
// ticket, since it stands in the runner's own line first. If bounded, a full line is an error.
func (s Site) Join(launch artifacts.Launch, bounded bool) (*slots.Ticket, error) {
	if s.hosted.hosts(launch) {
		return nil, nil //nolint:nilnil // See above.
	}
	return s.Queue.Join(bounded)
}

// Start hands a queued run to a new runner, with its lock and its ticket held, so that there is no
// moment at which it looks lost or loses its place. It lets go of both whatever happens, and returns
// the runner's pid. With no ticket, this process is the runner.
func (s Site) Start(owner *artifacts.Owner, ticket *slots.Ticket) (int, error) {
	if ticket == nil {
		child := newRun(s, owner, nil)
		s.hosted.goroutines.Go(func() { _ = child.live(s.hosted.ctx) }) // A child whose end cannot be recorded shows as lost.
		return os.Getpid(), nil
	}
	id := owner.Status().Run.ID
	command := keeper.Self(append(s.HelperArgs(runnerName, id), strconv.Itoa(ticket.Number))...)
	command.Env = append([]string{}, s.Env...) // Nil would give it this process's.
	command.ExtraFiles = []*os.File{owner.Lock(), ticket.File}
	stderr, err := os.OpenFile(filepath.Join(owner.Dir(), crashFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		defer stderr.Close()
		command.Stderr = stderr
		err = command.Start()
	}
	if err != nil {
		err = fmt.Errorf("start the runner of %s: %w", id, err)
		s.Queue.Leave(ticket)
		recording := s.record(owner, comeToRest(owner.Status(), failure(artifacts.CodeRunner, err)))
		owner.Release()
		return 0, errors.Join(err, recording)
	}
	owner.HandOver()
	_ = ticket.File.Close() // The runner has its own copy.
	go command.Wait()       //nolint:errcheck // It only reaps. The run's log tells how the runner ended.
	return command.Process.Pid, nil
}
