// Package machines sets up a grid and looks after its members, by way of muster-grid.
package machines

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

// Grid is this machine's part in a grid, whether or not it has one.
type Grid struct {
	paths  config.Paths
	folder gridfile.Folder
}

// Of returns the grid of the user with these folders.
func Of(paths config.Paths, env config.Env) Grid {
	return Grid{paths, gridfile.Folder{State: paths.State, Env: env}}
}

// IsMember reports whether this machine has joined a grid, or serves in one.
func (g Grid) IsMember() bool { return g.folder.Exists() }

// KnownMachines returns the members as they were last heard of. It waits for nobody.
func (g Grid) KnownMachines() []gridfile.Machine { return g.folder.KnownMachines() }

// OwnLaunch returns a remote run's launch as this machine made it, or nil if another did. Unlike the launch in
// the run's log, its paths and commands can be trusted.
func (g Grid) OwnLaunch(id string) *artifacts.Launch {
	mirror, err := gridfile.ReadJSON[artifacts.Mirror](filepath.Join(artifacts.MirrorDir(g.paths.State, filepath.Base(id)), artifacts.MirrorFile))
	if err != nil || !mirror.Own {
		return nil
	}
	return &mirror.Home
}

// Machines asks the hub for the members: the hosts, and then the desks.
func (g Grid) Machines(ctx context.Context) ([]gridfile.Machine, error) {
	answer, err := g.folder.Ask(ctx, gridfile.Errand{Kind: gridfile.Machines})
	return append([]gridfile.Machine{}, answer.Machines...), err
}

// Invite returns an invitation for one host or desk, which holds for an hour.
func (g Grid) Invite(ctx context.Context, name string, desk bool) (string, error) {
	answer, err := g.folder.Ask(ctx, gridfile.Errand{Kind: gridfile.Invite, Name: name, Desk: desk})
	return answer.Invitation, err
}

// Drain parks a host's runs, and resumes elsewhere those that can move. The host gets no more until it serves anew.
func (g Grid) Drain(ctx context.Context, name string) error {
	_, err := g.folder.Ask(ctx, gridfile.Errand{Kind: gridfile.Drain, Name: name})
	return err
}

// Remove cuts a member off for good. Its runs go to other hosts, the pinned ones too, so the caller vouches that it is off.
func (g Grid) Remove(ctx context.Context, name string) error {
	_, err := g.folder.Ask(ctx, gridfile.Errand{Kind: gridfile.Remove, Name: name})
	return err
}

// Serve makes this machine a hub or a host, and calls ready once it is. In the foreground it then tells log of
// faults, and returns when ctx ends.
func (g Grid) Serve(ctx context.Context, spec gridfile.ServeSpec, log io.Writer, ready func(gridfile.Served)) error {
	spec.Creds = g.absolute(spec.Creds)
	return call(ctx, g.folder.Env, "serve", spec, log, func(outcome gridfile.Outcome) { ready(outcome.Served) })
}

// Stop ends this machine's serving, and reports whether it was serving. Its pinned runs work on.
func (g Grid) Stop(ctx context.Context) (stopped bool, err error) {
	err = call(ctx, g.folder.Env, "stop", struct{}{}, io.Discard, func(outcome gridfile.Outcome) { stopped = outcome.Stopped })
	return stopped, err
}

// Join makes this machine a desk.
func (g Grid) Join(ctx context.Context, spec gridfile.JoinSpec) (joined gridfile.Joined, err error) {
	spec.Creds = g.absolute(spec.Creds)
	err = call(ctx, g.folder.Env, "join", spec, io.Discard, func(outcome gridfile.Outcome) { joined = outcome.Joined })
	return joined, err
}

func (g Grid) absolute(path string) string {
	if path == "" {
		return ""
	}
	absolute, _ := filepath.Abs(g.paths.Expand(path)) // Opening it says what is wrong.
	return cmp.Or(absolute, path)
}

// call passes its request on standard input, since others can read the arguments of a process, and an invitation is a secret.
func call[T any](ctx context.Context, env config.Env, verb string, request T, log io.Writer, done func(gridfile.Outcome)) error {
	command, err := gridfile.Command(env, verb)
	if err != nil {
		return err
	}
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	var lastWords tail
	command.Stdin, command.Stderr = bytes.NewReader(input), io.MultiWriter(log, &lastWords)
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", gridfile.Binary, err)
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Signal(syscall.SIGTERM) })() // It may have ended.
	var outcome gridfile.Outcome
	readErr := json.NewDecoder(output).Decode(&outcome)
	if readErr == nil && outcome.Error == "" {
		done(outcome)
	}
	err = command.Wait()
	if outcome.Error != "" {
		return errors.New(outcome.Error)
	} else if err = cmp.Or(err, readErr); err != nil {
		return fmt.Errorf("%s %s failed (%w): %s", gridfile.Binary, verb, err, strings.TrimSpace(string(lastWords)))
	}
	return nil
}

// tail keeps the last write.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append((*t)[:0], data...)
	return len(data), nil
}
