package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// recordAnswers makes an ended run whose replies are these texts.
func recordAnswers(tb testing.TB, fleet *runtime.Fleet, texts ...string) string {
	store := artifacts.NewStore(fleet.Paths().State)
	launch := artifacts.Launch{ID: store.NewID(), Task: "Talk", Cwd: "/"}
	owner, err := store.Create(launch, func(yield func(artifacts.Event, error) bool) {
		for _, text := range texts {
			yield(artifacts.Event{Delta: &artifacts.Delta{Text: text}}, nil)
			yield(artifacts.Event{Assistant: &artifacts.Assistant{Parts: []artifacts.Part{{Text: text}}}}, nil)
		}
	})
	if err == nil {
		defer owner.Release()
		err = owner.Append(artifacts.Event{State: &artifacts.StateChange{To: artifacts.Done}})
	}
	if err != nil {
		tb.Fatal(err)
	}
	return launch.ID
}

func (w *world) search(spec runtime.SearchSpec) runtime.SearchResult {
	w.t.Helper()
	result, err := w.Search(w.ctx, spec)
	w.must(err)
	return result
}

func TestSearchFindsTextThatTheLogEscapes(t *testing.T) {
	w := newWorld(t, steps())
	filler := strings.Repeat("İ ", 200_000)
	recordAnswers(t, w.Fleet, filler+`say "hi" to C:\Temp`+filler, "a <b> && c", "one\n\ttwo", "ПРИВЕТ 日本語", "\x1b[31mred\x1b[m alert")
	for _, text := range []string{`"hi" to c:\temp`, "<B> &&", "&&", "ONE two", "привет", "本語", "red alert"} {
		matches := w.search(runtime.SearchSpec{Text: text}).Matches
		equal(t, "the matches of "+text, len(matches), 1)
		contains(t, strings.ToLower(matches[0].Excerpt), strings.ToLower(text))
		if len(matches[0].Excerpt) > 1000 {
			t.Errorf("the excerpt of %q has %d bytes", text, len(matches[0].Excerpt))
		}
		page, err := w.EventsAfter(matches[0].Run, matches[0].Offset)
		w.must(err)
		equal(t, "the event at the offset", page.Events[0].Seq, matches[0].Seq)
	}
	equal(t, "the matches of a name in the JSON", len(w.search(runtime.SearchSpec{Text: "assistant"}).Matches), 0)
}

func TestSearchShowsNoPartOfACredential(t *testing.T) {
	w := newWorld(t, steps())
	const secret = "abcdefghijklmnopqrstuvwxyz0123456789"
	recordAnswers(t, w.Fleet, "The token ghp_"+secret+" has expired")
	lacks(t, w.search(runtime.SearchSpec{Text: "expired"}).Matches[0].Excerpt, secret[20:])
	equal(t, "the matches of the secret", len(w.search(runtime.SearchSpec{Text: secret}).Matches), 0)
}

func TestSearchFindsASteerOnce(t *testing.T) {
	w := newWorld(t, steps(says("One"), says("Two")))
	id := w.start("Begin")
	w.rests(id, artifacts.Done)
	_, err := w.Resume(w.ctx, id, runtime.ResumeSpec{Text: "Begin again"})
	w.must(err)
	w.rests(id, artifacts.Done)
	var kinds []string
	for _, match := range w.search(runtime.SearchSpec{Text: "begin"}).Matches {
		kinds = append(kinds, match.Kind)
	}
	equal(t, "the kinds", fmt.Sprint(kinds), "[task message]")
}

func TestSearchIsBoundedAndGoesPastADamagedRun(t *testing.T) {
	w := newWorld(t, steps())
	recordAnswers(t, w.Fleet, "tea", "tea", "tea")
	newest := recordAnswers(t, w.Fleet, "tea", "tea")
	w.must(os.Remove(filepath.Join(w.store().Dir(recordAnswers(t, w.Fleet, "tea")), "events.jsonl")))
	for spec, want := range map[runtime.SearchSpec]string{
		{Text: "tea", Limit: 5}: "5 false", {Text: "tea", Limit: 4}: "4 true", {Text: "tea", Limit: 2}: "2 true", {Text: "tea", PerRun: 2}: "4 true",
	} {
		result := w.search(spec)
		equal(t, fmt.Sprint(spec), fmt.Sprint(len(result.Matches), result.More), want)
		equal(t, "the first run", result.Matches[0].Run, newest)
		equal(t, "the warnings", len(result.Warnings), 1)
	}
	ctx, cancel := context.WithCancel(w.ctx)
	cancel()
	if _, err := w.Search(ctx, runtime.SearchSpec{Text: "tea"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled search gave %v", err)
	}
}

func BenchmarkSearch(b *testing.B) {
	fleet, err := runtime.Open(config.Env{"MUSTER_HOME=" + b.TempDir(), "PI_SUBAGENTS_TEMP_ROOT=" + b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	texts := slices.Repeat([]string{strings.Repeat("The lookup scans the List from the top. ", 25)}, 20_000)
	log, err := os.Stat(filepath.Join(fleet.Paths().State, "runs", recordAnswers(b, fleet, append(texts, "a needle")...), "events.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(log.Size())
	for b.Loop() {
		if result, err := fleet.Search(b.Context(), runtime.SearchSpec{Text: "needle"}); err != nil || len(result.Matches) != 1 {
			b.Fatal(result, err)
		}
	}
}
