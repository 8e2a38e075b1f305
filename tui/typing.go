package tui

import (
	"path/filepath"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/assist"
	"github.com/agent-muster/muster/tui/internal/field"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/picker"
	"github.com/agent-muster/muster/tui/internal/prompt"
)

// typing knows where typing goes, and what it can name there.
type typing struct{ *model }

// field returns the text field that has the focus, or nil.
func (t typing) field() *field.Model {
	if holder, ok := t.dialog.(field.Holder); ok {
		return holder.Field()
	}
	return nil
}

// dialogKey gives the open dialog a key.
func (m *model) dialogKey(key tea.KeyMsg) tea.Cmd {
	dialog := m.dialog
	return m.closing(dialog)(dialog.Key(key, m.now))
}

// scope is what the text of the open dialog can name.
func (t typing) scope() assist.Scope {
	scope := assist.Scope{Dir: t.folder()}
	if spec, ok := t.recipient(); ok {
		ask := t.slashCommands
		scope.Commands = func() ([]agents.SlashCommand, error) { return ask(spec) }
	}
	return scope
}

// recipient describes the agent that will get what is being typed, if one will.
func (t typing) recipient() (runtime.LaunchSpec, bool) {
	switch t.dialog.(type) {
	case *picker.Model:
		return t.picker.Recipient()
	case *prompt.Composer, *prompt.Conversation:
		if subject := t.roster.Subject(); subject != nil && subject.Run.Source == artifacts.SourceMuster && subject.Run.Remote == nil {
			run := subject.Run
			return runtime.LaunchSpec{Agent: run.Agent, Driver: run.Driver, Cwd: run.Cwd}, config.DriverNamed(run.Driver).Program != ""
		}
	}
	return runtime.LaunchSpec{}, false
}

// folder is the folder whose files the open dialog can name.
func (t typing) folder() string {
	if t.dialog == t.picker {
		return t.picker.Folder()
	}
	if subject := t.roster.Subject(); subject != nil {
		return folderOf(subject.Run)
	}
	return t.Dir
}

// folderOf is where a run works. For one on another machine, it is the checkout here.
func folderOf(run artifacts.Run) string {
	if run.Worktree != nil && run.Remote == nil {
		return filepath.Join(run.Worktree.Path, run.SeenWork().Place.Sub)
	}
	return run.Cwd
}

// talk opens the box for a conversation, under the run's transcript.
func (m *model) talk(run artifacts.Run) {
	order, _ := orders.Prepare(artifacts.Steer, []artifacts.Run{run}) // The key has been refused if this fails.
	m.opened = true
	m.pane.Show(m.transcript)
	composer := prompt.NewComposer(m.kit, order, nil, folderOf(run), m.drafts, m.send)
	m.dialog = &prompt.Conversation{Composer: composer, Run: m.roster.Run, Scroll: m.transcript.Act}
}
