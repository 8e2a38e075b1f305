package demo

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	os.Exit(m.Run())
}

// rehearsal is the demo's real fleet, for the turns that a play with no terminal does not take.
type rehearsal struct {
	*scratchFleet
	t   *testing.T
	ctx context.Context
}

func rehearse(t *testing.T, pace tempo) rehearsal {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s, err := openScratchFleet(ctx, config.Env{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}, pace)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.close(ctx); err != nil {
			t.Error(err)
		}
	})
	return rehearsal{s, t, ctx}
}

func (r rehearsal) must(_ any, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// expect waits for a run, and checks its answer and that none of its calls failed.
func (r rehearsal) expect(name, answer string) {
	r.t.Helper()
	result, err := r.fleet.Wait(r.ctx, runtime.WaitSpec{Refs: []string{name}})
	r.must(nil, err)
	if run := result.Runs[0]; !strings.Contains(run.Output, answer) || run.FailedTools > 0 {
		r.t.Fatalf("%s is %s with %q and %+v, want %q and no failed call", name, run.State, run.Output, run.ToolErrors, answer)
	}
}

func TestTheOtherAnswers(t *testing.T) {
	r := rehearse(t, tempo{})
	r.must(r.launch(r.ctx, cacheStory()))
	r.must(r.launch(r.ctx, releaseStory()))
	r.expect("cache", "")
	r.expect("release", "")
	r.must(r.fleet.Reply(r.ctx, "cache", "In memory"))
	r.must(r.fleet.Reply(r.ctx, "release", "deny not on a Friday"))
	r.expect("cache", "**in memory**")

	result, err := r.fleet.Wait(r.ctx, runtime.WaitSpec{Refs: []string{"release"}})
	r.must(nil, err)
	if got := result.Runs[0].Output; !strings.Contains(got, "not pushed") || !strings.Contains(got, "not on a Friday") {
		t.Errorf("a denied release answered %q", got)
	}
}

func TestTheFailedRunDoesBetterWhenResumed(t *testing.T) {
	r := rehearse(t, tempo{})
	r.must(r.launch(r.ctx, catalogueStory()))
	r.expect("catalogue", "")
	r.must(r.fleet.Resume(r.ctx, "catalogue", runtime.ResumeSpec{}))
	r.expect("catalogue", "CATALOGUE.md")
	r.must(os.Stat(filepath.Join(r.shop, "CATALOGUE.md")))
}

func TestEveryAgentOfThePickerGetsARun(t *testing.T) {
	r := rehearse(t, tempo{})
	offered, _, err := r.fleet.Agents(r.shop)
	if err != nil || len(offered) == 0 {
		t.Fatalf("got %v, %v", offered, err)
	}
	for _, agent := range offered {
		r.must(r.launch(r.ctx, story{name: "my-" + agent.Name, agent: agent.Name, task: "Ship to 日本 (soon)"}))
	}
	for _, agent := range offered {
		r.expect("my-"+agent.Name, "Ship to 日本")
	}
}

func TestCommentsChangeTheDiffAndTheGateStillPasses(t *testing.T) {
	r := rehearse(t, tempo{})
	r.must(r.launch(r.ctx, refundsStory()))
	r.expect("refunds", "Refunds need a session")
	diff, err := r.fleet.Diff(r.ctx, "refunds")
	r.must(nil, err)
	var comments []runtime.Comment
	for _, file := range diff.Files {
		for _, line := range file.Hunks[0].Lines {
			comments = append(comments, runtime.Comment{Path: file.Path, Line: line, Text: "it's $(odd)\nhere"})
		}
	}
	r.must(r.fleet.Review(r.ctx, "refunds", comments))
	r.expect("refunds", "it's $(odd) here")
	r.must(r.fleet.Apply(r.ctx, []string{"refunds"}, runtime.ApplySpec{}))
	suite, err := os.ReadFile(filepath.Join(r.shop, "test", "refund_test.sh"))
	if got := strings.Count(string(suite), "# From review: it's $(odd) here\n"); err != nil || got != 2 {
		t.Errorf("the applied suite is %q, %v; want a remark on each of its two lines", suite, err)
	}
}

func TestEachLaneLandsInTheShop(t *testing.T) {
	r := rehearse(t, tempo{})
	r.must(r.launch(r.ctx, manualStory()))
	r.expect("manual", "three pages")
	for _, part := range []string{"price", "cart", "session"} {
		if page, err := os.ReadFile(filepath.Join(r.shop, "docs", part+".md")); err != nil || !strings.Contains(string(page), "\n\n    ") {
			t.Errorf("the page for %s is %q, %v; want it with its example", part, page, err)
		}
	}
}

func TestACallThatParkingCutIsMadeAgain(t *testing.T) {
	r := rehearse(t, tempo{checkSeconds: 600})
	r.must(r.launch(r.ctx, roundingStory()))
	awaitCall := func(n int) artifacts.ToolCall {
		for event, err := range r.fleet.Follow(r.ctx, "rounding", runtime.FollowSpec{}) {
			r.must(nil, err)
			if event.ToolStart != nil {
				if n--; n == 0 {
					return *event.ToolStart
				}
			}
		}
		t.Fatal("the run came to rest before the call")
		return artifacts.ToolCall{}
	}
	first := awaitCall(1)
	r.must(r.fleet.Park(r.ctx, "rounding"))
	r.must(r.fleet.Resume(r.ctx, "rounding", runtime.ResumeSpec{}))
	if second := awaitCall(2); second.Name != agents.ToolBash || second.Subject != first.Subject {
		t.Errorf("after %+v was cut came %+v", first, second)
	}
}
