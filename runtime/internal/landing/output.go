package landing

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/agent-muster/muster/runtime/internal/outputlog"
)

// outputPath is the file with the commands and the output of a run's latest attempt to land.
func (q *Queue) outputPath(id string) string { return filepath.Join(q.site.Store.Dir(id), "land.log") }

// Output returns the end of what the gates and hooks of a run's latest attempt have printed so far, or "".
func (q *Queue) Output(ref string) (string, error) {
	host, err := q.work.Host(ref)
	if err != nil {
		return "", err
	}
	text, err := outputlog.Tail(q.outputPath(host.Run.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}
