package tui

import (
	"errors"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (d *desk) asked(what string, want int) {
	d.t.Helper()
	if got := d.fleet.asked[what]; got != want {
		d.t.Fatalf("%s was asked for %d times, want %d", what, got, want)
	}
}

func TestCostIsReadOnlyAfterUsageAndOnceASecond(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(sample("r", "", artifacts.Running, 9, "", 1))
	for range 20 {
		d.change("r", func(run *artifacts.Run) { run.Usage.Output++ })
	}
	d.asked("cost", 1)
	d.fleet.cost = sampleCost()
	d.wait(time.Second)
	d.see("$4.50 of $20 today")
	d.log("r", said("Free of charge"))
	d.wait(time.Hour)
	d.asked("cost", 2)

	d.fleet.cost = runtime.CostReport{}
	d.wait(12 * time.Hour)
	d.seeNo("today")
}

func TestCostIsStillReadAfterTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.update(sample("r", "", artifacts.Running, 9, "", 1))
	d.wait(-time.Hour)
	d.fleet.cost = sampleCost()
	d.change("r", func(run *artifacts.Run) { run.Usage.Output++ })
	d.wait(time.Second)
	d.see("$4.50 of $20 today")
}

func TestARunWithNoPriceIsShownAsOutsideTheDailyLimit(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	run := sample("r", "", artifacts.Running, 9, "", 0)
	run.Usage.CostUSD = nil
	d.update(run)
	d.seeNo("outside the limit")
	d.fleet.cost = sampleCost()
	d.wait(time.Second)
	d.see("outside the limit")
}

func TestAScheduleFiresWhenDueAndAFailureIsRetriedQuietly(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.schedule("nightly", noon.Add(time.Hour))
	d.see("next nightly 13:00")
	d.wait(59 * time.Minute)
	if d.timers != 1 {
		t.Fatalf("%d timers, want one for the schedule", d.timers)
	}
	d.asked("fire", 0)
	d.fleet.refusal = errors.New("schedule nightly could not launch its run")
	d.wait(time.Minute)
	d.see("could not launch")
	d.press("j")
	d.asked("fire", 1)
	d.wait(time.Minute)
	d.asked("fire", 2)
	d.seeNo("could not launch")
}

func TestOverlapsAreSoughtOnlyWhileThereIsWork(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.wait(time.Hour)
	d.asked("overlaps", 0)
	d.fillWork()
	d.wait(10 * time.Second)
	d.asked("overlaps", 1)
	d.fleet.overlaps = map[string][]runtime.Overlap{"c9pn": {{Files: []string{"a.go"}}}}
	d.wait(time.Minute)
	d.see("overlaps checkout, no conflict: a.go")
}

func TestFilesThatWaitForTrustAreToldOf(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	d.fleet.trust.Files = []runtime.ProjectFile{{Path: ".claude/agents/critic.md"}}
	d.run(d.m.Init())
	d.see(".claude/agents/critic.md", "muster trust")
}
