package runtime_test

import (
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestParkedWorkflowCountsAChildThatIsStoppedMeanwhile(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`await runs.all(["a", "b"].map(key => ({key, agent: "scout", task: "hold"})))`)
	child := w.childOf(id, "b").ID
	w.park(id)
	_, err := w.Stop(w.ctx, child)
	w.must(err)
	w.until(id, "counts the child", func(run artifacts.Run) bool { return run.Progress.Done == 1 && run.Progress.Failed == 1 })
}

func TestLostWorkflowCountsWhatItsScriptNeverHeardOf(t *testing.T) {
	w := newWorld(t, obedient)
	id := w.flow(`await runs.run("a", {agent: "scout", task: "say a"}); for (;;) {}`)
	w.rests(w.childOf(id, "a").ID, artifacts.Done)
	w.killRunner(id)
	w.until(id, "counts the child", func(run artifacts.Run) bool { return run.Progress.Done == 1 && run.Progress.Total == 1 })
}
