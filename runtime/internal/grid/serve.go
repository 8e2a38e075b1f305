package grid

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/grid/host"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// The names in the folder serve, of the state folder.
const (
	choicesFile = "serve.json"
	// serveLock is held by the process that serves, and has its gridfile.Served once it is ready.
	serveLock = "serve.lock"
	serveLog  = "serve.log"
)

const (
	maxSlots  = 1024
	maxLabels = 64
	// hubPatience covers the change from one hub of a cluster to another.
	hubPatience = 20 * time.Second
)

// choices are what a machine serves with, until it is told otherwise.
type choices struct {
	Format int `json:"format"`
	gridfile.ServeSpec
	// OnlyHost is set for a machine that has joined another's grid.
	OnlyHost bool `json:"only_host,omitempty"`
}

func (a *app) servePath(names ...string) string {
	return filepath.Join(append([]string{a.paths.State, "serve"}, names...)...)
}

func (a *app) serve(ctx context.Context) error {
	spec, err := readRequest[gridfile.ServeSpec](a)
	if err != nil {
		return err
	} else if err := cmp.Or(checkSpec(&spec), a.findMuster(ctx)); err != nil {
		return err
	} else if err := os.MkdirAll(a.servePath(), 0o700); err != nil {
		return artifacts.WriteError("make the folder to serve from", err)
	}
	if filelock.Held(a.servePath(serveLock)) {
		return a.tellOfRunning(ctx, spec)
	} else if !spec.Foreground {
		return a.detach(spec)
	}
	waiting, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	lock, err := filelock.Await(waiting, a.servePath(serveLock), filelock.Create)
	if err != nil {
		return fmt.Errorf("another muster serve has just started here: %w", err)
	}
	defer filelock.Release(lock)
	return a.serveHere(ctx, spec, lock)
}

func checkSpec(spec *gridfile.ServeSpec) error {
	spec.Labels = strings.FieldsFunc(strings.ToLower(strings.Join(spec.Labels, ",")), func(r rune) bool { return r == ',' || r == ' ' })
	for _, label := range spec.Labels {
		if err := wire.CheckName("label", label); err != nil {
			return err
		}
	}
	isHub := spec.Listen != "" || len(spec.Advertise) > 0 || spec.NATS != "" || spec.MaxStore != 0
	switch {
	case len(spec.Labels) > maxLabels:
		return fmt.Errorf("there are more than %d labels; give fewer", maxLabels)
	case spec.Slots != nil && (*spec.Slots < 0 || *spec.Slots > maxSlots):
		return fmt.Errorf("--slots is from 0 to %d, not %d", maxSlots, *spec.Slots)
	case spec.MaxStore != 0 && spec.MaxStore < 1<<20:
		return errors.New("--max-store must be 1 MiB or more")
	case spec.Invitation != "" && isHub:
		return errors.New("with an invitation this machine is only a host, which takes no --listen, --advertise, --nats or --max-store")
	case spec.NATS != "" && (spec.Listen != "" || len(spec.Advertise) > 0):
		return errors.New("with --nats the members connect to that cluster; leave out --listen and --advertise")
	case spec.Name != "":
		return wire.CheckName("machine's name", spec.Name)
	}
	return nil
}

// detach starts this program again in a session of its own, and passes on its outcome.
func (a *app) detach(spec gridfile.ServeSpec) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(a.servePath(serveLog), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	spec.Foreground = true
	request, _ := json.Marshal(spec) // It was read from JSON.
	command := &exec.Cmd{
		Path: self, Args: []string{gridfile.Binary, "serve"}, Env: a.Env, Dir: "/", Stdin: bytes.NewReader(request), Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	output, err := command.StdoutPipe()
	if err := cmp.Or(err, command.Start()); err != nil {
		return err
	}
	var outcome gridfile.Outcome
	if json.NewDecoder(output).Decode(&outcome) != nil {
		return fmt.Errorf("muster serve has ended as it started; look in %s", log.Name())
	} else if outcome.Error != "" {
		_ = command.Wait() // It lets go of its lock and its port first.
		return errors.New(outcome.Error)
	}
	outcome.Served.Log = log.Name()
	a.tell(outcome)
	return nil
}

func (a *app) tellOfRunning(ctx context.Context, spec gridfile.ServeSpec) error {
	served, err := gridfile.ReadJSON[gridfile.Served](a.servePath(serveLock))
	if err != nil || served.Name == "" {
		return errors.New("muster serve is just starting here; try again in a moment")
	}
	was, err := a.choose(gridfile.ServeSpec{})
	now, nowErr := a.choose(spec)
	if err := cmp.Or(err, nowErr); err != nil {
		return err
	} else if spec.Foreground || spec.Invitation != "" || !reflect.DeepEqual(was, now) {
		return fmt.Errorf("this machine serves already (pid %d); to change how, first: muster serve --stop", served.PID)
	}
	served.Already, served.Log = true, a.servePath(serveLog)
	if served.Hub {
		served.Invitation, err = a.firstInvitation(ctx)
	}
	if err == nil {
		a.tell(gridfile.Outcome{Served: served})
	}
	return err
}

// choose lays what is asked for over what was chosen before.
func (a *app) choose(spec gridfile.ServeSpec) (choices, error) {
	var c choices
	err := durable.Load(a.servePath(choicesFile), &c)
	isFirst := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !isFirst:
		return c, err
	case spec.Invitation != "" && !isFirst && !c.OnlyHost:
		return c, fmt.Errorf("this machine is a hub, and cannot host for another; to give up its grid, delete %s and %s", a.servePath(), member.KeysDir(a.paths))
	case spec.Name != "" && c.Name != "" && spec.Name != c.Name && spec.Invitation == "":
		return c, fmt.Errorf("this machine serves as %s, and keeps that name; leave out --name", c.Name)
	}
	c.Format, c.OnlyHost = artifacts.Format, c.OnlyHost || spec.Invitation != ""
	c.Name, c.NATS, c.Creds = cmp.Or(spec.Name, c.Name), cmp.Or(spec.NATS, c.NATS), cmp.Or(spec.Creds, c.Creds)
	c.Slots, c.MaxStore = cmp.Or(spec.Slots, c.Slots), cmp.Or(spec.MaxStore, c.MaxStore)
	// The members know the port that was picked the first time.
	if picked, ok := strings.CutSuffix(spec.Listen, ":0"); !ok || !strings.HasPrefix(c.Listen, picked+":") {
		c.Listen = cmp.Or(spec.Listen, c.Listen)
	}
	if len(spec.Labels) > 0 {
		c.Labels = spec.Labels
	}
	if len(spec.Advertise) > 0 {
		c.Advertise = spec.Advertise
	}
	return c, nil
}

