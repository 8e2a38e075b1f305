package runtime_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// piWorld is a fleet that also sees a root of pi-subagents, which does not exist yet.
type piWorld struct {
	*world
	root string
}

func newPiWorld(t *testing.T) piWorld {
	w := newWorld(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Ours is done."} })
	root := filepath.Join(w.home, "pi-root")
	fleet, err := runtime.Open(w.env.With("PI_SUBAGENTS_TEMP_ROOT", root))
	w.must(err)
	w.Fleet = fleet
	return piWorld{w, root}
}

// unpack puts a recording of real runs under the root. Their processes are dead.
func (w piWorld) unpack(name string) {
	archive, err := txtar.ParseFile(filepath.Join("..", "testdata", "pisubagents", name+".txtar"))
	w.must(err)
	place := strings.NewReplacer("$ROOT", w.root, "$HOME", w.home, "$PROJECT", w.dir).Replace
	for _, file := range archive.Files {
		w.must(os.MkdirAll(filepath.Dir(place(file.Name)), 0o700))
		w.must(os.WriteFile(place(file.Name), []byte(place(string(file.Data))), 0o600))
	}
}

func (w piWorld) all() []artifacts.Run {
	runs, err := w.List(runtime.Filter{All: true})
	w.must(err)
	return runs
}

func isTheirs(run artifacts.Run) bool { return run.Source == artifacts.SourcePiSubagents }

func TestRunsOfPiSubagentsAreFoundLikeOurOwn(t *testing.T) {
	w := newPiWorld(t)
	w.unpack("stopped")
	launched, err := w.Launch(w.ctx, runtime.LaunchSpec{Agent: "worker", Task: "Ours", Model: "local/big", Cwd: w.dir})
	w.must(err)
	runs := w.all()
	at := slices.IndexFunc(runs, isTheirs)
	if len(runs) != 2 || at < 0 {
		t.Fatalf("the runs are %+v", runs)
	}
	theirs := runs[at].ID
	if run, err := w.Get(theirs[:8]); err != nil || run.ID != theirs || run.Output != "The cache is in." {
		t.Fatalf("by its prefix, got %+v and %v", run, err)
	}
	result, err := w.Wait(w.ctx, runtime.WaitSpec{Refs: []string{theirs, launched.Run.ID}, All: true})
	if err != nil || len(result.Runs) != 2 || len(result.Pending) != 0 {
		t.Fatalf("the wait gave %+v and %v", result, err)
	}

	var events []artifacts.Event
	for event, err := range w.Follow(w.ctx, theirs, runtime.FollowSpec{}) {
		w.must(err)
		events = append(events, event)
	}
	last, err := w.EventsBefore(theirs, -1)
	w.must(err)
	if len(events) < 2 || len(events) != len(last.Events) || events[0].Launch == nil || events[len(events)-1].State == nil {
		t.Fatalf("followed %d events, and the last page has %d: %+v", len(events), len(last.Events), events)
	}
}

func TestWhatOnlyPiCanDoIsRefusedWithWhatToTypeThere(t *testing.T) {
	w := newPiWorld(t)
	w.unpack("resumed")
	parked := w.all()[0]
	resume := "Resume subagent run " + parked.ID
	w.refused(runtime.Refusal(parked, artifacts.Resume), resume)
	_, err := w.Resume(w.ctx, parked.ID, runtime.ResumeSpec{})
	w.refused(err, resume)
	_, err = w.Retarget(w.ctx, parked.ID, "Another task")
	w.refused(err, resume)
	_, err = w.Steer(w.ctx, parked.ID, "Hello", artifacts.ModeSteer)
	w.refused(err, resume)
	_, err = w.Fork(w.ctx, parked.ID, runtime.ForkSpec{})
	w.refused(err, "pi --fork")
	_, err = w.Stop(w.ctx, parked.ID)
	w.refused(err, "/subagents-stop "+parked.ID)

	// A verb for the whole fleet passes over what it cannot act on.
	stopped, stopping := w.StopAll(w.ctx)
	resumed, resuming := w.ResumeAll(w.ctx, runtime.ResumeSpec{})
	if err := errors.Join(stopping, resuming); err != nil || len(stopped)+len(resumed) > 0 {
		t.Fatalf("stopped %v and resumed %v, with %v", stopped, resumed, err)
	}
}

func TestALateReplyToPiSubagentsIsToldTheFirst(t *testing.T) {
	w := newPiWorld(t)
	w.unpack("stopped")
	_, err := w.Reply(w.ctx, w.all()[0].ID+"-1", "Flat files")
	w.refused(err, "answered already", "ANSWER-sqlite")
}

func TestWatchTellsOfARootOfPiSubagentsThatComesOrCannotBeTrusted(t *testing.T) {
	w := newPiWorld(t)
	updates, err := w.Watch(w.ctx)
	w.must(err)
	await := func(what string, accept func(runtime.Update) bool) {
		for update := range updates {
			if accept(update) {
				return
			}
		}
		t.Fatalf("waited in vain for %s", what)
	}
	<-updates
	w.unpack("stopped")
	await("the run", func(update runtime.Update) bool { return slices.ContainsFunc(update.Runs, isTheirs) })
	w.must(os.Chmod(w.root, 0o777))
	await("the warning", func(update runtime.Update) bool { return strings.Contains(update.Warning, w.root) })
	if runs := w.all(); len(runs) > 0 {
		t.Fatalf("listed %+v from a root that anyone can write", runs)
	}
}

func TestTheDiffOfARunOfPiSubagentsIsItsEdits(t *testing.T) {
	w := newPiWorld(t)
	w.unpack("stopped")
	diff, err := w.Diff(w.ctx, w.all()[0].ID)
	w.must(err)
	if !diff.Edits || len(diff.Files) == 0 || diff.Added == 0 {
		t.Fatalf("the diff is %+v, want the run's edits", diff)
	}
	contains(t, diff.Text, "prices.txt", "-two\n+three")
}
