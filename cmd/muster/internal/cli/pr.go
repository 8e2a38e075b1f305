package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func prCommand() command {
	return command{
		name:     "pr",
		operands: []operand{{name: "ID", complete: completeRuns(mayHavePullRequest)}},
		summary:  "Push a run's work, and open or update its pull request",
		about: "It pushes what muster diff shows and nothing else, and keeps the commits of others on that branch. " +
			"Without gh, or on another forge than GitHub, it pushes and says what is left to do.\n\n" +
			"With --follow it stays, sends failed checks and review comments to the agent, and pushes each fix. " +
			"The exit status is then 0 once the pull request is merged, and 1 if it is closed or needs a person.",
		examples: []string{"muster pr cache", `muster pr cache --draft --title "Cache the catalogue"`, "muster pr cache --follow", "muster pr cache --fix"},
		setup: func(flags *flagSet) action {
			var spec runtime.PullRequestSpec
			flags.BoolVar(&spec.Draft, "draft", false, "open it as a draft")
			flags.word(&spec.Title, "title", "the title's `TEXT`, if not made from the task", nil)
			flags.word(&spec.Base, "base", "the `BRANCH` to merge into, if not that of the launch", nil)
			flags.word(&spec.Branch, "branch", "the new branch `NAME` to push to, if not named after the run", nil)
			follow := flags.Bool("follow", false, "stay until it is merged, and have the agent fix what fails")
			fix := flags.Bool("fix", false, "only send the failed checks and new comments to the agent")
			status := flags.Bool("status", false, "only ask GitHub how it stands")
			asJSON := flags.json()
			return func(ctx context.Context, a *app, refs []string) error {
				pushes := slices.ContainsFunc([]string{"draft", "title", "base", "branch", "follow"}, flags.Changed)
				if *fix && *status || (*fix || *status) && pushes {
					return usagef("--fix and --status go with no other flag but --json")
				}
				return onFleet(func(ctx context.Context, a *app, fleet *runtime.Fleet, refs []string) (err error) {
					ctx = runtime.WithWaitListener(ctx, a.warnOf)
					var report runtime.PullRequestReport
					switch {
					case *fix:
						report, err = fleet.FixPullRequest(ctx, refs[0])
					case *status:
						report, err = fleet.RefreshPullRequest(ctx, refs[0])
					default:
						report, err = fleet.PushPullRequest(ctx, refs[0], spec)
					}
					if err != nil {
						return err
					} else if *follow {
						return a.followPullRequest(ctx, fleet, report, *asJSON)
					}
					return a.printPullReport(report, *asJSON)
				})(ctx, a, refs)
			}
		},
	}
}

func mayHavePullRequest(run artifacts.Run) bool {
	return run.PullRequest != nil || run.AtRest() && run.HasUnappliedWork()
}

func (a *app) printPullReport(report runtime.PullRequestReport, asJSON bool) error {
	err := a.print(asJSON, report, func() string { return report.Run + ": " + report.Summary })
	a.warn(report.Notes)
	if report.Sent > 0 && !asJSON {
		a.notef("To push its fix: muster wait %s && muster pr %[1]s", report.Run)
	}
	return err
}

// followPullRequest goes on from a push. Its lines on the way are not data, so JSON is one document at the end.
func (a *app) followPullRequest(ctx context.Context, fleet *runtime.Fleet, pushed runtime.PullRequestReport, asJSON bool) error {
	if pull := pushed.PullRequest; pull == nil {
		return errors.Join(a.printPullReport(pushed, asJSON), errors.New("there is no pull request to follow"))
	} else if pull.State == artifacts.PullMerged {
		return a.printPullReport(pushed, asJSON)
	}
	tell := func(line string) { a.notef("%s %s", time.Now().Format("15:04"), line) }
	if asJSON {
		tell(pushed.Summary)
	} else {
		a.printf("%s: %s", pushed.Run, pushed.Summary)
	}
	a.warn(pushed.Notes)
	a.notef("Following #%d until it is merged; Ctrl+C ends that, and leaves the run as it is", pushed.PullRequest.Number)
	report, err := fleet.FollowPullRequest(ctx, pushed.Run, tell)
	if report.Run == "" || err != nil && !asJSON {
		return err
	}
	return errors.Join(a.printPullReport(report, asJSON), err)
}

// pullInShort is a run's pull request, for a row.
func pullInShort(pull *artifacts.PullRequest) string {
	if pull == nil {
		return ""
	} else if pull.State != artifacts.PullOpen {
		return fmt.Sprintf("#%d %s", pull.Number, pull.State)
	}
	checks := map[artifacts.Checks]string{artifacts.ChecksPending: "checks …", artifacts.ChecksPassing: "checks ✓", artifacts.ChecksFailing: "checks ✗"}
	return joinWith(" ", fmt.Sprintf("#%d", pull.Number), when(pull.Draft, "draft"), checks[pull.Checks], verdictInWords(pull.Review))
}

func verdictInWords(verdict artifacts.PullReview) string {
	return when(verdict != artifacts.ReviewNone, strings.ReplaceAll(string(verdict), "_", " "))
}

// pullFact is a run's pull request, for its status.
func pullFact(pull *artifacts.PullRequest) string {
	if pull == nil {
		return ""
	} else if pull.State != artifacts.PullOpen {
		return pull.URL + ", " + string(pull.State)
	}
	checks := when(pull.Checks != artifacts.ChecksNone, "checks "+string(pull.Checks))
	return joinWith(", ", pull.URL, string(pull.State), when(pull.Draft, "draft"), checks, verdictInWords(pull.Review))
}
