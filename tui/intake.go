package tui

import (
	"runtime/debug"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/bars"
	"github.com/agent-muster/muster/tui/internal/notify"
	"github.com/agent-muster/muster/tui/internal/outside"
	"github.com/agent-muster/muster/tui/internal/presence"
	"github.com/agent-muster/muster/tui/internal/roster"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// intake takes the fleet's updates into the list. It remembers what it has announced, and what it has asked for.
type intake struct {
	fleet    fleet
	roster   *roster.Model
	presence *presence.Model
	notices  *bars.Notices
	terminal *outside.Terminal
	// successes is the setting notify.success.
	successes bool
	// started is when the dashboard opened.
	started time.Time
	repeats notify.Repeats
	// completing holds the brief runs that have been asked for in whole.
	completing map[string]bool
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

// take lists an update's runs, and announces what is news among them.
func (in *intake) take(update runtime.Update, now time.Time) tea.Cmd {
	cmds := []tea.Cmd{findProjects("", in.roster.FoldersWithoutProject(update.Runs))}
	var announcements []string
	for i := range update.Runs {
		run := &update.Runs[i]
		delete(in.completing, run.ID)
		if run.Attention != "" {
			cmds = append(cmds, in.complete(run))
		}
		// What happened before the dashboard opened is on screen, and is not news.
		if before, known := in.roster.Run(run.ID); known && run.Seq >= before.Seq || !known && run.Changed.After(in.started) {
			if before.State != run.State && run.AtRest() {
				cmds = append(cmds, in.presence.Refresh(now))
			}
			if text := notify.Change(&before, run, in.successes); text != "" && !in.repeats.Note(run, now) {
				announcements = append(announcements, text)
			}
		}
	}
	in.roster.Apply(update.Runs, update.Gone)
	if len(update.Runs) >= largeUpdate {
		cmds = append(cmds, releaseMemory)
	}
	if update.Warning != "" {
		in.notices.Add(ui.NoticeMsg{Tone: ui.Warning, Text: update.Warning}, now)
	}
	if len(announcements) > 0 {
		cmds = append(cmds, notify.Send(in.terminal, announcements))
	}
	return tea.Batch(cmds...)
}

// complete asks once for the whole of a run that is listed in brief.
func (in *intake) complete(run *artifacts.Run) tea.Cmd {
	if !run.Brief || in.completing[run.ID] {
		return nil
	}
	in.completing[run.ID] = true
	return fetchWhole(in.fleet, run.ID, nil)
}

// wholeMsg brings all of a run that was listed in brief.
type wholeMsg struct {
	run artifacts.Run
	err error
	// then is the action that was waiting for the whole run. It may be nil.
	then func(artifacts.Run) tea.Cmd
}

func fetchWhole(fleet fleet, id string, then func(artifacts.Run) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		run, err := fleet.Get(id)
		return wholeMsg{run, err, then}
	}
}
