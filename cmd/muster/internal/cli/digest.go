package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func digestCommand() command {
	return command{
		name:    "digest",
		summary: "Say what has happened, what needs you and what it cost",
		about: "It covers the time since you last looked. You last looked when you used the dashboard, or ran digest with neither --since nor --json. The first time, it goes back a day. " +
			"What needs you and what is to review is listed however long it has waited.",
		examples: []string{"muster digest", "muster digest --since 8h --json"},
		setup: func(flags *flagSet) action {
			var span time.Duration
			flags.duration(&span, "since", "go back this long, and not to your last look")
			asJSON := flags.json()
			return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, _ []string) error {
				now, spec := time.Now(), runtime.DigestSpec{Warn: a.warnOf}
				if flags.Changed("since") {
					spec.Since = now.Add(-span)
				}
				digest, err := fleet.Digest(ctx, spec)
				if err != nil {
					return err
				}
				report := digestReport{Digest: digest, Blocked: a.blockedTasks(fleet)}
				if !*asJSON {
					report.rivals = rivalsOf(fleet, slices.Concat(digest.NeedsYou, digest.ToReview, digest.Landed, digest.Running, digest.Ended))
				}
				err = a.print(*asJSON, report, func() string { return describeDigest(report, now, a.width()) })
				if err != nil || a.out.err != nil || *asJSON || flags.Changed("since") {
					return err
				}
				if err := fleet.NoteLook(now); err != nil {
					a.warnOf(err.Error())
				}
				return nil
			})
		},
	}
}

// digestReport is the digest of the runs, with the tasks that need a person.
type digestReport struct {
	runtime.Digest
	Blocked []runtime.Task `json:"blocked"`
	// rivals are what shortIDs takes.
	rivals []string
}

// blockedTasks has each before those that it holds up.
func (a *app) blockedTasks(fleet *runtime.Fleet) []runtime.Task {
	tasks, err := fleet.Backlog().List()
	if err != nil {
		a.warnOf(err.Error())
	}
	tasks = slices.DeleteFunc(tasks, func(task runtime.Task) bool { return task.State != runtime.TaskBlocked })
	slices.SortStableFunc(tasks, func(a, b runtime.Task) int { return cmp.Compare(a.Depth, b.Depth) })
	return orEmpty(tasks)
}

func describeBlocked(tasks []runtime.Task, width int) string {
	var rows [][]string
	for _, task := range tasks[:min(len(tasks), mostInDigest)] {
		rows = append(rows, []string{task.Name, clip(task.Title(), max(width/4, 20)), task.Reason})
	}
	later := when(len(tasks) > mostInDigest, fmt.Sprintf(", of which the first %d", mostInDigest))
	return fmt.Sprintf("Blocked tasks (%d%s):\n%s", len(tasks), later, indent(table(rows, width-2)))
}

// mostInDigest is how many runs of one kind a digest prints. Its JSON has them all.
const mostInDigest = 20

func describeDigest(digest digestReport, now time.Time, width int) string {
	happened := "no run ended"
	if len(digest.Ended) > 0 {
		happened = fleetLine(digest.Ended)
	}
	sections := []string{fmt.Sprintf("Since %s: %s  %s spent", clockTime(digest.Since, now), happened, artifacts.Dollars(digest.CostUSD))}
	listed := map[string]bool{}
	add := func(heading string, runs []artifacts.Run, standing, detail func(artifacts.Run) string) {
		runs = slices.DeleteFunc(slices.Clone(runs), func(run artifacts.Run) bool { return listed[run.ID] })
		if len(runs) == 0 {
			return
		}
		ids := shortIDs(runs, digest.rivals)
		var rows [][]string
		for _, run := range runs {
			listed[run.ID] = true
		}
		for _, run := range runs[max(0, len(runs)-mostInDigest):] {
			rows = append(rows, []string{
				cmp.Or(run.Name, ids[run.ID]), clip(run.Title(), max(width/4, 20)), standing(run), cost(run.Usage),
				joinWith(" · ", whereabouts(run, now), detail(run)),
			})
		}
		earlier := when(len(runs) > mostInDigest, fmt.Sprintf(", of which the latest %d", mostInDigest))
		sections = append(sections, fmt.Sprintf("%s (%d%s):\n%s", heading, len(runs), earlier, indent(table(rows, width-2))))
	}
	work := func(run artifacts.Run) string {
		return joinWith(" ", lineCounts(run.SeenWork().Added, run.SeenWork().Removed), pullInShort(run.PullRequest))
	}
	add("Needs you", digest.NeedsYou, func(run artifacts.Run) string { return string(run.Needs()) }, reasonOf)
	if len(digest.Blocked) > 0 {
		sections = append(sections, describeBlocked(digest.Blocked, width))
	}
	add("To review", digest.ToReview, work, resultOf)
	add("Landed", digest.Landed, work, resultOf)
	add("Running", digest.Running, standing, func(run artifacts.Run) string { return cmp.Or(run.Activity, landingFact(run.Landing)) })
	add("Also ended", digest.Ended, standing, resultOf)
	if len(digest.NeedsYou)+len(digest.Blocked) == 0 {
		sections = append(sections, "Nothing needs you.")
	}
	return strings.Join(sections, "\n\n")
}

// reasonOf says what a run needs a person for.
func reasonOf(run artifacts.Run) string {
	switch need := run.Needs(); {
	case len(run.Requests) > 0:
		return run.Requests[0].Message
	case need == artifacts.NeedStalled:
		return cmp.Or(run.Stall, run.Activity)
	case need == artifacts.NeedConflict:
		return "its work conflicts with the checkout; to send it back: muster apply --resolve " + run.ID
	case need == artifacts.NeedLanding:
		return run.Landing.Reason
	case need == artifacts.NeedQuestion:
		return run.ClosingQuestion()
	default:
		return resultOf(run)
	}
}

func resultOf(run artifacts.Run) string {
	if run.Error != nil {
		return run.Error.Message
	}
	return run.Gist()
}
