// Package lodging moves an agent CLI into a sandbox. The CLI gets a copy of the user's settings in the run's own home,
// and nothing is ever copied back, since its hooks and servers would then run outside.
//
// It gets no key. Its settings lead to a relay on the sandbox's loopback, which adds the key outside.
package lodging

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/config"
)

// A file of settings may have maxFile bytes. Of a CLI's skills, commands and the like, maxBrought bytes and maxEntries entries come along.
const (
	maxFile    = 16 << 20
	maxBrought = 32 << 20
	maxEntries = 5000
)

// Packer says what one CLI takes into a sandbox. It reads the user's files, and changes nothing.
type Packer func(*Luggage) error

// Nothing is the Packer of a program that muster knows no settings of.
func Nothing(*Luggage) error { return nil }

// Luggage is what a CLI takes along. Its paths in the home are relative.
type Luggage struct {
	// users is the environment outside, with its keys, and model that of the launch.
	users config.Env
	model string
	relay *relay

	env     config.Env
	written map[string][]byte
	// brought has the user's path for each file or folder that is copied as it is.
	brought map[string]string
}

func pack(packer Packer, spec agents.Spec, relay *relay) (*Luggage, error) {
	l := &Luggage{users: spec.Env, model: spec.Launch.Model, relay: relay, written: map[string][]byte{}, brought: map[string]string{}}
	return l, packer(l)
}

// Check says why a CLI could not work in a sandbox.
func Check(packer Packer, spec agents.Spec) error {
	_, err := pack(packer, spec, &relay{})
	return err
}

// MoveIn writes a CLI's settings in the sandbox, and starts its relay. It returns the CLI's environment, and what ends the relay.
func MoveIn(packer Packer, spec agents.Spec) (env config.Env, leave func(), err error) {
	box := spec.Sandbox
	listener, err := box.Listen()
	if err != nil {
		return nil, nil, fmt.Errorf("start the relay to the model: %w", err)
	}
	relay := &relay{address: listener.Addr().String()}
	luggage, err := pack(packer, spec, relay)
	if err == nil {
		err = luggage.unpack(box.Files, box.Env.Get("HOME"), append(spec.Settings.Secrets(spec.Env), relay.keys()...))
	}
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	env = box.Env
	for _, entry := range luggage.env {
		name, value, _ := strings.Cut(entry, "=")
		env = env.With(name, value)
	}
	return env, relay.serve(listener), nil
}

func (l *Luggage) home(path ...string) string {
	return filepath.Join(append([]string{l.users.Get("HOME")}, path...)...)
}

func (l *Luggage) set(name, value string) { l.env = l.env.With(name, value) }

// pass takes along those of the variables that the user has set.
func (l *Luggage) pass(names ...string) {
	for _, name := range names {
		if value := l.users.Get(name); value != "" {
			l.set(name, value)
		}
	}
}

// bring takes along some files and folders of a folder of the user's.
func (l *Luggage) bring(from, to string, names ...string) {
	for _, name := range names {
		l.brought[filepath.Join(to, name)] = filepath.Join(from, name)
	}
}

// unpack writes the files, and in them a placeholder for any key that has got this far.
func (l *Luggage) unpack(view fileview.View, home string, keys []string) error {
	write := func(name string, data []byte, mode fs.FileMode) error {
		text := string(data)
		for _, key := range keys {
			text = strings.ReplaceAll(text, key, placeholder)
		}
		return view.WriteFile(filepath.Join(home, name), []byte(text), mode)
	}
	copier := &copier{write: write}
	for name, from := range l.brought {
		if _, err := view.Lstat(filepath.Join(home, name)); err != nil { // A resume has it already.
			copier.copy(from, name)
		}
	}
	for name, data := range l.written {
		copier.err = errors.Join(copier.err, write(name, data, 0o600))
	}
	if copier.err != nil {
		return fmt.Errorf("copy the CLI's settings into the sandbox: %w", copier.err)
	}
	return nil
}

// copier copies the user's files, and follows their links.
type copier struct {
	write          func(name string, data []byte, mode fs.FileMode) error
	bytes, entries int
	err            error
}

func (c *copier) copy(from, to string) {
	info, err := os.Stat(from)
	if err != nil || c.err != nil || info.Name() == ".git" || info.Name() == "node_modules" {
		return
	}
	c.entries++
	switch {
	case c.entries > maxEntries || c.bytes > maxBrought:
		c.err = fmt.Errorf("with %s they are over the limit of %d files or %d MiB; move what is large elsewhere", from, maxEntries, maxBrought>>20)
	case info.IsDir():
		entries, _ := os.ReadDir(from) // The CLI could not read it either.
		for _, entry := range entries {
			c.copy(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
		}
	default:
		if data, err := files.Read(fileview.View{}, from, maxFile); err == nil {
			c.bytes, c.err = c.bytes+len(data), c.write(to, data, info.Mode().Perm()|0o600)
		}
	}
}

// errNoKey refuses a CLI that has only a login, or nothing.
func errNoKey(cli, remedy string) error {
	return fmt.Errorf("%s needs an API key in a sandbox, since a copy of a subscription's login could sign you out; %s, or launch it with --no-sandbox", cli, remedy)
}
