package tui

import (
	"fmt"
	"path/filepath"
	"runtime/debug"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/notify"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/rounds"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// wholeMsg brings all of a run that was listed in brief.
type wholeMsg struct {
	run artifacts.Run
	err error
	// then is the action that was waiting for the whole run. It may be nil.
	then func(artifacts.Run) tea.Cmd
}

// largeUpdate is the size from which an update is a batch of history.
const largeUpdate = 500

// releaseMemory gives back what reading history left behind, which an idle process would keep for minutes.
// It also collects sooner: the history is most of the heap, and by default garbage could double that.
func releaseMemory() tea.Msg {
	debug.SetGCPercent(25)
	debug.FreeOSMemory()
	return nil
}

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

func fetchWhole(fleet fleet, id string, then func(artifacts.Run) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		run, err := fleet.Get(id)
		return wholeMsg{run, err, then}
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
		return tea.Batch(m.takeUpdate(msg), m.listen)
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
	cmds := []tea.Cmd{m.rounds.ReadPlans(), m.takeUpdate(first), m.presence.Open(first.Runs)}
	m.roster.Act(keys.Top)
	return tea.Batch(cmds...)
}

func (m *model) takeUpdate(update runtime.Update) tea.Cmd {
	cmds := []tea.Cmd{findProjects("", m.roster.FoldersWithoutProject(update.Runs))}
	var announcements []string
	for i := range update.Runs {
		run := &update.Runs[i]
		delete(m.completing, run.ID)
		if run.Attention != "" {
			cmds = append(cmds, m.complete(run))
		}
		// What happened before the dashboard opened is on screen, and is not news.
		if before, known := m.roster.Run(run.ID); known && run.Seq >= before.Seq || !known && run.Changed.After(m.started) {
			if before.State != run.State && run.AtRest() {
				cmds = append(cmds, m.presence.Refresh(m.now))
			}
			if text := notify.Change(&before, run, m.settings.Notify.Success); text != "" && !m.repeats.Note(run, m.now) {
				announcements = append(announcements, text)
			}
		}
	}
	m.roster.Apply(update.Runs, update.Gone)
	if len(update.Runs) >= largeUpdate {
		cmds = append(cmds, releaseMemory)
	}
	if update.Warning != "" {
		m.notices.Add(ui.NoticeMsg{Tone: ui.Warning, Text: update.Warning}, m.now)
	}
	if len(announcements) > 0 {
		cmds = append(cmds, notify.Send(m.terminal, announcements))
	}
	return tea.Batch(cmds...)
}

// complete asks once for the whole of a run that is listed in brief.
func (m *model) complete(run *artifacts.Run) tea.Cmd {
	if !run.Brief || m.completing[run.ID] {
		return nil
	}
	m.completing[run.ID] = true
	return fetchWhole(m.fleet, run.ID, nil)
}
