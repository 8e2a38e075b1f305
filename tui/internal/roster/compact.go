package roster

import (
	"github.com/agent-muster/muster/artifacts"
)

// compact makes a run of the history small, since there may be tens of thousands. It shares the texts
// that most runs repeat, and drops what no row shows. A run that is selected is read again in whole.
func (f *forest) compact(run *artifacts.Run) {
	if !run.Brief {
		return
	}
	for _, text := range []*string{&run.Source, &run.Agent, &run.Driver, &run.Model, &run.Cwd, &run.Machine} {
		if shared, known := f.texts[*text]; known {
			*text = shared
		} else {
			f.texts[*text] = *text
		}
	}
	if work := run.Work; work != nil && run.State.Ended() && !work.State.InWorktree() {
		small := *work
		small.Place, small.Edited, small.Patch = artifacts.Place{}, nil, ""
		run.Work = &small
	}
}
