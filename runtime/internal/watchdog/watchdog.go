// Package watchdog has a second model review a run's work. It decides what that model reads and may do,
// and what follows from its findings. When a review is due is the runner's business.
package watchdog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/quoted"
)

const (
	// mostTimes is how often one high finding is raised before the run fails.
	mostTimes = 3
	// mostRounds bounds the answers that go back with high findings, since a model may word one anew each time.
	mostRounds = 10
)

// Record is what a run's log says of its reviews.
type Record struct {
	// Last is the latest review that was made, and LastFinal the latest of an answer.
	Last, LastFinal artifacts.Review
	// Rounds counts the answers with high findings since the run last ended.
	Rounds int
}

func (r *Record) apply(event artifacts.Event) {
	if event.State != nil && event.State.To.Ended() {
		r.Rounds = 0
	}
	review := event.Review
	if review == nil || review.Failed != "" {
		return
	}
	r.Last = *review
	if !review.Final {
		return
	}
	r.LastFinal = *review
	if len(high(review.Findings)) > 0 {
		r.Rounds++
	}
}

// Standing returns the earlier review that still holds for the work and the claims of one that is due.
// An answer to a high finding is read again even if no file has changed, since it may correct a claim.
func (r Record) Standing(due artifacts.Review) (artifacts.Review, bool) {
	if !due.Final {
		return r.Last, r.Last.Work == due.Work
	}
	last := r.LastFinal
	return last, last.Work == due.Work && (last.Claims == due.Claims || len(high(last.Findings)) == 0)
}

func high(findings []artifacts.Finding) []artifacts.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(finding artifacts.Finding) bool { return finding.Importance != artifacts.ImportanceHigh })
}

// Stalemate returns the error of a run whose agent does not get past the review that it has just had, or nil.
func Stalemate(run artifacts.Run, rounds int) *artifacts.Error {
	resume := artifacts.Advice{Verb: artifacts.Resume, Run: run.ID, NeedsText: true}
	open := high(run.OpenFindings())
	for _, finding := range open {
		if finding.Times >= mostTimes {
			cause := fmt.Sprintf("the watchdog found the same fault %d times: %s", finding.Times, finding.Summary)
			return resume.RunError(artifacts.CodeWatchdog, cause, "to send it back")
		}
	}
	if len(open) > 0 && rounds >= mostRounds {
		cause := fmt.Sprintf("the watchdog found fault with %d answers, the last time: %s", rounds, open[0].Summary)
		return resume.RunError(artifacts.CodeWatchdog, cause, "to send it back")
	}
	return nil
}

// Steer is the message that gives the agent the high findings. It is empty if there are none.
func Steer(findings []artifacts.Finding) string {
	var items []string
	for _, finding := range high(findings) {
		items = append(items, "- "+finding.Summary+"\n"+quoted.Text(finding.Evidence))
	}
	if items == nil {
		return ""
	}
	return "The watchdog, a second model that checks your work, found this. Mend it, or say with evidence why it is wrong.\n\n" + strings.Join(items, "\n")
}

// Notices are the lines of the transcript for a review.
func Notices(review artifacts.Review) []artifacts.Notice {
	if review.Failed != "" {
		return []artifacts.Notice{{Kind: artifacts.NoticeWarning, Text: "the watchdog could not review the work: " + review.Failed}}
	}
	if len(review.Findings) == 0 {
		return []artifacts.Notice{{Kind: artifacts.NoticeInfo, Text: "the watchdog found nothing"}}
	}
	var notices []artifacts.Notice
	for _, finding := range review.Findings {
		text := fmt.Sprintf("watchdog, %s: %s\n%s", finding.Importance, finding.Summary, finding.Evidence)
		notices = append(notices, artifacts.Notice{Kind: artifacts.NoticeWarning, Text: strings.TrimSpace(text)})
	}
	return notices
}
