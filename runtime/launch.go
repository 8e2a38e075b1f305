package runtime

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/routing"
)

// maxName is the longest name of a run, in characters.
const maxName = 100

// LaunchSpec asks for a run. All but Agent and Task may be left out.
type LaunchSpec struct {
	Agent  string `json:"agent"`
	Task   string `json:"task"`
	Name   string `json:"name,omitempty"`
	Driver string `json:"driver,omitempty"`
	// Model is provider/id[:thinking] on the built-in driver, and a CLI's own name on that CLI.
	Model string `json:"model,omitempty"`
	// Cwd is the folder to work in. Empty is this process's.
	Cwd string `json:"cwd,omitempty"`
	// Permissions is a preset: "ask", "edits" or "all".
	Permissions string `json:"permissions,omitempty"`
	// Timeout fails the run once it has worked for so long.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// Images are paths of pictures that go with the task.
	Images []string `json:"images,omitempty"`
}

// Launched is a new run.
type Launched struct {
	Run artifacts.Run
	// Notes tell what was picked for the user, and what was ignored.
	Notes []string
}

// Launch queues a run and starts its runner. If it returns an error, nothing was launched.
func (f *Fleet) Launch(ctx context.Context, spec LaunchSpec) (Launched, error) {
	launch, settings, notes, err := f.plan(spec)
	if err != nil {
		return Launched{}, err
	}
	if err := f.site.Check(ctx, launch, settings); err != nil {
		return Launched{}, err
	}
	run, err := f.start(launch, func(yield func(artifacts.Event, error) bool) {
		for _, note := range notes {
			if !yield(artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: note}}, nil) {
				return
			}
		}
	})
	return Launched{Run: run, Notes: notes}, err
}

// plan decides all that a launch records.
func (f *Fleet) plan(spec LaunchSpec) (launch artifacts.Launch, settings *config.Settings, notes []string, err error) {
	launch = artifacts.Launch{Name: spec.Name, Permissions: spec.Permissions, Timeout: spec.Timeout}
	if launch.Task, err = checkText("task", spec.Task); err != nil {
		return launch, nil, nil, err
	}
	if err := errors.Join(f.checkName(spec.Name), checkOptions(spec)); err != nil {
		return launch, nil, nil, err
	}
	if launch.Cwd, err = f.folder(spec.Cwd); err != nil {
		return launch, nil, nil, err
	}
	if launch.Images, err = f.checkImages(spec.Images); err != nil {
		return launch, nil, nil, err
	}
	if settings, err = config.Load(f.site.Paths, launch.Cwd); err != nil {
		return launch, nil, nil, err
	}
	known := agents.Discover(f.site.Paths, settings, launch.Cwd)
	notes = slices.Concat(settings.Warnings, known.Warnings())
	agent, err := known.Find(spec.Agent)
	if err != nil {
		return launch, nil, nil, err
	}
	launch.Agent = agent.Role()

	route, err := routing.Choose(routing.Ask{Driver: spec.Driver, Model: spec.Model, Agent: agent}, settings, f.site.Env)
	if err != nil {
		return launch, nil, nil, err
	}
	driver, err := drivers.New(route.Driver)
	if err != nil {
		return launch, nil, nil, err
	}
	launch.Driver, launch.Unsupported = route.Driver, driver.Abilities().Unsupported
	launch.Model, launch.Thinking, launch.ModelReason = route.Model, route.Thinking, route.Reason
	return launch, settings, append(notes, route.Notes...), nil
}

// start makes a run's directory and hands it to a runner.
func (f *Fleet) start(launch artifacts.Launch, opening iter.Seq2[artifacts.Event, error]) (artifacts.Run, error) {
	ticket, err := f.site.Queue.Join(true)
	if err != nil {
		return artifacts.Run{}, err
	}
	var owner *artifacts.Owner
	for range 3 {
		launch.ID = f.site.Store.NewID()
		if owner, err = f.site.Store.Create(launch, opening); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		f.site.Queue.Leave(ticket)
		return artifacts.Run{}, err
	}
	run := owner.Status().Run
	run.PID, err = f.site.Start(owner, ticket)
	return run, err
}

// checkText returns a task, a steer or a reply as it is stored.
func checkText(what, text string) (string, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("the %s is empty; write what the agent should be told", what)
	case len(text) > MaxText:
		return "", fmt.Errorf("the %s is over the limit of %d MiB; put it in a file, and tell the agent to read that", what, MaxText>>20)
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError)), nil
}

func (f *Fleet) checkName(name string) error {
	switch {
	case name == "":
		return nil
	case utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("the name is longer than %d characters; choose a shorter one", maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return fmt.Errorf("the name %q holds a control character; choose a plain one", name)
	case strings.HasPrefix(name, "-") || strings.TrimSpace(name) != name:
		return fmt.Errorf("the name %q begins with a dash, or has space around it; choose one that can be typed as an argument", name)
	case f.site.Store.Has(name):
		return fmt.Errorf("the name %q is the id of a run; choose another", name)
	}
	for _, namesake := range f.site.Store.Named(name) {
		if status, err := f.site.Store.Load(namesake.ID); err == nil && !status.Run.State.Ended() {
			return fmt.Errorf("the name %q belongs to run %s, which is %s; choose another, or stop that run", name, namesake.ID, status.Run.State)
		}
	}
	return nil
}

func checkOptions(spec LaunchSpec) error {
	presets := []string{"ask", "edits", "all"}
	switch {
	case spec.Timeout < 0:
		return errors.New("the timeout is negative; give one such as 30m, or 0 for none")
	case spec.Permissions != "" && !slices.Contains(presets, spec.Permissions):
		return fmt.Errorf("the permissions %q are not ask, edits or all%s", spec.Permissions, suggest.Hint(spec.Permissions, presets))
	}
	return nil
}
