package conformance

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents/drivers"
)

// resumesFormat1 goes on with a parked run that format 1 stored. pi keeps its conversation in the run's
// directory. The others keep theirs in their own homes, which are new here, so they start again.
func resumesFormat1(w *world) {
	state := w.fleet.Paths().State
	w.ok(os.CopyFS(state, os.DirFS("../../testdata/format1/clis")))
	for _, log := range must(filepath.Glob(filepath.Join(state, "runs", "*", "events.jsonl")))(w) {
		w.write(log, strings.ReplaceAll(string(must(os.ReadFile(log))(w)), "/tmp/format1/muster", state))
	}
	w.id = must(w.fleet.Get(w.driver))(w).ID
	w.resume("")
	c := w.next().has(task, "STEER-kept")
	if w.driver == drivers.Pi {
		c.has(task, "FIRST-2", "STEER-kept")
	}
	c.finish()
	w.receipts(delivered)
}
