package artifacts

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mirror is this machine's own record of a run that another machine has. It lies beside the copy of the
// run's log. That log is another machine's word, so every path and command in it is replaced as it is read.
// It is for muster's own use.
type Mirror struct {
	Format int `json:"format"`
	// Home has the folder, the place, the gates and the sandbox that hold here. With Own it is the launch as
	// this machine made it. Otherwise it has only the folder, the place and the sandbox, or is zero.
	Home Launch `json:"home"`
	Own  bool   `json:"own,omitempty"`
	// Ancestors and Machine are as the hub has them.
	Ancestors []string `json:"ancestors,omitempty"`
	Machine   string   `json:"machine,omitempty"`
	Remote    Remote   `json:"remote,omitzero"`
	// Borrowed is the epoch under which this machine may append to the log, or 0.
	Borrowed int64 `json:"borrowed,omitempty"`
}

// MirrorFile is the name of a Mirror's file in its directory. It is for muster's own use.
const MirrorFile = "mirror.json"

// MirrorDir is the directory of a run's mirror in a state folder. It is for muster's own use.
func MirrorDir(state, id string) string { return filepath.Join(state, "grid", runsDir, id) }

// isMirrored starts no call of the system for the id of a run that was never in a grid.
func isMirrored(state, id string) bool {
	if len(id) != gridIDLength {
		return false
	}
	if _, err := os.Lstat(filepath.Join(state, runsDir, id)); err == nil {
		return false
	}
	_, err := os.Lstat(MirrorDir(state, id))
	return err == nil
}

// readMirror gives the zero Mirror for a file that cannot be read, which leaves the run with no path here.
func readMirror(dir string) (mirror Mirror) {
	data, err := os.ReadFile(filepath.Join(dir, MirrorFile))
	if err != nil || json.Unmarshal(data, &mirror) != nil {
		return Mirror{}
	}
	return mirror
}

// localized returns a status as this machine may use it.
func localized(state string, status Status) Status {
	id := status.Run.ID
	if !isMirrored(state, id) {
		return status
	}
	dir := MirrorDir(state, id)
	return readMirror(dir).Localize(status, dir)
}

// Localize returns a status that has no path and no command from the run's log. dir is the mirror's directory.
func (m Mirror) Localize(status Status, dir string) Status {
	launch, run, home := &status.Launch, &status.Run, m.Home
	if home.Workspace.Place == nil {
		// Nothing is ever made at these paths.
		nowhere := filepath.Join(dir, "elsewhere")
		home.Cwd, home.Workspace.Place = nowhere, &Place{Checkout: nowhere, GitDir: nowhere, Root: nowhere}
	}
	folder := ""
	if run.Remote != nil {
		folder = run.Remote.Folder
	}
	if run.Worktree != nil && run.SeenWork().Place.Filled {
		folder = filepath.Join(run.Worktree.Path, run.Work.Place.Sub)
	}
	run.Source, run.Machine, run.Remote = SourceMuster, m.Machine, &Remote{Folder: folder, Waiting: m.Remote.Waiting, Heard: m.Remote.Heard}
	run.PID, run.Attached = 0, false

	workspace := Workspace{Host: launch.Workspace.Host, Gates: home.Workspace.Gates, GateOptions: home.Workspace.GateOptions}
	if launch.Workspace.Place != nil {
		workspace.Place = home.Workspace.Place
	}
	launch.ID, launch.Cwd, launch.Workspace, launch.Sandbox = run.ID, home.Cwd, workspace, home.Sandbox
	launch.Images, launch.Programs, launch.Interpreters = nil, nil, nil
	launch.Ancestors, launch.Mission, launch.BuildsOn = m.Ancestors, home.Mission, home.BuildsOn
	if m.Own {
		launch.Agent, launch.Permissions, launch.Name = home.Agent, home.Permissions, home.Name
		run.Name, run.Sandbox = home.Name, home.Sandbox != nil
	}
	run.Cwd, run.Ancestors, run.Parent, run.Mission, run.BuildsOn = launch.Cwd, launch.Ancestors, launch.Parent(), launch.Mission, launch.BuildsOn
	run.Requests = ownRequests(*run)
	localizeWork(run, *home.Workspace.Place, dir)
	return status
}

// ownRequests leaves out a request that passes for another run's, and the project that an approval could be saved for.
func ownRequests(run Run) (own []Request) {
	for _, request := range run.Requests {
		if strings.HasPrefix(request.ID, run.ID+"-") {
			request.Run, request.Project = run.ID, ""
			own = append(own, request)
		}
	}
	return own
}

func localizeWork(run *Run, home Place, dir string) {
	if run.Work == nil {
		run.Worktree = nil
		return
	}
	work, told := *run.Work, run.Work.Place
	work.Place = Place{
		Checkout: home.Checkout, Sub: home.Sub, GitDir: home.GitDir, Root: home.Root, Name: run.ID, LaunchedOn: home.LaunchedOn,
		Start: objectID(told.Start), Base: objectID(told.Base), Head: objectID(told.Head), Tree: objectID(told.Tree),
		Resolving: told.Resolving, Remote: true,
	}
	work.Commit, work.Kept, work.Edited = objectID(work.Commit), "", nil
	// Ignored files stay on their machine.
	work.Ignored, work.IgnoredApplied = nil, false
	work.Missing = slices.DeleteFunc(slices.Clone(work.Missing), func(path string) bool { return !filepath.IsLocal(path) })
	if strings.HasPrefix(work.Branch, "-") {
		work.Branch = ""
	}
	if work.Patch != "" {
		work.Patch = filepath.Join(dir, filepath.Base(filepath.Join("/", work.Patch)))
	}
	run.Work = &work
	if run.Worktree != nil {
		run.Worktree = &Worktree{Path: filepath.Join(home.Root, run.ID), Branch: "muster-" + run.ID, Base: work.Place.Base}
	}
}

// objectID returns its argument if that has the form of a git object's id, and otherwise "".
func objectID(text string) string {
	if len(text) != 40 && len(text) != 64 || strings.Trim(text, "0123456789abcdef") != "" {
		return ""
	}
	return text
}
