// Package doctor examines all that a launch depends on, and what earlier runs have left. It changes nothing.
package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/mission"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	SeverityOK      Severity = "ok"
	SeverityAbsent  Severity = "absent"  // something optional is not there
	SeverityWarning Severity = "warning" // something is skipped or left over
	SeverityFault   Severity = "fault"   // something that the user set up cannot work
)

// Finding is one thing that a diagnosis saw.
type Finding struct {
	// Section is "paths", "settings", "drivers", "agents", "models", "grid" or "runs".
	Section  string   `json:"section"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"`
	Detail   string   `json:"detail"`
	// Remedy is empty where none is needed, or Detail has it.
	Remedy string `json:"remedy,omitempty"`
}

// Diagnosis is what an examination found, a section after another.
type Diagnosis struct {
	Findings []Finding `json:"findings"`
	Faults   int       `json:"faults"`
}

// examination gathers the findings of one section after another.
type examination struct {
	Diagnosis
	section string
}

func (e *examination) add(severity Severity, subject, detail, remedy string) {
	e.Findings = append(e.Findings, Finding{Section: e.section, Severity: severity, Subject: subject, Detail: detail, Remedy: remedy})
	if severity == SeverityFault {
		e.Faults++
	}
}

// Doctor examines a fleet.
type Doctor struct {
	site     runner.Site
	runs     *runs.Set
	work     *work.Manager
	flows    *flow.Launcher
	missions *mission.Missions
}

// New returns the doctor of the fleet that has these parts.
func New(site runner.Site, set *runs.Set, manager *work.Manager, flows *flow.Launcher, missions *mission.Missions) Doctor {
	return Doctor{site, set, manager, flows, missions}
}

// Examine makes every check, as for a launch from the folder dir.
func (d Doctor) Examine(ctx context.Context, dir string) (Diagnosis, error) {
	dir, err := d.site.AbsFolder(dir)
	if err != nil {
		return Diagnosis{}, err
	}
	e := &examination{}
	d.examinePaths(e)
	d.examineGitHub(ctx, e, dir)
	e.section = "settings"
	settings, err := config.Load(d.site.Paths, dir)
	if err != nil {
		e.add(SeverityFault, "config.yaml", err.Error(), "mend that line; until then nothing can be launched, and agents and models are not checked")
	} else {
		d.examineSettings(ctx, e, settings)
		d.examineLandGates(ctx, e, settings)
		d.examineSandbox(ctx, e, settings, dir)
		findNewModels(d.site.Router(settings).ForCheck(ctx), agents.Discover(d.site.Paths, settings, dir).All())
		d.examineDrivers(ctx, e, settings, dir)
		d.examineAgents(e, settings, dir)
		e.examineModels(ctx, d.site.Paths, d.site.Router(settings))
	}
	d.examineGrid(ctx, e)
	e.section = "runs"
	if runs, err := d.site.Store.Runs(); err != nil {
		e.add(SeverityFault, "runs", err.Error(), "check the permissions of "+d.site.Paths.State)
	} else {
		d.examineRuns(e, runs)
		d.examineProcesses(ctx, e, runs)
	}
	d.examineMarks(e)
	d.examineMergeQueue(e)
	d.examineBacklog(e)
	d.examineGrants(e, dir)
	if settings != nil {
		d.examineWorktrees(e, settings)
	}
	return e.Diagnosis, ctx.Err()
}

func (d Doctor) examinePaths(e *examination) {
	e.section = "paths"
	paths := d.site.Paths
	if _, err := os.Stat(paths.File()); errors.Is(err, fs.ErrNotExist) {
		e.add(SeverityAbsent, "settings", paths.File()+" does not exist, so the defaults hold", "to write one: muster setup")
	} else {
		e.add(SeverityOK, "settings", paths.File(), "")
	}
	if err := checkWritable(paths.State); err != nil {
		e.add(SeverityFault, "state", err.Error(), "make it writable, or set MUSTER_HOME to a folder that is")
	} else {
		e.add(SeverityOK, "state", paths.State, "")
	}
	if git, err := d.site.Env.LookPath("git"); err != nil {
		e.add(SeverityWarning, "git", "is not on PATH, so no run can have a worktree", "install git")
	} else {
		e.add(SeverityOK, "git", git, "")
	}
}

// checkWritable says why files could not be made in a folder, which need not exist yet.
func checkWritable(folder string) error {
	info, err := os.Stat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(folder) != folder:
		return checkWritable(filepath.Dir(folder))
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", folder)
	}
	if err := unix.Access(folder, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("%s cannot be written: %w", folder, err)
	}
	return nil
}

