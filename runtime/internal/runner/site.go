// Package runner is what a run's owner does. A runner is a detached process that hosts a live run. A
// run at rest has no process, so whoever sends it a command owns it for that moment, through Settle.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/slots"
)

// Site is where a fleet lives, and the environment that its new runners get.
type Site struct {
	Paths config.Paths
	Env   config.Env
	Store *artifacts.Store
	Queue slots.Queue
}

// NewSite returns the site at these paths.
func NewSite(paths config.Paths, env config.Env) Site {
	return Site{Paths: paths, Env: env, Store: artifacts.NewStore(paths.State), Queue: slots.New(paths.State)}
}

// Check says why a run could not start here and now.
func (s Site) Check(ctx context.Context, launch artifacts.Launch, settings *config.Settings) error {
	if info, err := os.Stat(launch.Cwd); err != nil || !info.IsDir() {
		return fmt.Errorf("the run's folder %s is gone; make it again to go on", launch.Cwd)
	}
	driver, err := drivers.New(launch.Driver)
	if err != nil {
		return err
	}
	return driver.Check(ctx, agents.Spec{Launch: launch, Settings: settings, Env: s.Env})
}

// CheckWake says why a command could not wake a run at rest here and now.
func (s Site) CheckWake(ctx context.Context, status artifacts.Status, command artifacts.Command) error {
	settings, err := config.Load(s.Paths, status.Launch.Cwd)
	if err != nil {
		return err
	}
	status.Apply(artifacts.Event{Model: command.Model})
	return s.Check(ctx, status.Launch, settings)
}

// Start hands a queued run to a new runner, with its lock and its ticket held, so that there is no
// moment at which it looks lost or loses its place. It lets go of both whatever happens, and returns
// the runner's pid.
func (s Site) Start(owner *artifacts.Owner, ticket *slots.Ticket) (int, error) {
	id := owner.Status().Run.ID
	command := keeper.Self(append(s.helperArgs(runnerName, id), strconv.Itoa(ticket.Number))...)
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
		recording := owner.Append(comeToRest(owner.Status(), failure(artifacts.CodeRunner, err))...)
		owner.Release()
		return 0, errors.Join(err, recording)
	}
	owner.HandOver()
	ticket.File.Close()
	go command.Wait() //nolint:errcheck // It only reaps. The run's log tells how the runner ended.
	return command.Process.Pid, nil
}

// Settle acts as the owner of a run that has none: it records the loss of a runner, and carries out
// the commands in the inbox. It returns artifacts.ErrOwned if the run has an owner. mine is the id of
// the caller's own command, if it sent one.
func (s Site) Settle(ctx context.Context, id, mine string) error {
	owner, err := s.Store.Own(id)
	if err != nil {
		return err
	}
	ticket, err := s.settle(ctx, owner, mine)
	if ticket == nil {
		owner.Release()
		return err
	}
	_, err = s.Start(owner, ticket)
	return err
}

// settle returns a ticket if a command woke the run. The rest of the inbox is then for its runner.
func (s Site) settle(ctx context.Context, owner *artifacts.Owner, mine string) (*slots.Ticket, error) {
	status := owner.Status()
	if status.Run.State.Live() {
		owner.Tidy()
		if err := owner.Append(comeToRest(status, *artifacts.LostChange(status.Run.ID))...); err != nil {
			return nil, err
		}
	}
	for _, letter := range s.Store.Inbox(status.Run.ID) {
		status = owner.Status()
		effect := decide(status, letter.Command)
		var ticket *slots.Ticket
		if effect.wakes {
			// A runner gets the environment of whoever starts it, so that is left to the sender.
			if letter.ID != mine && letter.Attended() {
				continue
			}
			err := s.CheckWake(ctx, status, letter.Command)
			if err == nil {
				ticket, err = s.Queue.Join(false)
			}
			if err != nil {
				effect = refuse(letter.Command, err)
			}
		}
		if effect.rest != nil {
			effect.events = append(comeToRest(status, *effect.rest), effect.events...)
		}
		if err := owner.Append(effect.events...); err != nil {
			if ticket != nil {
				s.Queue.Leave(ticket)
			}
			return nil, err
		}
		if letter.Remove(); ticket != nil {
			return ticket, nil
		}
	}
	return nil, nil //nolint:nilnil // The run stays at rest.
}
