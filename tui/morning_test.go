package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/theme"
)

// memory is the part of the recorder that stands for the marks on runs and the last look.
type memory struct {
	looked time.Time
	digest runtime.Digest
	// marks holds the changes to runs that the dashboard has not been told of yet.
	marks []mark
}

type mark struct {
	run    string
	change func(*artifacts.Run)
}

func (r *recorder) LastLook() time.Time { return r.looked }

func (r *recorder) NoteLook(at time.Time) error {
	r.looked = at
	return nil
}

func (r *recorder) Digest(_ context.Context, spec runtime.DigestSpec) (runtime.Digest, error) {
	r.digest.Since = spec.Since
	return r.digest, nil
}

func (r *recorder) note(id string, change func(*artifacts.Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.marks = append(r.marks, mark{id, change})
}

func (r *recorder) SetSeen(runs []artifacts.Run, seen bool) error {
	for _, run := range runs {
		r.note(run.ID, func(run *artifacts.Run) { run.Seen = seen })
	}
	return nil
}

func (r *recorder) SetArchived(_ context.Context, ids []string, archived bool) ([]artifacts.Run, error) {
	r.note(ids[0], func(run *artifacts.Run) { run.Archived = archived })
	return nil, r.record("archive", ids[0], fmt.Sprint(archived))
}

func (r *recorder) Rename(_ context.Context, id, name string) (artifacts.Run, error) {
	r.note(id, func(run *artifacts.Run) { run.Name = name })
	return artifacts.Run{}, r.record("rename", id, name)
}

// reportMarks tells the dashboard of the marks that it has made, as the fleet's watch would.
func (d *desk) reportMarks() {
	marks := d.fleet.marks
	d.fleet.marks = nil
	for _, mark := range marks {
		if _, listed := d.m.roster.Run(mark.run); listed {
			d.change(mark.run, mark.change)
		}
	}
}

// nightRuns is a fleet in the morning: seven runs that need a person, 13 to review and 40 that have ended.
func nightRuns() []artifacts.Run {
	const hour = 3600
	decision := asking(sample("k3f9", "cache", artifacts.Running, 12*hour, "Add a cache in front of the price lookup", 0.42), 9*hour,
		artifacts.Request{Kind: artifacts.Decision, Message: "Should the cache use SQLite or flat files?", Options: []string{"SQLite", "Flat files"}})
	approval := asking(sample("p4sh", "", artifacts.Running, 11*hour, "Please tag and push release 1.4. The notes are in NEWS.", 0.11), 8*hour,
		artifacts.Request{Kind: artifacts.Approval, Call: &artifacts.ToolCall{Name: "bash", Subject: "git push origin v1.4.0", Args: "{}"}})
	failed := sample("m8gr", "", artifacts.Failed, 9*hour, "Migrate the orders table to Postgres", 0.2)
	failed.Error = &artifacts.Error{Code: artifacts.CodeProvider, Message: "the provider answered 500 five times"}
	lost := sample("l5st", "", artifacts.Lost, 10*hour, "Upgrade the router to version 7", 0.64)
	lost.Error = artifacts.Advice{Verb: artifacts.Resume, Run: lost.ID}.RunError(artifacts.CodeRunner, "its runner died", "to go on")
	capped := sample("b7dg", "audit", artifacts.Parked, 13*hour, "Audit the checkout for races", 2)
	raise := artifacts.Advice{Verb: artifacts.Resume, Run: capped.ID, Limit: "cost", Used: "$2.00 of $2.00"}
	capped.Error = raise.RunError(artifacts.CodeBudget, "run b7dg has used $2.00 of $2.00", "to go on with a higher limit")
	clash := sample("c4sh", "", artifacts.Done, 15*hour, "Round the total once, at the end", 0.31)
	clash.Conflicts, clash.Work = true, &artifacts.Work{State: artifacts.WorkOpen, Files: 2, Added: 14, Removed: 6, Settled: true}
	unsure := sample("q2st", "", artifacts.Done, 16*hour, "# Task\n\nRemove the legacy coupon endpoint", 0.18)
	unsure.Output = "## Summary\n\nTwo clients still call it.\n\nShall I keep it behind a flag?"

	runs := []artifacts.Run{decision, approval, failed, lost, capped, clash, unsure}
	areas := strings.Fields("cart checkout search billing login invoices coupons shipping returns reviews wishlist taxes exports")
	for i := range 53 {
		area := areas[i%len(areas)]
		run := sample(fmt.Sprintf("n%02dx", i), "", artifacts.Done, 6*hour+i*1300, "Explain how the "+area+" package is tested", 0.05+float64(i%7)/20)
		run.Output = "## Summary\n\nThe **" + area + "** tests run against a real database."
		if i < len(areas) {
			run.Task, run.Output = "Add tests for the "+area+" package", "## Summary\n\nAdded a table of cases for `"+area+"`; all pass."
			run.Work = &artifacts.Work{State: artifacts.WorkOpen, Files: 1 + i%3, Added: 40 + 7*i, Removed: i % 4, Settled: true, Gate: &artifacts.Gate{Passed: true}}
		}
		runs = append(runs, run)
	}
	return runs
}

// morningDesk opens the dashboard on nightRuns, fourteen hours after the last look.
func morningDesk(t *testing.T, width, height int, options deskOptions) *desk {
	d, runs := newDesk(t, width, height, options), nightRuns()
	d.fleet.looked, d.fleet.cost, d.fleet.logs = noon.Add(-14*time.Hour), sampleCost(), map[string][]artifacts.Event{"k3f9": sampleLogs()["k3f9"]}
	d.fleet.digest.CostUSD = 14.26
	for _, run := range runs {
		if run.State.Ended() {
			d.fleet.digest.Ended = append(d.fleet.digest.Ended, run)
		}
	}
	d.update(runs...)
	d.run(d.m.presence.Open(runs))
	return d
}

func TestGoldenMorning(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string][]string{
		"morning":          nil,
		"morning-one-line": {"_"},
		"morning-folded":   {"esc", "Z", "j", "X", "Z", "j", "N", "notes"},
	} {
		var screens strings.Builder
		for _, size := range [][2]int{{160, 45}, {80, 24}, {40, 10}} {
			d := morningDesk(t, size[0], size[1], deskOptions{theme: theme.Options{Depth: theme.TrueColor}})
			d.press(keys...)
			d.checkFrame()
			fmt.Fprintf(&screens, "# %dx%d\n", size[0], size[1])
			for line := range strings.Lines(d.screen()) {
				screens.WriteString(strings.TrimRight(line, " \n") + "\n")
			}
		}
		compare(t, filepath.Join("testdata", name+".golden"), screens.String())
	}
}