func (a *app) serveHere(ctx context.Context, spec gridfile.ServeSpec, lock *os.File) error {
	if err := os.WriteFile(lock.Name(), fmt.Appendf(nil, `{"pid":%d}`, os.Getpid()), 0o600); err != nil {
		return err
	}
	c, err := a.choose(spec)
	if err != nil {
		return err
	}
	settings, err := config.LoadUser(a.paths)
	if err != nil {
		return err
	}
	served := gridfile.Served{Hub: !c.OnlyHost, Slots: *cmp.Or(c.Slots, &settings.Limits.Concurrency), PID: os.Getpid()}
	var working sync.WaitGroup
	defer working.Wait()
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	working.Go(func() {
		for wait.Sleep(serving, 500*time.Millisecond) && isStillThere(lock) {
			continue
		}
		stop(errors.New("its state folder was deleted"))
	})
	if c.OnlyHost {
		err = a.joinAsHost(serving, spec, &c, served.Slots)
	} else {
		err = hubProcess{app: a, working: &working, stop: stop}.start(serving, &c, &served)
	}
	if err == nil {
		err = durable.Save(a.servePath(choicesFile), c)
	}
	if err == nil {
		served.Name = c.Name
		err = a.hostUntilEnd(serving, c, served)
	}
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(context.Cause(serving), err)
}

func (a *app) joinAsHost(ctx context.Context, spec gridfile.ServeSpec, c *choices, slots int) error {
	if slots == 0 {
		return errors.New("a host with no slots would do nothing; give it --slots 1 or more")
	} else if spec.Invitation == "" {
		return nil
	}
	invitation, err := wire.ParseInvitation(spec.Invitation)
	if err != nil {
		return err
	}
	identity, err := a.enter(ctx, member.Joining{Invitation: invitation, Role: member.Host, Name: spec.Name, Creds: c.Creds, Patience: joinPatience})
	c.Name = identity.Name
	return err
}

// hostUntilEnd tells the outcome once the machine is ready.
func (a *app) hostUntilEnd(ctx context.Context, c choices, served gridfile.Served) error {
	ready := func() {
		kept := served
		kept.Invitation = ""
		data, _ := json.Marshal(kept)                         // It holds only texts and numbers.
		_ = os.WriteFile(a.servePath(serveLock), data, 0o600) // Without it, a second serve only says that this one runs.
		a.tell(gridfile.Outcome{Served: served})
	}
	if served.Slots == 0 {
		ready()
		<-ctx.Done()
		return nil
	}
	identity, isMember, err := member.Load(a.paths, member.Host)
	if err == nil && !isMember {
		err = fmt.Errorf("this machine's key is gone from %s; serve with a new invitation, from muster hosts invite NAME", member.Host.File(a.paths))
	}
	if err != nil {
		return err
	}
	if !served.Hub {
		served.Addresses = identity.Hub.Addresses
	}
	conn, err := member.Connect(identity)
	if err != nil {
		return err
	}
	defer conn.Close()
	options := host.Options{Paths: a.paths, Env: a.Env, Dir: a.servePath(), Slots: served.Slots, Labels: c.Labels, Version: a.build.String(), Log: a.log}
	err = host.Serve(ctx, conn, options, ready)
	if wire.CodeOf(err) == wire.Removed && served.Hub { // The grid still needs its hub, whose next start joins anew.
		a.log.Warn("this machine was removed as a host, and goes on as the hub")
		err = os.Remove(member.Host.File(a.paths))
		if !a.hasTold {
			ready()
		}
		<-ctx.Done()
	}
	return err
}

// stop signals the process that holds the lock, and waits for it to let go.
func (a *app) stop(ctx context.Context) error {
	path := a.servePath(serveLock)
	wasServing := filelock.Held(path)
	for began, signalled := time.Now(), false; filelock.Held(path); {
		served, _ := gridfile.ReadJSON[gridfile.Served](path) // It may not have written its pid yet.
		if served.PID > 1 && !signalled {
			signalled = syscall.Kill(served.PID, syscall.SIGTERM) == nil
		}
		if time.Since(began) > time.Minute || !wait.Sleep(ctx, 10*time.Millisecond) {
			return errors.New("muster serve does not stop; its pid is " + strconv.Itoa(served.PID))
		}
	}
	a.tell(gridfile.Outcome{Stopped: wasServing})
	return nil
}
