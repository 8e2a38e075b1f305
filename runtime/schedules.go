package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/backlog"
	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/schedule"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// maxScheduleName leaves room for what the names of a schedule's runs add to it.
const maxScheduleName = 80

// What a schedule does about the times that passed while nothing called RunDue.
const (
	CatchUpLatest = "latest"
	CatchUpNone   = "none"
)

// ScheduleSpec asks for a schedule. It has one of At, Every and Cron, and one of Launch and Workflow.
type ScheduleSpec struct {
	// Name may be left out. The name in Launch or Workflow then serves.
	Name string
	// At is a time such as "18:30", "2030-01-31 09:00" or "+2h", and Every a span such as "6h" or "2d".
	// Cron has five fields, which TZ=ZONE may precede.
	At, Every, Cron string
	// CatchUp is CatchUpLatest, which is the default, or CatchUpNone.
	CatchUp  string
	Launch   *LaunchSpec
	Workflow *WorkflowSpec
}

// ScheduledJob is what a schedule launches. One of its fields is set.
type ScheduledJob struct {
	Launch   *LaunchSpec   `json:"launch,omitempty"`
	Workflow *WorkflowSpec `json:"workflow,omitempty"`
}

// String is the job on one line, such as "worker: Update the docs". It is the user's text, and may be long.
func (j ScheduledJob) String() string {
	text := ""
	if flow := j.Workflow; flow != nil {
		text = "workflow " + cmp.Or(flow.Workflow, flow.Chain, flow.Team, "script") + ": " + flow.Goal
	} else if j.Launch != nil {
		text = j.Launch.Agent + ": " + j.Launch.Task
	}
	return strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ":")
}

// ScheduleState is where a schedule stands.
type ScheduleState string

// The states of a schedule.
const (
	ScheduleActive     ScheduleState = "active"
	SchedulePaused     ScheduleState = "paused"
	ScheduleFinished   ScheduleState = "finished" // its one time has been dealt with
	ScheduleUnreadable ScheduleState = "unreadable"
)

// Schedule is a schedule as people and programs see it.
type Schedule struct {
	ID    string        `json:"id"`
	Name  string        `json:"name"`
	State ScheduleState `json:"state"`
	// When is the rule in a few words, such as "every 6h".
	When    string `json:"when"`
	CatchUp string `json:"catch_up"`
	// Next is nil unless the schedule is active. It is in the past while a firing is overdue.
	Next *time.Time `json:"next"`
	// Last is the latest firing, if there was one.
	Last    *Firing      `json:"last"`
	Job     ScheduledJob `json:"job"`
	Created time.Time    `json:"created"`
	// Problem says why it is unreadable.
	Problem string `json:"problem,omitempty"`
}

// Label is the schedule's name, or its id if it has none.
func (s Schedule) Label() string { return cmp.Or(s.Name, s.ID) }

// AddedSchedule is a new schedule.
type AddedSchedule struct {
	Schedule Schedule `json:"schedule"`
	// Crontab is the line that has cron fire the schedules. It is empty if a note says why there is none.
	Crontab string `json:"crontab"`
	// Notes tell what was picked for the user and what the schedule needs. The last leads up to Crontab.
	Notes []string `json:"notes"`
}

// scheduler keeps a fleet's schedules, and launches what is due.
type scheduler struct {
	site     runner.Site
	runs     *runs.Set
	launcher *launch.Launcher
	flows    *flow.Launcher
	backlog  *backlog.Backlog
}

func (s scheduler) book() schedule.Book { return schedule.Open(s.site.Paths.State) }

func (s scheduler) AddSchedule(ctx context.Context, spec ScheduleSpec) (AddedSchedule, error) {
	now := time.Now()
	rule, err := schedule.Parse(schedule.When{At: spec.At, Every: spec.Every, Cron: spec.Cron, Zone: s.site.Env.Get("TZ")}, now)
	if err != nil {
		return AddedSchedule{}, err
	}
	if policy := cmp.Or(spec.CatchUp, CatchUpLatest); policy != CatchUpLatest && policy != CatchUpNone {
		return AddedSchedule{}, fmt.Errorf("the catch-up %q is not latest or none%s", policy, suggest.Hint(policy, []string{CatchUpLatest, CatchUpNone}))
	}
	job, name, err := s.jobOf(spec)
	if err != nil {
		return AddedSchedule{}, err
	}
	notes, err := s.checkJob(ctx, job)
	if err != nil {
		return AddedSchedule{}, err
	}
	data, err := json.Marshal(job)
	if err != nil {
		return AddedSchedule{}, fmt.Errorf("save the schedule: %w", err)
	}
	entry := schedule.Entry{Name: name, Rule: rule, Job: data, SkipMissed: spec.CatchUp == CatchUpNone}
	if s.isSandboxed(job) || launch.IsElsewhere(job.options().On) {
		entry.Format = artifacts.SandboxFormat // An older muster would fire it here, and unconfined.
	}
	entry, err = s.book().Add(ctx, entry, now)
	if err != nil {
		return AddedSchedule{}, err
	}
	line, advice := s.crontab(job.options().Cwd)
	return AddedSchedule{Schedule: scheduleOf(entry), Crontab: line, Notes: append(notes, advice...)}, nil
}

