package gridfile

import "time"

// Machine is a member of a grid.
type Machine struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
	// Slots is how many runs it takes at once, and Running how many it has at work.
	Slots   int  `json:"slots"`
	Running int  `json:"running"`
	Online  bool `json:"online"`
	// Desk is set for a member that directs runs, and hosts none.
	Desk     bool      `json:"desk,omitempty"`
	Draining bool      `json:"draining,omitempty"`
	Version  string    `json:"version"`
	Heard    time.Time `json:"last_contact,omitzero"`
	// Drivers are those that it can use.
	Drivers []string `json:"drivers,omitempty"`
}

// MachinesFile has the members as the link last heard of them.
const MachinesFile = "machines.json"

// KnownMachines asks nobody, and returns nil outside a grid.
func (f Folder) KnownMachines() []Machine {
	machines, _ := ReadJSON[[]Machine](f.Path(MachinesFile)) // It is only a cache.
	return machines
}

// ServeSpec says how a machine serves. What is left out stays as it was the last time.
type ServeSpec struct {
	// Invitation makes the machine only a host, of the grid that gave it.
	Invitation string   `json:"invitation,omitempty"`
	Name       string   `json:"name,omitempty"`
	Labels     []string `json:"labels,omitempty"`
	// Slots is how many runs work here at once. With 0 it is only a hub, and left out it is limits.concurrency.
	Slots *int `json:"slots,omitempty"`
	// Listen is the hub's HOST:PORT, and Advertise has the addresses at which the others reach it.
	Listen    string   `json:"listen,omitempty"`
	Advertise []string `json:"advertise,omitempty"`
	// NATS has the URLs of an external cluster, with commas between them. Creds is the file with this machine's user there.
	NATS  string `json:"nats,omitempty"`
	Creds string `json:"creds,omitempty"`
	// MaxStore is how many bytes the hub may store.
	MaxStore int64 `json:"max_store,omitempty"`
	// Foreground serves until the context ends. Otherwise a detached process does.
	Foreground bool `json:"foreground,omitempty"`
}

// Served is a machine that has begun to serve.
type Served struct {
	// Invitation is for a desk. It is given until one has joined.
	Invitation string `json:"invitation"`
	Name       string `json:"name"`
	Hub        bool   `json:"hub"`
	Slots      int    `json:"slots"`
	// Addresses are the hub's.
	Addresses []string `json:"addresses"`
	PID       int      `json:"pid"`
	// Already is set if it was serving before, in which case nothing has changed.
	Already bool `json:"already,omitempty"`
	// Log is the file in which it tells of faults, unless it is in the foreground.
	Log string `json:"log,omitempty"`
}

// JoinSpec asks to be a desk of a grid.
type JoinSpec struct {
	Invitation string `json:"invitation"`
	// Name counts only if the invitation names nobody. Left out, it is the machine's own.
	Name string `json:"name,omitempty"`
	// Creds is the file with this machine's user on an external cluster.
	Creds string `json:"creds,omitempty"`
}

// Joined is a new desk.
type Joined struct {
	Name     string    `json:"name"`
	Machines []Machine `json:"hosts"`
}

// Outcome is the line that muster-grid prints once it serves, has joined or has stopped.
type Outcome struct {
	Error   string `json:"error,omitempty"`
	Served  Served `json:"served,omitzero"`
	Joined  Joined `json:"joined,omitzero"`
	Stopped bool   `json:"stopped,omitempty"`
}
