package link

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

// chargedFile has the offset up to which the calls in a run's log were charged. It outlasts the mirror, which people may delete.
func (m *mirror) chargedFile() string { return m.link.grid.Path("charged", m.id) }

// charge counts a run's new calls against its mission and the runs above it. A kill between the two writes has
// those calls counted twice, which errs on the side of the budget.
func (m *mirror) charge(ctx context.Context) error {
	if len(m.record.Ancestors) == 0 && m.record.Home.Mission == "" {
		return nil
	} else if m.charged == 0 {
		m.charged, _ = gridfile.ReadJSON[int64](m.chargedFile()) // It is missing until the first call.
	}
	var calls []artifacts.Event
	for page := (artifacts.Page{More: true}); page.More; m.charged = max(m.charged, page.End) {
		var err error
		if page, err = m.link.site.Store.EventsAfter(m.id, m.charged); err != nil {
			m.charged = 0
			return err
		}
		for _, event := range page.Events {
			if event.Usage != nil && !event.Inherited {
				calls = append(calls, event)
			}
		}
	}
	if len(calls) == 0 {
		return nil
	}
	park := m.link.grid.Charge(m.record.Localize(m.status, m.link.dirOf(m.id)), calls)
	err := errors.Join(os.MkdirAll(filepath.Dir(m.chargedFile()), 0o700), gridfile.ReplaceJSON(m.chargedFile(), m.charged))
	if park == nil {
		return err
	}
	_, unsent := loan{m}.send(ctx, *park)
	return errors.Join(err, unsent)
}