func TestTheFirstScreenOfTheMorningHasAllThatNeedsAPerson(t *testing.T) {
	t.Parallel()
	d := morningDesk(t, 160, 45, deskOptions{})
	d.see("NEEDS YOU 7", "SQLite or flat files?", "Allow bash git push", "answered 500", "its runner died", "has used $2.00 of $2.00",
		"conflicts with the checkout", "Shall I keep it behind a flag?", "TO REVIEW 13", "Added a table of cases for cart")
	d.see("Since Sun 22:00: 55 done, 1 failed, $14.26 spent. 7 need you, 13 to review.")
	d.seeNo("Summary", "p4sh", "m8gr")
	morningDesk(t, 80, 24, deskOptions{}).see("◆ 7 need you", "± 13 to review")
}

func TestSeeingAFailureClearsItAndPassingOverItDoesNot(t *testing.T) {
	t.Parallel()
	d := morningDesk(t, 160, 45, deskOptions{})
	d.press("j", "j", "j", "k")
	d.wait(time.Hour)
	d.see("7 need you", "• failed 07:30")
	d.press("J")
	// It keeps its place while it is selected.
	d.see("6 need you", "3 of 60")
	d.seeNo("• failed")
	d.press("u", "J")
	d.see("7 need you")
	d.press("u", "j")
	d.see("NEEDS YOU 6", "✗ 1 failed")
	if d.selected() != "l5st" {
		t.Errorf("%s is selected, want the run after the failure", d.selected())
	}

	narrow := morningDesk(t, 80, 24, deskOptions{})
	narrow.goTo("m8gr")
	narrow.wait(time.Minute)
	narrow.press("J")
	narrow.see("7 need you")
	narrow.press("enter")
	narrow.see("6 need you")
}

