package runtime

import (
	"context"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/doctor"
	"github.com/agent-muster/muster/runtime/internal/landing"
)

// This file forwards what is about the user's set-up, and not about one run.

type (
	// Diagnosis is what Doctor found, a section after another.
	Diagnosis = doctor.Diagnosis
	// Finding is one thing that a diagnosis saw.
	Finding = doctor.Finding
	// Severity says how much a finding matters.
	Severity = doctor.Severity
)

// The severities.
const (
	SeverityOK      Severity = "ok"
	SeverityAbsent  Severity = "absent"  // something optional is not there
	SeverityWarning Severity = "warning" // something is skipped or left over
	SeverityFault   Severity = "fault"   // something that the user set up cannot work
)

// Doctor examines all that a launch from the folder dir depends on, and what earlier runs have left.
// It changes nothing, and calls no model.
func (f *Fleet) Doctor(ctx context.Context, dir string) (Diagnosis, error) {
	return f.doctor.Examine(ctx, dir)
}

// Tidy finishes removing the worktrees, branches and temporary folders that a killed process has left.
// It also starts a merge queue that has lost its process. With neither, it costs a look at two folders.
func (f *Fleet) Tidy(ctx context.Context) error {
	return landing.Tidy(ctx, f.queue)
}

// PreviewSetup tells how things would stand after Setup, and writes nothing. With an empty spec that is
// how they stand now. It contacts only the server in spec, and the provider of a chosen model that
// the catalogue lacks.
func (f *Fleet) PreviewSetup(ctx context.Context, spec SetupSpec) (SetupReport, error) {
	return f.installer.PreviewSetup(ctx, spec)
}

// Setup checks that the choices are usable, and writes them to the user's config.yaml. The rest of that
// file stays as it is, comments included.
func (f *Fleet) Setup(ctx context.Context, spec SetupSpec) (SetupReport, error) {
	return f.installer.Setup(ctx, spec)
}

// Setbacks lists the models, of any driver, that have failed lately.
func (f *Fleet) Setbacks(dir string) ([]Setback, error) {
	return f.catalogue.Setbacks(dir)
}

// ClearSetbacks gives a model its place in the pools back, or all models if none is named. It returns what it cleared.
func (f *Fleet) ClearSetbacks(dir, model string) ([]Setback, error) {
	return f.catalogue.ClearSetbacks(dir, model)
}

// RefreshModels downloads current models and prices from the public catalogue. If it fails, nothing has changed.
func (f *Fleet) RefreshModels(ctx context.Context) (config.CatalogueInfo, error) {
	return f.catalogue.RefreshModels(ctx)
}

// ModelInfos describes the models that Models lists.
func (f *Fleet) ModelInfos(dir string) ([]ModelInfo, error) {
	return f.catalogue.ModelInfos(dir)
}

// Models lists the built-in driver's models that are allowed and have their key, as provider/id.
func (f *Fleet) Models(dir string) ([]string, error) {
	return f.catalogue.Models(dir)
}

// Drivers lists the drivers that can run any agent. It runs no program.
func (f *Fleet) Drivers(dir string) ([]DriverInfo, error) {
	return f.catalogue.Drivers(dir)
}

// NewAgentFile writes the file of a new agent of the user's, from a template, and returns its path.
func (f *Fleet) NewAgentFile(dir, name string) (string, error) {
	return f.agentFiles.NewAgentFile(dir, name)
}

// AgentFile returns the path of an agent's file, even if that is broken. A bundled agent is first
// copied to the user's folder, where the copy takes its place.
func (f *Fleet) AgentFile(dir, name string) (string, error) {
	return f.agentFiles.AgentFile(dir, name)
}

// CheckAgentFile returns the name of a file's agent and what in the file has no effect, or else its
// first fault, with the line.
func (f *Fleet) CheckAgentFile(dir, path string) (name string, warnings []string, err error) {
	return f.agentFiles.CheckAgentFile(dir, path)
}

// PreviewTrust tells what trusting the project of the folder dir would load. It runs none of it.
func (f *Fleet) PreviewTrust(dir string) (TrustReport, error) {
	return f.projectTrust.PreviewTrust(dir)
}

// Trust lets the files of the project of the folder dir load, from now on and however they change.
// It refuses settings that would not load, since those would stop every launch there.
func (f *Fleet) Trust(dir string) (TrustReport, error) {
	return f.projectTrust.Trust(dir)
}

// Distrust undoes Trust, and returns the project's root. Runs that have been launched go on as they are.
func (f *Fleet) Distrust(dir string) (string, error) {
	return f.projectTrust.Distrust(dir)
}

// AddSchedule stores a schedule, if what it would launch could be launched now.
func (f *Fleet) AddSchedule(ctx context.Context, spec ScheduleSpec) (AddedSchedule, error) {
	return f.scheduler.AddSchedule(ctx, spec)
}

// Schedules lists the schedules, the one that fires next first. Those that will not fire come last.
func (f *Fleet) Schedules() ([]Schedule, error) {
	return f.scheduler.Schedules()
}

// PauseSchedule keeps a schedule from firing. ref is its id, a unique prefix of that, or its name.
func (f *Fleet) PauseSchedule(ctx context.Context, ref string) (Schedule, error) {
	return f.scheduler.PauseSchedule(ctx, ref)
}

// ResumeSchedule lets a paused schedule fire again, from its next time on.
func (f *Fleet) ResumeSchedule(ctx context.Context, ref string) (Schedule, error) {
	return f.scheduler.ResumeSchedule(ctx, ref)
}

// RemoveSchedule deletes a schedule and its history, and returns it as it was. Its runs stay.
func (f *Fleet) RemoveSchedule(ctx context.Context, ref string) (Schedule, error) {
	return f.scheduler.RemoveSchedule(ctx, ref)
}

// ScheduleHistory returns the latest firings of a schedule, or of all if ref is empty, oldest first.
func (f *Fleet) ScheduleHistory(ref string) ([]Firing, error) {
	return f.scheduler.ScheduleHistory(ref)
}

// RunDue fires the schedules whose time has come, and resumes the runs whose usage limit is over. Any
// number of processes may call it at once. With an error, the result still has all that was done.
func (f *Fleet) RunDue(ctx context.Context) (Due, error) {
	return f.scheduler.RunDue(ctx)
}

// FireSchedules is the half of RunDue that does not list the runs, for a caller that watches them
// already. Its error names each firing that failed.
func (f *Fleet) FireSchedules(ctx context.Context) ([]Firing, error) {
	return f.scheduler.FireSchedules(ctx)
}

// WatchSchedules signals whenever the schedules may have changed, so that a caller with none needs no
// timer. Where the system has no watch to spare, it signals once a minute. The channel is closed when ctx ends.
func (f *Fleet) WatchSchedules(ctx context.Context) <-chan struct{} {
	return f.scheduler.WatchSchedules(ctx)
}
