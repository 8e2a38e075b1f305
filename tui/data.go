package tui

import (
	"fmt"
	"path/filepath"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/notify"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/rounds"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

func listen(updates <-chan runtime.Update) tea.Cmd {
	return func() tea.Msg {
		if update, open := <-updates; open {
			return update
		}
		return ui.NoticeMsg{Tone: ui.Failure, Text: "the fleet is no longer watched; quit and start muster again"}
	}
}

func listenFor(changed <-chan struct{}, msg tea.Msg) tea.Cmd {
	return func() tea.Msg {
		if _, open := <-changed; open {
			return msg
		}
		return nil
	}
}

// checkTrust tells of a project's files that do not load yet, unless the settings have warned of them.
func (m *model) checkTrust() tea.Cmd {
	if m.settings.Project.Waiting {
		return nil
	}
	fleet, dir := m.fleet, m.Dir
	return func() tea.Msg {
		report, _ := fleet.PreviewTrust(dir) // Settings that do not load have been told of.
		if report.Trusted || len(report.Files) == 0 {
			return nil
		}
		return ui.NoticeMsg{Tone: ui.Note, Text: fmt.Sprintf(
			"This project has %s waiting, such as %s: read them, then run `muster trust`", words.Count(len(report.Files), "file"), report.Files[0].Path)}
	}
}

func findProjects(current string, dirs []string) tea.Cmd {
	if current == "" && len(dirs) == 0 {
		return nil
	}
	return func() tea.Msg {
		rootOf := func(dir string) string {
			if resolved, err := filepath.EvalSymlinks(dir); err == nil {
				dir = resolved
			}
			return config.ProjectRoot(dir)
		}
		projects := roster.Projects{Roots: map[string]string{}}
		if current != "" {
			projects.Current = rootOf(current)
		}
		for _, dir := range dirs {
			projects.Roots[dir] = rootOf(dir)
		}
		return projects
	}
}

func (m *model) routeData(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case runtime.Update:
		return tea.Batch(m.intake.take(msg, m.now), m.listen)
	case rounds.SchedulesChangedMsg:
		return m.listenSchedules
	case rounds.PlansChangedMsg:
		return m.listenPlans
	case rounds.MissionDoneMsg:
		m.notices.Add(ui.NoticeMsg{Tone: ui.Note, Text: msg.Summary}, m.now)
		return notify.Send(m.terminal, []string{msg.Summary})
	case roster.Projects:
		m.roster.SetProjects(msg)
	case wholeMsg:
		m.fail(msg.err)
		if msg.err != nil {
			return nil
		}
		m.roster.Complete(msg.run)
		if msg.then != nil {
			return msg.then(msg.run)
		}
	}
	return nil
}

// takeFirst fills the list for the first frame, with the cursor on its top row.
func (m *model) takeFirst(first runtime.Update) tea.Cmd {
	cmds := []tea.Cmd{m.rounds.ReadPlans(), m.intake.take(first, m.now), m.presence.Open(first.Runs)}
	m.roster.Act(keys.Top)
	return tea.Batch(cmds...)
}