// isSandboxed reports whether a job would get a sandbox if it fired now.
func (s scheduler) isSandboxed(job ScheduledJob) bool {
	options := job.options()
	if options.Sandbox != nil {
		return *options.Sandbox
	}
	settings, err := config.Load(s.site.Paths, options.Cwd)
	return err == nil && settings.Sandbox.Enabled
}

// options are the part of a job that an agent and a workflow have in common.
func (j ScheduledJob) options() *LaunchSpec {
	if j.Workflow != nil {
		return &j.Workflow.Defaults
	}
	return j.Launch
}

// jobOf copies what a spec launches, with paths that mean the same from cron's folder, and finds the schedule's name.
func (s scheduler) jobOf(spec ScheduleSpec) (job ScheduledJob, name string, err error) {
	switch {
	case (spec.Launch == nil) == (spec.Workflow == nil):
		return job, "", errors.New("a schedule launches either an agent or a workflow; name one")
	case spec.Launch != nil:
		job.Launch = new(*spec.Launch)
	default:
		job.Workflow = new(*spec.Workflow)
		job.Workflow.Workflow, job.Workflow.Team = s.pinFile(spec.Workflow.Workflow), s.pinFile(spec.Workflow.Team)
	}
	options := job.options()
	name, options.Name = cmp.Or(spec.Name, options.Name), ""
	if utf8.RuneCountInString(name) > maxScheduleName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) ||
		strings.HasPrefix(name, "-") || strings.TrimSpace(name) != name {
		return job, "", fmt.Errorf("the name %.100q will not do; choose plain text of at most %d characters, with no dash or space in front", name, maxScheduleName)
	}
	if options.Cwd, err = s.site.AbsFolder(options.Cwd); err == nil {
		options.Images, err = runs.CheckImages(s.site.Paths, options.Images)
	}
	return job, name, err
}

// pinFile makes the path of a file absolute, and leaves a name as it is.
func (s scheduler) pinFile(name string) string {
	if path, err := filepath.Abs(s.site.Paths.Expand(name)); err == nil && flow.IsPath(name) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return name
}

func (s scheduler) checkJob(ctx context.Context, job ScheduledJob) (notes []string, err error) {
	if job.Workflow != nil {
		checked, err := s.flows.Check(ctx, flow.Request{Spec: *job.Workflow, Scheduled: true})
		if flags := job.Workflow.Defaults; flags.Worktree == nil && flags.Base == "" && !launch.IsElsewhere(flags.On) && worktree.CheckoutOf(flags.Cwd) != "" {
			checked.Warnings = append(checked.Warnings,
				"each firing puts its work on a new branch, muster-DATE-ID, and leaves the checkout alone; with --worktree it waits for review instead")
		}
		return checked.Warnings, err
	}
	// Whether a firing needs a worktree depends on who is at work then, not now.
	p, err := s.launcher.Plan(ctx, launch.Request{Spec: *job.Launch, MayShare: true})
	if err != nil || p.Leaves { // Its host checks the rest.
		return p.Notes, err
	}
	return p.Notes, s.site.Check(ctx, p.Launch, p.Settings)
}

func scheduleOf(entry schedule.Entry) Schedule {
	job, problem := decodeJob(entry.Job)
	if problem = cmp.Or(entry.Problem, problem); problem != nil {
		return Schedule{ID: entry.ID, Name: entry.Name, State: ScheduleUnreadable, Problem: problem.Error()}
	}
	shown := Schedule{ID: entry.ID, Name: entry.Name, When: entry.Rule.String(), CatchUp: CatchUpLatest, Job: job, Created: entry.Created}
	if entry.SkipMissed {
		shown.CatchUp = CatchUpNone
	}
	switch {
	case entry.Next.IsZero():
		shown.State = ScheduleFinished
	case entry.Paused:
		shown.State = SchedulePaused
	default:
		shown.State, shown.Next = ScheduleActive, &entry.Next
	}
	if count := len(entry.History); count > 0 {
		shown.Last = new(firingOf(entry, entry.History[count-1]))
	}
	return shown
}

func decodeJob(data json.RawMessage) (job ScheduledJob, err error) {
	if json.Unmarshal(data, &job) != nil || job.options() == nil {
		return job, errors.New("its file names nothing to launch; remove the schedule, and add it again")
	}
	return job, nil
}

func (s scheduler) Schedules() ([]Schedule, error) {
	entries, err := s.book().All()
	active, others := []Schedule{}, []Schedule{}
	for _, entry := range entries {
		if shown := scheduleOf(entry); shown.Next != nil {
			active = append(active, shown)
		} else {
			others = append(others, shown)
		}
	}
	slices.SortStableFunc(active, func(a, b Schedule) int { return a.Next.Compare(*b.Next) })
	return append(active, others...), err
}

func (s scheduler) PauseSchedule(ctx context.Context, ref string) (Schedule, error) {
	return changedSchedule(s.book().SetPaused(ctx, ref, true, time.Now()))
}

func (s scheduler) ResumeSchedule(ctx context.Context, ref string) (Schedule, error) {
	return changedSchedule(s.book().SetPaused(ctx, ref, false, time.Now()))
}

func (s scheduler) RemoveSchedule(ctx context.Context, ref string) (Schedule, error) {
	return changedSchedule(s.book().Remove(ctx, ref))
}

func changedSchedule(entry schedule.Entry, err error) (Schedule, error) {
	if err != nil {
		return Schedule{}, err
	}
	return scheduleOf(entry), nil
}
