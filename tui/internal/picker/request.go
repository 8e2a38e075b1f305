package picker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// LaunchedMsg tells how a launch went.
type LaunchedMsg struct {
	runtime.Launched
	// Task is set in place of a run, if that was added to the backlog.
	Task *runtime.Task
	Err  error
	// defaults is what became the project's defaults with this launch, or nil.
	defaults *runtime.LaunchSpec
}

// Notice is what to tell the user of a launch that succeeded.
func (msg LaunchedMsg) Notice(bindings *keys.Map) ui.NoticeMsg {
	did := "Launched " + msg.Run.Label()
	if msg.Task != nil {
		did = "Added " + msg.Task.Name + " to the backlog"
	}
	notice := ui.NoticeMsg{Text: words.Dots(did, advice.InOptions(bindings, words.Dots(msg.Notes...)))}
	if len(msg.Notes) > 0 {
		notice.Tone = ui.Note
	}
	return notice
}

// request is all that the form asks for.
type request struct {
	runtime.LaunchSpec
	// schemaFile is read into Schema as the run is launched.
	schemaFile string
	// session names the conversation to adopt, if there is one.
	session string
	// tries, unless 0, is how many runs get the task.
	tries int
	// backlog, after and land make it a task.
	backlog, after string
	land           *bool
	isWorkflow     bool
	flow           runtime.WorkflowSpec
	// defaults, unless nil, become the project's if the launch succeeds.
	defaults *runtime.LaunchSpec
}

func (r request) launch(ctx context.Context, fleet Fleet) (msg LaunchedMsg, err error) {
	if r.schemaFile != "" {
		if r.Schema, err = readSchema(r.schemaFile); err != nil {
			return msg, fmt.Errorf("read the schema: %w", err)
		}
	}
	switch {
	case r.session != "":
		msg.Launched, err = fleet.Adopt(ctx, r.session, r.LaunchSpec)
	case r.isWorkflow:
		r.Agent, r.Task = "", ""
		r.flow.Defaults = r.LaunchSpec
		msg.Launched, err = fleet.LaunchWorkflow(ctx, r.flow)
	case r.tries > 0 && r.isTask():
		err = errors.New("a task in the backlog has one try; clear Tries, or Backlog, After and Land")
	case r.tries > 0:
		msg.Launched, err = r.launchTries(ctx, fleet)
	case r.isTask():
		msg.Task, msg.Notes, err = r.add(ctx, fleet)
	default:
		msg.Launched, err = fleet.Launch(ctx, r.LaunchSpec)
	}
	return msg, err
}

// launchTries returns the first try, and a failure after that as a note, so that the form does not launch them all again.
func (r request) launchTries(ctx context.Context, fleet Fleet) (runtime.Launched, error) {
	all, err := fleet.LaunchTries(ctx, r.LaunchSpec, runtime.TriesSpec{Times: r.tries})
	if len(all) == 0 {
		return runtime.Launched{}, err
	}
	if err != nil {
		all[0].Notes = append(all[0].Notes, err.Error())
	}
	return all[0], nil
}

func readSchema(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > runtime.MaxText {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", path, runtime.MaxText>>20)
	}
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}

func launch(ctx context.Context, fleet Fleet, dir string, r request) tea.Cmd {
	return func() tea.Msg {
		launched, err := r.launch(ctx, fleet)
		if err == nil && r.defaults != nil {
			if err := fleet.RememberLaunch(dir, *r.defaults); err != nil {
				launched.Notes = append(launched.Notes, err.Error())
			}
		}
		launched.Err, launched.defaults = err, r.defaults
		return launched
	}
}

// keptMsg tells whether these have become the project's defaults.
type keptMsg struct {
	defaults runtime.LaunchSpec
	err      error
}

func keep(fleet Fleet, dir string, defaults runtime.LaunchSpec) tea.Cmd {
	return func() tea.Msg { return keptMsg{defaults, fleet.RememberLaunch(dir, defaults)} }
}
