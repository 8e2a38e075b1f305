package handover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/launch"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// Conversations lists those that were started by hand in the project of the folder dir, or with all in any
// folder, latest first. Each file that it cannot read is named in a warning.
func (d *Desk) Conversations(dir string, all bool) (found []agents.SavedConversation, warnings []string) {
	keep := func(string) bool { return true }
	if !all {
		keep = inProjectOf(dir)
	}
	for _, driver := range config.KnownDrivers() {
		if driver.HandsOver {
			more, faults := drivers.HandoverOf(driver.Name).List(d.site.Env, keep)
			found, warnings = append(found, more...), append(warnings, faults...)
		}
	}
	slices.SortStableFunc(found, func(a, b agents.SavedConversation) int { return b.Updated.Compare(a.Updated) })
	return found, warnings
}

// inProjectOf returns a test for the folders of dir's project, whichever links lead to them.
func inProjectOf(dir string) func(folder string) bool {
	root := resolved(config.ProjectRoot(dir))
	var known sync.Map
	return func(folder string) bool {
		inside, ok := known.Load(folder)
		if !ok {
			inside = runs.Within(root, resolved(folder))
			known.Store(folder, inside)
		}
		return inside == true
	}
}

func resolved(folder string) string {
	if target, err := filepath.EvalSymlinks(folder); err == nil {
		return target
	}
	return folder
}

// find returns the conversation with this id, or the only one whose id begins so.
func (d *Desk) find(session string) (agents.SavedConversation, error) {
	all, warnings := d.Conversations("", true)
	if at := slices.IndexFunc(all, func(c agents.SavedConversation) bool { return c.Session == session }); at >= 0 {
		return all[at], nil
	}
	matches := slices.DeleteFunc(all, func(c agents.SavedConversation) bool { return session == "" || !strings.HasPrefix(c.Session, session) })
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return agents.SavedConversation{}, fmt.Errorf("%d conversations begin with %q, such as %s and %s; give more of the id",
			len(matches), session, matches[0].Session, matches[1].Session)
	}
	if at := slices.IndexFunc(warnings, func(warning string) bool { return strings.Contains(warning, session+".jsonl") }); at >= 0 {
		return agents.SavedConversation{}, errors.New(warnings[at])
	}
	return agents.SavedConversation{}, fmt.Errorf("no conversation that was started by hand has the id %q; muster adopt --all lists them", session)
}

// Adopt makes a run from a copy of a conversation, which is named by its id or a unique prefix of that. The
// spec's task is the first message, and with none the run is parked. Its agent is the worker unless it
// names another, and it works in the conversation's own folder unless it asks for a worktree.
func (d *Desk) Adopt(ctx context.Context, session string, spec launch.Spec) (launch.Launched, error) {
	conversation, err := d.find(session)
	if err != nil {
		return launch.Launched{}, err
	}
	p, err := d.plan(ctx, conversation, spec)
	if err != nil {
		return launch.Launched{}, err
	}
	earlier, err := earlierTurns(conversation, p)
	if err != nil {
		return launch.Launched{}, err
	}
	owner, err := d.launcher.StartParked(ctx, p, earlier)
	if err != nil {
		return launch.Launched{}, err
	}
	launched := launch.Launched{Run: owner.Status().Run, Notes: p.Notes}
	if err := runner.CopyConversation(ctx, d.site, owner); err != nil {
		launched.Notes = append(launched.Notes, fmt.Sprintf("the conversation is copied only when the run starts: %v", err))
	}
	err = owner.Append(firstMessages(owner.Status(), spec.Task != "")...)
	owner.Release()
	if err == nil && spec.Task != "" {
		launched.Run, err = d.runs.Resume(ctx, launched.Run.ID, runs.ResumeSpec{})
	}
	if err != nil {
		return launched, fmt.Errorf("run %s has the conversation, and is parked: %w", launched.Run.ID, err)
	}
	return launched, nil
}

