package runtime_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

// format1 is a home that format 1 wrote, with its model's address left open. Its runs work in the
// folder /, and only print. Every later release must pass these tests with those files unchanged.
func format1(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, obedient)
	w.must(os.RemoveAll(w.home))
	w.must(os.CopyFS(w.home, os.DirFS("../testdata/format1/builtin")))
	settings := filepath.Join(w.home, "config.yaml")
	w.write(settings, strings.ReplaceAll(w.read(settings), "http://127.0.0.1:1/v1", w.model.BaseURL(config.OpenAIChat)))
	return w
}

func TestFormat1OpensWhole(t *testing.T) {
	for name, caches := range map[string][]string{"with its caches": nil, "from its logs alone": {"index.jsonl", "runs/*/status.json"}} {
		t.Run(name, func(t *testing.T) {
			w := format1(t)
			for _, pattern := range caches {
				paths, _ := filepath.Glob(filepath.Join(w.home, pattern))
				for _, path := range paths {
					w.must(os.Remove(path))
				}
			}
			runs, err := w.List(runtime.Filter{All: true})
			w.must(err)
			var got strings.Builder
			for _, run := range runs {
				fmt.Fprintf(&got, "%s%s %s in=%d steers=%d requests=%d %q\n", run.Name, run.Key, run.State, run.Usage.Input, len(run.Steers), len(run.Requests), run.Output)
			}
			equal(t, "the runs", got.String(), `done done in=2000 steers=0 requests=0 "ran: kept"
failed failed in=0 steers=0 requests=0 ""
stopped stopped in=0 steers=0 requests=0 "holding"
asking parked in=1000 steers=1 requests=1 ""
lost lost in=1000 steers=0 requests=0 ""
budget parked in=1000 steers=0 requests=0 ""
fork done in=1000 steers=0 requests=0 "forked"
applied done in=2000 steers=0 requests=0 "ran: wrote"
flow parked in=0 steers=0 requests=0 ""
first done in=1000 steers=0 requests=0 "one"
second parked in=1000 steers=0 requests=1 ""
`)
			patch, err := w.Patch(w.ctx, "applied")
			w.must(err)
			contains(t, string(patch), "+applied")

			settings, err := w.Settings(w.dir)
			w.must(err)
			equal(t, "the settings", fmt.Sprint(settings.Limits.Concurrency, settings.Models.Fallbacks, settings.Warnings), "4 [local/small] []")
			schedules, err := w.Schedules()
			w.must(err)
			var names []string
			for _, schedule := range schedules {
				names = append(names, schedule.Name+" "+string(schedule.State))
			}
			contains(t, fmt.Sprint(names), "nightly paused", "weekly paused")
			calls := 0
			for _, err := range w.store().Spending(time.Time{}) {
				w.must(err)
				calls++
			}
			equal(t, "the calls on record", calls, 10)
		})
	}
}

func TestFormat1Resumes(t *testing.T) {
	w := format1(t)
	for name, spec := range map[string]runtime.ResumeSpec{
		"done": {}, "failed": {}, "lost": {}, "fork": {}, "budget": {Budget: artifacts.Budget{MaxTurns: 9}},
	} {
		spec.Text = "say again " + name
		w.resume(name, spec)
		equal(t, "the answer", w.rests(name, artifacts.Done).Output, "again "+name)
	}
	contains(t, w.sent("say again done").Text(), "kept")
	contains(t, w.sent("say again lost").Text(), "was cut")
	// Its runner died long ago, with nobody to record that, as in a power cut.
	equal(t, "whether the time since then counts as work", w.get("lost").Worked > patience, false)

	w.reply("asking", "the blue one")
	equal(t, "the answer", w.rests("asking", artifacts.Done).Output, "steered")
	w.sent("the blue one")
	w.reply("flow", "two")
	contains(t, w.rests("flow", artifacts.Done).Output, "one", "two")
	equal(t, "the calls of the child that had finished", w.childOf(w.get("flow").ID, "first").Turns, 1)

	fork, err := w.Fork(w.ctx, "stopped", runtime.ForkSpec{Text: "say anew"})
	w.must(err)
	equal(t, "the answer", w.rests(fork.ID, artifacts.Done).Output, "anew")
	schedule, err := w.ResumeSchedule(w.ctx, "nightly")
	w.must(err)
	equal(t, "the schedule's task", schedule.Job.Launch.Task, "say good night")
}

