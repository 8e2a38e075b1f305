package runtime

import (
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/machines"
)

type (
	// Grid is this machine's part in a grid of machines.
	Grid = machines.Grid
	// Machine is a member of a grid.
	Machine = gridfile.Machine
	// ServeSpec says how a machine serves.
	ServeSpec = gridfile.ServeSpec
	// Served is a machine that has begun to serve.
	Served = gridfile.Served
	// JoinSpec asks to be a desk of a grid.
	JoinSpec = gridfile.JoinSpec
	// Joined is a new desk.
	Joined = gridfile.Joined
)

// Grid returns the ways to set up a grid, and to look after its members.
func (f *Fleet) Grid() Grid { return machines.Of(f.site.Paths, f.site.Env) }