func (d *Desk) plan(ctx context.Context, conversation agents.SavedConversation, spec launch.Spec) (launch.Plan, error) {
	switch {
	case spec.Driver != "" && spec.Driver != conversation.Driver:
		return launch.Plan{}, fmt.Errorf("a conversation on %s cannot go on on %s; leave the driver out", conversation.Driver, spec.Driver)
	case launch.IsElsewhere(spec.On):
		return launch.Plan{}, fmt.Errorf("%s keeps the conversation on this machine, so it cannot go on on another", conversation.Driver)
	case len(spec.Images) > 0 && spec.Task == "":
		return launch.Plan{}, errors.New("a picture goes with a message; give a text too")
	}
	spec.Agent, spec.Driver, spec.Cwd = cmp.Or(spec.Agent, "worker"), conversation.Driver, cmp.Or(spec.Cwd, conversation.Cwd)
	spec.Task = cmp.Or(spec.Task, conversation.Title, "A conversation in "+conversation.Driver)
	// The conversation is full of this folder's paths, so it gets no worktree unasked.
	p, err := d.launcher.Plan(ctx, launch.Request{Spec: spec, MayShare: true})
	if err != nil {
		return p, err
	} else if p.Launch.Sandbox != nil {
		return p, errors.New("a conversation that was begun by hand cannot go on in a sandbox; adopt it with --no-sandbox")
	}
	p.Launch.AdoptedFrom = conversation.Session
	p.Note(fmt.Sprintf("adopted a copy of %s's conversation %s", conversation.Driver, conversation.Session))
	if conversation.Live && p.Launch.Workspace.Place == nil {
		p.Note(fmt.Sprintf("the original is still open in %s, and both work in %s", conversation.Driver, conversation.Cwd))
	}
	return p, nil
}

// earlierTurns returns a conversation's events. What it cost was spent before the run.
func earlierTurns(conversation agents.SavedConversation, p launch.Plan) ([]artifacts.Event, error) {
	events, err := drivers.HandoverOf(conversation.Driver).Retell(agents.Spec{Launch: p.Launch, Settings: p.Settings}, agents.Bookmark{File: conversation.File})
	if err == nil && len(events) == 0 {
		err = fmt.Errorf("%s has no turns that muster can read", conversation.File)
	}
	return slices.DeleteFunc(events, func(event artifacts.Event) bool { return event.Usage != nil }), err
}

// firstMessages queues what the conversation cannot know of its run, and then the person's text.
func firstMessages(status artifacts.Status, hasText bool) []artifacts.Event {
	var told []string
	role := status.Launch.Agent
	if !drivers.HandoverOf(status.Launch.Driver).TakesRole() {
		told = append(told, "This conversation now goes on in the background. To ask the user something, end your reply with the question.")
		if role.Prompt != "" {
			told = append(told, "Your role from now on:\n\n"+role.Prompt)
		}
	}
	if status.Run.Worktree != nil {
		told = append(told, "You now work in "+runner.Folder(status)+". Do not change files in any other folder named earlier.")
	}
	if status.Launch.Briefing != "" && !hasText {
		told = append(told, status.Launch.Briefing)
	}
	if len(told) > 0 && !hasText {
		told = append(told, "Unless a message follows, go on from where you were.")
	}
	var events []artifacts.Event
	if len(told) > 0 {
		events = append(events, runner.Queue(artifacts.Message{
			ID: artifacts.NewCommandID(), Origin: artifacts.FromMuster, Mode: artifacts.ModeSteer, Text: strings.Join(told, "\n\n"),
		}))
	}
	if hasText {
		events = append(events, runner.Queue(artifacts.Message{
			ID: artifacts.NewCommandID(), Origin: artifacts.FromTask, Text: status.Launch.WithBriefing(status.Launch.Task), Images: status.Launch.Images,
		}))
	}
	return events
}