func TestArchivingGoesOnToTheNextRunAndCanBeUndone(t *testing.T) {
	t.Parallel()
	d := morningDesk(t, 160, 45, deskOptions{})
	d.press("X")
	d.see("only a run at rest can be archived")
	d.goTo("m8gr")
	d.press("X", "X")
	d.sent("archive m8gr true", "archive l5st true")
	d.see("5 need you", `Archived "Upgrade the router to version 7"`)
	d.press("G")
	d.see("ARCHIVED 2 ▸")
	d.seeNo("Migrate the orders")
	d.press("X", "p", " ", "*")
	d.sent()
	d.press("enter", "X")
	d.sent("archive m8gr false")
	d.see("6 need you")
	d.press("/", "state:archived")
	d.see("Upgrade the router", "1 of 1")
}

func TestTheAnswerKeyResumesARunThatEndedWithAQuestion(t *testing.T) {
	t.Parallel()
	d := morningDesk(t, 160, 45, deskOptions{})
	d.goTo("q2st")
	d.press("a", "Yes", "enter")
	d.sent("resume q2st Yes")
}

func TestARunThatEndsIntoAFoldedGroupStaysSelected(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 50)
	d.click("ENDED")
	d.seeNo("Document the cart")
	d.goTo("a2mp")
	d.change("a2mp", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.press("N", "map", "enter")
	d.sent("rename a2mp map")
	d.see("ENDED 2 ▸", "map  Map where")
	d.press("k")
	d.seeNo("Map where")
}

func TestADigestWaitsForSomeoneWhoLeftTheDashboardOpen(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.fleet.digest = runtime.Digest{Ended: []artifacts.Run{{State: artifacts.Done}}, CostUSD: 3}
	d.change("c3ld", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.seeNo("Since")
	d.wait(8 * time.Hour)
	d.change("a2mp", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.see("Since 12:00: 1 done, $3.00 spent.")
	d.press("j", "j")
	d.see("Since 12:00")
	if !d.fleet.looked.Equal(d.now) {
		t.Errorf("the last look is %v, want %v", d.fleet.looked, d.now)
	}
	d.wait(2 * time.Minute)
	d.press("k")
	d.seeNo("Since")
}

func TestANotificationNamesTheTaskAndTheOptionsAndPassesThroughTmux(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.m.terminal.Env = config.Env{"TMUX=" + filepath.Join(t.TempDir(), "socket")}
	d.change("a2mp", func(run *artifacts.Run) {
		*run = asking(*run, 0, artifacts.Request{Message: "Which?", Options: []string{"This", "That"}})
	})
	want := "\x1bPtmux;\x1b\x1b]9;muster: a2mp (Map where sessions are checked) asks: Which? [1 This, 2 That]\x1b\x1b\\\x1b\\\a"
	if got := d.written.String(); got != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
}

func TestEveryFailureIsClearedInOneStep(t *testing.T) {
	t.Parallel()
	d := morningDesk(t, 160, 45, deskOptions{})
	var failures []artifacts.Run
	for i := range 50 {
		failures = append(failures, sample(fmt.Sprintf("f%02dx", i), "", artifacts.Failed, 90_000+i, "An old task", 0.1))
	}
	d.update(failures...)
	d.see("57 need you")
	d.press("g", "*", "u")
	d.see("6 need you", "51 failed")
	d.sent()
}

func TestAChildsWorkIsCountedOnceItsParentRests(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 160, 45, deskOptions{})
	child := sample("ch1d", "", artifacts.Done, 5, "Write a page", 0.1)
	child.Parent, child.Work = "r00t", &artifacts.Work{State: artifacts.WorkOpen, Files: 1, Added: 3, Settled: true}
	d.update(sample("r00t", "", artifacts.Running, 9, "Write the manual", 0.1), child)
	d.seeNo("to review")
	d.change("r00t", func(run *artifacts.Run) { run.State = artifacts.Done })
	d.see("± 1 to review", "TO REVIEW 1")
}
