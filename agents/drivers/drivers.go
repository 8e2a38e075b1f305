// Package drivers picks a driver by its name.
//
// Its constants and Names are for any program. The rest stays too, but is for muster's own use.
package drivers

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/acp"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/claude"
	"github.com/agent-muster/muster/agents/drivers/internal/codex"
	"github.com/agent-muster/muster/agents/drivers/internal/command"
	"github.com/agent-muster/muster/agents/drivers/internal/pi"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
)

// The names of some drivers, for a launch to choose one. config.DriverNamed says what a driver can do.
const (
	Builtin = "builtin"
	Pi      = "pi"
	Claude  = "claude"
	Codex   = "codex"
	Command = "command"
)

// Names lists the drivers, in the order in which they are shown.
func Names() []string { return config.DriverNames() }

// New returns the driver of this name, from the package that its row of config.KnownDrivers names. It does no I/O.
func New(name string) (agents.Driver, error) {
	switch row := config.DriverNamed(name); row.Package {
	case "builtin":
		return builtin.New(), nil
	case "pi":
		return pi.New(), nil
	case "claude":
		return claude.New(), nil
	case "codex":
		return codex.New(), nil
	case "acp":
		if driver := acp.New(row); driver != nil {
			return driver, nil
		}
	case "command":
		return command.New(), nil
	}
	return nil, fmt.Errorf("there is no driver %q (there are %s)%s", name, strings.Join(Names(), ", "), suggest.Hint(name, Names()))
}

// Installed reports whether the program that a driver needs is on env's PATH, and if not, how to get
// it. It runs nothing. The command driver's program is the agent's own, and is looked for at launch.
func Installed(name string, env config.Env) (ok bool, hint string) {
	driver, err := New(name)
	if cli, isCLI := driver.(child.CLI); isCLI {
		_, err = cli.Find(env)
	}
	if err != nil {
		return false, err.Error()
	}
	return true, ""
}
