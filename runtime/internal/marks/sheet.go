package marks

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
)

// Sheet is the marks at one moment, and never changes. It holds each run's line undecoded, since most
// commands ask about one run.
type Sheet map[string][]byte

func parse(data []byte) Sheet {
	sheet := Sheet{}
	for line := range bytes.Lines(data) {
		_, rest, _ := bytes.Cut(line, []byte(`"run":"`))
		id, _, found := bytes.Cut(rest, []byte(`"`))
		if found && bytes.HasSuffix(bytes.TrimRight(line, "\r\n"), []byte("}")) && bytes.HasSuffix(line, []byte("\n")) {
			sheet[string(id)] = line
		}
	}
	return sheet
}

// markOf returns as much of a run's mark as still holds.
func (s Sheet) markOf(run *artifacts.Run) Mark {
	mark := Mark{Format: artifacts.Format, Run: run.ID, Created: run.Created.UTC(), Changed: run.Changed.UTC()}
	line, marked := s[run.ID]
	if !marked {
		return mark
	}
	var stored Mark
	if json.Unmarshal(line, &stored) != nil || stored.Format != artifacts.Format || !stored.Created.Equal(run.Created) {
		return mark
	}
	mark.Name, mark.PullRequest, mark.Preview = stored.Name, stored.PullRequest, stored.Preview
	if stored.Landing.State.Open() || stored.Changed.Equal(run.Changed) {
		mark.Landing = stored.Landing
	}
	if stored.Changed.Equal(run.Changed) {
		mark.Seen, mark.Archived, mark.Conflicts = stored.Seen, stored.Archived, stored.Conflicts
	}
	return mark
}

// Over returns the run with its marks.
func (s Sheet) Over(run artifacts.Run) artifacts.Run {
	mark := s.markOf(&run)
	run.Name = cmp.Or(mark.Name, run.Name)
	run.Seen, run.Archived = mark.Seen, mark.Archived && run.AtRest()
	run.Conflicts = mark.Conflicts && run.HasUnappliedWork()
	if mark.PullRequest.Number != 0 {
		run.PullRequest = new(mark.PullRequest)
	}
	run.Preview = ""
	if mark.Preview.URL != "" && filelock.Held(mark.Preview.Lock) {
		run.Preview = mark.Preview.URL
	}
	run.Landing = mark.Landing
	if !run.SeenWork().State.InWorktree() {
		run.Landing = artifacts.Landing{}
	}
	return run
}

// LandingOf returns the state in the merge queue that a run was last marked with.
func (s Sheet) LandingOf(id string) artifacts.Landing {
	var stored Mark
	_ = json.Unmarshal(s[id], &stored) // Then it has none.
	return stored.Landing
}

// HasPreview reports whether a run was last marked with a preview.
func (s Sheet) HasPreview(id string) bool { return bytes.Contains(s[id], []byte(`"preview":{`)) }

// OverAll puts the marks on each run, in place.
func (s Sheet) OverAll(runs []artifacts.Run) {
	for i := range runs {
		runs[i] = s.Over(runs[i])
	}
}

// RenamedTo returns the ids of the runs that were last given this name. Some may have been deleted since.
func (s Sheet) RenamedTo(name string) []string {
	quoted, _ := json.Marshal(name) // A string always encodes.
	field := append([]byte(`"name":`), quoted...)
	var ids []string
	for id, line := range s {
		if bytes.Contains(line, field) {
			ids = append(ids, id)
		}
	}
	return ids
}

// ChangedSince returns the ids of the runs whose marks differ from those of an earlier sheet.
func (s Sheet) ChangedSince(earlier Sheet) []string {
	var ids []string
	for id, line := range s {
		if !bytes.Equal(line, earlier[id]) {
			ids = append(ids, id)
		}
	}
	return ids
}