func (d Doctor) examineSettings(ctx context.Context, e *examination, settings *config.Settings) {
	if project := settings.Project; project.Trusted {
		e.add(SeverityOK, "project", project.Root+" is trusted", "")
	} else {
		e.add(SeverityOK, "project", project.Root+" is not trusted, so none of its files load", "")
	}
	for _, warning := range settings.Warnings {
		e.add(SeverityWarning, "ignored", warning, "")
	}
	if err := settings.CheckGuards(); err != nil {
		e.add(SeverityFault, "guards", err.Error(), "")
	}
	if hook := settings.Notify.Command; hook != "" {
		if err := d.checkHook(ctx, hook); err != nil {
			e.add(SeverityFault, "notify.command", err.Error(), "mend it in config.yaml; as it is, no notification is sent")
		} else {
			e.add(SeverityOK, "notify.command", hook, "")
		}
	}
	for name := range sortedEntries(settings.MCPServers) {
		examineMCPServer(e, settings, name, d.site.Env)
	}
}

// examineMCPServer checks what can be known without starting the server or calling it.
func examineMCPServer(e *examination, settings *config.Settings, name string, env config.Env) {
	server, subject := settings.ExpandMCPServer(name, env, settings.Project.Root), "mcp_servers."+name
	for _, warning := range server.Warnings {
		e.add(SeverityWarning, subject, warning, "set it where you start muster, or give it a default as in ${NAME:-default}")
	}
	if server.Command == "" {
		if _, err := server.Address(); err != nil {
			e.add(SeverityFault, subject, err.Error(), "correct it in "+cmp.Or(server.File, "config.yaml"))
		}
	} else if _, _, err := server.Program(env); err != nil {
		e.add(SeverityFault, subject, err.Error(), "install it, or give its whole path")
	}
}

// checkHook has the shell read a hook and look for its first program. It runs none of it.
func (d Doctor) checkHook(ctx context.Context, hook string) error {
	shell := func(args ...string) ([]byte, error) {
		command := exec.CommandContext(ctx, "/bin/sh", args...)
		command.Dir, command.Env = "/", []string{"PATH=" + d.site.Env.Get("PATH")} // A hook runs in the root folder.
		return command.CombinedOutput()
	}
	if said, err := shell("-n", "-c", hook); err != nil {
		return fmt.Errorf("the shell cannot read it: %s", bytes.TrimSpace(said))
	}
	program, _, _ := strings.Cut(strings.Join(strings.Fields(hook), " "), " ")
	if program == "" || strings.ContainsAny(program, "\"'\\$`=(){};<>|&*?#") {
		return nil // Only running it would tell which program that is.
	}
	program = d.site.Paths.Expand(program)
	if strings.Contains(program, "/") {
		_, err := exec.LookPath(filepath.Join("/", program))
		return err
	} else if _, err := shell("-c", `command -v -- "$0"`, program); err != nil {
		return fmt.Errorf("%s is not on PATH", program)
	}
	return nil
}

func (d Doctor) examineAgents(e *examination, settings *config.Settings, dir string) {
	e.section = "agents"
	known, router := agents.Discover(d.site.Paths, settings, dir), d.site.Router(settings)
	_, usualFault := router.ChooseUsable(routing.Ask{})
	var notes []string
	for _, agent := range known.All() {
		route, err := router.ChooseUsable(routing.Ask{Agent: agent})
		switch {
		case err != nil && usualFault != nil && err.Error() == usualFault.Error():
			e.add(SeverityAbsent, agent.Name, "waits for the driver "+route.Driver, "")
		case err != nil:
			e.add(SeverityWarning, agent.Name, "cannot be launched: "+err.Error(), "to change it: muster agents edit "+agent.Name)
		default:
			e.add(SeverityOK, agent.Name, describeRoute(route), "")
			notes = append(notes, agent.Notes(route.Driver)...)
			notes = append(notes, route.LeftOut...)
		}
	}
	slices.Sort(notes)
	for _, note := range slices.Compact(notes) {
		e.add(SeverityWarning, "left out", note, "")
	}
	broken := known.Broken()
	for _, fault := range broken {
		e.add(SeverityFault, "broken", fault, "mend that line, or delete the file")
	}
	_, skipped, _ := d.flows.List(dir) // It could fail only on the settings, which have loaded.
	for _, warning := range slices.Concat(known.Warnings(), skipped) {
		if !slices.Contains(broken, warning) && !slices.Contains(settings.Warnings, warning) {
			e.add(SeverityWarning, "skipped", warning, "")
		}
	}
	if disabled := known.Disabled(); len(disabled) > 0 {
		e.add(SeverityAbsent, "disabled", strings.Join(disabled, ", "), "see agents.enabled in config.yaml, and each one's disabled field")
	}
}

func describeRoute(route routing.Route) string {
	if config.DriverNamed(route.Driver).Opaque {
		return route.Driver
	}
	var chain []string
	for _, candidate := range route.Pool {
		chain = append(chain, strings.TrimSuffix(cmp.Or(candidate.Model, "default")+":"+candidate.Thinking, ":"))
	}
	chain[0] += " (" + route.Reason + ")"
	return route.Driver + ": " + strings.Join(chain, " → ")
}
