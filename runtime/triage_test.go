package runtime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/runtime/internal/grants"
)

// ended stores a run that has come to rest, with no runner.
func (w *world) ended(id string, end artifacts.StateChange) {
	w.t.Helper()
	owner, err := w.store().Create(artifacts.Launch{ID: id, Task: "Do " + id, Cwd: w.dir}, nil)
	w.must(err)
	w.must(owner.Append(artifacts.Event{State: &end}))
	owner.Release()
}

func (w *world) needs() string {
	w.t.Helper()
	digest, err := w.Digest(w.ctx, runtime.DigestSpec{Since: time.Now()})
	w.must(err)
	var needs []string
	for _, run := range digest.NeedsYou {
		needs = append(needs, fmt.Sprintf("%s=%s", run.Label(), run.Needs()))
	}
	return strings.Join(needs, " ")
}

func TestRunsOfFormat1SayWhatTheyNeed(t *testing.T) {
	w := format1(t)
	contains(t, w.needs(), "failed=failed asking=request lost=lost budget=budget ")
	_, err := w.SetArchived(w.ctx, []string{"flow", "lost", "asking"}, true)
	w.must(err)
	w.must(w.SetSeen([]artifacts.Run{w.get("failed")}, true))
	_, err = w.Rename(w.ctx, "budget", "capped")
	w.must(err)
	equal(t, "the needs", w.needs(), "capped=budget")
}

func TestAQuestionIsFoundInALongAnswerThatWasIndexedWithoutItsEnd(t *testing.T) {
	w := newWorld(t, obedient)
	w.ended("long", artifacts.StateChange{To: artifacts.Done, Output: strings.Repeat("It goes on. ", 100) + "Shall I push?"})
	equal(t, "the needs", w.needs(), "long=question")
	index := filepath.Join(w.Paths().State, "index.jsonl")
	old := regexp.MustCompile(`,"excerpt":\{[^}]*\}`).ReplaceAllString(w.read(index), "")
	if strings.Contains(old, "Shall I push?") {
		t.Fatalf("the index still has the question: %s", old)
	}
	w.write(index, old)
	equal(t, "the needs", w.needs(), "long=question")
}

func TestAFailureThatComesAfterOneWasSeenNeedsAPerson(t *testing.T) {
	w := newWorld(t, obedient)
	w.ended("twice", artifacts.StateChange{To: artifacts.Failed})
	first := w.get("twice")
	w.must(w.SetSeen([]artifacts.Run{first}, true))
	equal(t, "the needs", w.needs(), "")

	w.must(os.RemoveAll(w.store().Dir("twice")))
	w.ended("twice", artifacts.StateChange{To: artifacts.Failed})
	w.must(w.SetSeen([]artifacts.Run{first}, true))
	equal(t, "the needs", w.needs(), "twice=failed")
}

func TestMarksMadeAtOnceOrAfterATornLineAllHold(t *testing.T) {
	w := newWorld(t, obedient)
	w.ended("busy", artifacts.StateChange{To: artifacts.Failed})
	w.must(os.MkdirAll(filepath.Join(w.Paths().State, "marks"), 0o700))
	w.write(filepath.Join(w.Paths().State, "marks", "runs.jsonl"), `{"format":1,"run":"busy","crea`)
	run := w.get("busy")
	var all sync.WaitGroup
	faults := make([]error, 3)
	all.Go(func() { faults[0] = w.SetSeen([]artifacts.Run{run}, true) })
	all.Go(func() { _, faults[1] = w.SetArchived(w.ctx, []string{"busy"}, true) })
	all.Go(func() { _, faults[2] = w.Rename(w.ctx, "busy", `a "new" 名前`) })
	all.Wait()
	run = w.get(`a "new" 名前`)
	equal(t, "the faults and the marks", fmt.Sprint(faults, run.Seen, run.Archived), "[<nil> <nil> <nil>] true true")
	_, err := w.Park(w.ctx, "busy")
	w.refused(err, `run a "new" 名前 has ended`)
}

func TestAWatchReportsARunWhoseMarksChange(t *testing.T) {
	w := newWorld(t, obedient)
	w.ended("rest", artifacts.StateChange{To: artifacts.Done})
	updates, err := w.Watch(w.ctx)
	w.must(err)
	<-updates
	_, err = w.Rename(w.ctx, "rest", "other")
	w.must(err)
	for update := range updates {
		if slices.ContainsFunc(update.Runs, func(run artifacts.Run) bool { return run.Name == "other" }) {
			return
		}
	}
	t.Fatal("the watch never told of the new name")
}

func TestDoctorNamesDamagedMarksAndSavedAnswers(t *testing.T) {
	w := newWorld(t, obedient)
	warnings := func() string {
		diagnosis, err := w.Doctor(w.ctx, w.dir)
		w.must(err)
		var found []string
		for _, finding := range diagnosis.Findings {
			if finding.Subject == "marks" || finding.Subject == "allowed" {
				found = append(found, fmt.Sprint(finding.Severity, " ", finding.Detail))
			}
		}
		return strings.Join(found, "\n")
	}
	w.ended("old", artifacts.StateChange{To: artifacts.Failed})
	w.must(w.SetSeen([]artifacts.Run{w.get("old")}, true))
	w.must(grants.Of(w.Paths().State, config.ProjectRoot(w.dir)).Add("bash: go test"))
	equal(t, "the warnings of whole files", warnings(), "")

	marks := filepath.Join(w.Paths().State, "marks", "runs.jsonl")
	saved, err := filepath.Glob(filepath.Join(w.Paths().State, "allowed", "*", "*.json"))
	w.must(err)
	w.write(marks, "\n{\"run\":\"old\",}\n")
	w.write(saved[0], "{")
	equal(t, "the warnings", warnings(), "warning line 2 of "+marks+" is damaged, so a run may not show as seen, archived or renamed\n"+
		"warning "+saved[0]+" allows nothing, since it cannot be read (unexpected end of JSON input); delete it")
}
