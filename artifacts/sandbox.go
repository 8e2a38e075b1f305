package artifacts

import "time"

// SandboxFormat is the format of a sandboxed run, and of one in a grid. A release that knows of no sandbox refuses it, and so never resumes it unconfined.
const SandboxFormat = 2

// newestFormat is the newest that this package reads of a run.
const newestFormat = SandboxFormat

// NetworkCall is the name of the call in a request for a host. No tool waits on such a request, so its run works on meanwhile.
const NetworkCall = "network"

// Sandbox is what a sandboxed run may reach, as its launch decided. Its paths are absolute.
type Sandbox struct {
	// Project is the user's own folder, in which the top-level run was launched.
	Project string `json:"project"`
	// Within is the id of the agent in whose worktree it works, if it is below one.
	Within string   `json:"within,omitempty"`
	Read   []string `json:"read,omitempty"`
	Write  []string `json:"write,omitempty"`
	// Caches are paths under the home.
	Caches []string `json:"caches,omitempty"`
	Env    []string `json:"env,omitempty"`
	// Hosts gives "allow", "ask" or "deny" for each pattern. ProjectHosts count only where they ask or deny.
	Hosts        map[string]string `json:"hosts,omitempty"`
	ProjectHosts map[string]string `json:"project_hosts,omitempty"`
	Hold         time.Duration     `json:"hold_ns"`
	LocalPorts   []int             `json:"local_ports,omitempty"`
	Memory       int64             `json:"memory"`
	Processes    int               `json:"processes"`
}

// format is the one that the run of a launch is stored in.
func (l Launch) format() int {
	if l.Sandbox != nil || l.Grid != nil {
		return SandboxFormat
	}
	return Format
}

// UsersFolder is Cwd, unless that is a sandboxed agent's worktree. Then it is the user's own folder, of which that is
// a copy. Agents and guidance are read from there, so that no agent writes those of its children.
func (l Launch) UsersFolder() string {
	if l.Sandbox != nil && l.Sandbox.Within != "" {
		return l.Sandbox.Project
	}
	return l.Cwd
}

// HostAnswer is what a person has said of a host, for the rest of a run.
type HostAnswer struct {
	// Address is HOST:PORT.
	Address string `json:"address"`
	Allowed bool   `json:"allowed"`
}
