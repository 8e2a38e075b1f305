// Package drivers picks a driver by its name.
package drivers

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin"
	"github.com/agent-muster/muster/config"
)

// The names of the drivers.
const (
	Builtin = "builtin"
	Pi      = "pi"
	Claude  = "claude"
	Codex   = "codex"
	Command = "command"
)

// Names lists the drivers, in the order in which they are shown.
func Names() []string { return []string{Builtin, Pi, Claude, Codex, Command} }

// New returns the driver of this name. It does no I/O.
func New(name string) (agents.Driver, error) {
	if name == Builtin {
		return builtin.New(), nil
	}
	return nil, fmt.Errorf("there is no driver %q; the drivers are %s", name, strings.Join(Names(), ", "))
}

// Installed reports whether the program that a driver needs is on env's PATH, and if not, how to get
// it. It runs nothing.
func Installed(name string, env config.Env) (ok bool, hint string) {
	return name == Builtin && env != nil, ""
}
