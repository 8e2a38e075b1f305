package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Sent is the part of a person's own settings that goes with a run to another machine. It is for muster's own use.
type Sent struct {
	Permissions Rules  `json:"permissions"`
	Limits      Limits `json:"limits"`
	Hosts       Hosts  `json:"hosts"`
	// Trusted is set if the person trusts the project.
	Trusted bool `json:"trusted"`
}

// The names in a state folder that hosts a run from another machine. They are for muster's own use.
const (
	// SentFile holds a Sent.
	SentFile = "sent.json"
	// SentProject is a folder that stands for the project's. It has the files that the sender trusts, and no others.
	SentProject = "project"
)

// loadSent gives the settings of a state folder that hosts a run from another machine. ok is false for any other.
// They are the same in every folder there, and only the sender can trust the project.
func loadSent(paths Paths, dir string) (settings *Settings, ok bool, err error) {
	if paths.State == "" {
		return nil, false, nil
	}
	data, err := os.ReadFile(filepath.Join(paths.State, SentFile))
	if err != nil && (errors.Is(err, fs.ErrNotExist) || !exists(filepath.Join(paths.State, SentProject))) {
		return nil, false, nil
	}
	var sent Sent
	if err == nil {
		err = json.Unmarshal(data, &sent)
	}
	if err != nil {
		return nil, true, fmt.Errorf("read the settings that came with the run: %w", err)
	}
	settings, err = LoadUser(paths)
	if err != nil {
		return nil, true, err
	}
	settings.Project = Project{Root: filepath.Join(paths.State, SentProject), Trusted: sent.Trusted && isSentCode(paths, dir), Sent: true}
	ownHosts := settings.Sandbox.Hosts
	settings.Project.HostPermissions, settings.Permissions = settings.Permissions, sent.Permissions
	settings.Limits, settings.Sandbox.Hosts = sent.Limits.within(settings.Limits), sent.Hosts
	if err := settings.overlayProject(paths, filepath.Join(settings.Project.Root, projectDir, settingsFile)); err != nil {
		return nil, true, err
	}
	settings.addMCPFile(filepath.Join(settings.Project.Root, mcpFile))
	settings.Sandbox.ProjectHosts = withRefusalsOf(ownHosts, settings.Sandbox.ProjectHosts)
	settings.Worktree.Root, settings.Worktree.Copy = "", nil
	return settings, true, nil
}

// isSentCode reports whether a folder belongs to the project that was sent, and not to one that an agent has found or cloned.
func isSentCode(paths Paths, dir string) bool {
	root := ProjectRoot(dir)
	below, err := filepath.Rel(paths.State, root)
	repository, _ := os.Stat(filepath.Join(root, ".git")) // In a worktree it is a file.
	return err == nil && filepath.IsLocal(below) && (repository == nil || !repository.IsDir())
}

// within returns a sender's limits, tightened by those that a host's own settings name. A default tightens nothing.
func (l Limits) within(host Limits) Limits {
	usual := Defaults().Limits
	if host.BashTimeout == usual.BashTimeout {
		host.BashTimeout = 0
	}
	if host.WorkTime == usual.WorkTime {
		host.WorkTime = 0
	}
	if host.GateTimeout == usual.GateTimeout {
		host.GateTimeout = 0
	}
	if host.MaxDepth == usual.MaxDepth {
		host.MaxDepth = l.MaxDepth
	}
	host.Concurrency = 0 // The host has put its slots in their place.
	l.keepWithin(host)
	return l
}

// withRefusalsOf adds a host's rules to a project's, but for the default of asking, which would undo every allow.
func withRefusalsOf(host, project Hosts) Hosts {
	all := Hosts{}
	maps.Copy(all, project)
	for pattern, action := range host {
		if action == Deny || action == Ask && pattern != "*" && all[pattern] != Deny {
			all[pattern] = action
		}
	}
	return all
}
