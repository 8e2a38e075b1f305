package workflow

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

func TestJournalDropsATornLineAndForgetsFailuresAtARetry(t *testing.T) {
	dir := t.TempDir()
	reopen := func(ends int, want string, results ...settled) *journal {
		t.Helper()
		j, err := openJournal(dir, ends)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = j.file.Close() })
		got := ""
		for _, result := range j.order {
			got += result.Call
		}
		if got != want {
			t.Fatalf("the results are %q, want %q", got, want)
		}
		for _, result := range results {
			if err := j.append(record{Settled: &result}); err != nil {
				t.Fatal(err)
			}
		}
		return j
	}
	result := func(call string, failed bool) settled {
		return settled{Delivery: script.Delivery{Call: call}, Failed: failed}
	}

	first := reopen(0, "", result("a", false), result("b", true))
	if _, err := first.file.WriteString(`{"settled":{"ca`); err != nil {
		t.Fatal(err)
	}
	reopen(0, "ab", result("c", false))
	reopen(1, "ac", result("b", true), result("c", false))
	if last := reopen(1, "abc"); last.origin.Seed != first.origin.Seed {
		t.Error("the seed changed")
	}
}

func TestProgressIsBoundedAndShowsTheLanesAtWork(t *testing.T) {
	b := newBoard()
	for lane := range 50 {
		announced := script.Lane{Key: fmt.Sprint("lane", lane)}
		for stage := range 20 {
			announced.Stages = append(announced.Stages, script.Child{Key: fmt.Sprint(announced.Key, ".", stage)})
		}
		b.announce(announced, true)
	}
	for i := range 10*20 + 5 {
		b.finish(b.lanes[i/20].stages[i%20], artifacts.StageDone)
	}
	progress := b.progress("big")
	text, _ := json.Marshal(progress)
	first := progress.Lanes[0]
	if got := fmt.Sprintln(progress.Done, progress.Total, progress.MoreLanes, first.Key, first.Stages[0].Label, first.MoreStages); got != "205 1000 34 lane10 4 8\n" || len(text) > 10_000 {
		t.Errorf("got %s in %d bytes", got, len(text))
	}
}