// unpacked is a world with the state folder and the repository in an archive, both from the folder home.
func unpacked(t *testing.T, path, home string) *world {
	t.Helper()
	w := newWorld(t, obedient)
	archive, err := zip.OpenReader(path)
	w.must(err)
	defer archive.Close()
	root, err := filepath.EvalSymlinks(filepath.Dir(w.home))
	w.must(err)
	w.must(os.CopyFS(root, archive))
	for _, file := range archive.File {
		text := w.read(filepath.Join(root, file.Name))
		if filepath.Base(file.Name) == "status.json" {
			w.must(os.Remove(filepath.Join(root, file.Name))) // The new paths move the log's lines.
		} else if strings.Contains(text, home) && !strings.Contains(file.Name, "/apply/") { // The record of an apply is binary.
			w.write(filepath.Join(root, file.Name), strings.ReplaceAll(text, home, root))
		}
	}
	return w
}

// The archive's repository has a change of the user's.
func TestFormat1KeepsWorkInWorktrees(t *testing.T) {
	w := unpacked(t, "../testdata/format1/worktrees.zip", "/tmp/format1")
	equal(t, "whether the work waits for review", w.get("review").HasUnappliedWork(), true)
	w.resume("parked", runtime.ResumeSpec{Text: "sh echo resumed >>c"})
	w.rests("parked", artifacts.Done)
	_, err := w.Undo(w.ctx, []string{"discarded"})
	w.must(err)
	_, err = w.Apply(w.ctx, []string{"review", "parked", "discarded"}, runtime.ApplySpec{})
	w.must(err)
	for name, want := range map[string]string{"a": "a\nmine\n", "b": "review\n", "binary": "\x00\x01\x02", "c": "parked\nresumed\n", "d": "discarded\n"} {
		equal(t, "the file "+name, w.read(name), want)
	}
}

// In this archive the worktrees' branches begin at a snapshot of an edit to a, and of an untracked file.
// The run "committed" has committed on top of that, and "applied" was applied and left an ignored file.
func TestWorktreesThatBeganAtASnapshotStillWork(t *testing.T) {
	c := checkout{unpacked(t, "../testdata/snapshot-branches.zip", "/tmp/format1")}
	diff, err := c.Diff(c.ctx, "committed")
	c.must(err)
	equal(t, "the diff", fmt.Sprint(len(diff.Files), diff.Added, diff.Removed), "2 2 0")

	_, err = c.Undo(c.ctx, []string{"applied"})
	c.must(err)
	back := c.get("applied").Worktree
	equal(t, "the file after the undo", c.read("c"), "")
	equal(t, "the worktree that came back", c.shIn(back.Path, "cat c run.log credentials.json; git add -A; git ls-files credentials.json"), "applied\nlog\nprivate")
	equal(t, "its branch", c.sh("git rev-parse "+back.Branch), c.sh("git rev-parse main"))

	c.applies(runtime.ApplySpec{}, "committed", "applied")
	equal(t, "the checkout", c.sh("cat a b c credentials.json"), "a\nmine\nthe agent's\ncommitted\napplied\nprivate")
	equal(t, "the runs pruned", len(c.prunesAll().Deleted), 2)
	equal(t, "what git has left", c.sh("git for-each-ref --format='%(refname)'; git worktree list | wc -l | tr -d ' '"), "refs/heads/main\n1")
}

// The conformance suite resumes these on the real CLIs.
func TestFormat1OpensTheRunsOfAgentCLIs(t *testing.T) {
	w := newWorld(t, obedient)
	w.must(os.CopyFS(w.home, os.DirFS("../testdata/format1/clis")))
	for _, driver := range []string{"pi", "claude", "codex"} {
		run := w.get(driver)
		equal(t, "the run", fmt.Sprintf("%s %s calls=%d steers=%d", run.Driver, run.State, run.ToolCalls, len(run.Steers)), driver+" parked calls=1 steers=1")
	}
}
