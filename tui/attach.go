package tui

import (
	"context"
	"errors"
	"fmt"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/orders"
	"github.com/agent-muster/muster/tui/internal/prompt"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// detachedMsg says that the dashboard has the terminal again, after a run's CLI had it.
type detachedMsg struct {
	run artifacts.Run
	err error
}

// isOurs reports whether muster is the run's agent, so that the reply box is its own screen.
func isOurs(run artifacts.Run) bool { return config.DriverNamed(run.Driver).OwnLoop }

func (s situation) attachRefusal(subject *ui.Subject) error {
	if subject == nil || isOurs(subject.Run) {
		return s.refusal(keys.Talk, subject)
	}
	if err := runtime.Refusal(subject.Run, artifacts.Attach); err != nil {
		return errors.New(advice.Reword(s.kit.Keys, subject.Run.ID, err))
	}
	return nil
}

func (m *model) attach(run artifacts.Run) tea.Cmd {
	if isOurs(run) {
		m.talk(run)
		return nil
	}
	fleet := m.fleet
	return m.terminal.Lend(func(in, out *os.File) (err error) {
		// A terminal that is gone ends the dashboard by another way.
		_, _ = fmt.Fprintf(out, "Opening %s in %s. Quit that to come back.\n", plain.Line(words.Label(&run)), plain.Line(run.Driver))
		run, err = fleet.Attach(context.Background(), run.ID, runtime.Terminal{In: in, Out: out})
		return err
	}, func(err error) tea.Msg { return detachedMsg{run, err} })
}

// detached offers to resume a run that has work left.
func (m *model) detached(msg detachedMsg) tea.Cmd {
	order, refusal := orders.Prepare(artifacts.Resume, []artifacts.Run{msg.run})
	switch {
	case msg.err != nil:
		m.notices.Add(ui.NoticeMsg{Tone: ui.Failure, Text: advice.Reword(m.kit.Keys, msg.run.ID, msg.err)}, m.now)
	case refusal == nil && msg.run.State == artifacts.Parked && msg.run.Error == nil:
		m.dialog = &prompt.Confirm{
			Kit: m.kit, Order: order, Dispatch: m.send, Harmless: true,
			Consequence: "It goes on in the background, from where you left it. Otherwise it stays parked.",
		}
	}
	return tea.Batch(m.restoreTerminal(), m.rounds.RefreshSelected())
}
